"""Everything that one Stripe account holds: objects, events, keys, a clock and a ledger."""

import copy
import hashlib
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from stripelint.testing.fake import versions
from stripelint.testing.fake.journal import Objects
from stripelint.testing.fake.params import Declined, Json, Refusal
from stripelint.testing.fake.shapes import completed

HOUR = 3600
DAY = 24 * HOUR

_PREFIXES = {
    "account": "acct",
    "balance_transaction": "txn",
    "billing_portal.session": "bps",
    "charge": "ch",
    "checkout.session": "cs",
    "customer": "cus",
    "dispute": "du",
    "invoice": "in",
    "invoiceitem": "ii",
    "invoice_payment": "inpay",
    "item": "li",
    "line_item": "il",
    "payment_intent": "pi",
    "payment_link": "plink",
    "payment_method": "pm",
    "payout": "po",
    "product": "prod",
    "promotion_code": "promo",
    "refund": "re",
    "setup_intent": "seti",
    "subscription": "sub",
    "subscription_item": "si",
    "subscription_schedule": "sub_sched",
    "tax_id": "txi",
    "tax_rate": "txr",
    "token": "tok",
    "transfer": "tr",
    "transfer_reversal": "trr",
    "webhook_endpoint": "we",
}
_WITHOUT_LIVEMODE = frozenset(
    "account balance_transaction card file item refund subscription_item transfer_reversal".split()
)
_WITHOUT_CREATED = {"card", "invoiceitem", "item", "line_item", "payment_link"}


class Movement(NamedTuple):
    """Money that moved."""

    kind: str
    amount: int
    currency: str
    party: str | None
    """The customer, or the account that a transfer went to."""

    def __str__(self) -> str:
        return f"{self.kind} of {self.amount} {self.currency}" + (
            f" ({self.party})" if self.party else ""
        )


class StoredResponse(NamedTuple):
    """What an idempotency key stands for."""

    request: tuple[str, Json]
    status: int
    body: str
    created: int


class Account:
    """Keys of an object that start with `_` are the fake's own, and are never sent."""

    def __init__(self) -> None:
        self.now = int(time.time())
        self.objects = Objects()
        self.events: list[Json] = []
        self.ledger: list[Movement] = []
        self.responses: dict[tuple[str, str], StoredResponse] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._author = "app"

    @contextmanager
    def as_story(self) -> Iterator[None]:
        """Number objects apart from the application's, so that a schedule changes no id."""
        self._author = "story"
        try:
            yield
        finally:
            self._author = "app"

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Undo the block if it raises, unless for a declined card, which does leave traces."""
        events, moved = len(self.events), len(self.ledger)
        objects, counts = dict(self.objects), self._counts.copy()
        self.objects.saved = {}
        try:
            yield
        except Exception as error:
            if not isinstance(error, Declined):
                self.objects.restore()
                self.objects.clear()
                self.objects.update(objects)
                self._counts = counts
                del self.events[events:], self.ledger[moved:]
            raise
        finally:
            self.objects.saved = None

    def shown(self, value: Any, version: str | None = None) -> Any:
        """A deep copy as an API version has it, by default the endpoint's, with no private keys."""
        version = version or versions.current()
        if isinstance(value, list):
            return [self.shown(item, version) for item in value]
        if not isinstance(value, dict):
            return value
        # An event is fixed when it is made.
        if value.get("object") == "event":
            return copy.deepcopy(value)
        if "object" in value and "id" in value:
            value = {name: field for name, field in value.items() if not name.startswith("_")}
            versions.reshape(value, self.objects, version)
        return {
            name: self.shown(field, version) if type(field) in (dict, list) else field
            for name, field in value.items()
        }

    def create(self, kind: str, /, **fields: Any) -> Json:
        obj: Json = {"id": fields.pop("id", None) or self._next_id(kind), "object": kind}
        if kind not in _WITHOUT_CREATED:
            obj["created"] = self.now
        if kind not in _WITHOUT_LIVEMODE:
            obj["livemode"] = False
        if obj["id"] in self.objects:
            raise Refusal(f"{obj['id']} already exists.", code="resource_already_exists")
        self.objects[obj["id"]] = obj = completed(obj | fields)
        return obj

    def _next_id(self, kind: str) -> str:
        self._counts[kind, self._author] += 1
        prefix = _PREFIXES.get(kind, kind.rpartition(".")[2])
        return f"{prefix}_{self._author}{self._counts[kind, self._author]:04}"

    def get(self, kind: str, id_: Any, param: str = "id") -> Json:
        obj = self.objects.get(id_) if isinstance(id_, str) else None
        if obj is None or obj["object"] != kind:
            status = 404 if param == "id" else 400
            raise Refusal(f"No such {kind}: '{id_}'", status, code="resource_missing", param=param)
        return self.objects[id_]

    def remove(self, obj: Json) -> Json:
        self.objects[obj["id"]] = {"id": obj["id"], "object": obj["object"], "deleted": True}
        return self.objects[obj["id"]]

    def all(self, kind: str, /, **fields: Any) -> list[Json]:
        """The objects of a kind that have these fields, newest first."""
        return [
            self.objects[obj["id"]]
            for obj in reversed(self.objects.values())
            if obj["object"] == kind
            and not obj.get("deleted")
            and all(obj.get(name) == value for name, value in fields.items())
        ]

    def emit(self, type_: str, obj: Json, previous: Json | None = None) -> None:
        self._counts[type_, obj["id"]] += 1
        name = f"{type_} {obj['id']} {self._counts[type_, obj['id']]}"
        data = {"object": self.shown(obj)}
        if previous is not None:
            data["previous_attributes"] = previous
        event = self.create(
            "event",
            id=f"evt_{hashlib.sha256(name.encode()).hexdigest()[:24]}",
            type=type_,
            data={},
            api_version=versions.current(),
            pending_webhooks=1,
            request={"id": None, "idempotency_key": None},
        )
        event["data"] = data
        # These come only with Connect and organisations.
        event.pop("account", None)
        event.pop("context", None)
        self.events.append(event)

    @contextmanager
    def updating(self, type_: str, obj: Json) -> Iterator[None]:
        """Emit an event with `previous_attributes`, if the block changes `obj`."""
        before = self.shown(obj)
        yield
        after = self.shown(obj)
        if previous := {name: old for name, old in before.items() if after.get(name) != old}:
            self.emit(type_, obj, previous)


def listing(data: list[Json], url: str, *, has_more: bool = False) -> Json:
    return {"object": "list", "data": data, "has_more": has_more, "url": url}
