"""A second delivery of an event repeats its effect."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import judging, locations, work
from stripelint.delivery.harms import Harm
from stripelint.delivery.integration import Integration
from stripelint.delivery.repeats import Repeat
from stripelint.delivery.schedules import Schedule
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Severity

RULE = Rule("PAY301", "non-idempotent-handler", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        found = judging.verdict(integration, flow, Hazard.REPEATED).broken_by(Repeat)
        repeats = [each for each in found if each.schedule is Schedule.TWICE]
        for repeat in repeats:
            alike = [each for each in repeats if each.doubt == repeat.doubt]
            action, is_mail = work.describe(repeat.step), repeat.harm is Harm.MAIL
            yield RULE.finding(
                locations.with_object(flow, repeat.step) if is_mail else repeat.site,
                f"A second delivery of {flow.quoted_event} {action} again.",
                flow=flow,
                through=repeat.step,
                evidence=[(each.site, work.describe(each.step)) for each in alike[:4]],
                sequence=[
                    f"Stripe delivers {flow.quoted_event}, and the handler {action}.",
                    "The response is lost or comes late, so Stripe delivers the event again.",
                    f"Nothing that the first left behind stops it, so it {action} a second time.",
                ],
                fix=advice.claim(flow, repeat.step),
                doubt=repeat.doubt,
                is_guess=is_mail,
                severity=Severity.WARNING if is_mail else None,
                cause=RULE.cause(flow),
            )
