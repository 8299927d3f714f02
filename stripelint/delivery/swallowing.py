"""Failures that are caught, after which nothing brings the event back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from stripelint import guesses
from stripelint.delivery import money, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.verdicts import Breach
from stripelint.graph.steps import (
    Catch,
    Cause,
    Done,
    Effect,
    Failure,
    Parse,
    Step,
    StripeCall,
    Test,
    Unresolved,
    Verify,
)
from stripelint.graph.values import (
    TRUE,
    Body,
    Const,
    Result,
    literals,
    sources,
)
from stripelint.graph.vocabulary import Kind
from stripelint.libraries import inert
from stripelint.libraries.stripe import payments

_KEPT = "The event is stored, although nothing was seen to take it up again."
_OPTIONAL = "The handler's other work goes on without this, so it may be optional."
_SLIGHT = "No money or entitlement is seen to depend on what is lost."


@dataclass(frozen=True, slots=True, kw_only=True)
class Swallowed(Breach):
    """Its `step` is the work that is lost."""

    failed: Step
    catch: Catch


def swallowed(flow: Flow) -> Iterator[Swallowed]:
    """Failures of the work after which Stripe is told that all went well."""
    if not flow.successes:
        return
    yield from _given_up(flow)
    working = [step for step in flow.work if not step.context.detached]
    # A clause that looks at the exception picks out an expected one.
    stops: set[Step] = {
        test
        for test in flow.of(Test)
        if provenance.concerns_exception(test.value) and _passes_on(flow, test)
    }
    kept = [step for step in flow.of(Effect) if keeps_for_retry(step)]
    stops |= {step for step in kept if step.is_inbox or step.kind is Kind.ENQUEUE}
    giving_up = [test for test in flow.of(Test) if _passes_on(flow, test)]
    arrivals = [*flow.of(Verify), *flow.of(Parse)]
    for failure in flow.of(Failure):
        step = failure.step
        # An event is not kept if it is the commit of its row that fails.
        open_rows = (e for e in kept if step in flow.commits and not work.commits(e))
        unsaved = {e for e in open_rows if work.is_write(e) and flow.path(step, flow.commits, e)}
        behind = stops - unsaved
        if failure.reason != "fault" or step.context.detached or not flow.path(failure, behind):
            continue
        # Looking up the signing secret is not part of the work.
        if not any(flow.precedes(each, failure) for each in arrivals):
            continue
        later = [each for each in working if flow.precedes(failure, each)]
        redone = {each for each in later if _replaces(each, step)}
        redone |= {test for test in giving_up if _confirms(flow, test, failure)}
        # A later `try` may catch something else on the way to the response.
        clauses = [each for each in flow.of(Catch) if each.statement in failure.context.tries]
        reached, ends = flow.reachable(stops | redone, failure), {*stops, *redone, *clauses}
        catches = [c for c in clauses if c in reached and flow.path(flow.successes, ends, c)]
        if catches and (loss := _loss(flow, failure, working, later)):
            for catch in catches:
                is_kept = not flow.path(failure, behind | {*kept} - unsaved) or not (
                    catch in flow.reachable({*stops, *kept}, failure)
                    and flow.path(flow.successes, {*ends, *kept}, catch)
                )
                doubt = loss[1] or (_KEPT if is_kept else "")
                yield Swallowed(flow=flow, step=loss[0], doubt=doubt, failed=step, catch=catch)


def _passes_on(flow: Flow, test: Test) -> bool:
    return not (test.twin and any(flow.precedes(test.twin, each) for each in flow.successes))


def _confirms(flow: Flow, test: Test, failure: Failure) -> bool:
    """Whether the clause reads the row back, and fails unless it is there after all."""
    failed = failure.step
    return (
        isinstance(failed, Effect)
        and flow.precedes(failure, test)
        and any(
            isinstance(atom, Result)
            and isinstance(atom.step, Effect)
            and atom.step.resource.key == failed.resource.key
            and flow.precedes(failure, atom.step)
            for atom in sources(test.value)
        )
    )


def keeps_for_retry(step: Step) -> bool:
    if not isinstance(step, Effect) or step.kind not in (Kind.INSERT, Kind.ENQUEUE, Kind.SET):
        return False
    holds = any(provenance.holds_event(v) or Body() in sources(v) for v in step.values.values())
    return holds and (
        step.kind is Kind.ENQUEUE
        or work.is_record_of_event(step)
        or guesses.is_dead_letter(step.resource.label)
    )


def _replaces(other: Step, failed: Step) -> bool:
    """A fallback that writes the same thing another way."""
    return (
        isinstance(other, Effect)
        and isinstance(failed, Effect)
        and other.site != failed.site
        and other.context.calls[-1:] == failed.context.calls[-1:]
        and bool(failed.values)
        and set(other.values) >= set(failed.values)
        and other.resource.key == failed.resource.key
        and not any(map(guesses.is_failure_state, _texts(other) - _texts(failed)))
    )


def _texts(write: Effect) -> set[str]:
    return {str(each.value) for value in write.values.values() for each in literals(value)}


def _loss(
    flow: Flow, failure: Failure, working: list[Step], later: list[Step]
) -> tuple[Step, str] | None:
    """The work that is lost with this failure, if any is, and any doubt about that."""
    step = failure.step
    if isinstance(step, Effect) and step.kind is Kind.MAIL:
        return None
    if isinstance(step, Unresolved):
        if later:
            return None
        if flow.doubt(step) or _is_only_work(step, working):
            return step, flow.doubt(step)
        return step, f"`{step.name}` could not be followed. List it under `effects` or `harmless`."
    possible = [s for s in flow.possible_work if s.context.detached is step.context.detached]
    if isinstance(step, Effect) and step.kind in (Kind.FLUSH, Kind.COMMIT):
        commits = {each for each in flow.steps if work.commits(each) and each is not step}
        pending = (each for each in possible if work.is_write(each) and not work.commits(each))
        lost = [each for each in pending if flow.path(step, commits, each)]
        # With only the event's own row at stake, what would have taken it up is lost.
        is_stored = any(each.is_inbox and flow.precedes(each, step) for each in flow.of(Effect))
        if is_stored and not (lost or later or step.context.detached):
            lost = [each for each in flow.possible_work if flow.precedes(step, each)]
            working = flow.work
    elif work.is_work(step):
        done = {each.site for each in later}
        lost = [step, *(s for s in working if flow.precedes(step, s) and s.site not in done)]
    else:
        # A look-up that fails loses the work only if the handler then does none.
        # After a claim that failed, a commit has nothing to save.
        saves = (work.commits(s) and flow.precedes(failure, s) for s in flow.of(Effect))
        goes_on = later or (not work.is_write(step) and any(saves))
        lost = [] if goes_on else [s for s in possible if flow.precedes(step, s)]
    if not lost:
        return None
    aside = "" if work.is_record_of_event(step) else flow.doubt(step)
    if aside or set(lost).isdisjoint(working):
        return lost[0], aside or flow.doubt(lost[0])
    lost = [each for each in lost if each in working]
    if isinstance(lost[0], StripeCall) and not money.moves_money(lost[0]):
        return None
    others = [
        each
        for each in (*later, *working)
        if each not in lost
        and work.is_write(each)
        and not work.only_links(each)
        and (each in later or flow.precedes(each, failure))
        and each.context.tries != (failure if lost[0] is step else lost[0]).context.tries
    ]
    if any(_is_copy(each, lost[0]) for each in working):
        return lost[0], "The same row is written to another store too, so this may be only a copy."
    if others and not any(matters(each) for each in lost):
        return lost[0], _OPTIONAL
    worst = min(lost, key=lambda each: not matters(each))
    return worst, "" if any(_has_value(flow, each) for each in lost) else _SLIGHT


def _has_value(flow: Flow, lost: Step) -> bool:
    """Not so the note that an unpaid order is still unpaid, or a task's call to another service."""
    if not isinstance(lost, Effect) or work.incremented(lost):
        return True
    is_note = lost.kind is Kind.SET and flow.types and set(flow.types) <= set(payments.NEVER_PAID)
    return not (is_note or (lost.kind is Kind.HTTP and lost.context.detached))


