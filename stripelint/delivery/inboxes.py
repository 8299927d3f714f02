"""An event that waits in a row or a message, and the worker that takes it from there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import (
    Catch,
    Effect,
    Failure,
    Step,
    Test,
)
from stripelint.graph.values import (
    TRUE,
    Const,
    Payload,
    Result,
    sources_of,
)
from stripelint.graph.vocabulary import Kind


def _own(flow: Flow, *kinds: Kind) -> list[Effect]:
    return [each for each in flow.of(Effect) if each.is_inbox and each.kind in kinds]


def polls(flow: Flow) -> list[Effect]:
    """The statements by which a worker picks waiting rows, without being told which."""
    return [
        each
        for each in _own(flow, Kind.READ, Kind.SET)
        if each.context.detached
        and each.row is None
        and not any(
            isinstance(atom, Payload | Result) for atom in sources_of(provenance.keys(each))
        )
    ]


def inserts_before(flow: Flow, step: Step) -> list[Effect]:
    """The inserts of the row that a worker's step is taken for."""
    found = _own(flow, Kind.INSERT) if step.context.detached else []
    return [
        each
        for each in found
        if flow.precedes(each, step) and each.context.detached is not step.context.detached
    ]


def ticks(flow: Flow) -> list[Effect]:
    """What a worker writes to the row, or tells the queue."""
    return [each for each in _own(flow, Kind.SET, Kind.DELETE) if each.context.detached]


def is_reopened(flow: Flow, insert: Effect) -> bool:
    """Whether storing the event again undoes what the worker noted."""
    done = [
        each
        for each in ticks(flow)
        if each in flow.ordinary and each.resource.key == insert.resource.key
    ]
    return any(
        each.kind is Kind.DELETE
        or any(isinstance(insert.updates.get(column), Const) for column in each.values)
        for each in done
    )


def is_last_word(flow: Flow, tick: Effect) -> bool:
    """Not so a claim or a lease, after which the worker says how it went."""
    return not any(
        flow.precedes(tick, each)
        and any(flow.precedes(tick, s) and flow.precedes(s, each) for s in flow.work)
        for each in ticks(flow)
    )


def given_up(flow: Flow) -> Iterator[tuple[Step, Catch]]:
    """Failures of a worker's work, after which it marks the event as it does after a success."""
    written = ticks(flow)
    working = [each for each in flow.work if each.context.detached] if written else []
    for failure in flow.of(Failure) if working else ():
        step = failure.step
        if failure.reason != "fault" or not step.context.detached or work.is_side_work(step):
            continue
        lost = [each for each in working if each is step or flow.precedes(step, each)]
        done = _marks(
            each
            for each in written
            if each in flow.ordinary and any(flow.precedes(s, each) for s in lost)
        )
        # A test may give up after the last attempt, or pick out an error that is expected.
        stops = {each for each in flow.steps if isinstance(each, Test) or each in working}
        stops |= {
            each
            for each in flow.of(Effect)
            if each.kind is Kind.INSERT and any(map(provenance.holds_event, each.values.values()))
        }
        # What the worker takes from the queue next is another delivery.
        stops |= {each for each in flow.of(Effect) if each.is_inbox and each.kind is Kind.READ}
        reached = flow.reachable(stops, failure)
        catch = next(
            (
                each
                for each in flow.of(Catch)
                if each in reached and each.statement in failure.context.tries
            ),
            None,
        )
        if catch and done and done <= _marks(each for each in written if each in reached):
            yield step, catch


def _marks(written: Iterable[Effect]) -> set[tuple[str, object]]:
    """Each column with its value, if that is a constant. Clearing an error says nothing."""
    return {
        (column, value.value if isinstance(value, Const) else None)
        for each in written
        for column, value in (each.values or {"": TRUE}).items()
        if not (isinstance(value, Const) and value.value in (None, ""))
    }
