"""What a second attempt at a call sends as its key, and what it then does."""

from stripelint.delivery import provenance, work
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


def consequence(call: StripeCall) -> str:
    """What a second request does, as far as the parameters show."""
    name = call.method.name
    if work.succeeds_once(call):
        return f"fails, although the first {payments.MOVES_MONEY[name].noun} went through"
    return (
        payments.MOVES_MONEY[name].consequence
        if name in payments.MOVES_MONEY
        else "creates a second object"
    )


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
