"""Whether any other event writes where a step does, so that their order matters."""

from collections.abc import Iterator

from stripelint import guesses
from stripelint.delivery import late_events, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.delivery.row_keys import Event
from stripelint.delivery.verdicts import Guard, Proof, Reason, Unproven
from stripelint.graph.steps import Effect, Step, StripeCall
from stripelint.graph.values import Const, Result, Value, sources
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores.clauses import ANY_COLUMN
from stripelint.libraries.stripe import payments


def reasons(integration: Integration, flow: Flow) -> Iterator[Reason]:
    """For the effects that no schedule of late events was run for."""
    judged = {each.step for each in late_events.candidates(flow, integration.states)}
    for step in (each for each in flow.effects if each not in judged):
        if isinstance(step, StripeCall) or step.kind in (Kind.HTTP, Kind.WORK):
            yield _outside(step)
        elif work.is_write(step):
            yield from _write(integration, flow, step)
        else:
            yield Proof(step.site, "This overwrites nothing.")


def _outside(step: Effect | StripeCall) -> Reason:
    is_new = isinstance(step, StripeCall) and ".create" in step.method.name
    if is_new or work.mail_site(step):
        return Proof(step.site, "This overwrites nothing.")
    return Unproven(step.site, "What this overwrites is not in view.")


def _write(integration: Integration, flow: Flow, write: Effect) -> Iterator[Reason]:
    columns = _replaced(write)
    if not columns and write.kind is not Kind.DELETE:
        yield Proof(write.site, "This only adds.")
    elif flow.types and all(name.endswith(".deleted") for name in flow.types):
        yield Proof(write.site, "No newer state follows a deletion.")
    elif write.kind is Kind.DELETE:
        yield Unproven(write.site, "A late event may delete what a newer one stored.")
    else:
        for column, value in columns.items():
            yield _column(integration, flow, write, column, value)


def _replaced(write: Effect) -> dict[str, Value]:
    # An upsert rewrites its key with the value that it found it by.
    keys = [f.column for f in write.where] if write.kind is Kind.INSERT else []
    kept = {*work.incremented(write), *keys}
    return {
        column: value
        for column, value in work.overwritten(write).items()
        if column not in kept and not guesses.is_bookkeeping(column)
    }


def _column(
    integration: Integration, flow: Flow, write: Effect, column: str, value: Value
) -> Reason:
    if fetch := _fetch_behind(value):
        return Proof(fetch.site, "What is written is fetched from Stripe.")
    if asked := late_events.asks_stripe(flow, write):
        return asked
    if column == ANY_COLUMN:
        return Unproven(write.site, "Which fields this writes is not known.")
    reason: Reason = Proof(write.site, "No other event writes a different value here.")
    for rival in _rivals(integration, flow, write, column, value):
        order = (rival, Event(rival.event, 1), Event(flow.event))
        stop, _ = late_events.overtaken(integration, flow, write, column, [order])
        if not isinstance(stop, Guard):
            writer = f"`{rival.event}`" if rival.types else "another event"
            label = work.column_label(write, column)
            text = f"Nothing orders this against {writer}, which writes `{label}`."
            return Unproven(write.site, text)
        reason = stop
    return reason


def _fetch_behind(value: Value) -> Step | None:
    """The call that all of a value comes from, apart from the id that it was asked for."""
    fetches = [a.step for a in sources(value) if isinstance(a, Result)]
    is_fresh = all(isinstance(each, StripeCall) for each in fetches)
    return fetches[0] if fetches and is_fresh and not provenance.snapshot_fields(value) else None


def _rivals(
    integration: Integration, flow: Flow, write: Effect, column: str, value: Value
) -> Iterator[Flow]:
    """The flows, this one included, whose event may put another value in the same column."""
    # An object is updated many times, and a subscription has many invoices.
    recurs = not flow.types or any(
        name.endswith(payments.INTERIM_ACTIONS) or name.startswith("invoice.")
        for name in flow.types
    )
    if recurs and not set(provenance.snapshot_fields(value)) <= {"id", "customer"}:
        yield flow
    for other in integration.deliveries:
        written = (
            work.overwritten(each)
            for each in filter(work.is_write, other.of(Effect))
            # A row whose table is not known may be in any.
            if each is not write
            and (each.resource.key in (write.resource.key, "") or not write.resource.key)
        )
        theirs = filter(None, (each.get(column, each.get(ANY_COLUMN)) for each in written))
        if (recurs or other is not flow) and not all(_is_same(value, v, column) for v in theirs):
            yield other


def _is_same(value: Value, other: Value, column: str) -> bool:
    if isinstance(value, Const) and isinstance(other, Const):
        return value.value == other.value
    # A customer has one id, whichever event tells it.
    return {"customer", "id"} <= guesses.words(column) and bool(sources(value) and sources(other))