def _is_copy(step: Step, other: Step) -> bool:
    return (
        isinstance(step, Effect)
        and isinstance(other, Effect)
        and step.resource.key == other.resource.key
        and "" != step.store.partition("-")[0] != other.store.partition("-")[0] != ""
    )


def _is_only_work(call: Unresolved, working: list[Step]) -> bool:
    """A handler that does nothing else with an event is there to make this call."""
    return (
        call.cause is Cause.LIBRARY
        and not working
        and not inert.changes_nothing(call.name)
        and any(map(provenance.event_paths, call.args))
    )


def matters(step: Step) -> bool:
    """Whether a step moves money or changes what a customer is entitled to."""
    if not isinstance(step, Effect) or step.kind is Kind.WORK:
        return True
    changed = work.overwritten(step) if step.kind is Kind.SET or work.incremented(step) else {}
    states = (
        column
        for column, value in changed.items()
        if literals(value) or provenance.event_paths(value)
    )
    return any(map(guesses.is_balance, (*changed, step.resource.name))) or any(
        map(guesses.holds_state, states)
    )


def _given_up(flow: Flow) -> Iterator[Swallowed]:
    """Failures of a worker's work, after which it ends as it does after a success."""
    working = [each for each in flow.work if each.context.detached]
    effects = flow.of(Effect) if working else []
    # A test may give up after the last attempt, or pick out an error that is expected.
    stops: set[Step] = {*flow.of(Test), *working}
    stops |= {
        each
        for each in effects
        if (each.kind is Kind.INSERT and any(map(provenance.holds_event, each.values.values())))
        # What the worker takes from the queue next is another delivery.
        or (each.is_inbox and each.kind is Kind.READ)
    }
    for failure in flow.of(Failure) if working else ():
        step = failure.step
        if failure.reason != "fault" or not step.context.detached:
            continue
        own = [each for each in working if each.context.detached is step.context.detached]
        lost = [each for each in own if each is step or flow.precedes(step, each)]
        reached, ends = flow.reachable(stops, failure), flow.acceptances(step)
        clauses = (c for c in flow.of(Catch) if c.statement in failure.context.tries)
        if not lost or not (catch := next(filter(reached.__contains__, clauses), None)):
            continue
        ticks = [each for each in ends if isinstance(each, Effect)]
        ordinary = [each for each in ticks if each in flow.ordinary]
        done = _marks(e for e in ordinary if any(flow.precedes(s, e) for s in lost))
        if done:
            if done <= _marks(each for each in ticks if each in reached):
                yield Swallowed(flow=flow, step=lost[0], failed=step, catch=catch)
        elif any(isinstance(each, Done) and each in reached for each in ends):
            # With a row that is marked first, the failure may undo or change that mark.
            is_undone = ticks and any(
                each in reached
                and (each in ticks or (each.kind is Kind.ROLLBACK and len(each.context.atomic) < 2))
                for each in effects
            )
            later = [each for each in own if flow.precedes(failure, each)]
            if not is_undone and (loss := _loss(flow, failure, own, later)):
                yield Swallowed(flow=flow, step=loss[0], doubt=loss[1], failed=step, catch=catch)


def _marks(written: Iterable[Effect]) -> set[tuple[str, object]]:
    """Each column with its value, if that is a constant. Clearing an error says nothing."""
    return {
        (column, value.value if isinstance(value, Const) else None)
        for each in written
        for column, value in (each.values or {"": TRUE}).items()
        if not (isinstance(value, Const) and value.value in (None, ""))
    }
