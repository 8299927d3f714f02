"""No test delivers the same event to a handler twice."""

from collections.abc import Iterator

from stripelint.checks.rule import Rule
from stripelint.checks.tests import untested
from stripelint.delivery import work
from stripelint.findings import Finding, Severity
from stripelint.suite.audit import Verdict
from stripelint.suite.cases import Case

RULE = Rule("PAY802", "untested-duplicate", Severity.WARNING)


def check(verdicts: list[Verdict]) -> Iterator[Finding]:
    for verdict in untested.lacking(verdicts, Case.DUPLICATE):
        handler, stake = verdict.entry.site.function, verdict.stake
        yield untested.finding(
            RULE,
            verdict,
            f"No test delivers the same event to `{handler}` twice.",
            sequence=[
                "A change makes the handler unsafe to repeat, and every test still passes.",
                (
                    f"Stripe sends {stake.flow.quoted_event} again, "
                    f"and the handler {work.describe(stake.step)} again."
                ),
            ],
            test="Deliver one event twice, and assert that the work is done once",
            kit="Adversary.DUPLICATED",
        )
