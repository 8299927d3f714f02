"""A call that moves money has no idempotency key."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.keys import attempts, misplaced_key
from stripelint.checks.rule import Rule
from stripelint.delivery import money, places, provenance
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.entries import Role
from stripelint.graph.steps import StripeCall, Test, Verify
from stripelint.graph.values import (
    Result,
    Unknown,
    Value,
    sources,
    text_of,
)
from stripelint.libraries.stripe import payments

RULE = Rule("PAY201", "missing-idempotency-key", Severity.WARNING)


def check(integration: Integration) -> Iterator[Finding]:
    for flow, call in integration.calls:
        # A key may arrive in `**params` or in options that cannot be seen into.
        if not money.moves_money(call) or call.key or call.hidden:
            continue
        if _leaves_key_to_caller(flow, call):
            continue
        site = places.of_step(call)
        retrier = _retrier(flow, call)
        noun, outcome = payments.MOVES_MONEY[call.method.name].noun, attempts.consequence(call)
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
            doubt=_harmless_repeat(flow, call),
            cause=misplaced_key.RULE.cause(site) if misplaced_key.place_of(call) else "",
        )


_AGAIN = {
    "webhook": "The handler fails, and Stripe delivers the event again.",
    "task": "The task fails, and the queue runs it again.",
    "retry": "The retry makes the call again.",
    "": "The caller sees an error and tries again.",
}


def _harmless_repeat(flow: Flow, call: StripeCall) -> str:
    """Why a second request may do no harm, even without a key; empty if it would."""
    if text_of(call.params.get("payment_behavior")) == "default_incomplete":
        return "It is created incomplete, so a second one expires unpaid."
    if (invoice := call.params.get("invoice")) and provenance.varies(invoice):
        return "It goes on an invoice that each attempt makes anew, so the first stays a draft."
    if any(_is_balance(atom) for atom in sources(call.params.get("amount"))):
        return "The amount comes from the balance, which a retry reads afresh."
    listing = call.method.name.rpartition(".")[0] + ".list"
    for other in flow.of(StripeCall):
        is_asked = other.method.name == listing and other.params.fields
        if is_asked and call.method.name.endswith(".create") and not flow.path(call, {other}):
            return f"`{listing}` is called first, so a retry may find what the first attempt made."
    return ""


def _is_balance(atom: Value) -> bool:
    step = atom.step if isinstance(atom, Result) else None
    return isinstance(step, StripeCall) and step.method.name == "Balance.retrieve"


def _retrier(flow: Flow, call: StripeCall) -> str:
    """What runs a call again without anybody asking; empty if nothing does."""
    if flow.entry.role is Role.TASK or call.context.detached:
        return "task"
    if call.context.attempt:
        return "retry"
    is_delivery = flow.types or any(each.how != "trusted" for each in flow.of(Verify))
    return "webhook" if is_delivery else ""


def _leaves_key_to_caller(flow: Flow, call: StripeCall) -> bool:
    """`if key: create(idempotency_key=key) else: create()`, with no caller in view."""
    keys = {other.key for other in flow.of(StripeCall) if isinstance(other.key, Unknown)}
    return any(
        flow.precedes(test, call) and not keys.isdisjoint(sources(test.value))
        for test in flow.of(Test)
    )
