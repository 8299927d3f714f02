"""Writes that are wrong when events come late."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from typing import TypeAlias

from stripelint import guesses
from stripelint.delivery import first_payments, guards, provenance, row_keys, store, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.delivery.row_keys import Event
from stripelint.delivery.schedules import Outcome
from stripelint.delivery.states import States, words
from stripelint.delivery.verdicts import Breach, Guard, Reason, Unproven, spent
from stripelint.graph import logic
from stripelint.graph.steps import Effect, Resource, Step, StripeCall, Test, Unresolved
from stripelint.graph.values import (
    NONE,
    Column,
    Const,
    PerType,
    Result,
    Term,
    Value,
    is_true,
    literals,
    options,
    sources,
    sources_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores.clauses import ANY_COLUMN
from stripelint.libraries.stripe import payments, stripe_api

Order: TypeAlias = tuple[Flow, Event, Event]
"""A flow that gets ahead of a write, with its event and the one that is overtaken."""
_IsState: TypeAlias = Callable[[Resource, str], bool]
_MAKE_SUBSCRIBERS = ("checkout.Session.create", "Subscription.create", "Customer.create")
_WHOLE_IF = {
    "==": (True, True),
    "!=": (False, False),
    ">=": (True, None),
    "<": (False, None),
    "<=": (None, True),
    ">": (None, False),
}
"""The outcome that shows a whole refund, with the refunded amount on the left and on the right."""


class Late(Enum):
    """What a late event says that is no longer so."""

    SNAPSHOT = auto()
    FAILURE = auto()
    WAIT = auto()
    """The payment is still under way."""
    ARRIVAL = auto()
    """Money that was sent has arrived, although the bank has since sent it back."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Downgrade(Breach):
    """A write, on a subscription's end, that never asks which subscription ended."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Overwrite(Breach):
    step: Effect
    column: str
    event: str
    late: Late

    @property
    def undoes_payment(self) -> bool:
        return self.late in (Late.FAILURE, Late.WAIT)

    @property
    def subject(self) -> str:
        return (stripe_api.event_object(self.event) or "object").replace("_", " ")


def overwrites(integration: Integration, flow: Flow) -> Iterator[Breach | Reason]:
    for overwrite in candidates(flow, integration.states):
        yield _after_newer_events(integration, overwrite)


def downgrades(integration: Integration, flow: Flow) -> Iterator[Downgrade]:
    if payments.SUBSCRIPTION_ENDED in flow.types:
        for effect in _downgrades_by_customer(flow, integration.states):
            doubt = flow.doubt(effect) or _new_customers(integration, effect)
            yield Downgrade(flow=flow, step=effect, doubt=doubt)


def _new_customers(integration: Integration, write: Effect) -> str:
    """A session that is given no customer makes one, which then has only this subscription."""
    made = [c for _, c in integration.calls if c.method.name.endswith(_MAKE_SUBSCRIBERS)]
    keys = {provenance.own_path(atom) for atom in sources_of(provenance.keys(write))}
    is_shared = any(
        c.method.name != "checkout.Session.create" or c.params.get("customer") or c.params.rest
        for c in made
    )
    # With `if not user.customer_id:`, the first customer's id stays.
    found_by = {each.column for each in (store.read_of(write.row) if write.row else write).where}
    tested = (v for each in integration.delivering(payments.COMPLETED) for v in each.tested)
    is_kept = any(c in found_by for v in tested for _, c in provenance.stored_columns(v))
    is_new = made and not (is_shared or is_kept) and keys == {("customer",)}
    return "Each checkout makes a new customer, so the old id may match no row." if is_new else ""


def candidates(flow: Flow, states: States) -> Iterator[Overwrite]:
    """The writes of something that a newer event may have made untrue."""
    interim = [each for each in flow.types if _changing(each)]
    changing = _changing(interim[-1]) if interim else frozenset()
    tests = [t for t in flow.of(Test) if _chooses_by(t, changing)]
    kinds = (
        (interim[-1:], Late.SNAPSHOT, partial(_copies_snapshot, changing=changing, tests=tests)),
        ([t for t in flow.types if t in payments.FAILURES][:1], Late.FAILURE, _records_failure),
        ([t for t in flow.types if t in payments.UNSETTLED][:1], Late.WAIT, _records_wait),
        ([t for t in flow.types if t in payments.SENT_BACK][:1], Late.ARRIVAL, _records_arrival),
    )
    for effect in flow.possible_work:
        if effect not in flow.ordinary or not isinstance(effect, Effect):
            continue
        written = sorted(
            work.overwritten(effect).items(), key=lambda c: not guesses.holds_state(c[0])
        )
        found = (
            Overwrite(
                flow=flow,
                step=effect,
                doubt=flow.doubt(effect),
                column=column,
                event=event,
                late=late,
            )
            for column, value in written
            if column != "arguments"
            if not provenance.fetched_fields(_preferred(flow, effect, value))
            for events, late, applies in kinds
            for event in events
            if applies(flow, effect, column, states)
        )
        # An object is created once, so that event can only undo what another one wrote.
        if (overwrite := next(found, None)) and (
            not all(each.endswith(".created") for each in flow.types)
            or any(
                f is not flow and _writes(f, effect, overwrite.column) for f in states.deliveries
            )
        ):
            yield overwrite


def _preferred(flow: Flow, write: Effect, value: Value) -> Value:
    """A fetch is only a fallback in `given or fetched`, or if the event's data can skip it."""
    if isinstance(value, Term) and value.op == "or":
        return value.args[0]
    steps = (atom.step for atom in sources(value) if isinstance(atom, Result))
    fetches = {each for each in steps if isinstance(each, StripeCall)}
    if not fetches or len(options(value)) == 1:
        return value
    is_skipped = any(
        set(provenance.snapshot_fields(test.value)) - {"id"} and not flow.decides(test, write)
        for test in flow.of(Test)
        if any(flow.decides(test, each) for each in fetches)
    )
    # Otherwise a way round the fetch is there for want of a key or an id.
    is_meant = is_skipped or not flow.path(write, fetches | flow.faults)
    return options(value)[0] if is_meant else value


