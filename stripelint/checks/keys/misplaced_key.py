"""An idempotency key is put where Stripe does not take it as one."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import money, places
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY204", "misplaced-key", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow, call in integration.calls:
        if place := money.misplaced_key(call):
            if place == "metadata":
                outcome = f"Stripe stores it as a note, so a retry {money.consequence(call)}."
            else:
                outcome = "It is not sent as the `Idempotency-Key` header, and the call is refused."
            site = places.of_step(call)
            yield RULE.finding(
                site,
                (
                    "Stripe does not take this as an idempotency key: it is sent in the call's "
                    f"`{place}`."
                ),
                flow=flow,
                through=call,
                sequence=[
                    f"`{call.method.name}` is called with the key in its `{place}`.",
                    outcome,
                ],
                fix=(
                    "Pass it as a request option, and keep a copy only in `metadata`. Stripe then "
                    "drops a second call with the same key, so check that yours is as specific as "
                    f"{advice.name_the_key(call)}"
                ),
                cause=RULE.cause(site),
            )
