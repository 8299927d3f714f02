"""Dependent writes commit apart, and the retry stops at the first."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import places, work
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Cause

RULE = Rule("PAY504", "partial-commit", Severity.WARNING)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        is_cut = any(gap.cause is Cause.BUDGET for gap in integration.gaps(flow))
        unfinished = "Part of the handler was not followed, and may finish the job." * is_cut
        found = integration.early_marks(flow)
        for early in (each for each in found if each.splits_work and not each.is_returned):
            first, second = work.describe(early.mark), work.describe(early.lost)
            is_explicit = advice.moves_commit(flow, early.mark) and not work.is_write(early.commit)
            yield RULE.finding(
                early.commit.site if is_explicit else places.before(early.commit, early.lost),
                f"This commits before the handler {second}, and a retry will not finish the job.",
                flow=flow,
                through=early.commit,
                evidence=[(early.mark.site, first), (early.lost.site, f"later {second}")],
                sequence=[
                    f"On {flow.quoted_event} the handler {first}, and that is committed.",
                    f"It fails before it {second}.",
                    "The retry sees the first write, takes the event as handled, and stops.",
                ],
                fix=advice.one_transaction(flow, early.mark)
                or (
                    "Make the later write safe to repeat. Then swap the two, so that the one which "
                    "the retry looks for comes last."
                ),
                doubt=flow.doubt(early.lost) or unfinished,
                cause=RULE.cause(flow),
                also=early.lost,
            )
