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
        unguarded = [each for each in repeats if each.guard is None]
        doubtful = [each for each in repeats if each.strength is Strength.UNKNOWN]
        for repeat in (*unguarded, *doubtful):
            alike = [
                e for e in (doubtful if repeat.guard else unguarded) if e.doubt == repeat.doubt
            ]
            action = work.describe(repeat.step)
            yield RULE.finding(
                places.with_object(flow, repeat.step) if repeat.is_mail else repeat.site,
                f"A second delivery of {flow.quoted_event} {action} again.",
                flow=flow,
                through=repeat.step,
                evidence=[(each.site, work.describe(each.step)) for each in alike[:4]],
                sequence=[
                    f"Stripe delivers {flow.quoted_event}, and the handler {action}.",
                    "The response is lost or comes late, so Stripe delivers the event again.",
                    f"Nothing records that it was handled, so the handler {action} a second time.",
                ],
                fix=advice.claim(flow, repeat.step),
                doubt=repeat.doubt or (repeat.guard.doubt if repeat.guard else flow.unseen_guard),
                is_guess=repeat.is_mail,
                severity=Severity.WARNING if repeat.is_mail else None,
                cause=RULE.cause(flow),
            )
