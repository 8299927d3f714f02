"""Writes that are wrong when events come late."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from typing import TypeAlias

from stripelint import guesses
from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.states import States, words
from stripelint.graph import logic
from stripelint.graph.steps import Effect, Filter, Resource, Step, StripeCall, Test, Unresolved
from stripelint.graph.values import NONE, Const, PerType, Result, Term, Value, is_true, literals
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores import rows
from stripelint.libraries.stores.clauses import ANY_COLUMN
from stripelint.libraries.stripe import payments, stripe_api

_IsState: TypeAlias = Callable[[Resource, str], bool]


class Late(Enum):
    """What a late event says that is no longer so."""

    SNAPSHOT = auto()
    FAILURE = auto()
    WAIT = auto()
    """The payment is still under way."""


@dataclass(frozen=True, slots=True)
class Overwrite:
    effect: Effect
    column: str
    event: str
    late: Late
    doubt: str

    @property
    def undoes_payment(self) -> bool:
        return self.late is not Late.SNAPSHOT

    @property
    def subject(self) -> str:
        return (stripe_api.event_object(self.event) or "object").replace("_", " ")


def stale_overwrites(flow: Flow, states: States) -> Iterator[Overwrite]:
    interim = [each for each in flow.types if _changing(each)]
    failures = [each for each in flow.types if each in payments.FAILURES]
    unsettled = [each for each in flow.types if each in payments.UNSETTLED]
    if not (interim or failures or unsettled):
        return
    ordinary = flow.ordinary
    changing = _changing(interim[-1]) if interim else frozenset()
    tests = [
        t for t in flow.of(Test) if not changing.isdisjoint(provenance.snapshot_fields(t.value))
    ]
    for effect in flow.possible_work:
        if effect not in ordinary or not isinstance(effect, Effect):
            continue
        found = (
            Overwrite(effect, column, event, lateness, flow.doubt(effect))
            for column, value in sorted(
                work.overwritten(effect).items(), key=lambda c: not guesses.holds_state(c[0])
            )
            if column != "arguments" and not provenance.fetched_fields(value)
            for events, lateness, applies in (
                (
                    interim[-1:],
                    Late.SNAPSHOT,
                    partial(_copies_snapshot, changing=changing, tests=tests),
                ),
                (failures[:1], Late.FAILURE, _records_failure),
                (unsettled[:1], Late.WAIT, _records_wait),
            )
            for event in events
            if applies(flow, effect, column, states)
        )
        overwrite = next(found, None)
        if overwrite is None or _is_ordered(flow, overwrite, states, states.is_moved):
            continue
        if _is_ordered(flow, overwrite, states, states.is_state):
            doubt = "A test of a state that no handler writes may keep a late event from it."
            overwrite = replace(overwrite, doubt=doubt)
        # An object is created once, so that event can only undo what another one wrote.
        if not all(each.endswith(".created") for each in flow.types) or any(
            other is not flow and _writes_to(other, overwrite) for other in states.deliveries
        ):
            yield overwrite


def tries_once(overwrite: Overwrite, calls: list[StripeCall]) -> bool:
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


def _writes_to(flow: Flow, overwrite: Overwrite) -> bool:
    return any(
        isinstance(each, Effect)
        and each.resource.key == overwrite.effect.resource.key
        and (each.kind is Kind.DELETE or not {overwrite.column, ANY_COLUMN}.isdisjoint(each.values))
        for each in flow.possible_work
    )


def _changing(event: str) -> frozenset[str]:
    if not event.endswith(payments.INTERIM_ACTIONS):
        return frozenset()
    return payments.CHANGING_FIELDS.get(stripe_api.event_object(event) or "", frozenset())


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
    if (terminal := {test for test in tests if _shows_terminal(test)}) and not flow.path(
        effect, terminal
    ):
        return False
    if not changing.isdisjoint(provenance.snapshot_fields(value)) and not column.endswith(
        "item_id"
    ):
        return True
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
    if column in work.grants(effect) or provenance.backs_up_fetched(flow.of(Effect), effect):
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


def _is_ordered(flow: Flow, overwrite: Overwrite, states: States, is_state: _IsState) -> bool:
    """Whether time, the stored state, or Stripe's own answer stands between the event and it."""
    effect, column = overwrite.effect, overwrite.column
    read = effect.row.step if isinstance(effect.row, Result) else None
    filters = (*effect.where, *(read.where if isinstance(read, Effect) else ()))
    if any(
        f.op == "?"
        or f.column == column
        or is_state(effect.resource, f.column)
        or _is_timed(f.value)
        for f in filters
        if not (overwrite.undoes_payment and _finds_paid_rows(f, effect.resource, states))
    ):
        return True
    # Whatever is written, it was chosen after asking Stripe.
    asked = {t for t in flow.of(Test) if "status" in provenance.fetched_fields(t.value)}
    if asked and overwrite.undoes_payment and not flow.path(effect, asked | flow.faults):
        return True
    written = work.overwritten(effect)[column]
    tests = (
        test
        for test in flow.of(Test)
        if flow.precedes(test, effect)
        and _orders(test, column, written, is_state)
        and not (overwrite.undoes_payment and _lets_paid_rows_through(test, states))
    )
    standing = flow.gates(tests, effect)
    # With no earlier time on record there is nothing to undo.
    if any(_is_timed(test.value) and flow.precedes(test, effect) for test in flow.of(Test)):
        return True
    return not flow.path(effect, standing | flow.faults)


