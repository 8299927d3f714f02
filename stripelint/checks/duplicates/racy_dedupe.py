"""A duplicate check that two deliveries can pass at the same time."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.duplicates import non_idempotent_handler
from stripelint.checks.rule import Rule
from stripelint.delivery import judging, locations, work
from stripelint.delivery.harms import Harm
from stripelint.delivery.integration import Integration
from stripelint.delivery.overlap import Race
from stripelint.delivery.repeats import Repeat
from stripelint.delivery.runs import Stop
from stripelint.delivery.schedules import Schedule
from stripelint.delivery.verdicts import Breach, Hazard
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
            test = repeat.guard.step
            # "Add to the row, or else make it" is no check for duplicates, and PAY301 has the cure.
            other = test.twin if isinstance(test, Test) else None
            is_upsert = other and any(flow.decides(other, each) for each in added)
            yield _finding(
                repeat,
                repeat.guard,
                f"Two deliveries of {flow.quoted_event} reach different workers at once.",
                non_idempotent_handler.RULE.cause(flow) if is_upsert else "",
            )
        for race in judging.verdict(integration, flow, Hazard.REPEATED).broken_by(Race):
            pair = f"{flow.quoted_event} and {race.rival.label}"
            yield _finding(race, race.guard, f"One payment brings {pair}, at the same moment.")


def _finding(breach: Breach, guard: Stop, opening: str, cause: str = "") -> Finding:
    flow, step, (test, mark) = breach.flow, breach.step, guard
    action = work.describe(step)
    return RULE.finding(
        test.site,
        f"Two deliveries can pass this check together, and each then {action}.",
        flow=flow,
        through=step,
        evidence=[(mark.site, "records that it was handled"), (locations.of_step(step), action)],
        sequence=[
            opening,
            "Both read before either has committed, so both pass the check.",
            f"Each {action}.",
        ],
        fix=advice.unique(flow, mark) if mark.kind is Kind.INSERT else advice.lock(flow, mark),
        doubt=breach.doubt,
        is_guess=isinstance(step, Unresolved),
        severity=Severity.WARNING if work.mail_site(step) else None,
        cause=cause or RULE.cause(flow),
    )
