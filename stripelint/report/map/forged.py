"""The evidence that a forged delivery achieves nothing."""

from collections.abc import Iterator

from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.graph.entries import Role
from stripelint.graph.steps import Parse, Verify
from stripelint.report.map import effects
from stripelint.report.map.data import Mark
from stripelint.report.map.marks import safe, unknown

_HOW = {
    "sdk": "The signature is checked.",
    "hmac": "The signature is checked by hand.",
    "refetch": "The event is fetched from Stripe.",
    "trusted": "This is listed under `verifiers`.",
}


def evidence(_integration: Integration, flow: Flow) -> Iterator[Mark]:
    checks = flow.of(Verify)
    exposed = flow.reachable(set(checks))
    acts = effects.of(flow)
    if not acts and not exposed.isdisjoint(flow.of(Parse)):
        return  # A check with a way round it is not what makes this harmless.
    for step in acts:
        if step in exposed:
            yield unknown(step.site, "This can run with no check of the sender.")
    for check in checks:
        is_receiver = flow.entry.role is Role.RECEIVER
        yield safe(check.site, "dj-stripe checks the sender." if is_receiver else _HOW[check.how])
