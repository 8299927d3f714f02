"""An idempotency key that is different on every attempt."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.keys import attempts
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, money
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import StripeCall
from stripelint.libraries.stripe import payments

RULE = Rule("PAY202", "per-attempt-key", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow, call in integration.calls:
        if fresh := attempts.per_attempt_source(flow, call):
            yield RULE.finding(
                locations.of_step(call),
                (
                    f"This {attempts.key_name(call)} protects nothing: {fresh.name} changes it "
                    f"{fresh.when}."
                ),
                flow=flow,
                through=call,
                # One uuid may go into the keys of several calls.
                cause=RULE.cause(fresh.site),
                evidence=[(fresh.site, f"{fresh.name} goes into the key")],
                sequence=[
                    attempts.lost_response(call),
                    "The code runs again, and makes a different key.",
                    f"Stripe takes it for a new request, which {attempts.consequence(call)}.",
                ],
                fix=(
                    f"Build the key from stored data: pass {advice.name_the_key(call)} With no "
                    "such record, commit one before the first attempt."
                ),
                severity=None if _may_move_money(call) else Severity.WARNING,
                doubt="A second request changes nothing." if _is_defused(call) else "",
            )


def _is_defused(call: StripeCall) -> bool:
    """As a usage record is that sets the total, and does not add to it."""
    return call.method.name in payments.DEFUSED_BY and not _may_move_money(call)


def _may_move_money(call: StripeCall) -> bool:
    """`confirm` may arrive in `**params`, which cannot be seen into."""
    may_move = bool(call.params.rest) and call.method.name in payments.MOVES_MONEY
    return may_move or money.moves_money(call) or call.method.name in payments.COLLECTS
