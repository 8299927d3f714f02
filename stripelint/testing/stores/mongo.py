"""Watches PyMongo, sync and async, and so Motor, MongoEngine and Beanie, which go through it."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from traceback import walk_stack
from typing import Any

import pymongo
from pymongo.errors import AutoReconnect

from stripelint.testing.operations import Kind, Operation
from stripelint.testing.stores import staging
from stripelint.testing.stores.drivers import is_reported, replaced

# Every command passes one of these, above the driver's own retries.
_METHODS = {"_retryable_read": Kind.READ, "_retryable_write": Kind.WRITE}


def _operation(kind: Kind, *, awaited: bool) -> Operation | None:
    if is_reported("pymongo"):
        return None
    label = "find"
    for frame, _ in walk_stack(None):
        if re.fullmatch(r"pymongo\..*collection", frame.f_globals.get("__name__", "")):
            label = f"{frame.f_code.co_name} {getattr(frame.f_locals.get('self'), 'name', '')}"
    return Operation(kind, f"MongoDB {label}", awaited=awaited)


def _send(kind: Kind, real: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if staging.fails(_operation(kind, awaited=False)):
        raise AutoReconnect(staging.INJECTED)
    return real(*args, **kwargs)


async def _send_async(kind: Kind, real: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if await staging.fails_async(_operation(kind, awaited=True)):
        raise AutoReconnect(staging.INJECTED)
    return await real(*args, **kwargs)


def watching() -> AbstractContextManager[None]:
    clients = {"MongoClient": _send, "AsyncMongoClient": _send_async}
    return replaced(
        (getattr(pymongo, client), name, partial(send, kind))
        for client, send in clients.items()
        if hasattr(pymongo, client)
        for name, kind in _METHODS.items()
    )
