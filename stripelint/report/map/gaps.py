"""The marks that a flow's gaps keep from being safe."""

from collections.abc import Iterator

from stripelint.delivery import gaps, provenance
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.graph.entries import Role
from stripelint.graph.steps import Gap, Verify
from stripelint.graph.values import Body, Header, Payload, Request
from stripelint.report.map.data import Hazard, Mark
from stripelint.report.map.marks import unknown


def of(integration: Integration, flow: Flow, hazard: Hazard) -> Iterator[Mark]:
    if flow.entry.role not in (Role.ROUTE, Role.RECEIVER) and hazard is not Hazard.REORDERED:
        yield unknown(flow.entry.site, "The route that calls this was not found.")
    for gap in integration.gaps(flow):
        if hazard is not Hazard.FORGED or _is_exposed(flow, gap):
            text = gaps.describe(gap)
            yield unknown(gap.site, f"{text[0].upper()}{text[1:]}.")


def _is_exposed(flow: Flow, gap: Gap) -> bool:
    """No forged delivery gets as far as what stands behind the check."""
    checks = set(flow.of(Verify))
    atoms = provenance.inputs(gap)
    is_given = any(isinstance(each, Body | Header | Payload | Request) for each in atoms)
    return gap in flow.reachable(checks) and (is_given or not checks)
