"""An error whose outcome is unknown is recorded as a failed payment."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.failures import timeouts
from stripelint.checks.rule import Rule
from stripelint.delivery import work
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY503", "timeout-as-decline", Severity.ERROR)

_REFUSALS = "Record a failure only for a refusal: `InvalidRequestError` or `CardError`. "


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.flows:
        for each in timeouts.misread(integration, flow):
            action = work.describe(each.write)
            yield RULE.finding(
                each.catch.site,
                "This clause records a timeout as a failure, although the money may have moved.",
                flow=flow,
                through=each.call,
                evidence=[(each.call.site, "can time out"), (each.write.site, action)],
                sequence=[
                    f"Stripe carries out `{each.call.method.name}`, but the response is lost.",
                    f"The SDK raises `APIConnectionError`, and the code {action} as after a "
                    "refusal.",
                    "The money has moved, and your records say that it has not.",
                ],
                fix=(
                    (_REFUSALS if each.takes_refusals else "")
                    + "After `APIConnectionError` or `APIError`, leave the payment pending"
                    + (
                        " and retry with the same key."
                        if advice.is_keyed(flow, each.call)
                        else ". Any retry may move the money again, so first pass "
                        + advice.name_the_key(each.call)
                    )
                ),
                doubt=each.doubt,
                is_guess=True,
                also=each.write,
                cause=RULE.cause(flow, each.call.order),
            )
