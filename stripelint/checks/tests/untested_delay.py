"""No test gives a handler a Checkout session that is complete but not yet paid."""

from collections.abc import Iterator

from stripelint.checks.rule import Rule
from stripelint.checks.tests import untested
from stripelint.delivery import work
from stripelint.findings import Finding, Severity
from stripelint.libraries.stripe import payments
from stripelint.suite.audit import Verdict
from stripelint.suite.cases import Case

RULE = Rule("PAY805", "untested-delay", Severity.WARNING)


def check(verdicts: list[Verdict]) -> Iterator[Finding]:
    for verdict in untested.lacking(verdicts, Case.DELAY):
        handler, stake = verdict.entry.site.function, verdict.stake
        yield untested.finding(
            RULE,
            verdict,
            f"No test gives `{handler}` a session that is complete but not yet paid.",
            sequence=[
                "A customer picks a method that takes days, such as a bank debit.",
                (
                    f"`{payments.COMPLETED}` arrives unpaid, "
                    f"and no test says whether the handler {work.describe(stake.step)}."
                ),
            ],
            test=f"Deliver an unpaid session and then `{payments.DELAYED_SUCCESS}`",
            kit="Story.delayed_payment",
        )
