"""No test makes a handler's work fail."""

from collections.abc import Iterator

from stripelint.checks.rule import Rule
from stripelint.checks.tests import untested
from stripelint.delivery import work
from stripelint.findings import Finding, Severity
from stripelint.suite.audit import Verdict
from stripelint.suite.cases import Case

RULE = Rule("PAY804", "untested-failure", Severity.WARNING)


def check(verdicts: list[Verdict]) -> Iterator[Finding]:
    for verdict in untested.lacking(verdicts, Case.FAILURE):
        handler, stake = verdict.entry.site.function, verdict.stake
        yield untested.finding(
            RULE,
            verdict,
            f"No test makes the work of `{handler}` fail.",
            sequence=[
                (
                    f"{stake.flow.quoted_event} arrives, "
                    f"and an outage strikes as the handler {work.describe(stake.step)}."
                ),
                "No test shows that Stripe is told, or that its retry finishes the work.",
            ],
            test="Make a write raise, assert a 5xx, and deliver the event again",
            kit="Adversary.FAILED_WRITE",
        )
