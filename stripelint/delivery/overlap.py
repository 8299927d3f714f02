"""One payment that is credited by two different messages."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from stripelint.delivery import first_payments, guards, harms, locations, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.harms import Harm
from stripelint.delivery.integration import Integration
from stripelint.delivery.row_keys import Event
from stripelint.delivery.runs import Stop
from stripelint.delivery.schedules import Schedule
from stripelint.delivery.verdicts import Breach
from stripelint.graph import logic
from stripelint.graph.entries import Role
from stripelint.graph.steps import Effect, Step, StripeCall, Test
from stripelint.graph.values import Result, Term, sources
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stripe import payments, stripe_api
from stripelint.libraries.stripe.stripe_objects import SNAPSHOT

RETURN_PAGE = "the return page"
_RETRIEVALS = ("checkout.Session.retrieve", "PaymentIntent.retrieve")


@dataclass(frozen=True, slots=True)
class Credit:
    source: str
    """An event type, or `RETURN_PAGE`."""
    flow: Flow
    step: Step

    @property
    def label(self) -> str:
        return self.source if self.source == RETURN_PAGE else f"`{self.source}`"


@dataclass(frozen=True, slots=True, kw_only=True)
class DoubleCredit(Breach):
    first: Credit
    second: Credit


@dataclass(frozen=True, slots=True, kw_only=True)
class Race(Breach):
    """Two messages about one payment both pass a check, although it stops the later of them."""

    guard: Stop
    rival: Credit


def double_credits(integration: Integration, flow: Flow) -> Iterator[DoubleCredit | Race]:
    """Each pair in which a flow has a part. The other part's flow gives the same pair."""
    credits = [*_credits(integration)] if flow.is_payment_success else []
    for first, second in itertools.combinations(credits, 2):
        own, rival = (first, second) if first.flow is flow else (second, first)
        modes = _modes(integration, first, second) if own.flow is flow else []
        if not (modes and _same_effect(first.step, second.step)) or _part(first, second):
            continue
        aside = harms.doubt(first.flow, first.step) or harms.doubt(second.flow, second.step)
        doubts = [
            doubt
            for mode in modes
            for pair in ((first, second), (second, first))
            if (doubt := _both_count(integration, *pair, mode)) is not None
        ]
        if doubts:
            doubt = aside or min(doubts)
            yield DoubleCredit(flow=flow, step=own.step, doubt=doubt, first=first, second=second)
        elif guard := next(filter(None, (_race(integration, own, rival, m) for m in modes)), None):
            yield Race(flow=flow, step=own.step, doubt=aside, guard=guard, rival=rival)


def _race(integration: Integration, own: Credit, rival: Credit, mode: str) -> Stop | None:
    """The guard that two messages can pass together, once a claim on the event's id is no help."""
    flow, checker = own.flow, integration.checker(own.flow)
    redelivery = integration.redelivery(flow)
    # Without such a claim, two deliveries of one event have shown all that two events would.
    is_claimed = any(
        each.kind is Kind.CLAIM or any(map(provenance.has_event_id, provenance.inputs(each)))
        for each in (*redelivery.deliveries.slice.marks, *checker.course.locks)
    )
    cells, bit = redelivery.cells, checker.course.bits[own.step]
    repeated = checker.course.bits_of(each.step for each in redelivery.repeats)
    if repeated & bit or not is_claimed:
        return None
    other = checker.deliveries(
        cells,
        Event(own.source),
        closed=_closed(own, mode),
        doubted=frozenset(guards.opaque_calls(flow)),
        other=Event(own.source, 1),
    )
    theirs = integration.checker(rival.flow).deliveries(
        cells, Event(rival.source), closed=_closed(rival, mode)
    )
    if not theirs.reached & theirs.course.bits[rival.step]:
        return None
    guard = guards.best(flow, other.outcome(Schedule.RESTART, bit).stops, own.step)
    is_seen = guard and not guards.is_out_of_sight(guard)
    return guard if is_seen and other.outcome(Schedule.TOGETHER, bit).done & bit else None


