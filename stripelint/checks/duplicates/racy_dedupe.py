"""A duplicate check that two deliveries can pass at the same time."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.duplicates import non_idempotent_handler
from stripelint.checks.rule import Rule
from stripelint.delivery import work
from stripelint.delivery.guards import Strength
from stripelint.delivery.integration import Integration
from stripelint.delivery.repeats import INCREMENT
from stripelint.findings import Finding, Severity
from stripelint.graph.vocabulary import Kind

RULE = Rule("PAY302", "racy-dedupe", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        repeats = integration.redelivery(flow).repeats
        outside = integration.redelivery(flow).outside_creations
        racing = [each for each in repeats if each.strength is Strength.RACY]
        racing += [each for each in outside if each.strength is Strength.RACY]
        racing += [each for each in repeats if each.strength is Strength.PERHAPS_ATOMIC]
        racing = [
            e for e in racing if e.guard and (not e.is_mail or e.guard.is_meant_for(flow, e.step))
        ]
        added = [e.step for e in repeats if e.weight == INCREMENT and not (e.guard or e.doubt)]
        for repeat in sorted(racing, key=lambda each: bool(each.guard and each.guard.doubt)):
            guard, action = repeat.guard, work.describe(repeat.step)
            assert guard and guard.mark
            # "Add to the row, or else make it" is no check for duplicates, and PAY301 has the cure.
            speaker = non_idempotent_handler.RULE if guard.turns_to(flow, added) else RULE
            is_existence = guard.mark.kind is Kind.INSERT
            yield RULE.finding(
                guard.step.site,
                f"Two deliveries can pass this check together, and each then {action}.",
                flow=flow,
                through=repeat.step,
                evidence=[(guard.mark.site, "records that it was handled"), (repeat.site, action)],
                sequence=[
                    f"Two deliveries of {flow.quoted_event} reach different workers at once.",
                    "Both read before either has committed, so both pass the check.",
                    f"Each {action}.",
                ],
                fix=advice.unique(flow, guard.mark)
                if is_existence
                else advice.lock(flow, guard.mark),
                doubt=repeat.doubt or guard.doubt or flow.unseen_guard,
                is_guess=repeat in outside,
                severity=Severity.WARNING if repeat.is_mail else None,
                cause=speaker.cause(flow),
            )
