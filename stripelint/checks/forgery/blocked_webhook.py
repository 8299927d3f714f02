"""The framework turns Stripe away before the handler runs."""

from collections.abc import Iterator

from stripelint.checks.forgery import access
from stripelint.checks.forgery.access import Barrier, Demand
from stripelint.checks.rule import Rule
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.entries import Entry

RULE = Rule("PAY106", "blocked-webhook", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for entry in integration.webhooks:
        flows = integration.flows_of[entry]
        if flows and (barrier := access.barrier(integration, entry)):
            demand = barrier.kind.value
            yield RULE.finding(
                barrier.site,
                f"Stripe never reaches `{entry.site.function}`: it demands {demand}.",
                flow=flows[0],
                evidence=[(barrier.gate, "turns Stripe away")] if barrier.gate else [],
                sequence=[
                    "Stripe posts an event, with no cookie and no token.",
                    "The framework refuses it before the handler runs.",
                    "Every retry is refused too, and after three days the event is lost.",
                ],
                fix=(
                    f"{_fix(barrier, entry)} Only the signature then keeps others "
                    "out, so make sure first that every path checks it."
                ),
                files=barrier.files,
                detail=barrier.kind.name.lower(),
            )


def _fix(barrier: Barrier, entry: Entry) -> str:
    if barrier.gate:
        return (
            f"Exempt this route in `{barrier.gate.function}`, or serve it where that does not run."
        )
    if barrier.kind is Demand.CSRF and entry.framework:
        return entry.framework.csrf_exemption
    return barrier.fix or (
        "Remove the login requirement from this route, or move it to a router that has none."
    )
