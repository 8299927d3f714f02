"""What a second attempt at a call sends as its key, and what it then does."""

from stripelint.delivery import money, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import StripeCall, Unresolved, Verify
from stripelint.graph.values import (
    Fresh,
    Term,
    Union,
    Value,
    sources,
)
from stripelint.libraries.stripe import payments


def takes_identifier(call: StripeCall) -> bool:
    """Whether the job of a key is, or had best be, done by a meter event's `identifier`."""
    if call.method.name == payments.METER_STREAM:
        return True
    is_own = call.key is None or call.key is call.params.get("identifier")
    return call.method.name in payments.HAS_IDENTIFIER and is_own


def key_name(call: StripeCall) -> str:
    return "`identifier`" if takes_identifier(call) else "idempotency key"


def lost_response(call: StripeCall) -> str:
    is_direct = money.moves_at_once(call) or not call.collected_by
    calls = (call,) if is_direct else (call, call.collected_by[-1])
    names = " and ".join(f"`{each.method.name}`" for each in calls)
    return f"Stripe carries out {names}, but the response is lost."


def consequence(call: StripeCall) -> str:
    """What a second request does, as far as the parameters show."""
    movement = payments.MOVES_MONEY.get(call.method.name)
    if movement is None or not money.moves_money(call):
        return "creates a second object" if call.method.ids == 0 else "is carried out again"
    # Stripe refuses a key that it has seen with another object's id.
    is_refused = not money.moves_at_once(call) and all(
        each.key and not provenance.varies(each.key) for each in call.collected_by
    )
    if is_refused or work.succeeds_once(call):
        return f"fails, although the first {movement.noun} went through"
    return movement.consequence


def per_attempt_source(flow: Flow, call: StripeCall) -> Fresh | None:
    """The uuid or clock reading that makes a key differ on every attempt."""
    if call.key is None or call.method.name not in payments.WORTH_A_KEY:
        return None
    fresh = _always_fresh(call.key)
    if fresh is None:
        return None
    stored = (
        s
        for s in flow.steps
        if (work.is_write(s) or isinstance(s, Unresolved)) and flow.precedes(s, call)
    )
    if any(fresh in provenance.inputs(step) for step in stored):
        return None
    is_outside_retry = (
        call.context.attempt is not None and fresh.context.attempt != call.context.attempt
    )
    is_redelivered = bool(flow.of(Verify) or flow.types)
    return None if is_outside_retry and not is_redelivered else fresh


def _always_fresh(value: Value) -> Fresh | None:
    """`given or uuid4()` is fresh only for a caller that gives nothing."""
    if isinstance(value, Union):
        found = [_always_fresh(each) for each in value.options]
        return found[0] if all(found) else None
    if isinstance(value, Term) and value.op == "//":
        return None
    if isinstance(value, Term) and value.args:
        return next(filter(None, map(_always_fresh, value.args)), None)
    return next((atom for atom in sources(value) if isinstance(atom, Fresh)), None)
