"""Two different messages about one payment each apply its effect."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import overlap, places, work
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY305", "double-fulfilment", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for first, second in overlap.double_credits(integration):
        action = work.describe(second.repeat.step)
        yield RULE.finding(
            places.with_object(second.flow, second.repeat.step),
            (
                f"One payment counts twice: the code {action} for both {first.label} and "
                f"{second.label}."
            ),
            flow=first.flow,
            through=first.repeat.step,
            evidence=[
                (first.repeat.site, f"{action}, for {first.label}"),
                (second.flow.entry.site, f"{second.label} arrives here"),
                (second.repeat.site, f"{action}, for {second.label}"),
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
            + advice.claim(second.flow, second.repeat.step, overlap.common_id(first, second)),
            doubt=first.repeat.doubt or second.repeat.doubt,
            files=second.flow.run.files,
            also=second.repeat.step,
            detail=f"{second.flow.entry.site.function} {second.source}",
        )
