"""What each release of the SDK lacks: names, and the parameters that its API version refuses.

The data is `sdk_history.json`, which `scripts/generate_sdk_history.py` derives from the releases.
A name is spelled `stripe.Invoice.upcoming`, `stripe.StripeClient().v1` or `import stripe.error`.
An argument is spelled `stripe.Customer.retrieve(2)` by position, or `stripe.Customer.modify(id=)`.
"""

from __future__ import annotations

import json
import sys
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from stripelint.libraries.stripe.stripe_api import Method, Removal
from stripelint.project import SdkVersion

CLIENT = "stripe.StripeClient()"

# What to use in place of a name, or of a parameter by the end of its path.
_INSTEAD = {
    "Invoice.upcoming": "`Invoice.create_preview`",
    "Invoice.upcoming_lines": "the `lines` of `Invoice.create_preview`",
    "invoices.upcoming": "`invoices.create_preview`",
    "invoices.upcoming_lines": "the `lines` of `invoices.create_preview`",
    "parse_thin_event": "`parse_event_notification`",
    "UsageRecord": "`billing.MeterEvent.create`, with a price that has a meter",
    "create_usage_record": "`billing.MeterEvent.create`, with a price that has a meter",
    "usage_records": "`billing.meter_events.create`, with a price that has a meter",
    "usage_record_summaries": "`billing.meters.event_summaries.list`",
    "list_usage_record_summaries": "`billing.Meter.list_event_summaries`",
    "stripe.version": "`stripe.VERSION`",
    "Charge.refund": "`Refund.create`",
    "coupon": '`discounts=[{"coupon": ...}]` on the subscription or the phase',
    "promotion_code": '`discounts=[{"promotion_code": ...}]` on the subscription',
    "PromotionCode.create coupon": '`promotion={"type": "coupon", "coupon": ...}`',
    "price": '`pricing={"price": ...}`',
    "features": "`marketing_features`",
    "iterations": "`duration`",
    "rendering_options": "`rendering`",
    "aggregate_usage": "a `meter`",
    "payment_method_types": "`allowed_payment_method_types`, which filters the Dashboard's methods",
    "billing_cycle_anchor=now": '`{"type": "now"}`',
    "billing_cycle_anchor=unchanged": '`{"type": "unchanged"}`',
}
RENAMED_VALUES = {
    "ui_mode=custom": "elements",
    "ui_mode=embedded": "embedded_page",
    "ui_mode=hosted": "hosted_page",
}


class Span(NamedTuple):
    """Some releases in a row. An end of one part is a whole major, and an empty one is open."""

    first: tuple[int, ...]
    last: tuple[int, ...]

    def covers(self, sdk: SdkVersion) -> bool | None:
        """Whether it holds every version that a pin admits; `None` if it holds the newest."""
        lowest = sdk.lowest or ()
        highest = lowest if sdk.exact else (sdk.highest_major or sys.maxsize, sys.maxsize)
        if highest < self.first or (self.last and highest[: len(self.last)] > self.last):
            return False
        return True if lowest >= self.first else None


@cache
def _tables() -> dict[str, Any]:
    tables: dict[str, Any] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return tables


def absences(name: str) -> list[Span]:
    """The releases that are known to lack a name, although they have its owner."""
    return _spans(_look_up("absent", name))


def _look_up(table: str, name: str) -> str:
    owner, _, member = name.rpartition(".")
    return _members(table, owner).get(member, "") if owner in _tables()[table] else ""


@cache
def _members(table: str, owner: str) -> dict[str, str]:
    rows: dict[str, str] = _tables()[table][owner]
    return {each: value for value, members in reversed(rows.items()) for each in members.split()}


@cache
def _spans(text: str) -> list[Span]:
    return [
        Span(*(tuple(map(int, end.split("."))) if end else () for end in span.split("-")))
        for span in text.split()
    ]


def is_removed(names: list[str]) -> bool:
    """Whether the newest SDK lacks one of these, which an older one had."""
    return any(not span.last for name in names for span in absences(name))


@cache
def last_words(sdk: SdkVersion) -> frozenset[str]:
    """The last word of each name that a pin may lack. Code that spells none needs no look."""
    return frozenset(
        member.partition("(")[0]
        for rows in _tables()["absent"].values()
        for text, members in rows.items()
        if any(span.covers(sdk) is not False for span in _spans(text))
        for member in members.split()
    )


def moved(name: str) -> str | None:
    """What the newest SDK calls the very same class or function."""
    home = _look_up("moved", name)
    return f"{home}.{name.rpartition('.')[2]}" if home else None


def instead_of(name: str) -> str:
    """What does the job of a name that is gone, with code in backticks, or ""."""
    parts = name.removesuffix("_async").split(".")
    return _INSTEAD.get(".".join(parts[-2:])) or _INSTEAD.get(parts[-1], "")


def removed_parameter(method: Method, path: str) -> Removal | None:
    """`path` leads through dicts and lists alike, as in `phases.coupon`.

    It may end in one of the parameter's values, as in `ui_mode=hosted`.
    """
    row = _tables()["removed_parameters"].get(f"{method.verb} {method.path} {path}")
    name = path.rpartition(".")[2]
    instead = _INSTEAD.get(f"{method.name} {path}") or _INSTEAD.get(name, "")
    if path in RENAMED_VALUES:
        instead = f'`"{RENAMED_VALUES[path]}"`'
    return Removal(row[0], row[1], instead) if row else None
