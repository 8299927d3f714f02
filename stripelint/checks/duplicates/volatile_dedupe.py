"""The events already seen are remembered only in one process, or not for long enough."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import judging, work
from stripelint.delivery.harms import Harm
from stripelint.delivery.integration import Integration
from stripelint.delivery.repeats import Repeat
from stripelint.delivery.runs import Stop
from stripelint.delivery.schedules import Schedule
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Severity
from stripelint.libraries.stores import tables

RULE = Rule("PAY303", "volatile-dedupe", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for repeat in judging.breaches(integration, Hazard.REPEATED, Repeat):
        if repeat.guard and repeat.schedule is Schedule.RESTART:
            yield _in_process(repeat, repeat.guard)
        elif repeat.guard and repeat.schedule is Schedule.LATER:
            yield _expires(repeat, repeat.guard)


def _in_process(repeat: Repeat, guard: Stop) -> Finding:
    flow, action = repeat.flow, work.describe(repeat.step)
    is_cache = guard.mark.store == tables.CACHE.name
    keeper = "Django's default cache" if is_cache else f"`{guard.mark.resource.label}`"
    return RULE.finding(
        guard.step.site,
        f"{keeper} lives in one process, so a duplicate that reaches another {action} again.",
        flow=flow,
        through=repeat.step,
        evidence=[(repeat.site, action)],
        sequence=[
            f"One process handles {flow.quoted_event} and remembers it.",
            "Stripe delivers it again, after a restart or to another worker.",
            f"That process has not seen it, and {action} a second time.",
        ],
        fix=advice.claim(flow, repeat.step),
        doubt=repeat.doubt,
        cause=RULE.cause(flow),
    )


def _expires(repeat: Repeat, guard: Stop) -> Finding:
    flow, action, seconds = repeat.flow, work.describe(repeat.step), repeat.lifetime
    span = f"{seconds:g} seconds" if seconds <= 3600 else f"{seconds / 3600:.3g} hours"
    return RULE.finding(
        guard.step.site,
        f"This check forgets an event after {span}, so a later duplicate {action} again.",
        flow=flow,
        through=repeat.step,
        evidence=[(guard.mark.site, f"kept for {span}"), (repeat.site, action)],
        sequence=[
            f"The handler handles {flow.quoted_event}, and its response is lost.",
            "The key expires, and Stripe, which retries for three days, delivers the event again.",
            f"The handler {action} a second time.",
        ],
        fix=advice.claim(flow, repeat.step),
        doubt=repeat.doubt,
        severity=Severity.WARNING if repeat.harm is Harm.MAIL else None,
        is_guess=repeat.harm is Harm.MAIL,
        cause=RULE.cause(flow),
    )
