"""What Stripe's objects look like. `scripts/generate_fake_shapes.py` writes the data."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from stripelint.testing.fake.params import Json, Refusal

# Optional in the SDK's types because Stripe leaves them out unless asked. They are never null.
_ABSENT = {
    "charge": {"refunds"},
    "checkout.session": {"line_items"},
    "customer": {"cash_balance", "sources", "subscriptions", "tax", "tax_ids"},
    "invoice": {"confirmation_secret", "payments"},
    "payment_link": {"line_items"},
    "price": {"currency_options", "tiers"},
}
# The object of these events is of one of several kinds.
_USUAL_SUBJECTS = {"account.external_account": "bank_account", "customer.source": "card"}


@cache
def _tables() -> dict[str, dict[str, Any]]:
    tables: dict[str, dict[str, Any]] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return tables


def completed(obj: Json) -> Json:
    """Give `obj` a null for each nullable field that it lacks, as Stripe does."""
    if obj["object"] not in _tables()["nullable"]:
        raise ValueError(f"The Stripe SDK has no object called {obj['object']!r}.")
    _fill(obj, obj["object"])
    return obj


def _fill(obj: Json, path: str) -> None:
    for name, value in obj.items():
        if isinstance(value, dict) and "object" not in value and not name.startswith("_"):
            _fill(value, f"{path}/{name}")
    for name in _nullable(path):
        obj.setdefault(name, None)


@cache
def _nullable(path: str) -> list[str]:
    names = _tables()["nullable"].get(path, "").split()
    return [name for name in names if name not in _ABSENT.get(path, ())]


def retired(kind: str, version: str) -> list[str]:
    """The fields that an API version has, and a later one took away."""
    return [name for name, gone in _tables()["retired"].get(kind, {}).items() if version < gone]


def collections() -> dict[str, str]:
    """The kind of object at each path that can be listed, or read with an id after it."""
    return _tables()["collections"]


def url_of(obj: Json) -> str | None:
    paths = (path for path, kind in collections().items() if kind == obj["object"])
    return next((f"{path}/{obj['id']}" for path in paths), None)


def subject_of(event_type: str) -> str:
    """The kind of object in an event: a `dispute` in `charge.dispute.created`."""
    # A thin event may name a part of its object, as in `v2.core.account[identity].updated`.
    words = re.sub(r"^v1\.|\[.*\]", "", event_type).split(".")[:-1]
    subjects = _USUAL_SUBJECTS | _tables()["subjects"]
    for start in range(len(words)):
        family = ".".join(words[start:])
        if (kind := subjects.get(family, family)) in _tables()["nullable"]:
            return str(kind)
    raise Refusal(f"The Stripe SDK has no object for an event called {event_type!r}.")
