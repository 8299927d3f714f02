"""The events already seen are remembered only in one process, or not for long enough."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import locks, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.guards import Strength
from stripelint.delivery.integration import Integration
from stripelint.delivery.repeats import Repeat
from stripelint.findings import Finding, Severity
from stripelint.libraries.stores import tables

RULE = Rule("PAY303", "volatile-dedupe", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        repeats = integration.redelivery(flow).repeats
        for repeat in (each for each in repeats if each.strength is Strength.VOLATILE):
            guard, action = repeat.guard, work.describe(repeat.step)
            assert guard and guard.mark
            if not (guard.mark.is_local or guard.mark.store == tables.MEMORY.name):
                yield _expires(flow, repeat)
                continue
            keeper = (
                "Django's default cache"
                if guard.mark.is_local
                else f"`{guard.mark.resource.label}`"
            )
            yield RULE.finding(
                guard.step.site,
                (
                    f"{keeper} lives in one process, so a duplicate that "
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
                doubt=repeat.doubt,
                cause=RULE.cause(flow),
            )


def _expires(flow: Flow, repeat: Repeat) -> Finding:
    guard, action = repeat.guard, work.describe(repeat.step)
    assert guard and guard.mark
    seconds = locks.lifetime(flow, guard.mark)
    is_brief = seconds <= locks.FIRST_RETRY
    span = f"{seconds:g} seconds" if is_brief else f"{seconds / 3600:.3g} hours"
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
        doubt=repeat.doubt
        if is_brief
        else "The key outlasts the first retries, so this takes a long outage.",
        severity=Severity.WARNING if repeat.is_mail else None,
        is_guess=repeat.is_mail,
        cause=RULE.cause(flow),
    )
