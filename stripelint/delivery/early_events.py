"""Events that are lost when they come before the one that makes their row."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from stripelint import guesses
from stripelint.delivery import first_payments, other_writers, provenance, store, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.delivery.states import words
from stripelint.delivery.verdicts import Breach
from stripelint.graph import logic
from stripelint.graph.steps import Catch, Effect, Filter, Resource, Step, Test, Unresolved
from stripelint.graph.values import Const, Result, Seq, is_true, sources, text_of
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores import tables
from stripelint.libraries.stripe import payments, stripe_api


@dataclass(frozen=True, slots=True, kw_only=True)
class Drop(Breach):
    """An event that is acknowledged and forgotten when its look-up, the `step`, finds nothing."""

    resource: Resource
    column: str
    place: Step
    """Where the handler gives up. A helper may turn an exception into `None` for its callers."""
    provider: Flow
    write: Effect
    """How the provider's event would have made the row findable."""


class _Miss(NamedTuple):
    lookup: Effect
    test: Test | None
    place: Step
    column: str
    doubt: str


def drops(integration: Integration, flow: Flow) -> Iterator[Drop]:
    """For each look-up, the last test at which the handler gives up. The latest come first."""
    last: dict[object, _Miss] = {}
    for each in reversed([*_idle_updates(flow), *_misses(flow)] if flow.types else []):
        last.setdefault((each.lookup.site, each.lookup.context.calls), each)
    others = [
        other
        for other in integration.deliveries
        if set(other.types).isdisjoint(flow.types)
        and not all(name.endswith(payments.LAST_ACTIONS) for name in other.types)
    ]
    for miss in last.values():
        resource, column = miss.lookup.resource, miss.column
        found = ((each, write) for each in others if (write := _provides(each, resource, column)))
        provider, write = next(found, (None, None))
        if not (provider and write and _can_overtake(flow, miss, provider)):
            continue
        # A row that checkout itself stores is there before any event. But a subscription that
        # comes of a session has no id until then, whatever other code writes to that column.
        is_new = payments.COMPLETED in provider.types and "subscription" in (
            provenance.snapshot_fields(write.values.get(column))
        )
        if is_new or not other_writers.writes_column(integration, resource, column):
            yield Drop(
                flow=flow,
                step=miss.lookup,
                doubt=miss.doubt or _tombstone(flow, miss, provider) or _slight(flow, provider),
                resource=resource,
                column=column,
                place=miss.place,
                provider=provider,
                write=write,
            )


def _can_overtake(flow: Flow, drop: _Miss, provider: Flow) -> bool:
    """Whether it is a loss, and can happen, that one event comes before the other."""
    # Checkout makes and edits the customer as it goes, before anything is there to update.
    # A session that expires was never completed.
    if set(flow.types) <= {"customer.created", "customer.updated", "checkout.session.expired"}:
        return False
    # With an insert that needs no such row, the handler gives up for want of something else.
    own = _provides(flow, drop.lookup.resource, drop.column)
    if own and own.kind is Kind.INSERT:
        without_row = flow.reachable({drop.test.twin or drop.test} if drop.test else ())
        if any(step.site == own.site for step in without_row):
            return False
    # A row that is made from Stripe's current answer has learnt what the dropped event said.
    if flow.event.startswith(("customer.subscription.", "invoice.")) and any(
        each.resource.key == drop.lookup.resource.key and provenance.stores_fetched_status(each)
        for each in provider.of(Effect)
    ):
        return False
    if not provider.is_payment_success:
        return True
    # An attempt that failed before the payment went through is of no more account.
    if set(flow.types) <= set(payments.FAILURES):
        return False
    # A renewal comes long after Stripe has stopped retrying the events of the first payment.
    is_invoice = stripe_api.event_object(flow.event) == "invoice"
    return not is_invoice or drop.lookup in flow.reachable(
        first_payments.closed(flow, "subscription")
    )


def _tombstone(flow: Flow, miss: _Miss, provider: Flow) -> str:
    """The early event may leave a row elsewhere, from which the later one learns of it."""
    for met in (e for e in provider.of(Effect) if e.resource.key != miss.lookup.resource.key):
        column = _stripe_key(met)
        left = _provides(flow, met.resource, column) if column else _in_the_way(flow, met)
        if left and (flow.precedes(left, miss.place) or flow.precedes(miss.place, left)):
            return f"It also writes to `{left.resource.label}`, where the other looks."
    return ""


def _in_the_way(flow: Flow, insert: Effect) -> Effect | None:
    """An upsert by one of Stripe's ids, with whose row another event's insert would collide."""
    upserts = (e for e in flow.of(Effect) if e.creates or e.conflict is Conflict.UPDATE)
    same = (each for each in upserts if each.resource.key == insert.resource.key)
    columns = insert.values if insert.kind is Kind.INSERT else {}
    return next((each for each in same if _stripe_key(each) in columns), None)


