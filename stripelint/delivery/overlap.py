"""One payment that is credited by two different messages."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from stripelint.delivery import first_payments, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.delivery.repeats import ROW, Repeat
from stripelint.graph.steps import Effect, StripeCall, Test
from stripelint.graph.values import Term
from stripelint.libraries.stripe import payments

RETURN_PAGE = "the return page"


@dataclass(frozen=True, slots=True)
class Credit:
    source: str
    """An event type, or `RETURN_PAGE`."""
    flow: Flow
    repeat: Repeat
    ledgers: frozenset[str]
    """Where the guards that are keyed on the payment, and not on the event, keep their marks."""

    @property
    def label(self) -> str:
        return self.source if self.source == RETURN_PAGE else f"`{self.source}`"


def double_credits(integration: Integration) -> Iterator[tuple[Credit, Credit]]:
    credits = [
        credit
        for event in payments.SUCCESSES
        for flow in integration.delivering(event)
        for credit in _credits(integration, event, flow)
    ]
    for flow in integration.routes:
        if any(
            call.method.name in ("checkout.Session.retrieve", "PaymentIntent.retrieve")
            for call in flow.of(StripeCall)
        ):
            credits += _credits(integration, RETURN_PAGE, flow)
    for first, second in combinations(credits, 2):
        is_unguarded = _same_effect(first.repeat, second.repeat) and not _share_guard(first, second)
        if is_unguarded and _coincide(integration, first, second):
            yield first, second


def common_id(first: Credit, second: Credit) -> str:
    """What both messages carry, and so what one guard for both can be keyed on."""
    pair = {first.source, second.source}
    if not pair.isdisjoint(payments.INVOICE_PAID):
        return "the invoice's id"
    is_session = pair <= {RETURN_PAGE, payments.COMPLETED}
    return "the session's id" if is_session else "the payment intent's id"


def _credits(integration: Integration, source: str, flow: Flow) -> Iterator[Credit]:
    redelivery = integration.redelivery(flow)
    for repeat in redelivery.repeats:
        if repeat.weight >= ROW:
            standing = [g for g in redelivery.guards_for(repeat.step) if not g.is_per_event]
            if redelivery.passes(repeat.step, standing):
                standing = []
            yield Credit(
                source,
                flow,
                repeat,
                frozenset(g.mark.resource.key if g.mark else "" for g in standing),
            )


def _share_guard(first: Credit, second: Credit) -> bool:
    is_opaque = "" in first.ledgers | second.ledgers and bool(first.ledgers and second.ledgers)
    return is_opaque or bool(first.ledgers & second.ledgers)


def _same_effect(one: Repeat, other: Repeat) -> bool:
    if one.site == other.site:
        return True
    if not (isinstance(one.step, Effect) and isinstance(other.step, Effect)):
        return False
    columns = work.incremented(one.step)
    return (
        one.step.resource.key == other.step.resource.key
        and bool(columns)
        and columns == work.incremented(other.step)
    )


def _coincide(integration: Integration, first: Credit, second: Credit) -> bool:
    """Whether one payment brings both about."""
    pair = {first.source, second.source}
    if len(pair) == 1 or payments.DELAYED_SUCCESS in pair:
        return False
    if RETURN_PAGE in pair:
        return pair.isdisjoint(payments.INVOICE_PAID)
    if (
        first.flow.entry is not second.flow.entry
        and first.flow.entry.is_certain
        and first.flow.entry.role.name == "ROUTE"
    ):
        return False
    modes = {each.mode for each in integration.checkouts}
    possible = [
        mode for mode in first_payments.MODES if mode in modes or None in modes or not modes
    ]
    if not pair.isdisjoint(payments.INVOICE_PAID):
        possible = (
            ["subscription"] if "subscription" in possible or payments.COMPLETED not in pair else []
        )
    return any(_happens(first, mode) and _happens(second, mode) for mode in possible)


def _happens(credit: Credit, mode: str) -> bool:
    """Whether the effect is reached for a first payment through Checkout in this mode."""
    flow, step = credit.flow, credit.repeat.step
    closed = first_payments.closed(flow, mode)
    closed |= {t for t in flow.of(Test) if _needs_tag(credit, t) and flow.decides(t, step)}
    return step in flow.reachable(closed)


def _needs_tag(credit: Credit, test: Test) -> bool:
    """Whether a test picks out objects by metadata, which Stripe does not copy between them."""
    if "metadata" not in provenance.snapshot_fields(test.value):
        return False
    is_compared = isinstance(test.value, Term) and test.value.op in ("==", "!=", "in")
    # No parameter of a session puts metadata on a subscription's invoice.
    return is_compared or credit.source in payments.INVOICE_PAID
