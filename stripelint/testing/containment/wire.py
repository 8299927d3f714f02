"""Stops plain HTTP on its way to Stripe.

A copy of this file runs in child processes, so it needs nothing but the standard library.
"""

import functools
import http.client
import os
import socket
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

Address = tuple[str, int]
Check = Callable[[Any, Any], None]
"""Takes the host and port that something is about to reach, and raises to stop it."""

_MARK = "_stripelint_guard"


def address(url: object) -> Address:
    parts = urlsplit(str(url))
    return parts.hostname or "", parts.port or (80 if parts.scheme == "http" else 443)


def is_stripe(host: Any, port: Any, bases: Iterable[str]) -> bool:
    """`bases` are the URLs at which the SDK has been told to find Stripe."""
    name = (host.decode() if isinstance(host, bytes) else str(host)).lower().rstrip(".")
    return f".{name}".endswith(".stripe.com") or (name, port) in map(address, bases)


def wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """Route a function through `around(original, ...)` from now on, unless it is so already."""
    original = getattr(owner, name)
    if getattr(original, _MARK, None) is original:
        return

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return around(original, *args, **kwargs)

    setattr(wrapper, _MARK, wrapper)
    setattr(owner, name, wrapper)


def guard(check: Check) -> None:
    """Sockets are not enough: a request may use a proxy, or a connection that is open already."""

    def before(owner: Any, name: str, ends: Callable[..., Iterable[Any]]) -> None:
        def around(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            for end in ends(*args, **kwargs):
                if isinstance(end, tuple):
                    check(*end[:2])
            return original(*args, **kwargs)

        wrap(owner, name, around)

    def of_connection(connection: Any, method: str, url: str, *_: Any, **__: Any) -> list[Any]:
        tunnel = connection._tunnel_host, connection._tunnel_port
        return [(connection.host, connection.port), tunnel, address(url)]

    before(socket, "getaddrinfo", lambda host, port, *_, **__: [(host, port)])
    before(socket.socket, "connect", lambda _, end: [end])
    before(socket.socket, "connect_ex", lambda _, end: [end])
    before(http.client.HTTPConnection, "putrequest", of_connection)
    if httpx := sys.modules.get("httpx"):
        before(httpx.HTTPTransport, "handle_request", lambda _, request: [address(request.url)])
        before(
            httpx.AsyncHTTPTransport,
            "handle_async_request",
            lambda _, request: [address(request.url)],
        )
    if aiohttp := sys.modules.get("aiohttp"):
        before(aiohttp.BaseConnector, "connect", lambda _, req, *__, **___: [address(req.url)])


def seal(bases: list[str], log: str) -> Check:
    """Shut this process off from Stripe for good. Each attempt is noted in the file `log`."""

    def check(host: Any, port: Any) -> None:
        if is_stripe(host, port, bases):
            # The file is gone once the process that ran the check has ended.
            with suppress(OSError), open(log, "a", encoding="utf-8") as file:  # noqa: PTH123
                print(host, file=file)
            raise RuntimeError(f"stripelint.testing stopped a child process's call to {host}.")

    # Libraries that are imported later are met only at their sockets, where a proxy would hide it.
    for name in ("no_proxy", "NO_PROXY"):
        os.environ[name] = ",".join(filter(None, [os.environ.get(name), "stripe.com"]))
    guard(check)
    return check
