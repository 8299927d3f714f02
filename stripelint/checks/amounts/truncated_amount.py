"""A float amount is cut off, not rounded, to minor units."""

from collections.abc import Iterator

from stripelint.checks.amounts import pricing
from stripelint.checks.rule import Rule
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY604", "truncated-amount", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.flows:
        for site, call in pricing.truncations(integration, flow):
            yield RULE.finding(
                site,
                "`int()` cuts a float short here: 19.99 becomes 1998 cents.",
                flow=flow,
                through=call,
                evidence=[(call.site, f"sent to `{call.method.name}`")] if call else (),
                sequence=[
                    "The amount is 19.99, which a float holds as slightly less.",
                    "Times 100 that is 1998.9999999999998, and `int()` drops the fraction.",
                    "The payment is a cent short of your records.",
                ],
                fix="Use `round(amount * 100)` wherever this amount is converted, or keep money in "
                "integer cents. Refund or transfer a past payment by the amount that Stripe took, "
                "and give the last share of a split what remains.",
                is_guess=call is None,
            )
