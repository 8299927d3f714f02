"""Requests as Stripe signs them, and as a forger would."""

import hashlib
import hmac
import json
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import NamedTuple

from stripelint.testing import secret as secrets
from stripelint.testing.fake.params import Json

# What people leave as a default. A header may carry any number of signatures.
_PLACEHOLDERS = ("whsec_changeme", "changeme", "whsec_...", "whsec_your_webhook_secret")


class Post(NamedTuple):
    body: bytes
    headers: dict[str, str]


class Forgery(NamedTuple):
    label: str
    rules: tuple[str, ...]
    header: Callable[[bytes, bytes, str], str | None]
    """From the forged body, the genuine one and the secret."""
    deployment: Callable[[], AbstractContextManager[None]] = nullcontext
    """Configures the application as the forger hopes to find it."""


def _header(body: bytes, *keys: str, age: int = 0) -> str:
    now = int(time.time()) - age
    signed = b"%d.%s" % (now, body)
    digests = (hmac.new(key.encode(), signed, hashlib.sha256).hexdigest() for key in keys)
    return ",".join([f"t={now}", *(f"v1={digest}" for digest in digests)])


UNVERIFIED = ("PAY101", "PAY102")
WRONG_SECRET = 1
_FORGERIES = (
    Forgery("no signature", UNVERIFIED, lambda *_: None),
    Forgery("a wrong secret", UNVERIFIED, lambda body, _, secret: _header(body, f"{secret}x")),
    Forgery("an altered body", UNVERIFIED, lambda _, genuine, secret: _header(genuine, secret)),
    Forgery("an empty secret", ("PAY103",), lambda body, *_: _header(body, "")),
    Forgery("a placeholder secret", ("PAY103",), lambda body, *_: _header(body, *_PLACEHOLDERS)),
    Forgery(
        "a signature from a day ago",
        ("PAY105",),
        lambda body, _, secret: _header(body, secret, age=86400),
    ),
)


def forgeries(secret: str) -> list[Forgery]:
    return [*_FORGERIES, *(each for s in secrets.sources(secret) for each in _without(s, secret))]


def _without(source: secrets.Source, secret: str) -> list[Forgery]:
    unset, default = partial(secrets.unset, source, secret), source.default or ""
    signed = "the default secret" if default else "an empty secret"
    return [
        Forgery(f"no signature while {source.name} is unset", ("PAY102",), lambda *_: None, unset),
        Forgery(
            f"{signed} while {source.name} is unset",
            ("PAY103",) if default else ("PAY102", "PAY103"),
            lambda body, *_: _header(body, default),
            unset,
        ),
    ]


def _body(event: Json) -> bytes:
    """Laid out so that no setting of `json.dumps` reproduces it, as none does Stripe's for sure."""
    return b"{\n  " + json.dumps(event, ensure_ascii=False).encode()[1:-1] + b"\n}"


def _post(body: bytes, signature: str | None) -> Post:
    headers = {"Content-Type": "application/json; charset=utf-8"}
    return Post(body, headers | {"Stripe-Signature": signature} if signature else headers)


def genuine(event: Json, secret: str) -> Post:
    body = _body(event)
    return _post(body, _header(body, secret))


def forged(event: Json, secret: str, forgery: Forgery) -> Post:
    """The event under an id that Stripe does not know, so that fetching it exposes the forgery."""
    body = _body(event | {"id": f"{event['id']}forged"})
    return _post(body, forgery.header(body, _body(event), secret))