def _after_newer_events(integration: Integration, overwrite: Overwrite) -> Overwrite | Reason:
    """Deliver each event that can follow this one in its object's life, and then this one."""
    flow, effect, states = overwrite.flow, overwrite.step, integration.states
    if asked := asks_stripe(flow, effect, is_any_enough=overwrite.undoes_payment):
        return asked
    reason, passed = overtaken(
        integration, flow, effect, overwrite.column, _newer_events(overwrite, states)
    )
    if reason:
        return reason
    doubts = (
        (states.is_moved, None),
        (
            states.is_state,
            "A test of a state that no handler writes may keep a late event from it.",
        ),
    )
    for is_state, doubt in doubts:
        if all(
            _may_be_ordered(overwrite, each, states, is_state) for each in passed or [Outcome()]
        ):
            unsure = Unproven(effect.site, "A test on the way may keep a late event from this.")
            return replace(overwrite, doubt=doubt) if doubt else unsure
    if _tries_once(overwrite, [call for _, call in integration.calls]):
        return replace(
            overwrite,
            doubt="Every intent is confirmed once, off session, so a failure may be final.",
        )
    return overwrite


def asks_stripe(flow: Flow, write: Effect, *, is_any_enough: bool = False) -> Guard | None:
    """A test of the fetched status. Unless any is enough, it must be able to skip the write."""
    asked = [t for t in flow.of(Test) if "status" in provenance.fetched_fields(t.value)]
    standing = set(asked) if is_any_enough else flow.gates(asked, write)
    if standing and not flow.path(write, standing | flow.faults):
        return Guard(asked[0].site, "What is written depends on what Stripe says now.")
    return None


