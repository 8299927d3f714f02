"""A handler acts on a request body without checking who sent it."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import authenticity, judging, work
from stripelint.delivery.integration import Integration
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Severity

RULE = Rule("PAY101", "unverified-webhook", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        for forgery in judging.verdict(integration, flow, Hazard.FORGED).broken_by(
            authenticity.Forgery
        ):
            if forgery.opening:
                continue
            action = work.describe(forgery.step)
            yield RULE.finding(
                forgery.parse.site,
                (
                    "Anyone can forge this event: no signature is checked before the handler "
                    f"{action}."
                ),
                flow=flow,
                through=forgery.step,
                evidence=[
                    (forgery.parse.site, "the body is taken on trust"),
                    (forgery.step.site, action),
                ],
                sequence=[
                    f"Someone posts JSON shaped like {flow.quoted_event} to this URL.",
                    f"The handler believes it and {action}.",
                ],
                fix=(
                    "Before anything else, call `stripe.Webhook.construct_event` with "
                    f"{advice.raw_body(flow)}, the `Stripe-Signature` header and the "
                    f"secret from a required setting. If that raises, {advice.refuse(flow, 400)}. "
                    f"{advice.NOT_A_DICT}"
                ),
                doubt=forgery.doubt or integration.unseen_verifier,
            )
