"""A completed Checkout session is fulfilled although it may not be paid."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.order import unpaid
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, work
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.libraries.stripe import payments

RULE = Rule("PAY403", "fulfils-unpaid-session", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.delivering(payments.COMPLETED):
        if not (delay := integration.delayed_payments(flow)):
            continue
        for effect, doubt in unpaid.unpaid_fulfilments(flow, integration.states):
            action = work.describe(effect)
            # Only a session has a `payment_status` to test.
            others = (f for f in integration.deliveries if not f.event.startswith("checkout."))
            spared = [step for other in others for step in other.work]
            yield RULE.finding(
                locations.with_object(flow, effect, spared=spared),
                (
                    f"The handler {action} for a session that may be unpaid: `payment_status` is "
                    "not tested."
                ),
                flow=flow,
                through=effect,
                evidence=delay.evidence,
                sequence=[
                    "A customer picks a method that takes days, such as a bank debit.",
                    (
                        f"`{payments.COMPLETED}` arrives with `payment_status` `unpaid`, and the "
                        f"handler {action}."
                    ),
                    "The debit fails, and the customer keeps what was granted.",
                ],
                fix=(
                    'Fulfil only when `payment_status != "unpaid"`, run the same code for '
                    f"`{payments.DELAYED_SUCCESS}`, and subscribe the endpoint to it. "
                    f"{advice.ONCE_PER_SESSION}"
                ),
                doubt=doubt or delay.doubt,
                is_guess=work.mail_site(effect) is not None,
                files=delay.files,
                cause=RULE.cause(flow),
            )
