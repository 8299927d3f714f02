"""A call that moves money has no idempotency key."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.keys import attempts, misplaced_key
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, money, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.entries import Role
from stripelint.graph.steps import Effect, StripeCall, Test, Verify
from stripelint.graph.values import (
    Result,
    Site,
    Unknown,
    Value,
    sources,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores import rows
from stripelint.libraries.stripe import payments

RULE = Rule("PAY201", "missing-idempotency-key", Severity.WARNING)


def check(integration: Integration) -> Iterator[Finding]:
    for flow, call in integration.calls:
        # A key may arrive in `**params` or in options that cannot be seen into.
        if not money.moves_money(call) or call.key or call.hidden:
            continue
        if _leaves_key_to_caller(flow, call) or _is_resumed(flow, call):
            continue
        site = locations.of_step(call)
        retrier = _retrier(flow, call)
        noun, outcome = payments.MOVES_MONEY[call.method.name].noun, attempts.consequence(call)
        key = advice.name_the_key(call, by_event=advice.is_once_per_event(integration, call))
        yield RULE.finding(
            site,
            f"This {noun} has no {attempts.key_name(call)}, so a retry {outcome}.",
            flow=flow,
            through=call,
            sequence=[
                attempts.lost_response(call),
                _AGAIN[retrier],
                f"Stripe takes it for a new request, which {outcome}.",
            ],
            fix=f"Pass {key}{_beyond_a_day(flow, call)}",
            severity=Severity.ERROR if retrier and not work.succeeds_once(call) else None,
            doubt=_harmless_repeat(flow, call),
            cause=_cause(call, site),
        )


def _cause(call: StripeCall, site: Site) -> str:
    if misplaced_key.place_of(call):
        return misplaced_key.RULE.cause(site)
    # The lines of one invoice are one operation.
    invoices = _made(call.params.get("invoice"))
    return RULE.cause(invoices[0].site, call.method.name) if invoices else ""


def _beyond_a_day(flow: Flow, call: StripeCall) -> str:
    """What it takes besides a key, unless Stripe's state or the code already sees to that."""
    later = [each for each in flow.of(Effect) if work.is_write(each) and flow.precedes(call, each)]
    if work.succeeds_once(call) or _is_asked_for(
        flow, call, {(e, c) for e in later for c in e.values}
    ):
        return ""
    is_stored = any(call in _made(value) for each in later for value in each.values.values())
    how = (
        "skip the call once its result is stored"
        if is_stored
        else "store the result, and skip the call once there is one"
    )
    return f" Stripe may forget a key after 24 hours, so also {how}."


_AGAIN = {
    "webhook": "The handler fails, and Stripe delivers the event again.",
    "task": "The task fails, and the queue runs it again.",
    "retry": "The retry makes the call again.",
    "": "The caller sees an error and tries again.",
}


def _harmless_repeat(flow: Flow, call: StripeCall) -> str:
    """Why a second request may do no harm, even without a key; empty if it would."""
    is_incomplete = text_of(call.params.get("payment_behavior")) == "default_incomplete"
    if is_incomplete and not call.collected_by:
        return "It is created incomplete, so a second one expires unpaid."
    is_filled = any(each.method.name in payments.ADDS_TO_INVOICE for each in flow.of(StripeCall))
    if call.method.name == "Invoice.create" and not is_filled:
        return "It takes only the items that are pending, so a second one may be empty."
    invoice = call.params.get("invoice") or (call.ids[0] if call.ids else None)
    drafts = (each for each in _made(invoice) if each.method.name == "Invoice.create")
    if any(each.key is None and not money.moves_money(each) for each in drafts):
        return "It goes on an invoice that each attempt makes anew, so the first stays a draft."
    if any(each.method.name == "Balance.retrieve" for each in _made(call.params.get("amount"))):
        return "The amount comes from the balance, which a retry reads afresh."
    if (listing := _looked_for(flow, call)) and _takes_turns(flow, call):
        return f"`{listing.method.name}` is called first, so a retry may find what was made."
    return ""


def _made(value: Value | None) -> list[StripeCall]:
    """The calls whose answers a value comes from."""
    steps = (atom.step for atom in sources(value) if isinstance(atom, Result))
    return [each for each in steps if isinstance(each, StripeCall)]


def _looked_for(flow: Flow, call: StripeCall) -> StripeCall | None:
    """The narrowed list of its own kind that every path to a call fetches."""
    lists = (each for each in flow.of(StripeCall) if each.method.is_list)
    alike = (each for each in lists if each.method.returns == call.method.returns)
    return next((e for e in alike if (e.params.fields or e.ids) and not flow.path(call, {e})), None)


def _takes_turns(flow: Flow, call: StripeCall) -> bool:
    """Two workers or deliveries at once would both find nothing, unless one waits for a lock."""
    locks = (each for each in flow.of(Effect) if each.locks or each.kind is Kind.LOCK)
    held = (flow.path(call, flow.commits if e.locks else (), e) for e in locks if not e.is_local)
    return not _retrier(flow, call) or any(held)


def _is_resumed(flow: Flow, call: StripeCall) -> bool:
    """Whether what a call makes is stored before it is collected, and a retry takes it up."""
    if money.moves_at_once(call):
        return False
    kept = {
        (effect, column)
        for effect in flow.of(Effect)
        for column, value in effect.values.items()
        if call in _made(value) and any(flow.precedes(effect, each) for each in call.collected_by)
    }
    return _is_asked_for(flow, call, kept)


def _is_asked_for(flow: Flow, call: StripeCall, kept: set[tuple[Effect, str]]) -> bool:
    """Whether a call is made only after a look at one of these columns."""
    tests = [each for each in flow.of(Test) if flow.decides(each, call)]
    asked = {column for test in tests for _, column in provenance.stored_columns(test.value)}
    # The id may be kept in a row of its own, which is then looked for as a whole.
    tables = {
        resource.key for t in tests for resource, _ in map(rows.locate, provenance.stored(t.value))
    }
    return any(c in asked or (e.kind is Kind.INSERT and e.resource.key in tables) for e, c in kept)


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
