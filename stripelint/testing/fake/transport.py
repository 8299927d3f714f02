"""Puts a server behind every client of the Stripe SDK, and shuts the way to the real one."""

import asyncio
import copy
import io
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

import stripe

from stripelint.testing.adversary import Adversary
from stripelint.testing.containment import block, wire
from stripelint.testing.errors import NotModelled
from stripelint.testing.fake.params import Refusal
from stripelint.testing.fake.server import Request, Response, Server, refused
from stripelint.testing.fake.versions import OLDEST_SDK, sdk
from stripelint.testing.operations import Kind, Operation
from stripelint.testing.stage import Stage


def _module(name: str) -> Any:
    """The SDK's modules became private in version 7."""
    return import_module(f"stripe._{name}" if find_spec(f"stripe._{name}") else f"stripe.{name}")


class _Client(_module("http_client").HTTPClient):  # type: ignore[misc]
    name = "stripelint"

    def __init__(self, server: Server, stage: Stage) -> None:
        super().__init__()
        self._server = server
        self._stage = stage

    def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str] | None,
        post_data: Any = None,
        *_: Any,
        **__: Any,
    ) -> Response:
        request = Request.parse(method, url, headers or {}, post_data)
        with self._server.receiving(request) as answer:
            return _respond(answer, self._stage.reach(_operation(request, awaited=False)))

    async def request_async(
        self, method: str, url: str, headers: Mapping[str, str], post_data: Any = None
    ) -> tuple[bytes, int, Mapping[str, str]]:
        request = Request.parse(method, url, headers, post_data)
        with self._server.receiving(request) as answer:
            fault = await self._stage.reach_async(_operation(request, awaited=True))
            body, status, response_headers = _respond(answer, fault)
        return body.encode(), status, response_headers

    def request_stream(self, *args: Any, **kwargs: Any) -> tuple[Any, int, Mapping[str, str]]:
        body, status, headers = self.request(*args, **kwargs)
        return io.BytesIO(body.encode()), status, headers

    async def request_stream_async(self, *args: Any, **kwargs: Any) -> Any:
        self._server.gaps.append(NotModelled("The fake Stripe does not stream to async calls."))
        raise self._server.gaps[-1]

    def sleep_async(self, secs: float) -> Awaitable[None]:
        return asyncio.sleep(0)

    def _sleep_time_seconds(self, *args: Any, **kwargs: Any) -> float:
        return 0


def _operation(request: Request, *, awaited: bool) -> Operation:
    kind = Kind.FETCH if request.method == "GET" else Kind.CALL
    return Operation(kind, f"Stripe {request}", awaited=awaited)


def _respond(answer: Callable[[], Response], fault: Adversary | None) -> Response:
    """A fault forbids the SDK's own retries: it stands for an outage that outlasts them."""
    if fault is Adversary.FAILED_CALL:
        body, status, _ = refused(Refusal("Unavailable (injected).", 503, type="api_error"))
        return body, status, {"stripe-should-retry": "false"}
    response = answer()
    if fault is Adversary.LOST_RESPONSE:
        error = _module("error").APIConnectionError
        raise error("The request timed out (injected).", should_retry=False)
    return response


def _request_before_version_8(own: Any, requestor: Any, *args: Any, **kwargs: Any) -> Any:
    requestor = copy.copy(requestor)
    requestor._client = block.client() or requestor._client
    return own(requestor, *args, **kwargs)


@contextmanager
def installed(server: Server, stage: Stage) -> Iterator[None]:
    if sdk() < OLDEST_SDK:
        oldest, found = (".".join(map(str, each)) for each in (OLDEST_SDK, sdk()))
        raise NotModelled(f"The kit needs Stripe's SDK from {oldest} on, not {found}.")
    requestors = _module("api_requestor")
    if newer := getattr(requestors, "_APIRequestor", None):
        # A StripeClient ignores `stripe.default_http_client`. Every request asks this method for
        # its client, so replacing it also reaches clients that were made earlier.
        wire.wrap(newer, "_get_http_client", lambda own, self: block.client() or own(self))
    else:
        wire.wrap(requestors.APIRequestor, "request_raw", _request_before_version_8)
    with (
        patch.object(stripe, "api_key", stripe.api_key or "sk_test_fake"),
        patch.object(stripe, "enable_telemetry", False),
        block.opened(block.Block(_Client(server, stage), server.gaps)),
    ):
        yield
