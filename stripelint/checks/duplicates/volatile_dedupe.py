"""The events already seen are remembered only in process memory."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import work
from stripelint.delivery.guards import Strength
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY303", "volatile-dedupe", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        repeats = integration.redelivery(flow).repeats
        for repeat in (each for each in repeats if each.strength is Strength.VOLATILE):
            guard, action = repeat.guard, work.describe(repeat.step)
            assert guard and guard.mark
            yield RULE.finding(
                guard.step.site,
                (
                    f"`{guard.mark.resource.label}` lives in one process, so a duplicate that "
                    f"reaches another {action} again."
                ),
                flow=flow,
                through=repeat.step,
                evidence=[(repeat.site, action)],
                sequence=[
                    f"One process handles {flow.quoted_event} and remembers it.",
                    "Stripe delivers it again, after a restart or to another worker.",
                    f"That process has not seen it, and {action} a second time.",
                ],
                fix=advice.claim(flow, repeat.step),
                cause=RULE.cause(flow),
            )
