"""Two different messages about one payment each apply its effect."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import judging, locations, overlap, work
from stripelint.delivery.integration import Integration
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Severity
from stripelint.libraries.stripe import payments

RULE = Rule("PAY305", "double-fulfilment", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for double in judging.breaches(integration, Hazard.REPEATED, overlap.DoubleCredit):
        first, second = double.first, double.second
        if double.flow is not first.flow:
            continue
        action = work.describe(second.step)
        yield RULE.finding(
            locations.with_object(second.flow, second.step),
            (
                f"One payment counts twice: the code {action} for both {first.label} and "
                f"{second.label}."
            ),
            flow=first.flow,
            through=first.step,
            evidence=[
                (locations.of_step(first.step), f"{action}, for {first.label}"),
                (second.flow.entry.site, f"{second.label} arrives here"),
                (locations.of_step(second.step), f"{action}, for {second.label}"),
            ],
            sequence=[
                "A customer pays once.",
                f"That leads to {first.label}, and the code {action}.",
                (
                    f"It also leads to {second.label}, which no check on the event's id can link "
                    "to the first."
                ),
            ],
            fix="Give both one guard, so that whichever comes first does the work. "
            + advice.claim(second.flow, second.step, _common_id(first, second)),
            doubt=double.doubt,
            files=second.flow.files,
            also=second.step,
            detail=f"{second.flow.entry.site.function} {second.source}",
        )


def _common_id(first: overlap.Credit, second: overlap.Credit) -> str:
    """What both messages carry, and so what one guard for both can be keyed on."""
    pair = {first.source, second.source}
    if not pair.isdisjoint(payments.INVOICE_PAID):
        return "the invoice's id"
    is_session = pair <= {overlap.RETURN_PAGE, payments.COMPLETED}
    return "the session's id" if is_session else "the payment intent's id"
