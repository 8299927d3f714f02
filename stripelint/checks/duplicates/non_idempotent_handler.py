"""A second delivery of an event repeats its effect."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import places, work
from stripelint.delivery.guards import Strength
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY301", "non-idempotent-handler", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        repeats = integration.redelivery(flow).repeats
        exposed = [each for each in repeats if each.guard is None]
        exposed = exposed or [each for each in repeats if each.strength is Strength.UNKNOWN]
        # One guard cures them all, so the worst speaks for the rest.
        for worst in exposed[:1]:
            action = work.describe(worst.step)
            yield RULE.finding(
                places.with_object(flow, worst.step) if worst.is_mail else worst.site,
                f"A second delivery of {flow.quoted_event} {action} again.",
                flow=flow,
                through=worst.step,
                evidence=[(each.site, work.describe(each.step)) for each in exposed[:4]],
                sequence=[
                    f"Stripe delivers {flow.quoted_event}, and the handler {action}.",
                    "The response is lost or comes late, so Stripe delivers the event again.",
                    f"Nothing records that it was handled, so the handler {action} a second time.",
                ],
                fix=advice.claim(flow, worst.step),
                doubt=worst.guard.doubt if worst.guard else flow.unseen_guard,
                is_guess=worst.is_mail,
                severity=Severity.WARNING if worst.is_mail else None,
            )
