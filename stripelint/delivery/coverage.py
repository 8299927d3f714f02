"""What the analysis saw and what it did not, so that silence is not taken for safety."""

from collections.abc import Iterator

from stripelint import guesses
from stripelint.delivery import money, provenance
from stripelint.delivery import secrets as known
from stripelint.delivery.integration import Integration
from stripelint.findings import Coverage, Finding, Handler, one_per_cause
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import Cause, Unresolved, Verify
from stripelint.graph.values import Payload, Site

MAX_NAMED = 3


def handlers(integration: Integration, findings: list[Finding]) -> Iterator[Handler]:
    workers = [entry for entry in integration.webhooks if entry.role is Role.WORKER]
    # A worker is the far end of some handler's queue, unless no handler was found at all.
    shown = [entry for entry in integration.webhooks if entry not in workers] or workers
    for entry in sorted(shown, key=lambda each: each.site):
        flows = integration.flows_of[entry]
        yield Handler(
            path=entry.path,
            function=entry.site.function,
            line=entry.site.line,
            events=tuple(sorted({name for flow in flows for name in flow.types})),
            undecided=tuple(_gaps(integration, entry, findings)),
            rests_on=frozenset(path for flow in flows for path in flow.run.files),
        )


def _gaps(integration: Integration, entry: Entry, findings: list[Finding]) -> Iterator[str]:
    flows = integration.flows_of[entry]
    calls = _unresolved(integration, entry).values()
    if lost := sorted({f"`{call.name}`" for call in calls if call.cause is not Cause.BUDGET}):
        more = f" and {len(lost) - MAX_NAMED} more" if len(lost) > MAX_NAMED else ""
        yield f"could not follow {', '.join(lost[:MAX_NAMED])}{more}"
    if any(call.cause is Cause.BUDGET for call in calls) or any(
        flow.run.fuel <= 0 for flow in flows
    ):
        yield "some calls lie beyond the analysis budget"
    if entry.role in (Role.WORKER, Role.FUNCTION, Role.TASK):
        yield "the route that calls it was not found"
    start = (entry.path, entry.site.line)
    own = [f for f in findings if f.trace and (f.trace[0].path, f.trace[0].line) == start]
    unsure = {f.code for f in one_per_cause(own) if f.doubt} - {f.code for f in own if not f.doubt}
    if unsure:
        yield f"unsure about {', '.join(sorted(unsure))}"


def _unresolved(integration: Integration, entry: Entry) -> dict[Site, Unresolved]:
    """The calls that are given some of the event and could not be followed."""
    return {
        step.site: step
        for flow in integration.flows_of[entry]
        for step in flow.of(Unresolved)
        if not guesses.is_side_work(step.name)
        and any(isinstance(atom, Payload) for atom in provenance.inputs(step))
    }


def totals(services: list[Integration]) -> Coverage:
    calls = (call for each in services for _, call in each.calls)
    lost = {site for each in services for e in each.webhooks for site in _unresolved(each, e)}
    return Coverage(
        money_calls=len({call.site for call in calls if money.moves_money(call)}),
        unresolved_calls=len(lost),
    )


def secrets(integration: Integration) -> frozenset[str]:
    return frozenset(
        secret.text
        for flow in integration.flows
        for verify in flow.of(Verify)
        if verify.secret
        for secret in known.written(verify.secret)
        if secret.text
    )
