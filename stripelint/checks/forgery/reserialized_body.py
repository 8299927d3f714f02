"""The signature is checked against something other than the bytes that were signed."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import authenticity
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Verify

RULE = Rule("PAY104", "reserialized-body", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        for verify in filter(authenticity.is_reserialised, flow.of(Verify)):
            yield RULE.finding(
                verify.site,
                (
                    "Real events fail this check: it is given parsed JSON, not the bytes that "
                    "Stripe signed."
                ),
                flow=flow,
                through=verify,
                sequence=[
                    "Stripe signs the exact bytes of an event and sends them.",
                    "Parsing and dumping changes the spacing, so the signature no longer matches.",
                    "Every retry fails the same way, and after three days the event is lost.",
                ],
                fix=(
                    f"Pass {advice.raw_body(flow)}, and parse only after the check. "
                    "Before SDK 15.6, `verify_header` needs it decoded."
                ),
            )
