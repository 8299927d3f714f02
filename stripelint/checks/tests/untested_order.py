"""No test delivers events to a handler in another order than they happened in."""

from collections.abc import Iterator

from stripelint.checks.rule import Rule
from stripelint.checks.tests import untested
from stripelint.delivery import work
from stripelint.findings import Finding, Severity
from stripelint.suite.audit import Verdict
from stripelint.suite.cases import Case

RULE = Rule("PAY803", "untested-order", Severity.WARNING)


def check(verdicts: list[Verdict]) -> Iterator[Finding]:
    for verdict in untested.lacking(verdicts, Case.ORDER):
        handler, stake = verdict.entry.site.function, verdict.stake
        rival = stake.rival.quoted_event if stake.rival else "a newer one"
        yield untested.finding(
            RULE,
            verdict,
            f"No test delivers events to `{handler}` out of order.",
            sequence=[
                (
                    f"{stake.flow.quoted_event} and {rival} write to the same place, "
                    "and Stripe sends them in either order."
                ),
                (
                    f"The late one arrives, the handler {work.describe(stake.step)}, "
                    "and no test says what must remain."
                ),
            ],
            test="Deliver the newer event first, and assert that the older one undoes nothing",
            kit="Adversary.REORDERED",
        )