def overtaken(
    integration: Integration, flow: Flow, write: Effect, column: str, orders: Iterable[Order]
) -> tuple[Reason | None, list[Outcome]]:
    """What keeps the late event from a write in every order, or else the runs that get there."""
    course, outcomes, is_spent = integration.checker(flow).course, [], False
    cells, bit = course.deciding([write]), course.bits[write]
    for other, newer, older in orders:
        first, late = (
            integration.checker(own).deliveries(
                cells, event, closed=first_payments.closed_by_status(own, event.status)
            )
            for own, event in ((other, newer), (flow, older))
        )
        made = first.course.bits_of(
            e for e in _writes(other, write, column) if e.kind is not Kind.DELETE
        )
        stores = [(first.left(end), bit) for end, w in first.first[1].items() if w & made]
        if stores and late.reached & bit:
            outcomes.append(late.following(stores))
            is_spent |= first.is_spent or late.is_spent
    passed = [each for each in outcomes if each.always(bit)]
    if outcomes and not passed and (stop := guards.best(flow, outcomes[0].stops, write)):
        text = "The write depends on the event's time or the present state."
        return spent(flow) if is_spent else Guard(stop.step.site, text), []
    return None, passed


def _newer_events(overwrite: Overwrite, states: States) -> Iterator[Order]:
    kind = stripe_api.event_object(overwrite.event) or ""
    if overwrite.late is Late.ARRIVAL:
        back = payments.SENT_BACK[overwrite.event]
        newer, older = (back.rpartition(".")[2], overwrite.event.rpartition(".")[2])
        for flow in (each for each in states.deliveries if back in each.types):
            yield flow, Event(back, 1, newer), Event(overwrite.event, 0, older)
        return
    if overwrite.undoes_payment:
        writing = (f for f in states.deliveries if _writes(f, overwrite.step, overwrite.column))
        paid = [f for f in writing if f.is_payment_success]
        # A completed session may be unpaid, so it counts only where no other event writes there.
        for flow in [f for f in paid if payments.COMPLETED not in f.types] or paid:
            yield flow, Event(flow.event, 1), Event(overwrite.event)
        return
    for flow in states.deliveries:
        for name in [
            t
            for t in flow.types
            if stripe_api.event_object(t) == kind and not t.endswith(".created")
        ][:1]:
            for before, after in payments.LIFECYCLES.get(kind, (("", ""),)):
                yield flow, Event(name, 1, after), Event(overwrite.event, 0, before)


def _may_be_ordered(
    overwrite: Overwrite, outcome: Outcome, states: States, is_state: _IsState
) -> bool:
    """Whether something stands in a late event's way that no newer one was seen to leave open."""
    flow, effect, column = overwrite.flow, overwrite.step, overwrite.column
    written = work.overwritten(effect)[column]
    tests = [t for t in flow.of(Test) if t not in outcome.settled and flow.precedes(t, effect)]
    newer = {
        (each.resource.key, c)
        for f, *_ in _newer_events(overwrite, states)
        for each in _writes(f, effect, column)
        for c in each.values
    }
    read = store.read_of(effect.row) if effect.row else effect
    table = effect.resource
    if any(
        is_state(table, f.column) and (table.key, f.column) not in newer
        for f in (*effect.where, *read.where)
    ):
        return True
    ordering = (
        t
        for t in tests
        if _orders(t, column, written, is_state)
        and not (overwrite.undoes_payment and _spares_failures(t))
    )
    return not flow.path(effect, flow.gates(ordering, effect) | flow.faults)


def _spares_failures(test: Test) -> bool:
    """Whatever a success writes, `if order.status not in ("cancelled", "refunded")` lets it by."""
    value = test.value
    if not (isinstance(value, Term) and value.op in logic.COMPARISONS):
        return False
    compared = [str(each.value) for each in literals(value.args[1])]
    is_unequal = test.outcome == (value.op in logic.NEGATED)
    return is_unequal and bool(compared) and all(map(guesses.is_failure_state, compared))


def _tries_once(overwrite: Overwrite, calls: list[StripeCall]) -> bool:
    """Whether every intent is confirmed once, with no customer there to try another card."""
    made = [
        c for c in calls if c.method.name in ("PaymentIntent.create", "checkout.Session.create")
    ]
    return (
        overwrite.event == "payment_intent.payment_failed"
        and bool(made)
        and all(
            is_true(c.params.get("confirm")) and is_true(c.params.get("off_session")) for c in made
        )
    )


def sound_writes(overwrite: Overwrite, deliveries: list[Flow]) -> Iterator[Effect]:
    """The writes that its cure would spoil or do twice: of a fetched object, or of a success."""
    for flow in deliveries:
        is_spared = overwrite.undoes_payment and flow.is_payment_success
        for effect in flow.of(Effect):
            if is_spared or provenance.fetched_fields(effect.values.get(overwrite.column)):
                yield effect


