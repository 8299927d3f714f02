"""The verdict on each flow under each hazard."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from stripelint.delivery import (
    authenticity,
    early_events,
    failures,
    gaps,
    late_events,
    overlap,
    provenance,
    rivals,
    swallowing,
)
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.delivery.verdicts import B, Breach, Guard, Hazard, Proof, Reason, Unproven, Verdict
from stripelint.graph.entries import Role
from stripelint.graph.steps import Gap, Parse, Verify
from stripelint.graph.values import Body, Header, Payload, Request

_HOW = {
    "sdk": "The signature is checked.",
    "hmac": "The signature is checked by hand.",
    "refetch": "The event is fetched from Stripe.",
    "trusted": "This is listed under `verifiers`.",
}


def verdict(integration: Integration, flow: Flow, hazard: Hazard) -> Verdict:
    if (flow, hazard) not in integration.verdicts:
        integration.program.checkpoint()
        found = [each for find in _BREACHES[hazard] for each in find(integration, flow)]

        def reasons() -> list[Reason]:
            met = [each for each in found if isinstance(each, Reason)]
            shown = [*met, *_REASONS[hazard](integration, flow)]
            # What is out of sight explains all else that could not be shown.
            unseen: list[Reason] = [*_out_of_sight(integration, flow, hazard)]
            return unseen or shown or [Proof(flow.entry.site, "It has no effects.")]

        integration.verdicts[flow, hazard] = Verdict(found, reasons)
    return integration.verdicts[flow, hazard]


def breaches(integration: Integration, hazard: Hazard, kind: type[B]) -> Iterator[B]:
    """Those of one kind, in every flow that receives deliveries."""
    for flow in integration.deliveries:
        yield from verdict(integration, flow, hazard).broken_by(kind)


def _out_of_sight(integration: Integration, flow: Flow, hazard: Hazard) -> Iterator[Unproven]:
    if flow.entry.role not in (Role.ROUTE, Role.RECEIVER) and hazard is not Hazard.REORDERED:
        yield Unproven(flow.entry.site, "The route that calls this was not found.")
    for gap in integration.gaps(flow):
        if hazard is not Hazard.FORGED or _is_exposed(flow, gap):
            text = gaps.describe(gap)
            yield Unproven(gap.site, f"{text[0].upper()}{text[1:]}.")


def _is_exposed(flow: Flow, gap: Gap) -> bool:
    """No forged delivery gets as far as what stands behind the check."""
    checks = set(flow.of(Verify))
    atoms = provenance.inputs(gap)
    is_given = any(isinstance(each, Body | Header | Payload | Request) for each in atoms)
    return gap in flow.reachable(checks) and (is_given or not checks)


def _senders(_integration: Integration, flow: Flow) -> Iterator[Reason]:
    checks = flow.of(Verify)
    exposed = flow.reachable(set(checks))
    if not flow.effects and not exposed.isdisjoint(flow.of(Parse)):
        return  # A check with a way round it is not what makes this harmless.
    for step in filter(exposed.__contains__, flow.effects):
        yield Unproven(step.site, "This can run with no check of the sender.")
    for check in checks:
        if flow.entry.role is Role.RECEIVER:
            yield Proof(check.site, "dj-stripe checks the sender.")
        else:
            yield Guard(check.site, _HOW[check.how])


_BREACHES: Mapping[Hazard, Sequence[Callable[[Integration, Flow], Iterable[Breach | Reason]]]] = {
    Hazard.FORGED: (lambda _, flow: authenticity.forgeries(flow),),
    Hazard.REPEATED: (lambda each, flow: each.redelivery(flow).results(), overlap.double_credits),
    Hazard.REORDERED: (late_events.overwrites, late_events.downgrades, early_events.drops),
    Hazard.FAILED: (
        failures.early_marks,
        lambda _, flow: swallowing.swallowed(flow),
        failures.unrecorded,
    ),
}
"""A schedule that turns out not to break the flow may give a reason instead."""
_REASONS: Mapping[Hazard, Callable[[Integration, Flow], Iterable[Reason]]] = {
    Hazard.FORGED: _senders,
    Hazard.REPEATED: lambda each, flow: each.redelivery(flow).reasons(),
    Hazard.REORDERED: rivals.reasons,
    Hazard.FAILED: lambda _, flow: failures.reasons(flow),
}
