"""One payment that is credited by two different messages."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product

from stripelint.delivery import first_payments, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.guards import Guard, IsUnique
from stripelint.delivery.integration import Integration
from stripelint.delivery.repeats import ROW, Repeat
from stripelint.graph import logic
from stripelint.graph.steps import Effect, StripeCall, Test
from stripelint.graph.values import Result, Seq, Term, sources
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stripe import payments, stripe_api
from stripelint.libraries.stripe.stripe_objects import SNAPSHOT

RETURN_PAGE = "the return page"


@dataclass(frozen=True, slots=True)
class Credit:
    source: str
    """An event type, or `RETURN_PAGE`."""
    flow: Flow
    repeat: Repeat
    guards: tuple[Guard, ...]
    """Those that are keyed on the payment, and not on the event."""
    is_unique: IsUnique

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
        if is_unguarded and _coincide(integration, first, second) and not _part(first, second):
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
            yield Credit(source, flow, repeat, tuple(standing), redelivery.is_unique)


def _share_guard(first: Credit, second: Credit) -> bool:
    """Whether the mark that one leaves may be the mark that the other looks for."""
    for one, other in product(first.guards, second.guards):
        if not (one.mark and other.mark and one.mark.resource.key and other.mark.resource.key):
            return True
        ids = _ids(first, one.mark), _ids(second, other.mark)
        is_same_key = not all(ids) or not ids[0].isdisjoint(ids[1])
        if one.mark.resource.key == other.mark.resource.key and is_same_key:
            return True
    return False


def _ids(credit: Credit, mark: Effect) -> set[str]:
    """The kinds of object by whose ids a new row can be found; none if it may be by anything.

    A session and its payment intent have different ids, so a claim on one does not stop the other.
    """
    own = stripe_api.event_object(credit.source)
    given = provenance.inputs(mark)
    paths = provenance.event_paths(Seq(given))
    is_open = any(isinstance(atom, Result) for atom in given) or any(len(p) < 3 for p in paths)
    if not own or is_open or mark.kind is not Kind.INSERT:
        return set()
    # An order's number from the metadata is in both messages, and may be what is unique.
    rest = {c: v for c, v in mark.values.items() if not provenance.names_payment(v)}
    keys = provenance.keys(mark)
    is_claim = credit.is_unique(mark) and not credit.is_unique(replace(mark, values=rest))
    if not all(map(provenance.names_payment, keys)) or not (keys or is_claim):
        return set()
    fields = provenance.snapshot_fields(Seq(given))
    return {own if name == "id" else name for name in fields if name in payments.PAYMENT_IDS}


def _part(first: Credit, second: Credit) -> bool:
    """Whether each needs a row that holds its own object's id, in a column with room for one."""
    objects = {stripe_api.event_object(each.source) for each in (first, second)}
    if len(objects) == 1 or None in objects:
        return False
    written = {
        (effect.resource.key, column)
        for each in (first, second)
        for effect in each.flow.of(Effect)
        for column in effect.values
    }
    return bool((_found_by_own_id(first) & _found_by_own_id(second)) - written)


def _found_by_own_id(credit: Credit) -> set[tuple[str, str]]:
    """The columns in which the id of the event's object must be, for the effect to happen."""
    flow, step = credit.flow, credit.repeat.step
    needed = [step] + [
        atom.step
        for test in flow.of(Test)
        for atom in sources(test.value)
        if isinstance(atom, Result)
        and logic.truth_if(test.value, atom, logic.NOTHING) == (not test.outcome)
        and flow.decides(test, step)
    ]
    return {
        (each.resource.key, condition.column)
        for each in needed
        if isinstance(each, Effect) and each.kind is not Kind.INSERT and len(each.where) == 1
        for condition in each.where
        if provenance.event_paths(condition.value) == [(*SNAPSHOT, "id")]
    }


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
    value = test.value
    is_compared = (
        isinstance(value, Term)
        and value.op in ("==", "!=", "in")
        # `"user_id" in metadata` asks no more than reading the key does.
        and not (value.op == "in" and provenance.snapshot_fields(value.args[1]))
    )
    # No parameter of a session puts metadata on a subscription's invoice.
    return is_compared or credit.source in payments.INVOICE_PAID
