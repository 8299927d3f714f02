"""The framework turns Stripe away before the handler runs."""

from collections.abc import Iterator

from stripelint.checks.forgery import access
from stripelint.checks.rule import Rule
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.entries import Entry

RULE = Rule("PAY106", "blocked-webhook", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for entry in integration.webhooks:
        flows = integration.flows_of[entry]
        if flows and (barrier := access.barrier(integration, entry)):
            demand = "a CSRF token" if barrier.kind == "csrf" else "a logged-in user"
            yield RULE.finding(
                barrier.site,
                f"Stripe never reaches `{entry.site.function}`: it demands {demand}.",
                flow=flows[0],
                sequence=[
                    "Stripe posts an event, with no cookie and no token.",
                    "The framework refuses it before the handler runs.",
                    "Every retry is refused too, and after three days the event is lost.",
                ],
                fix=(
                    f"{_fix(barrier.kind, entry)} Only the signature then keeps others "
                    "out, so make sure first that every path checks it."
                ),
                files=barrier.files,
                detail=barrier.kind,
            )


def _fix(kind: str, entry: Entry) -> str:
    if kind == "permission":
        return "Give the view `permission_classes = [AllowAny]`."
    if kind == "auth":
        return "Give the route `auth=None`."
    if kind == "login":
        return "Remove the login requirement from this route, or move it to a router that has none."
    assert entry.framework
    return entry.framework.csrf_exemption
