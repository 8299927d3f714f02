"""A call that moves money has no idempotency key."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.keys import misplaced_key
from stripelint.checks.rule import Rule
from stripelint.delivery import money, places
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.libraries.stripe import payments

RULE = Rule("PAY201", "missing-idempotency-key", Severity.WARNING)


def check(integration: Integration) -> Iterator[Finding]:
    for flow, call in integration.calls:
        # A key may arrive in `**params` or in options that cannot be seen into.
        if not money.moves_money(call) or call.key or call.hidden:
            continue
        if money.leaves_key_to_caller(flow, call):
            continue
        site = places.of_step(call)
        retrier = money.retrier(flow, call)
        noun, outcome = payments.MOVES_MONEY[call.method.name].noun, money.consequence(call)
        yield RULE.finding(
            site,
            f"This {noun} has no idempotency key, so a retry {outcome}.",
            flow=flow,
            through=call,
            sequence=[
                f"Stripe carries out `{call.method.name}`, but the response is lost.",
                _AGAIN[retrier],
                f"Stripe takes it for a new request, which {outcome}.",
            ],
            fix=(
                f"Pass {advice.name_the_key(call)} Stripe may forget a key after 24 hours, so "
                "also store the result, and skip the call once there is one."
            ),
            severity=Severity.ERROR if retrier else None,
            doubt=money.harmless_repeat(flow, call),
            cause=misplaced_key.RULE.cause(site) if money.misplaced_key(call) else "",
        )


_AGAIN = {
    "webhook": "The handler fails, and Stripe delivers the event again.",
    "task": "The task fails, and the queue runs it again.",
    "retry": "The retry makes the call again.",
    "": "The caller sees an error and tries again.",
}
