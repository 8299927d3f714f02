"""A route that the browser calls after paying takes its word for it."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.amounts import returns
from stripelint.checks.rule import Rule
from stripelint.delivery import places, work
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY601", "fulfils-on-redirect", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.routes:
        if not returns.is_return_route(flow, integration):
            continue
        for effect, doubt in returns.trusting_grants(flow, integration.states):
            action = work.describe(effect)
            yield RULE.finding(
                places.in_route(flow, effect, integration.flows),
                f"Anyone can get this without paying: the route {action} on the browser's word.",
                flow=flow,
                through=effect,
                sequence=[
                    "A customer starts to pay, and stops.",
                    "They request this route themselves.",
                    f"Nothing tests whether Stripe has been paid for this, and the route {action}.",
                ],
                fix=(
                    "Move fulfilment to a webhook, or retrieve the session and go on only if "
                    '`status == "complete"` and `payment_status != "unpaid"` (for an intent, '
                    '`status == "succeeded"`). Take the buyer and the goods from that object, not '
                    f"from the request. {advice.ONCE_PER_SESSION}"
                ),
                doubt=doubt,
                is_guess=True,
                cause=RULE.cause(flow),
            )
