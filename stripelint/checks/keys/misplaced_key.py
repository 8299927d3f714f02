"""An idempotency key is put where Stripe does not take it as one."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.keys import attempts
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, money
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import StripeCall
from stripelint.graph.values import (
    Record,
)

RULE = Rule("PAY204", "misplaced-key", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow, call in integration.calls:
        if place := place_of(call):
            if place == "metadata":
                outcome = f"Stripe stores it as a note, so a retry {attempts.consequence(call)}."
            else:
                outcome = "It is not sent as the `Idempotency-Key` header, and the call is refused."
            site = locations.of_step(call)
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


def place_of(call: StripeCall) -> str:
    """Where a key was put that Stripe does not take as one; empty if nowhere."""
    params = call.params
    if call.key is not None:
        return ""
    if params.get("idempotency_key"):
        return "params"
    for name in ("options", "metadata"):
        inner = params.get(name)
        keys = (
            [str(key).lower().replace("-", "_") for key, _ in inner.fields]
            if isinstance(inner, Record)
            else []
        )
        if "idempotency_key" in keys and (name == "options" or money.moves_money(call)):
            return name
    return ""
