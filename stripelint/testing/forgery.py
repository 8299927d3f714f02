"""Sends an event that Stripe did not, and judges what the application makes of it."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import IntEnum
from typing import Any

from stripelint.testing import signing
from stripelint.testing.courier import Courier
from stripelint.testing.fake.account import Account
from stripelint.testing.operations import Kind
from stripelint.testing.race import Attempt
from stripelint.testing.record import Breach, Line, Unit
from stripelint.testing.schedule import Twist
from stripelint.testing.setting import Setting


class Lie(IntEnum):
    """What a forged event says. An application that asks Stripe may act on one that is true."""

    NONE = 0
    CONTENTS = 1
    """Other amounts and owners than the object has."""
    PAYMENT = 2
    """That there has been a payment, while Stripe says that there has not."""


class Withstood(Exception):  # noqa: N818 - a verdict, which also ends the run
    """A lie changed nothing that matters. What follows it cannot be compared with the clean run."""


_UNPAID: dict[str, dict[str, Any]] = {
    "charge": {"status": "failed", "paid": False, "captured": False, "amount_captured": 0},
    "checkout.session": {"status": "open", "payment_status": "unpaid"},
    "invoice": {"status": "open", "amount_paid": 0},
    "payment_intent": {"status": "requires_payment_method", "amount_received": 0},
    "subscription": {"status": "incomplete"},
}


def attempt(setting: Setting, courier: Courier, unit: Unit, twist: Twist) -> None:
    assert unit.event is not None
    lie, known = Lie(twist.other), setting.known[unit.key]
    account = setting.subject.stripe._server.account
    event = copy.deepcopy(unit.event)
    if lie is Lie.CONTENTS:
        _alter(event["data"]["object"], known)
    forgery = setting.forgeries[twist.point]
    label, trial, before = forgery.label, Attempt(), courier.snapshot()
    with forgery.deployment(), _unpaid(account) if lie is Lie.PAYMENT else nullcontext():
        post = signing.forged(setting.subject.payload(event), setting.subject.secret, forgery)
        answer = courier.post(post, trial)
    courier.record.lines.append(Line(unit, f"forged, with {label}", answer))
    after = courier.snapshot()
    if lie is Lie.CONTENTS and after != known.after and not answer.is_refusal:
        raise Breach(f"the contents of an event with {label} were believed", known.after, after)
    if lie is Lie.PAYMENT and after == known.after:
        raise Breach(f"an event with {label} was acted on, although nothing is paid", before, after)
    if lie:
        raise Withstood
    if after != before:
        if after != known.after or not any(o.kind is Kind.FETCH for o in trial.operations):
            raise Breach(f"an event with {label} was acted on", before, after)
        courier.record.believed.append(twist)


def lies(unit: Unit, twist: Twist) -> list[Twist]:
    """For a forgery that was acted on after a fetch, those that show what was trusted."""
    assert unit.event is not None
    obj = unit.event["data"]["object"]
    is_unpaid = _UNPAID.get(obj["object"], {}).items() <= obj.items()
    return [
        twist._replace(other=lie) for lie in Lie if lie and not (lie is Lie.PAYMENT and is_unpaid)
    ]


def _alter(obj: dict[str, Any], known: Unit) -> None:
    # A handler that does not fetch the object itself may ask Stripe about its customer instead.
    is_fetched = any(obj["id"] in operation.label for operation in known.operations)
    for name, value in obj.items():
        if type(value) is int and name.startswith(("amount", "total", "subtotal", "quantity")):
            obj[name] = value * 7 + 1
        elif name == "metadata" and value:
            obj[name] = {key: f"{text}7" for key, text in value.items()}
        elif value and (name == "client_reference_id" or (name == "customer" and is_fetched)):
            obj[name] = f"{value}7"


@contextmanager
def _unpaid(account: Account) -> Iterator[None]:
    saved = [(obj, dict(obj)) for obj in account.objects.values() if obj["object"] in _UNPAID]
    for obj, _ in saved:
        obj.update(_UNPAID[obj["object"]])
    try:
        yield
    finally:
        for obj, fields in saved:
            obj.update(fields)
