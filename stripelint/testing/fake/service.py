"""The public face of the fake Stripe."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from typing import Any, Self

from stripelint.testing.fake import catalogue
from stripelint.testing.fake.account import Movement
from stripelint.testing.fake.endpoints import CREATORS
from stripelint.testing.fake.params import Refusal
from stripelint.testing.fake.server import Route, Server
from stripelint.testing.stage import Stage


class FakeStripe:
    """Inside `with`, answers every call of the Stripe SDK from objects that it keeps in memory."""

    def __init__(self) -> None:
        self._server = Server()
        self._stage = Stage(self._server.gaps)
        self._entered: list[ExitStack] = []

    def __enter__(self) -> Self:
        for package in ("stripe", "httpx"):
            if find_spec(package) is None:
                raise ImportError(f"The kit needs {package}: install stripelint's `testing` extra.")
        from stripelint.testing.fake.transport import installed

        stack = ExitStack()
        stack.enter_context(installed(self._server, self._stage))
        self._entered.append(stack)
        return self

    def __exit__(self, *exception: object) -> None:
        self._entered.pop().close()
        self._server.raise_gaps()

    @property
    def ledger(self) -> list[Movement]:
        """The money moved so far, oldest first: `kind`, `amount`, `currency` and `party`."""
        return list(self._server.account.ledger)

    def add(self, kind: str, /, **params: Any) -> dict[str, Any]:
        """Create an object that exists before the test starts, and return it.

        `params` are those of the call that creates it. Customers, products and prices also take an
        `id`. For a kind that the fake cannot create, they are the object's fields.
        """
        account = self._server.account
        if kind == "price":
            params = catalogue.price_defaults(recurring=False) | params
        emitted = len(account.events)
        try:
            with account.all_or_nothing():
                obj = CREATORS[kind](account, params) if kind in CREATORS else None
                added: dict[str, Any] = account.shown(obj or account.create(kind, **params))
        except Refusal as refusal:
            raise ValueError(f"Cannot add this {kind}: {refusal}") from None
        del account.events[emitted:]
        return added

    def route(
        self,
        method: str,
        path: str,
        handler: Callable[..., dict[str, Any]],
        *,
        moves_money: bool = False,
    ) -> None:
        """Supply or replace an endpoint.

        `handler` gets the request's parameters, then each `{name}` in `path` as a keyword, and
        returns the object. With `moves_money`, its `amount` and `currency` go into the ledger.
        """
        if method.upper() not in ("GET", "POST", "DELETE") or not path.startswith("/"):
            raise ValueError(f'Expected a route like ("POST", "/v1/payouts"), not {method} {path}.')
        pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+)", re.escape(path))
        self._server.routes.append(Route(method.upper(), re.compile(pattern), handler, moves_money))
