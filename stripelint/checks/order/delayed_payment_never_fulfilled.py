"""Unpaid sessions are skipped, and nothing fulfils them once they are paid."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.order import unpaid
from stripelint.checks.rule import Rule
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.libraries.stripe import payments

RULE = Rule("PAY404", "delayed-payment-never-fulfilled", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.delivering(payments.COMPLETED):
        if not (delay := integration.delayed_payments(flow)):
            continue
        found = list(unpaid.skips_unpaid(flow))
        if unpaid.fulfilled_later(integration, flow, [step for _, step in found]):
            continue
        for test, skipped in found:
            yield RULE.finding(
                test.site,
                (
                    "A customer who pays by bank debit gets nothing: no fulfilment runs on "
                    f"`{payments.DELAYED_SUCCESS}`."
                ),
                flow=flow,
                through=test,
                evidence=delay.evidence,
                sequence=[
                    "A customer picks a method that takes days, such as a bank debit.",
                    f"`{payments.COMPLETED}` arrives unpaid, and is rightly skipped.",
                    f"The money arrives with `{payments.DELAYED_SUCCESS}`, which is ignored.",
                ],
                fix=(
                    f"Run the same fulfilment for `{payments.DELAYED_SUCCESS}`, and subscribe the "
                    f"endpoint to it. {advice.ONCE_PER_SESSION}"
                ),
                doubt=delay.doubt or flow.doubt(skipped),
                files=delay.files,
                cause=RULE.cause(flow),
                also=skipped,
            )
