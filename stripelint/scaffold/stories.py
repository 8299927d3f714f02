"""Chooses the stories that send the events which a handler acts on."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from stripelint.libraries.stripe import payments
from stripelint.scaffold.subjects import Subject
from stripelint.suite.cases import DELAYED_FAILURE

CHARGED = ("payment_intent.created", "payment_intent.succeeded", "charge.succeeded")
DECLINED = ("payment_intent.payment_failed", "charge.failed")
DEBITED = (payments.DELAYED_SUCCESS, DELAYED_FAILURE, "payment_intent.processing")
REFUNDED = ("charge.refunded", "refund.created")
UPDATED = "customer.subscription.updated"
UNPAID = "invoice.payment_failed"
BILLED = (
    *("customer.subscription.created", UPDATED, payments.SUBSCRIPTION_ENDED),
    *("invoice.created", "invoice.finalized", UNPAID, *payments.INVOICE_PAID),
)


class Plot(NamedTuple):
    name: str
    mode: str
    """`payment` or `subscription`: what the application has to start."""
    story: str
    """An expression in which `{start}` stands for the function that does, and `price` for a gap."""


def plots(subject: Subject, modes: Collection[str]) -> list[Plot]:
    """`modes` are those that the application is seen to start."""
    types = subject.types
    subscribes = not types.isdisjoint(BILLED) or (
        payments.COMPLETED in types and "subscription" in modes
    )
    is_about_payments = not types.isdisjoint((payments.COMPLETED, *CHARGED, *DECLINED, *DEBITED))
    pays = is_about_payments and "payment" in modes if subscribes else True
    found = [*(_payments(subject) if pays else ()), *(_subscriptions(types) if subscribes else ())]
    if not types.isdisjoint(REFUNDED):
        found.append(Plot("refund", found[0].mode, f"{_OPENINGS[found[0].mode]}.refund()"))
    # A story that sends nothing which the handler acts on could only fail.
    return found if subscribes or is_about_payments or not types else found[1:]


def left_out(subject: Subject, chosen: list[Plot]) -> list[str]:
    """The events that the handler acts on and none of these stories sends."""
    told = " ".join(plot.story for plot in chosen)
    sent = {
        "Story.": (payments.COMPLETED, *CHARGED),
        "declined_first": DECLINED,
        "fail_renewal": DECLINED,
        "delayed_payment": DEBITED,
        "subscription": BILLED,
        "refund": REFUNDED,
    }
    return sorted(subject.types.difference(*(types for w, types in sent.items() if w in told)))


_OPENINGS = {
    "payment": "Story.card_checkout({start})",
    "subscription": "Story.subscription({start})",
}


def _payments(subject: Subject) -> Iterator[Plot]:
    yield Plot("card_payment", "payment", _OPENINGS["payment"])
    if not subject.types.isdisjoint(DECLINED):
        story = "Story.card_checkout({start}, declined_first=True)"
        yield Plot("card_that_is_declined_first", "payment", story)
    if subject.can_be_delayed or not subject.types.isdisjoint(DEBITED):
        yield Plot("debit_that_is_paid", "payment", "Story.delayed_payment({start})")
        yield Plot("debit_that_fails", "payment", "Story.delayed_payment({start}, succeeds=False)")


def _subscriptions(types: frozenset[str]) -> Iterator[Plot]:
    opening = _OPENINGS["subscription"]
    yield Plot("subscription_that_is_renewed", "subscription", f"{opening}.renew()")
    if not types.isdisjoint((UNPAID, UPDATED, *DECLINED)):
        yield Plot(
            "renewal_that_is_paid_late", "subscription", f"{opening}.fail_renewal().recover()"
        )
    if UPDATED in types:
        yield Plot("change_of_plan", "subscription", f"{opening}.change_plan(price)")
    if payments.SUBSCRIPTION_ENDED in types:
        yield Plot("cancellation_and_return", "subscription", f"{opening}.cancel().resubscribe()")
