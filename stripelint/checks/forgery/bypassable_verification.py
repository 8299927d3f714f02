"""Some path goes round the signature check."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import authenticity, judging, work
from stripelint.delivery.integration import Integration
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Catch

RULE = Rule("PAY102", "bypassable-verification", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        for forgery in judging.verdict(integration, flow, Hazard.FORGED).broken_by(
            authenticity.Forgery
        ):
            if not (opening := forgery.opening):
                continue
            action = work.describe(forgery.step)
            if isinstance(opening, Catch):
                cause, request = (
                    "this clause carries on after a bad signature",
                    "has a wrong signature",
                )
            elif setting := authenticity.setting_tested(opening):
                cause = f"the signature is not checked when `{setting}` is unset, or set to skip it"
                request = f"reaches a deployment where `{setting}` is not set as expected"
            else:
                cause, request = "this branch skips the signature check", "takes this branch"
            yield RULE.finding(
                opening.site,
                f"A forged event gets through: {cause}.",
                flow=flow,
                through=forgery.step,
                evidence=[
                    (forgery.parse.site, "the body is taken on trust"),
                    (forgery.step.site, action),
                ],
                sequence=[
                    (
                        f"Someone posts JSON shaped like {flow.quoted_event}, and the request "
                        f"{request}."
                    ),
                    f"The handler believes it and {action}.",
                ],
                fix=(
                    "Remove the unverified path, so that the only way to an event is the "
                    "signature check. Where it cannot be made or fails, "
                    f"{advice.refuse(flow, 400)}."
                ),
                doubt=forgery.doubt,
                cause=RULE.cause(flow, forgery.step.site),
            )