def _credits(integration: Integration) -> Iterator[Credit]:
    flows = [(event, f) for event in payments.SUCCESSES for f in integration.delivering(event)]
    flows += [
        (RETURN_PAGE, flow)
        for flow in integration.routes
        if any(call.method.name in _RETRIEVALS for call in flow.of(StripeCall))
    ]
    for source, flow in (each for each in flows if not each[1].is_beyond_pairs):
        redelivery = integration.redelivery(flow)
        # Of the copies of a statement, the first will do.
        harmful = {
            redelivery.course.bits[s]: s
            for s, h in reversed(redelivery.harmful.items())
            if h >= Harm.ROW
        }
        yield from (Credit(source, flow, step) for step in reversed(harmful.values()))


def _both_count(integration: Integration, first: Credit, second: Credit, mode: str) -> str | None:
    """`None` if the second message leaves its work out after the first; otherwise any doubt."""
    checker = integration.checker(second.flow)
    cells = integration.redelivery(second.flow).cells
    one, other = (
        integration.checker(each.flow).deliveries(
            cells, Event(each.source), closed=_closed(each, mode)
        )
        for each in (first, second)
    )
    done, bit = one.course.bits[first.step], other.course.bits[second.step]
    stores = [(one.left(end), bit) for end, work in one.first[1].items() if work & done]
    outcome = other.following(stores)
    if not outcome.always(bit):
        return None
    flow = second.flow
    unsure = guards.unsure_tests(flow, outcome, second.step)
    # What is asked about the event's id cannot link it to another.
    doubted = frozenset(
        each for each in (*unsure, *guards.opaque_calls(flow)) if not _asks_about_event(each)
    )
    trusting = checker.deliveries(cells, other.event, closed=_closed(second, mode), doubted=doubted)
    checked = trusting.following(stores)
    return "" if checked.always(bit) else guards.doubt(flow, doubted, checked, second.step)


def _asks_about_event(step: Step) -> bool:
    atoms = sources(step.value) if isinstance(step, Test) else provenance.inputs(step)
    asked = (a for atom in atoms if isinstance(atom, Result) for a in provenance.inputs(atom.step))
    return any(map(provenance.has_event_id, (*atoms, *asked)))


def _same_effect(one: Step, other: Step) -> bool:
    if locations.of_step(one) == locations.of_step(other):
        return True
    if not (isinstance(one, Effect) and isinstance(other, Effect)):
        return False
    columns = work.incremented(one)
    return (
        one.resource.key == other.resource.key
        and bool(columns)
        and columns == work.incremented(other)
    )


def _modes(integration: Integration, first: Credit, second: Credit) -> list[str]:
    """The modes of Checkout in which one payment brings both messages about."""
    pair = {first.source, second.source}
    if len(pair) == 1 or payments.DELAYED_SUCCESS in pair:
        return []
    if RETURN_PAGE in pair:
        return [""] if pair.isdisjoint(payments.INVOICE_PAID) else []
    # Two endpoints may serve two accounts, or two products.
    entry = first.flow.entry
    if entry is not second.flow.entry and entry.is_certain and entry.role is Role.ROUTE:
        return []
    modes = {each.mode for each in integration.checkouts}
    possible = [m for m in first_payments.MODES if m in modes or None in modes or not modes]
    if pair.isdisjoint(payments.INVOICE_PAID):
        return possible
    return ["subscription"] if "subscription" in possible or payments.COMPLETED not in pair else []


def _closed(credit: Credit, mode: str) -> frozenset[Step]:
    """The arms that the events of a first payment in this mode do not take."""
    if not mode:
        return frozenset()
    flow, step = credit.flow, credit.step
    tagged = (t for t in flow.of(Test) if _needs_tag(credit, t) and flow.decides(t, step))
    return frozenset((*first_payments.closed(flow, mode), *tagged))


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
    flow, step = credit.flow, credit.step
    needed = [step] + [
        atom.step
        for test in flow.of(Test)
        if flow.decides(test, step)
        for atom in sources(test.value)
        if isinstance(atom, Result)
        and logic.truth_if(test.value, atom, logic.NOTHING) == (not test.outcome)
    ]
    return {
        (each.resource.key, condition.column)
        for each in needed
        if isinstance(each, Effect) and each.kind is not Kind.INSERT and len(each.where) == 1
        for condition in each.where
        if provenance.event_paths(condition.value) == [(*SNAPSHOT, "id")]
    }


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
