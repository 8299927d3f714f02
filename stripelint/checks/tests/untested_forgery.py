"""No test sends a handler an event that Stripe did not sign."""

from collections.abc import Iterator

from stripelint.checks.rule import Rule
from stripelint.checks.tests import untested
from stripelint.delivery import work
from stripelint.findings import Finding, Severity
from stripelint.suite.audit import Verdict
from stripelint.suite.cases import Case

RULE = Rule("PAY801", "untested-forgery", Severity.WARNING)


def check(verdicts: list[Verdict]) -> Iterator[Finding]:
    for verdict in untested.lacking(verdicts, Case.FORGERY):
        handler, stake = verdict.entry.site.function, verdict.stake
        yield untested.finding(
            RULE,
            verdict,
            f"No test sends `{handler}` a forged event.",
            sequence=[
                "A change weakens the signature check, and every test still passes.",
                (
                    f"Someone forges {stake.flow.quoted_event}, "
                    f"and the handler {work.describe(stake.step)}."
                ),
            ],
            test="Post an event with a wrong signature, and assert that it is refused",
            kit="Adversary.FORGED",
        )
