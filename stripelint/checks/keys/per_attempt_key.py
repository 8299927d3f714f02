"""An idempotency key that is different on every attempt."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.keys import attempts
from stripelint.checks.rule import Rule
from stripelint.delivery import places
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY202", "per-attempt-key", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow, call in integration.calls:
        if fresh := attempts.per_attempt_source(flow, call):
            source = fresh.call.rpartition(".")[2]
            yield RULE.finding(
                places.of_step(call),
                (
                    f"This {attempts.key_name(call)} protects nothing: `{source}()` makes a new "
                    "one for every attempt."
                ),
                flow=flow,
                through=call,
                # One uuid may go into the keys of several calls.
                cause=RULE.cause(fresh.site),
                evidence=[(fresh.site, f"`{source}()` goes into the key")],
                sequence=[
                    attempts.lost_response(call),
                    "The code runs again, and makes a different key.",
                    f"Stripe takes it for a new request, which {attempts.consequence(call)}.",
                ],
                fix=(
                    f"Build the key from stored data: pass {advice.name_the_key(call)} With no "
                    "such record, commit one before the first attempt."
                ),
            )