def _writes(flow: Flow, write: Effect, column: str) -> list[Effect]:
    """What a flow writes in the same place."""
    return [
        each
        for each in flow.possible_work
        if isinstance(each, Effect)
        and each.resource.key in (write.resource.key, "")
        and (each.kind is Kind.DELETE or not {column, ANY_COLUMN}.isdisjoint(each.values))
    ]


def _changing(event: str) -> frozenset[str]:
    if not event.endswith(payments.INTERIM_ACTIONS):
        return frozenset()
    return payments.CHANGING_FIELDS.get(stripe_api.event_object(event) or "", frozenset())


def _chooses_by(test: Test, changing: frozenset[str]) -> bool:
    """A refund is partial or whole by how its total compares with the charge's amount."""
    fields = set(provenance.snapshot_fields(test.value))
    return bool(changing & fields) and fields != {"amount_refunded"}


def _copies_snapshot(
    flow: Flow,
    effect: Effect,
    column: str,
    states: States,
    changing: frozenset[str],
    tests: list[Test],
) -> bool:
    """Whether a column follows the `changing` fields, directly or through `tests` of them."""
    value = work.overwritten(effect)[column]
    terminal = {test for test in tests if _shows_terminal(test) or _shows_whole_refund(test)}
    if terminal and not flow.path(effect, terminal):
        return False
    copied = changing.intersection(provenance.snapshot_fields(value))
    if copied:
        return not _only_grows(value, column, copied)
    # `if status == "active": plan = "pro"` copies the status too.
    if not (tests and states.is_state(effect.resource, column) and literals(value)):
        return False
    chosen = {
        t for t in tests if flow.decides(t, effect) and not provenance.stored_columns(t.value)
    }
    # So does a helper that returns one plan or another, which is then written in one place.
    rivals = [
        e
        for e in flow.of(Effect)
        if e.site == effect.site and literals(e.values.get(column)) != literals(value)
    ]
    if rivals and any(
        flow.precedes(t, effect) and t.twin and not flow.precedes(t.twin, effect) for t in tests
    ):
        return True
    return bool(chosen) and not flow.path(effect, chosen)


def _only_grows(value: Value, column: str, copied: frozenset[str]) -> bool:
    """`max(row.total, given)`. SQL's `GREATEST` and `CASE` are told from `COALESCE` by input."""
    own = {name for _, name in provenance.stored_columns(value)}
    own |= {atom.name for atom in sources(value) if isinstance(atom, Column)}
    is_greatest = (isinstance(value, Term) and value.op == "max") or provenance.is_timed(value)
    return column in own and (is_greatest or copied == {"amount_refunded"})


def _shows_whole_refund(test: Test) -> bool:
    """`charge.amount_refunded >= charge.amount`, however it is turned."""
    value = test.value
    if not (isinstance(value, Term) and value.op in _WHOLE_IF):
        return False
    sides = [{*provenance.snapshot_fields(side)} - {"currency"} for side in value.args]
    orders = ([{"amount_refunded"}, {"amount"}], [{"amount"}, {"amount_refunded"}])
    return (sides, test.outcome) in zip(orders, _WHOLE_IF[value.op], strict=True)


def _shows_terminal(test: Test) -> bool:
    value = test.value
    if not (isinstance(value, Term) and value.op in logic.COMPARISONS):
        return False
    compared = {each.value for each in literals(value.args[1])}
    return (
        bool(compared)
        and compared <= payments.TERMINAL_STATUSES
        and test.outcome != (value.op in logic.NEGATED)
    )


def _records_failure(flow: Flow, effect: Effect, column: str, states: States) -> bool:
    value, deliveries = work.overwritten(effect)[column], states.deliveries
    if provenance.backs_up_fetched(flow.of(Effect), effect):
        return False
    # A charge is one attempt, so in a table of charges no failed row is ever paid later.
    if _is_own_row(flow, effect.resource) and any(
        _is_own_row(other, effect.resource)
        for other in deliveries
        if not {"charge.failed", "charge.succeeded"}.isdisjoint(other.types)
        and not any(each.startswith("payment_intent.") for each in other.types)
    ):
        return False
    is_told = (
        bool(literals(value))
        or isinstance(value, PerType)
        or bool(provenance.snapshot_fields(value))
    )
    is_state = guesses.holds_state(column) or (
        bool(words(value)) and _is_set_on_success(effect, column, deliveries)
    )
    return is_state and is_told and not provenance.stored_columns(value)


