"""Different operations are sent with the same idempotency key."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.keys import attempts, sharing
from stripelint.checks.rule import Rule
from stripelint.delivery import locations
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY203", "shared-key", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow, call in integration.calls:
        for shared in sharing.find(integration, flow, call):
            yield RULE.finding(
                locations.of_step(call),
                f"This {attempts.key_name(call)} is shared with {shared.others}, so only the first "
                "takes effect.",
                flow=flow,
                through=call,
                sequence=[
                    "One request is made with the key, and Stripe stores its result for a day.",
                    "A different operation is sent with the same key.",
                    (
                        "Stripe refuses it or, if the parameters match, replays the first result "
                        "and does nothing."
                    ),
                ],
                fix=f"Give each operation its own key: pass {advice.name_the_key(call)}",
                evidence=shared.evidence,
                doubt=shared.doubt,
                is_guess=shared.is_guess,
            )
