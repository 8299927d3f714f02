"""A duplicate check that two deliveries can pass at the same time."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.duplicates import non_idempotent_handler
from stripelint.checks.rule import Rule
from stripelint.delivery import judging, work
from stripelint.delivery.harms import Harm
from stripelint.delivery.integration import Integration
from stripelint.delivery.repeats import Repeat
from stripelint.delivery.schedules import Schedule
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Test, Unresolved
from stripelint.graph.vocabulary import Kind

RULE = Rule("PAY302", "racy-dedupe", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        repeats = [*judging.verdict(integration, flow, Hazard.REPEATED).broken_by(Repeat)]
        added = [
            each.step
            for each in repeats
            if each.schedule is Schedule.TWICE and each.harm is Harm.INCREMENT and not each.doubt
        ]
        for repeat in repeats:
            if not (repeat.schedule is Schedule.TOGETHER and repeat.guard):
                continue
            (test, mark), action = repeat.guard, work.describe(repeat.step)
            # "Add to the row, or else make it" is no check for duplicates, and PAY301 has the cure.
            other = test.twin if isinstance(test, Test) else None
            is_upsert = other and any(flow.decides(other, each) for each in added)
            yield RULE.finding(
                test.site,
                f"Two deliveries can pass this check together, and each then {action}.",
                flow=flow,
                through=repeat.step,
                evidence=[(mark.site, "records that it was handled"), (repeat.site, action)],
                sequence=[
                    f"Two deliveries of {flow.quoted_event} reach different workers at once.",
                    "Both read before either has committed, so both pass the check.",
                    f"Each {action}.",
                ],
                fix=advice.unique(flow, mark)
                if mark.kind is Kind.INSERT
                else advice.lock(flow, mark),
                doubt=repeat.doubt,
                is_guess=isinstance(repeat.step, Unresolved),
                severity=Severity.WARNING if repeat.harm is Harm.MAIL else None,
                cause=(non_idempotent_handler.RULE if is_upsert else RULE).cause(flow),
            )
