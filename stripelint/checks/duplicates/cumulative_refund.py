"""A charge's running total of refunds is applied as if it were the latest refund."""

from collections.abc import Iterator

from stripelint import guesses
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, provenance, suppositions, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Effect, Step, StripeCall, Test
from stripelint.graph.values import (
    FALSE,
    Atom,
    Column,
    Const,
    Fresh,
    Ref,
    Result,
    Scalar,
    Seq,
    Term,
    Unknown,
    Value,
    literals,
    parts,
    sources,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores import rows
from stripelint.libraries.stripe import payments

RULE = Rule("PAY306", "cumulative-refund", Severity.ERROR)
TOTAL = "amount_refunded"
_PARTLY_REFUNDED: dict[str, Value] = {
    "refunded": FALSE,
    TOTAL: Const(1000),
    **dict.fromkeys(("amount", "amount_captured"), Const(5000)),
}


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.delivering("charge.refunded"):
        partial = suppositions.reached(flow, lambda value: _PARTLY_REFUNDED.get(_field(value)))
        for step, amount, doubt in _applied(flow):
            if step not in partial or _is_difference(flow, step, amount) or _acts_once(flow, step):
                continue
            action = work.describe(step)
            yield RULE.finding(
                locations.with_object(flow, step),
                f"A second partial refund counts the first again: `{TOTAL}` is a running total, "
                f"and the handler {action} with all of it.",
                flow=flow,
                through=step,
                sequence=[
                    f"10 is refunded, and `charge.refunded` says that `{TOTAL}` is 10.",
                    "5 more is refunded, and a new event says 15.",
                    "The handler applies both figures: 25 for refunds of 15.",
                ],
                fix=(
                    "Keep the total that has been applied on the payment's row, and fill it in for "
                    f"past refunds. Lock that row, apply only the amount by which `{TOTAL}` "
                    "exceeds it, and store the new total in the same transaction."
                ),
                doubt=doubt or flow.doubt(step),
                cause=RULE.cause(flow),
            )


def _field(value: Value) -> str:
    """The field of a charge that a value is, in the event or fetched anew."""
    path = provenance.own_path(value) or provenance.fetched_fields(value)[-1:]
    return path[0] if isinstance(value, Atom) and len(path) == 1 else ""


def _has_total(value: Value) -> bool:
    return TOTAL in map(_field, sources(value))


def _is_key(value: Value) -> bool:
    """`f"{charge.id}:{charge.amount_refunded}"` is new with each partial refund."""
    return isinstance(value, Term) and value.op == "text" and _has_total(value)


def _applied(flow: Flow) -> Iterator[tuple[Step, Value, str]]:
    """Each step that adds up over events, with the amount that it takes from the total."""
    for step in flow.possible_work:
        if isinstance(step, StripeCall) and step.method.name in payments.MOVES_MONEY:
            if (amount := step.params.get("amount")) and _has_total(amount):
                yield step, amount, ""
        elif isinstance(step, Effect):
            written = work.overwritten(step)
            yield from (
                (step, written[c], "") for c in work.incremented(step) if _has_total(written[c])
            )
            if step.kind is Kind.INSERT and step.conflict is not Conflict.UPDATE:
                for amount in (v for v in step.values.values() if _has_total(v) and not _is_key(v)):
                    is_entry = _is_negated(amount) or guesses.is_ledger(step.resource.label)
                    yield step, amount, "" if is_entry else "Nothing may add these rows up."


def _is_negated(value: Value) -> bool:
    return any(each.op == "-" and each.args[0] == Const(0) for each in _terms(value))


def _is_difference(flow: Flow, step: Step, amount: Value) -> bool:
    """Whether what earlier events applied may have been taken off the total."""
    if any("previous_attributes" in path for path in provenance.event_paths(amount)):
        return True
    totals = {
        column
        for each in flow.of(Effect)
        for column, value in work.overwritten(each).items()
        if _has_total(value) and column not in work.incremented(each)
    }
    columns = [each.name for each in sources(amount) if isinstance(each, Column)]
    if not totals.isdisjoint((*columns, *(c for _, c in provenance.stored_columns(amount)))):
        return True
    # A write that stores the total may give back the one before.
    given = (each.step for each in sources(amount) if isinstance(each, Result))
    if any(work.is_write(each) and _has_total(Seq(provenance.inputs(each))) for each in given):
        return True
    if _tables_read(amount) & _balanced(flow) or _replaces_entry(flow, step):
        return True
    terms = [each for each in _terms(amount) if _has_total(each)]
    # A long calculation keeps only its sources, of which the balance is one.
    return any(len({*provenance.stored(each)}) > 1 for each in terms if not each.args) or any(
        _has_total(each.args[0]) and _is_kept(each.args[1]) for each in terms if each.op == "-"
    )


def _tables_read(value: Value) -> set[str]:
    return {table.key for table, _ in map(rows.locate, provenance.stored(value))}


def _balanced(flow: Flow) -> set[str]:
    """The tables whose new row is worked out from the total and from their own earlier rows."""
    return {
        each.resource.key
        for each in flow.of(Effect)
        if each.kind is Kind.INSERT
        and any(
            _has_total(v) and each.resource.key in _tables_read(v) for v in each.values.values()
        )
    }


def _replaces_entry(flow: Flow, step: Step) -> bool:
    """Whether a new row takes the place of the one that an earlier event made."""
    return (isinstance(step, Effect) and step.kind is Kind.INSERT) and any(
        (each.kind, each.resource.key) == (Kind.DELETE, step.resource.key)
        and flow.precedes(each, step)
        for each in flow.of(Effect)
    )


def _terms(value: Value) -> Iterator[Term]:
    """The calculations in a value, also inside a wrapper such as Firestore's `Increment`."""
    for each in parts(value):
        if isinstance(each, Ref):
            yield from _terms(Seq(each.args))
        elif isinstance(each, Term):
            yield each


def _is_kept(value: Value) -> bool:
    """Whether it may be what was applied so far, by the project's record or by Stripe's."""
    is_fetched = "amount_reversed" in provenance.fetched_fields(value)
    return is_fetched or any(provenance.stored(value))


def _acts_once(flow: Flow, step: Step) -> bool:
    """Whether a flag or a key lets only one event of each charge through, or only the last."""
    writes = [each for each in flow.of(Effect) if work.is_write(each) and _is_per_charge(each)]
    if isinstance(step, Effect) and step.conflict is not Conflict.ERROR and step in writes:
        return True
    written = {column: v for each in writes for column, v in work.overwritten(each).items()}
    flags = {
        column
        for column, value in written.items()
        if all(isinstance(atom, Fresh) for atom in sources(value))
        and not _leaves_open(flow, step, writes, column)
    }
    claims = {each.resource.key for each in writes if each.kind is Kind.INSERT}
    for test in (each.value for each in flow.of(Test) if flow.decides(each, step)):
        columns = {column for _, column in provenance.stored_columns(test)}
        asked = (atom.step for atom in sources(test) if isinstance(atom, Result))
        if _has_total(test):
            # Held against the stored price, the total says that the refund is whole.
            if columns - written.keys():
                return True
        elif columns & flags or any(
            isinstance(each, Effect) and each.resource.key in claims and _is_per_charge(each)
            for each in asked
        ):
            return True
    return any(each.column in flags for write in writes for each in write.where)


def _leaves_open(flow: Flow, step: Step, writes: list[Effect], column: str) -> bool:
    """Whether one of several states that a column is given lets the next event through."""
    states = {each.value for write in writes for each in literals(write.values.get(column))}

    def passes(state: Scalar) -> bool:
        def assume(value: Value) -> Value | None:
            is_it = isinstance(value, Result | Unknown) and rows.locate(value)[1] == column
            return Const(state) if is_it else None

        return step in suppositions.reached(flow, assume)

    return len(states) > 1 and any(map(passes, states))


def _is_per_charge(effect: Effect) -> bool:
    """Whether an effect is given neither the event's id, nor a refund's, nor a key of the total."""
    if any(map(_is_key, effect.values.values())):
        return False
    paths = provenance.event_paths(Seq(provenance.inputs(effect)))
    return not (effect.is_inbox or any(path == ("id",) or "refunds" in path for path in paths))
