"""The price of goods comes from the request."""

from collections.abc import Iterator

from stripelint.checks.amounts import pricing
from stripelint.checks.rule import Rule
from stripelint.delivery import locations
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY602", "client-set-amount", Severity.WARNING)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.routes:
        for call, field in pricing.client_prices(flow):
            yield RULE.finding(
                locations.with_input(flow, call, field),
                f"The buyer sets the price: the amount comes from `{field}` in the request.",
                flow=flow,
                through=call,
                sequence=[
                    f"A buyer edits `{field}` in the request.",
                    "Stripe collects that amount, and reports a successful payment.",
                    "The order is fulfilled in full.",
                ],
                fix=(
                    "Take only the id of the product or order from the request, and look its "
                    "price up on the server."
                ),
                doubt=pricing.doubt(integration, flow, call, field),
                is_guess=True,
                cause=RULE.cause(flow, call.order),
                detail=field,
            )
