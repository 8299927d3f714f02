"""Watches the requests of Supabase's client, or of plain httpx, to its database's REST API.

Each request is a transaction of its own, and so is one operation.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import httpx

from stripelint.testing.operations import Kind, Operation
from stripelint.testing.stores import staging
from stripelint.testing.stores.drivers import replaced

_ROOT = "/rest/v1/"


def _operation(request: httpx.Request, *, awaited: bool) -> Operation | None:
    if not request.url.path.startswith(_ROOT):
        return None
    kind = Kind.READ if request.method in ("GET", "HEAD") else Kind.WRITE
    label = f"Supabase {request.method} {request.url.path.removeprefix(_ROOT)}"
    return Operation(kind, label, awaited=awaited)


def _send(real: Callable[..., Any], client: Any, request: httpx.Request, **options: Any) -> Any:
    if staging.fails(_operation(request, awaited=False)):
        raise httpx.ConnectError(staging.INJECTED, request=request)
    return real(client, request, **options)


async def _send_async(
    real: Callable[..., Any], client: Any, request: httpx.Request, **options: Any
) -> Any:
    if await staging.fails_async(_operation(request, awaited=True)):
        raise httpx.ConnectError(staging.INJECTED, request=request)
    return await real(client, request, **options)


def watching() -> AbstractContextManager[None]:
    return replaced([(httpx.Client, "send", _send), (httpx.AsyncClient, "send", _send_async)])
