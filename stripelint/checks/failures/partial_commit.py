"""Dependent writes commit apart, and the retry stops at the first."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import judging, locations, work
from stripelint.delivery.integration import Integration
from stripelint.delivery.marks import EarlyMark
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Catch
from stripelint.graph.values import ANY_EXCEPTION

RULE = Rule("PAY504", "partial-commit", Severity.WARNING)
_UNSWALLOW = "First re-raise in the `except` that swallows a failure of the later write. "
_SWAP = (
    "Make the later write safe to repeat. Then swap the two, so that the one which the retry looks "
    "for comes last."
)


def check(integration: Integration) -> Iterator[Finding]:
    for early in judging.breaches(integration, Hazard.FAILED, EarlyMark):
        if not (early.is_returned or early.is_of_event):
            flow = early.flow
            first, second = work.describe(early.mark), work.describe(early.step)
            is_explicit = advice.moves_commit(flow, early.mark) and not work.is_write(early.commit)
            swallowing = _swallowing(early)
            cure = advice.one_transaction(flow, early.mark) or _SWAP
            yield RULE.finding(
                early.commit.site if is_explicit else locations.before(early.commit, early.step),
                f"This commits before the handler {second}, and a retry will not finish the job.",
                flow=flow,
                through=early.commit,
                evidence=[
                    (early.mark.site, first),
                    (early.step.site, f"later {second}"),
                    *((each.site, "swallows its failure") for each in swallowing),
                ],
                sequence=[
                    f"On {flow.quoted_event} the handler {first}, and that is committed.",
                    f"It fails before it {second}.",
                    "The retry sees the first write, takes the event as handled, and stops.",
                ],
                fix=_UNSWALLOW * bool(swallowing) + cure,
                doubt=early.doubt,
                cause=RULE.cause(flow),
                also=early.step,
            )


def _swallowing(early: EarlyMark) -> list[Catch]:
    """In one transaction, a failure that is swallowed would lose the first write too."""
    flow, own = early.flow, set(early.step.context.tries) - set(early.mark.context.tries)
    for catch in flow.of(Catch):
        is_after = catch.statement in own and not set(catch.names).isdisjoint(ANY_EXCEPTION)
        if is_after and flow.path(flow.acceptances(catch), (), catch):
            return [catch]
    return []