def _records_wait(flow: Flow, effect: Effect, column: str, states: States) -> bool:
    return states.is_before_payment(effect, column) and not states.is_reached_when_paid(
        flow, effect
    )


def _records_arrival(flow: Flow, effect: Effect, column: str, states: States) -> bool:
    """Whether the event of the money's return puts something else in the same column."""
    value = work.overwritten(effect)[column]
    returns = {payments.SENT_BACK.get(each) for each in flow.types}
    return any(
        other.resource.key == effect.resource.key
        and (isinstance(value, PerType) or words(value) - words(work.overwritten(other)[column]))
        for each in states.deliveries
        if not returns.isdisjoint(each.types)
        for other in each.of(Effect)
        if column in work.overwritten(other)
    )


def _is_own_row(flow: Flow, resource: Resource) -> bool:
    """Whether a flow finds its row of a table by the id of the event's object."""
    return any(
        "id" in provenance.snapshot_fields(key)
        for effect in flow.of(Effect)
        if effect.resource.key == resource.key
        for key in provenance.keys(effect)
    )


def _is_set_on_success(effect: Effect, column: str, deliveries: list[Flow]) -> bool:
    """Whether a successful payment writes something else to a column, whatever it is called."""
    return any(
        other.resource.key == effect.resource.key
        and other.site != effect.site
        and logic.truth(work.overwritten(other).get(column, NONE)) is not False
        for flow in deliveries
        if flow.is_payment_success
        for other in flow.possible_work
        if isinstance(other, Effect)
    )


def _orders(test: Test, column: str, written: Value, is_state: _IsState) -> bool:
    value, stored = test.value, provenance.stored_columns(test.value)
    op = value.op if isinstance(value, Term) else ""
    if op in ("<", "<=", ">", ">=") and stored:
        return bool(provenance.event_paths(value))
    # `if row.status != new: row.status = new` only skips a write that would change nothing.
    if (
        isinstance(value, Term)
        and op in ("==", "!=")
        and any(logic.compare("==", a, written) for a in value.args)
    ):
        return False
    return any(name == column or is_state(table, name) for table, name in stored)


def _downgrades_by_customer(flow: Flow, states: States) -> Iterator[Effect]:
    """The writes, on a subscription's end, that never ask which subscription ended."""

    def fields(value: Value) -> set[tuple[str, ...]]:
        paths = map(provenance.own_path, sources(value))
        return {path[:1] for path in paths if path is not None}

    def names_it(value: Value) -> bool:
        return not fields(value).isdisjoint({("id",), ()})

    asking: set[Step] = {
        t for t in flow.of(Test) if names_it(t.value) and provenance.stored_columns(t.value)
    }
    asking |= {s for s in flow.of(StripeCall) if s.method.is_list}
    by_id = {s for s in flow.of(Effect) if row_keys.is_picked_by(s, names_it)}
    # Keeping a row for each subscription helps only where such rows are then looked at.
    own = {each.resource.key for each in by_id}
    looks = ((t, a) for t in flow.of(Test) for a in provenance.stored(t.value))
    asking |= {test for test, atom in looks if store.read_of(atom).resource.key in own}
    asking |= {s for s in flow.of(Unresolved) if any(map(names_it, s.args))}
    ended = flow.reachable(first_payments.closed_by_status(flow, "canceled") - flow.faults)
    for effect in filter(ended.__contains__, flow.of(Effect)):
        is_downgrade = any(
            (literals(v) and states.is_state(effect.resource, c))
            or (isinstance(v, Const) and isinstance(v.value, bool))
            for c, v in work.overwritten(effect).items()
        )
        is_keyed = any(map(fields, provenance.keys(effect)))
        has_asked = effect in by_id or any(flow.precedes(step, effect) for step in asking)
        if is_downgrade and is_keyed and not has_asked:
            yield effect
