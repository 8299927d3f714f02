"""Answers HTTP requests from an account, and keeps the rules of idempotency keys."""

import json
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote, urlsplit

from stripelint.testing.errors import NotModelled
from stripelint.testing.fake import endpoints, reading, versions
from stripelint.testing.fake.account import DAY, Account, Movement, StoredResponse
from stripelint.testing.fake.params import Json, Refusal, TooLate, decode, decode_upload

Response: TypeAlias = tuple[str, int, Mapping[str, str]]

_OPTIONS = ("idempotency_key", "options")


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    params: Json
    key: tuple[str, str] | None
    """The idempotency key, with the connected account that it belongs to."""
    version: str

    @classmethod
    def parse(cls, method: str, url: str, headers: Mapping[str, str], body: Any) -> "Request":
        parts = urlsplit(url)
        named = {name.lower(): value for name, value in headers.items()}
        content = named.get("content-type", "")
        if not body:
            params = decode(parts.query)
        elif "multipart" in content:
            params = decode_upload(content, body)
        else:
            text = body.decode() if isinstance(body, bytes) else body
            params = json.loads(text) if "json" in content else decode(f"{parts.query}&{text}")
        key = named.get("idempotency-key") if method.upper() == "POST" else None
        scoped = (named.get("stripe-account", ""), key) if key else None
        return cls(
            method.upper(), unquote(parts.path), params, scoped, named.get("stripe-version", "")
        )

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


class Route(NamedTuple):
    """An endpoint that the user supplied."""

    method: str
    pattern: re.Pattern[str]
    handler: Callable[..., Any]
    moves_money: bool


class Server:
    def __init__(self) -> None:
        self.account = Account()
        self.routes: list[Route] = []
        self.gaps: list[NotModelled] = []
        """Kept because the application may catch the exception and carry on."""
        self.refusals: list[str] = []
        """The requests that were mistaken, for the same reason."""
        self._in_flight: set[tuple[str, str]] = set()
        self._keys_lock = threading.Lock()
        self._lock = threading.RLock()

    @contextmanager
    def receiving(self, request: Request) -> Iterator[Callable[[], Response]]:
        """Hold the request's key while the block runs, and give it the function that answers."""
        with self._keys_lock:
            conflict = request.key in self._in_flight
            if request.key:
                self._in_flight.add(request.key)
        if conflict:
            message = "Another request with this idempotency key is in progress."
            yield lambda: refused(Refusal(message, 409, code="idempotency_key_in_use"))
            return
        try:
            yield lambda: self._answer(request)
        finally:
            if request.key:
                self._in_flight.discard(request.key)

    def raise_gaps(self) -> None:
        gaps = self.gaps[:]
        self.gaps.clear()
        if gaps:
            raise gaps[0]

    def _answer(self, request: Request) -> Response:
        with self._lock:
            try:
                return self._replayed(request) or self._executed(request)
            except Refusal as refusal:
                if not isinstance(refusal, TooLate):
                    self.refusals.append(f"{request} ({refusal})")
                return refused(refusal)
            except NotModelled as gap:
                self.gaps.append(gap)
                raise

    def _replayed(self, request: Request) -> Response | None:
        if request.key is None:
            return None
        if len(request.key[1]) > 255:
            raise Refusal("An idempotency key may have at most 255 characters.")
        stored = self.account.responses.get(request.key)
        if stored is None or self.account.now - stored.created > DAY:
            return None
        if stored.request != (request.path, request.params):
            message = f"The key {request.key[1]!r} was first used for a different request."
            raise Refusal(message, type="idempotency_error")
        return stored.body, stored.status, {"idempotent-replayed": "true"}

    def _executed(self, request: Request) -> Response:
        for name in _OPTIONS:
            if name in request.params:
                raise Refusal(f"Unknown parameter: {name}", code="parameter_unknown", param=name)
        try:
            version = versions.checked(request.version or versions.current())
            with self.account.all_or_nothing():
                obj = self._dispatch(request)
                expand = request.params.get("expand") or []
                body = reading.expanded(self.account, obj, expand, version)
            response: Response = json.dumps(body), 200, {}
        except Refusal as refusal:
            # A request that fails validation never starts, and leaves its key unused.
            if refusal.status != 402:
                raise
            response = refused(refusal)
        if request.key:
            self.account.responses[request.key] = StoredResponse(
                (request.path, request.params), response[1], response[0], self.account.now
            )
        return response

    def _dispatch(self, request: Request) -> Json:
        for route in reversed(self.routes):
            if route.method == request.method and (match := route.pattern.fullmatch(request.path)):
                obj: Json = route.handler(request.params, **match.groupdict())
                if route.moves_money:
                    party = obj.get("customer") or obj.get("destination")
                    amount = int(obj["amount"])
                    self.account.ledger.append(
                        Movement(obj["object"], amount, obj["currency"], party)
                    )
                return obj
        found = endpoints.answer(self.account, request.method, request.path, request.params)
        if found is None:
            raise NotModelled(
                f"The fake Stripe has no {request}. Supply it with "
                f'`stripe.route("{request.method}", "{request.path}", handler)`, '
                "where `stripe` is the FakeStripe or `harness.stripe`."
            )
        return found


def refused(refusal: Refusal) -> Response:
    return json.dumps(refusal.body), refusal.status, {}