def _finds_paid_rows(condition: Filter, resource: Resource, states: States) -> bool:
    return condition.op in logic.COMPARISONS and any(
        all(logic.compare(condition.op, Const(word), condition.value) for word in said)
        for said in states.once_paid(resource, condition.column)
    )


def _lets_paid_rows_through(test: Test, states: States) -> bool:
    """Whether a row takes this arm once a successful payment has written to it."""
    value = test.value
    atoms: dict[tuple[Resource, str], list[Value]] = {}
    for atom in provenance.stored(value):
        atoms.setdefault(rows.locate(atom), []).append(atom)
    if any(
        all(logic.truth(value, dict.fromkeys(same, Const(w)).get) == test.outcome for w in said)
        for place, same in atoms.items()
        for said in states.once_paid(*place)
    ):
        return True
    # Whatever a success writes, `if order.status not in ("cancelled", "refunded")` lets it by.
    if not (isinstance(value, Term) and value.op in logic.COMPARISONS):
        return False
    compared = [str(each.value) for each in literals(value.args[1])]
    is_unequal = test.outcome == (value.op in logic.NEGATED)
    return is_unequal and bool(compared) and all(map(guesses.is_failure_state, compared))


def _is_timed(value: Value) -> bool:
    return ("created",) in provenance.event_paths(value)


def _orders(test: Test, column: str, written: Value, is_state: _IsState) -> bool:
    value = test.value
    if "status" in provenance.fetched_fields(value):
        return True
    if (
        isinstance(value, Term)
        and value.op in ("<", "<=", ">", ">=")
        and provenance.stored_columns(value)
    ):
        return bool(provenance.event_paths(value))
    for atom in provenance.stored(value):
        step = atom.step if isinstance(atom, Result) else None
        if (
            (isinstance(step, Effect) and not atom.path[-1:])
            or (isinstance(step, Effect) and atom.path[-1].startswith("$"))
        ) and any(is_state(step.resource, f.column) or _is_timed(f.value) for f in step.where):
            return True
    # `if row.status != new: row.status = new` only skips a write that would change nothing.
    if (
        isinstance(value, Term)
        and value.op in ("==", "!=")
        and any(logic.compare("==", a, written) for a in value.args)
    ):
        return False
    return any(
        name == column or is_state(table, name) for table, name in provenance.stored_columns(value)
    )


def downgrades_by_customer(flow: Flow, states: States) -> Iterator[Effect]:
    """The writes, on a subscription's end, that never ask which subscription ended."""

    def names_it(value: Value) -> bool:
        return not {"id", ""}.isdisjoint(provenance.snapshot_fields(value))

    asking: set[Step] = {
        t for t in flow.of(Test) if names_it(t.value) and provenance.stored_columns(t.value)
    }
    asking |= {s for s in flow.of(StripeCall) if s.method.is_list}
    asking |= {s for s in flow.of(Effect) if any(map(names_it, provenance.keys(s)))}
    asking |= {s for s in flow.of(Unresolved) if any(map(names_it, s.args))}
    for effect in flow.of(Effect):
        is_downgrade = any(
            states.is_state(effect.resource, c) and literals(v)
            for c, v in work.overwritten(effect).items()
        )
        is_keyed = any(provenance.snapshot_fields(key) for key in provenance.keys(effect))
        has_asked = effect in asking or any(flow.precedes(step, effect) for step in asking)
        if is_downgrade and is_keyed and work.is_work(effect) and not has_asked:
            yield effect
