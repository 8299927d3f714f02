"""Writes that are wrong when events come late."""

from collections.abc import Iterator
from dataclasses import dataclass

from stripelint import guesses
from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.graph import logic
from stripelint.graph.steps import Effect, Resource, Step, StripeCall, Test, Unresolved
from stripelint.graph.values import NONE, PerType, Result, Term, Value, is_true, literals, text_of
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores.clauses import ANY_COLUMN
from stripelint.libraries.stripe import payments, stripe_api


@dataclass(frozen=True, slots=True)
class Overwrite:
    effect: Effect
    column: str
    event: str
    is_failure: bool

    @property
    def subject(self) -> str:
        return (stripe_api.event_object(self.event) or "object").replace("_", " ")


def stale_overwrites(flow: Flow, deliveries: list[Flow]) -> Iterator[Overwrite]:
    interim = [each for each in flow.types if _changing(each)]
    failures = [each for each in flow.types if each in payments.FAILURES]
    if not (interim or failures):
        return
    ordinary = flow.ordinary
    changing = _changing(interim[-1]) if interim else frozenset()
    tests = [
        t for t in flow.of(Test) if not changing.isdisjoint(provenance.snapshot_fields(t.value))
    ]
    for effect in flow.work:
        if effect not in ordinary or not isinstance(effect, Effect):
            continue
        found = (
            Overwrite(effect, column, event, event in failures)
            for column, value in sorted(
                work.overwritten(effect).items(), key=lambda c: not guesses.holds_state(c[0])
            )
            if column != "arguments" and not provenance.fetched_fields(value)
            for event in (*interim[-1:], *failures[:1])
            if (
                _records_failure(flow, effect, column, deliveries)
                if event in failures
                else _copies_snapshot(flow, effect, column, changing, tests)
            )
        )
        overwrite = next(found, None)
        if overwrite is None or _is_ordered(flow, overwrite):
            continue
        # An object is created once, so that event can only undo what another one wrote.
        if not all(each.endswith(".created") for each in flow.types) or any(
            other is not flow and _writes_to(other, overwrite) for other in deliveries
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
        is_spared = overwrite.is_failure and flow.is_payment_success
        for effect in flow.of(Effect):
            if is_spared or provenance.fetched_fields(effect.values.get(overwrite.column)):
                yield effect


def _writes_to(flow: Flow, overwrite: Overwrite) -> bool:
    return any(
        isinstance(each, Effect)
        and each.resource.key == overwrite.effect.resource.key
        and (each.kind is Kind.DELETE or not {overwrite.column, ANY_COLUMN}.isdisjoint(each.values))
        for each in flow.work
    )


def _changing(event: str) -> frozenset[str]:
    if not event.endswith(payments.INTERIM_ACTIONS):
        return frozenset()
    return payments.CHANGING_FIELDS.get(stripe_api.event_object(event) or "", frozenset())


def _copies_snapshot(
    flow: Flow, effect: Effect, column: str, changing: frozenset[str], tests: list[Test]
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
    if not (tests and guesses.holds_state(column) and literals(value)):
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


def _records_failure(flow: Flow, effect: Effect, column: str, deliveries: list[Flow]) -> bool:
    value = work.overwritten(effect)[column]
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
        bool(text_of(value)) and _is_set_on_success(effect, column, deliveries)
    )
    return is_state and is_told and not provenance.stored_columns(value)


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
        for other in flow.of(Effect)
        if work.is_work(other)
    )


def _is_ordered(flow: Flow, overwrite: Overwrite) -> bool:
    """Whether time, the stored state, or Stripe's own answer stands between the event and it."""
    effect, column = overwrite.effect, overwrite.column
    read = effect.row.step if isinstance(effect.row, Result) else None
    filters = (*effect.where, *(read.where if isinstance(read, Effect) else ()))
    if any(
        f.op == "?" or f.column == column or guesses.holds_state(f.column) or _is_timed(f.value)
        for f in filters
    ):
        return True
    # Whatever is written, it was chosen after asking Stripe.
    asked = {t for t in flow.of(Test) if "status" in provenance.fetched_fields(t.value)}
    if asked and overwrite.is_failure and not flow.path(effect, asked | flow.faults):
        return True
    written = work.overwritten(effect)[column]
    tests = (
        test
        for test in flow.of(Test)
        if flow.precedes(test, effect)
        and _orders(test, column, written)
        and not (overwrite.is_failure and _lets_paid_rows_through(test))
    )
    standing = flow.gates(tests, effect)
    # With no earlier time on record there is nothing to undo.
    if any(_is_timed(test.value) and flow.precedes(test, effect) for test in flow.of(Test)):
        return True
    return not flow.path(effect, standing | flow.faults)


def _lets_paid_rows_through(test: Test) -> bool:
    """`if order.status not in ("cancelled", "refunded")` does not protect a paid order."""
    value = test.value
    if not (isinstance(value, Term) and value.op in logic.COMPARISONS):
        return False
    compared = [str(each.value) for each in literals(value.args[1])]
    is_unequal = test.outcome == (value.op in logic.NEGATED)
    return is_unequal and bool(compared) and all(map(guesses.is_failure_state, compared))


def _is_timed(value: Value) -> bool:
    return ("created",) in provenance.event_paths(value)


def _orders(test: Test, column: str, written: Value) -> bool:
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
        ) and any(guesses.holds_state(f.column) or _is_timed(f.value) for f in step.where):
            return True
    # `if row.status != new: row.status = new` only skips a write that would change nothing.
    if (
        isinstance(value, Term)
        and value.op in ("==", "!=")
        and any(logic.compare("==", a, written) for a in value.args)
    ):
        return False
    return any(
        name == column or guesses.holds_state(name) for _, name in provenance.stored_columns(value)
    )


def downgrades_by_customer(flow: Flow) -> Iterator[Effect]:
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
            guesses.holds_state(c) and literals(v) for c, v in work.overwritten(effect).items()
        )
        is_keyed = any(provenance.snapshot_fields(key) for key in provenance.keys(effect))
        has_asked = effect in asking or any(flow.precedes(step, effect) for step in asking)
        if is_downgrade and is_keyed and work.is_work(effect) and not has_asked:
            yield effect
