"""An amount is cut off, not rounded, to minor units."""

from collections.abc import Iterator

from stripelint.checks.amounts import pricing, stored_amounts
from stripelint.checks.rule import Rule
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import StripeCall
from stripelint.graph.values import Truncated

RULE = Rule("PAY604", "truncated-amount", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.flows:
        for cut, call in pricing.truncations(integration, flow):
            yield _finding(flow, cut, call, is_guess=call is None)
    for flow, cut, call in stored_amounts.truncations(integration):
        yield _finding(flow, cut, call, is_guess=True)


def _finding(flow: Flow, cut: Truncated, call: StripeCall | None, *, is_guess: bool) -> Finding:
    message, *sequence = _EARLY if cut.is_early else _LATE
    return RULE.finding(
        cut.site,
        message,
        flow=flow,
        through=call if call in flow.steps else None,
        evidence=[(call.site, f"sent to `{call.method.name}`")] if call else (),
        sequence=sequence,
        fix="Use `round(amount * 100)` wherever this amount is converted, or keep money in "
        "integer cents. Refund or transfer a past payment by the amount that Stripe took, "
        "and give the last share of a split what remains.",
        is_guess=is_guess,
    )


_LATE = (
    "A float is cut short here, not rounded: 19.99 becomes 1998 cents.",
    "The amount is 19.99, which a float holds as slightly less.",
    "Times 100 that is 1998.9999999999998, and the fraction is dropped.",
    "The payment is a cent short of your records.",
)
_EARLY = (
    "`int()` drops the cents before they are counted: 12.75 becomes 1200 cents.",
    "The amount is 12.75.",
    "`int()` makes that 12, and times 100 that is 1200.",
    "The payment is 75 cents short of your records.",
)
