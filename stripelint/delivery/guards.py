"""Which of the things that stopped a delivery is its guard, and what may be one unseen."""

from collections.abc import Iterable, Iterator

from stripelint import guesses
from stripelint.delivery import provenance, store, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.runs import Stop
from stripelint.delivery.schedules import Outcome
from stripelint.graph.steps import Effect, Step, StripeCall, Test, Unresolved
from stripelint.graph.values import Const, Result, Value, parts, sources
from stripelint.graph.vocabulary import Conflict


def best(flow: Flow, stops: Iterable[Stop], step: Step) -> Stop | None:
    """The one that a reader would call the check that keeps a duplicate from this step."""

    def rank(stop: Stop) -> tuple[object, ...]:
        marked = (*stop.mark.values.values(), *provenance.keys(stop.mark))
        is_test = isinstance(stop.step, Test)
        return (
            not (stop.step is step or flow.precedes(stop.step, step)),
            not _keeps_out(flow, stop.step, step),
            not is_test,
            work.is_side_work(stop.step),
            not any(map(provenance.has_event_id, marked)),
            not any(map(provenance.names_payment, marked)),
            -stop.step.order,
        )

    return min(stops, key=rank, default=None)


def _keeps_out(flow: Flow, stop: Step, step: Step) -> bool:
    """A `get_or_create` that finds its row stops nothing but itself."""
    if isinstance(stop, Test):
        return flow.decides(stop, step)
    return stop is step or not (isinstance(stop, Effect) and stop.conflict is Conflict.FETCH)


def is_meant_for(flow: Flow, guard: Stop, step: Step) -> bool:
    """Whether the delivery that takes a step also leaves the mark, and does so on purpose.

    Clearing the id that a row was found by stops a repeat too, but only by the way. And a row that
    each delivery makes for itself is not shared.
    """
    if any(map(provenance.varies, provenance.keys(guard.mark))):
        return False
    written = guard.mark.values.values()
    marks = (each for each in flow.of(Effect) if each.site == guard.mark.site)
    step = step.context.detached or step
    return not all(isinstance(v, Const) and v.value in (None, "") for v in written) and any(
        flow.precedes(step, mark) or flow.precedes(mark, step) for mark in marks
    )


def is_out_of_sight(guard: Stop) -> bool:
    """Whether its row was read by code that was not followed, which may hold a lock."""
    tested = provenance.stored(guard.step.value) if isinstance(guard.step, Test) else ()
    return any(store.read_of(atom).order < 0 for atom in tested)


def opaque_calls(flow: Flow) -> list[Step]:
    return [
        step
        for step in flow.of(Unresolved)
        if guesses.could_deduplicate(step.name) or any(map(provenance.has_event_id, step.args))
    ]


def unsure_tests(flow: Flow, outcome: Outcome, step: Step) -> Iterator[Test]:
    """The arms that may keep a second delivery from a step, although no run showed that they do."""
    for test in flow.of(Test):
        is_open = test not in outcome.settled and (
            _asks_about_payment(test.value)
            or _is_moved_out_of_sight(flow, test.value)
            or _is_moved_at_stripe(flow, test)
        )
        if flow.decides(test, step) and (test in outcome.unsure or is_open):
            yield test


def _is_moved_out_of_sight(flow: Flow, tested: Value) -> bool:
    """Whether it is the state of a row that is handed to a call which was not followed."""
    given = {atom for call in flow.of(Unresolved) for atom in provenance.inputs(call)}
    return any(
        isinstance(atom, Result)
        and not given.isdisjoint((atom, Result(atom.step)))
        and any(guesses.holds_state(column) for _, column in provenance.stored_columns(atom))
        for atom in provenance.stored(tested)
    )


def _is_moved_at_stripe(flow: Flow, test: Test) -> bool:
    """Whether it reads a field of a fetched object, which the delivery then sets there."""
    return any(
        str(name) in atom.path[-1]
        for atom in sources(test.value)
        if isinstance(atom, Result) and isinstance(atom.step, StripeCall) and atom.path
        for call in flow.of(StripeCall)
        if call.method.returns == atom.step.method.returns and flow.precedes(test, call)
        for given in parts(call.params)
        for name, _ in getattr(given, "fields", ())
    )


def _asks_about_payment(tested: Value) -> bool:
    """Whether a column is compared with this payment, or an unfollowed call is asked about it."""
    calls = (a.step for a in sources(tested) if isinstance(a, Result) and not a.path)
    given = (arg for call in calls if isinstance(call, Unresolved) for arg in call.args)
    is_compared = bool(provenance.stored_columns(tested)) and provenance.names_payment(tested)
    return is_compared or any(
        provenance.names_payment(a) or provenance.holds_event(a) for a in given
    )


def doubt(flow: Flow, doubted: Iterable[Step], trusting: Outcome, step: Step) -> str:
    """What kept a second delivery from a step, once the code had the benefit of the doubt."""
    passed = [each for each in doubted if flow.precedes(each, step)]
    tested = (atom for each in passed if isinstance(each, Test) for atom in sources(each.value))
    steps = [*passed, *(atom.step for atom in tested if isinstance(atom, Result))]
    if name := next((each.name for each in steps if isinstance(each, Unresolved)), None):
        return (
            f"`{name}` could not be followed. If it drops duplicates, list it under "
            "`deduplicators`."
        )
    if not passed and (stop := best(flow, trusting.stops, step)):
        return (
            f"No schema for `{stop.mark.resource.label}` was found, so its unique keys are not "
            "known."
        )
    return (
        "A test on the way may drop duplicates. If it does, list its function under "
        "`deduplicators`."
    )
