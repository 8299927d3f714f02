"""What the analysis did not see of a flow. Any of it keeps a mark from being safe."""

from collections.abc import Iterator

from stripelint import guesses
from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.graph.entries import Role
from stripelint.graph.steps import Cause, Effect, Unresolved, Verify
from stripelint.graph.values import Body, Header, Payload, Request, sources
from stripelint.graph.vocabulary import Kind
from stripelint.report.map import effects
from stripelint.report.map.data import Hazard, Mark
from stripelint.report.map.marks import unknown


def of(flow: Flow, hazard: Hazard) -> Iterator[Mark]:
    start = flow.entry.site
    if flow.run.fuel <= 0:
        yield unknown(start, "The analysis spent its budget before the end.")
    if flow.entry.role not in (Role.ROUTE, Role.RECEIVER) and hazard is not Hazard.REORDERED:
        yield unknown(start, "The route that calls this was not found.")
    for call in _unresolved(flow, hazard):
        cause = (
            "lies beyond the analysis budget"
            if call.cause is Cause.BUDGET
            else "could not be followed"
        )
        yield unknown(call.site, f"`{call.name}` {cause}.")
    if hazard is not Hazard.FORGED:
        yield from _handed_on(flow)


def _unresolved(flow: Flow, hazard: Hazard) -> list[Unresolved]:
    calls = [
        step
        for step in flow.of(Unresolved)
        if not guesses.is_side_work(step.name)
        or (hazard is Hazard.REPEATED and guesses.sends_mail(step.name))
    ]
    if hazard is not Hazard.FORGED:
        return calls
    # No forged delivery gets as far as a call that stands behind the check.
    checks = set(flow.of(Verify))
    exposed = flow.reachable(checks)
    return [
        call
        for call in calls
        if call in exposed
        and (
            not checks
            or any(
                isinstance(a, Body | Header | Payload | Request) for a in provenance.inputs(call)
            )
        )
    ]


def _handed_on(flow: Flow) -> Iterator[Mark]:
    has_effects = bool(effects.of(flow))
    for step in flow.of(Effect):
        is_sent = step.kind in (Kind.ENQUEUE, Kind.BACKGROUND)
        is_seen = any(each.context.detached is step for each in flow.steps)
        if is_sent and not is_seen and not work.is_side_work(step):
            yield unknown(step.site, "The task that this starts was not followed.")
        elif step.kind is Kind.INSERT and not has_effects and _keeps_event(step):
            yield unknown(step.site, "The event is stored here for code that was not followed.")


def _keeps_event(insert: Effect) -> bool:
    return work.is_record_of_event(insert) and any(
        provenance.holds_event(value) or Body() in sources(value)
        for value in insert.values.values()
    )