def _slight(flow: Flow, provider: Flow) -> str:
    if set(flow.types) <= {*payments.FAILURES, "invoice.marked_uncollectible"}:
        return "Few payments fail or are written off this early."
    said = {
        (each.resource.key, column, word)
        for each in provider.of(Effect)
        for column, value in each.values.items()
        for word in words(value)
    }
    is_told = all(
        isinstance(each, Effect)
        and each.kind is Kind.SET
        and all(
            isinstance(v, Const) and (each.resource.key, column, v.value) in said
            for column, v in each.values.items()
        )
        for each in flow.work
    )
    return f"`{provider.event}` writes the same." if flow.work and is_told else ""


def _wants_failure(condition: Filter) -> bool:
    said = condition.column if is_true(condition.value) else text_of(condition.value) or ""
    return condition.op == "==" and guesses.is_failure_state(said)


def _misses(flow: Flow) -> Iterator[_Miss]:
    unseen = [s for s in flow.of(Unresolved) if any(map(provenance.holds_event, s.args))]
    working = {*flow.work, *unseen}
    for test in flow.of(Test):
        atom = next((a for a in sources(test.value) if isinstance(a, Result)), None)
        if atom is None or not isinstance(atom.step, Effect) or not _asks_for_row(test):
            continue
        column = _stripe_key(atom.step)
        if not column or logic.truth_if(test.value, atom, logic.NOTHING) != test.outcome:
            continue
        lost = [
            step
            for step in (*unseen, *flow.possible_work)
            if step is atom.step or (test.twin and flow.precedes(test.twin, step))
        ]
        falls_back = any(flow.precedes(test, step) for step in working)
        ends = flow.acceptances(test)
        if lost and not falls_back and (path := flow.path(ends, flow.faults, test)):
            catch = path[1] if isinstance(path[1], Catch) else None
            doubt = flow.doubt(lost[0]) if working.isdisjoint(lost) else _doubt(flow, atom.step)
            yield _Miss(atom.step, test, catch or test, column, doubt)


def _idle_updates(flow: Flow) -> Iterator[_Miss]:
    """An update that matches no row says so only to code that asks."""
    asked = {a.step for t in flow.of(Test) for a in sources(t.value) if isinstance(a, Result)}
    looked_up = {each.resource.key for each in asked if isinstance(each, Effect)}
    for step in flow.possible_work:
        if not (isinstance(step, Effect) and step.kind is Kind.SET and step in flow.ordinary):
            continue
        if step.row or step.creates or step.resource.key in looked_up:
            continue
        column = _stripe_key(step)
        if column and flow.path(flow.acceptances(step), flow.faults, step):
            yield _Miss(step, None, step, column, flow.doubt(step) or _doubt(flow, step))


def _asks_for_row(test: Test) -> bool:
    """A row's own key is blank only for want of the row."""
    return all(column in tables.KEY_NAMES for _, column in provenance.stored_columns(test.value))


def _doubt(flow: Flow, lookup: Effect) -> str:
    if any(map(_wants_failure, lookup.where)):
        return "This looks for a row in arrears, so it may be meant to find nothing."
    ids = set(provenance.event_paths(Seq(tuple(provenance.keys(lookup)))))
    done = {
        step
        for step in flow.work
        if isinstance(step, Effect)
        and step.kind is Kind.SET
        and step.resource.key != lookup.resource.key
        and any(ids.intersection(provenance.event_paths(key)) for key in provenance.keys(step))
    }
    if done and not flow.path(lookup, done | flow.faults):
        return "The same id has already found a row in another table, so this one may be optional."
    return ""


def _stripe_key(lookup: Effect) -> str:
    """The column by which a look-up matches an id from the event's object."""
    for each in (f for f in lookup.where if f.op in ("==", "in")):
        paths = provenance.event_paths(each.value)
        fetched = provenance.fetched_fields(each.value)
        is_link = any(path[-1:] in payments.LINKS and len(path) > 2 for path in paths)
        if is_link or (len(sources(each.value)) == 1 and tuple(fetched[-1:]) in payments.LINKS):
            return each.column
    return ""


def _provides(flow: Flow, resource: Resource, column: str) -> Effect | None:
    """The write by which a flow makes a row findable by this column."""
    for effect in flow.of(Effect):
        nested = {".".join(path): value for path, value in work.fields(effect.values)}
        if effect.kind is Kind.INSERT or (effect.creates and not _follows_look_up(flow, effect)):
            nested |= {each.column: each.value for each in effect.where if each.op == "=="}
        value = effect.values.get(column, nested.get(column))
        is_write = effect.kind in (Kind.INSERT, Kind.SET) and effect.resource.key == resource.key
        is_told = provenance.event_paths(value) or provenance.fetched_fields(value)
        if is_write and is_told:
            return effect
    return None


def _follows_look_up(flow: Flow, write: Effect) -> bool:
    """Whether an upsert is reached only once some row of its table has been found."""
    return any(
        test.outcome and flow.decides(test, write)
        for test in flow.of(Test)
        if isinstance(test.value, Result)
        and store.read_of(test.value).resource.key == write.resource.key
    )
