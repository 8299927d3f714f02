"""What is lost when a step fails, or the process stops."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stripelint.delivery import marks, other_writers, swallowing, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.delivery.verdicts import Breach, Proof, Reason, Unproven
from stripelint.graph.steps import Catch, Effect, Failure, Respond, Sent, Step
from stripelint.graph.vocabulary import Kind

_CLOSES_FIRST = ((0, 106), (0, 118))
"""From the one release of FastAPI up to the other, dependencies end before the response is sent."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Unrecorded(Breach):
    """Work of which nothing durable is on record when Stripe gets its 2xx."""

    cause: Effect
    """The start of a thread or a task, or a commit that comes after the response."""


def unrecorded(integration: Integration, flow: Flow) -> Iterator[Unrecorded]:
    for start, held in _in_memory_work(flow):
        yield Unrecorded(flow=flow, step=held, doubt=flow.doubt(held), cause=start)
    for commit, held in _late_commits(flow):
        pin, (first, end) = integration.project.pin("fastapi", flow.entry.path), _CLOSES_FIRST
        if not (pin.exact and pin.lowest and first <= pin.lowest < end):
            is_known = pin.lowest is not None and (pin.exact or pin.lowest >= end)
            unpinned = "FastAPI is not pinned, and 0.106 to 0.117 commit first."
            doubt = flow.doubt(held) if is_known else unpinned
            yield Unrecorded(flow=flow, step=held, doubt=doubt, cause=commit)


def early_marks(integration: Integration, flow: Flow) -> Iterator[Breach | Reason]:
    results = [*marks.early_marks(integration.checker(flow))]
    yield from (each for each in results if isinstance(each, Unproven))
    found = (each for each in results if isinstance(each, marks.EarlyMark))
    for early in sorted(found, key=lambda each: not swallowing.matters(each.step)):
        if early.is_lease:
            yield Unproven(
                early.mark.site, "What takes this row back from a worker that dies was not seen."
            )
        elif early.keeps_event and other_writers.replays(
            integration, early.mark.resource, early.step
        ):
            yield replace(early, doubt="Other code seems to take up the events that fail.")
        elif not (early.is_of_event or early.shares_store):
            action = work.describe(early.step)
            yield Unproven(early.mark.site, f"After this, a retry stops before it {action}.")
        elif flow.is_cut and not early.is_of_event:
            yield replace(
                early, doubt="Part of the handler was not followed, and may finish the job."
            )
        else:
            yield early


def reasons(flow: Flow) -> Iterator[Reason]:
    if not flow.work:
        yield from (Proof(step.site, "Only a message is at stake.") for step in flow.effects)
        return
    for start in filter(None, (step.context.detached for step in flow.work)):
        if start.kind is Kind.ENQUEUE:
            yield Unproven(start.site, "Stripe never hears of a failure in this task.")
        else:
            yield Unproven(start.site, "The work goes on in this process after the response.")
    accepting = [step for step in flow.of(Respond) if step.status is None or step.status < 300]
    for failure in flow.of(Failure):
        step = failure.step
        is_aside = work.is_side_work(step) or step.context.detached
        if (
            failure.reason == "fault"
            and not is_aside
            and any(flow.precedes(failure, each) for each in accepting)
        ):
            clauses = (
                c
                for c in flow.of(Catch)
                if c.statement in failure.context.tries and flow.precedes(failure, c)
            )
            clause = next(clauses, None)
            what = "An error status" if clause and not clause.names else "A failure caught"
            text = f"{what} here may still end in a 2xx response."
            yield Unproven((clause or failure).site, text)
    yield Proof(flow.entry.site, "Errors propagate, so Stripe retries.")


def _in_memory_work(flow: Flow) -> Iterator[tuple[Effect, Step]]:
    """Each thread or task that holds work of which nothing durable is on record, with that work."""
    records = {
        step
        for step in flow.of(Effect)
        if not step.context.detached
        and step.kind in (Kind.INSERT, Kind.SET, Kind.ENQUEUE)
        and (step in flow.work or swallowing.keeps_for_retry(step))
    }
    # A row that the task ticks off when it is done is an inbox.
    ticked = {
        s.resource.key
        for s in flow.of(Effect)
        if s.context.detached and s.kind in (Kind.SET, Kind.DELETE)
    }
    records |= {
        s
        for s in flow.of(Effect)
        if not s.context.detached and s.kind is Kind.INSERT and s.resource.key in ticked
    }
    for start in flow.of(Effect):
        if start.kind is Kind.BACKGROUND and not start.context.detached:
            held = (s for s in flow.possible_work if start in s.context.handovers)
            is_recorded = any(
                flow.precedes(each, start) or flow.precedes(start, each) for each in records
            )
            if not is_recorded:
                yield from ((start, step) for step in held)


def _late_commits(flow: Flow) -> Iterator[tuple[Effect, Step]]:
    """Each commit that a dependency makes once the response has gone, with work that it holds."""
    commits = {step for step in flow.steps if work.commits(step)}
    pending = [
        s
        for s in flow.possible_work
        if work.is_write(s) and s not in commits and not s.context.detached
    ]
    pending.sort(key=lambda each: each not in flow.work)
    for sent in flow.of(Sent):
        for commit in flow.of(Effect):
            is_late = commit.context.calls[:1] == sent.context.calls[:1] and flow.precedes(
                sent, commit
            )
            if commit.kind is Kind.COMMIT and is_late:
                held = (s for s in pending if flow.path(sent, {*commits, *flow.faults}, s))
                yield from ((commit, each) for each in itertools.islice(held, 1))
