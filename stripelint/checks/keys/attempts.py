"""What a second attempt at a call sends as its key, and what it then does."""

from typing import NamedTuple

from stripelint.checks.api.conditions import Body, spelled
from stripelint.delivery import money, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.graph import values
from stripelint.graph.entries import Role
from stripelint.graph.steps import Step, StripeCall, Unresolved, Verify, given_to, path_of
from stripelint.graph.values import (
    Fresh,
    LoopItem,
    Ref,
    Seq,
    Site,
    Term,
    Union,
    Unknown,
    Value,
    sources,
    text_of,
)
from stripelint.interpreter.strings import COARSE
from stripelint.libraries.stripe import payments
from stripelint.syntax import ir

_NAMING = ("customer", "destination", "payment_intent", "charge", "payment_method", "currency")
"""Parameters that are always texts."""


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


class Varying(NamedTuple):
    """What makes a key differ on every attempt."""

    name: str
    site: Site
    when: str = "on every attempt"


def per_attempt_source(flow: Flow, call: StripeCall) -> Varying | None:
    if call.key is None or call.method.name not in payments.WORTH_A_KEY:
        return None
    if fresh := _made_afresh(flow, call, call.key):
        return Varying(f"`{fresh.call.rpartition('.')[2]}()`", fresh.site)
    if (salted := _salted(flow, call, call.key)) and salted.site:
        return Varying(f"`{salted.last}()`", salted.site, "in every process")
    # After a decline a new key is right, so the count matters only if a timeout is retried too.
    if call.context.catches and call.context.catches.isdisjoint(payments.CATCHES_TIMEOUT):
        return None
    for atom in sources(call.key):
        if isinstance(atom, LoopItem) and atom.loop == call.context.attempt:
            return Varying("the count of attempts", atom.loop)
    if any(path_of(part)[-2:] == ("request", "retries") for part in parts(call.key)):
        return Varying("the task's count of retries", call.site)
    return None


def parts(key: Value) -> tuple[Value, ...]:
    return key.args if isinstance(key, Term) and key.op == "text" else (key,)


def _made_afresh(flow: Flow, call: StripeCall, key: Value) -> Fresh | None:
    """The uuid or clock reading in a key, unless it outlives the attempt."""
    fresh = _always_fresh(key)
    if fresh is None or is_made_on_import(flow, fresh) or _goes_into_session(fresh):
        return None
    if any(fresh in provenance.inputs(step) for step in _earlier_writes(flow, call)):
        return None
    is_outside_retry = (
        call.context.attempt is not None and fresh.context.attempt != call.context.attempt
    )
    is_redelivered = bool(flow.of(Verify) or flow.types)
    return None if is_outside_retry and not is_redelivered else fresh


def _goes_into_session(fresh: Fresh) -> bool:
    """The visitor's session keeps a key for their next request."""
    for call, site in fresh.context.way_to(fresh.site):
        if "session" not in call.function.words:
            continue
        body = Body(call.function.body)
        for node in body.settings:
            match node:
                case (
                    ir.Assign(target=ir.Index(value=holder), value=kept)
                    | ir.Call(callee=ir.Attr(value=holder, name="setdefault"), args=[_, kept])
                ) if kept and spelled(holder) == ["session"]:
                    if not body.sources([kept]).isdisjoint(body.at(site.line, site.column)):
                        return True
    return False


def _earlier_writes(flow: Flow, call: StripeCall) -> list[Step]:
    keeping = (each for each in flow.steps if work.is_write(each) or isinstance(each, Unresolved))
    return [each for each in keeping if flow.precedes(each, call)]


def _salted(flow: Flow, call: StripeCall, key: Value) -> Ref | None:
    """The `hash()` of a text, which Python salts anew in each process, unless it is stored."""
    stored = Seq(tuple(v for step in _earlier_writes(flow, call) for v in given_to(step)))
    texts = {*call.ids, *map(call.params.get, _NAMING)}

    def is_text(value: Value) -> bool:
        is_built = isinstance(value, Term) and value.op in ("text", "json")
        return is_built or value in texts or text_of(value) is not None

    for each in values.parts(key):
        if isinstance(each, Ref) and each.name == "builtins.hash()" and each.args:
            given = each.args[0]
            # A tuple of numbers has the same hash everywhere. Nobody hashes one number.
            is_salted = not isinstance(given, Seq) or any(map(is_text, given.items))
            if is_salted and each not in values.parts(stored):
                return each
    return None


def is_made_on_import(flow: Flow, value: Value) -> bool:
    """A constant of a module, or a parameter's default, stays the same until the process ends."""
    is_script = flow.entry.role is Role.SCRIPT or not flow.entry.definition
    return isinstance(value, Fresh) and not value.context.calls and not is_script


def _always_fresh(value: Value) -> Fresh | None:
    """`given or uuid4()` is fresh only for a caller that gives nothing."""
    if isinstance(value, Union):
        found = [_always_fresh(each) for each in value.options]
        return found[0] if all(found) else None
    # The clock is divided to count hours or days.
    if isinstance(value, Term) and value.op in ("//", "/", COARSE):
        return None
    if isinstance(value, Unknown) and value.path in (("year",), ("month",), ("day",)):
        return None
    if isinstance(value, Term) and value.args:
        return next(filter(None, map(_always_fresh, value.args)), None)
    return next((atom for atom in sources(value) if isinstance(atom, Fresh)), None)
