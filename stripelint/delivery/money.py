"""Calls to Stripe that move money: their keys and their amounts."""

from stripelint import guesses
from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.graph import logic
from stripelint.graph.entries import Role
from stripelint.graph.steps import Effect, StripeCall, Test, Unresolved, Verify
from stripelint.graph.values import (
    ClientInput,
    Const,
    Fresh,
    Payload,
    Record,
    Result,
    Seq,
    Term,
    Union,
    Unknown,
    Value,
    sources,
    text_of,
)
from stripelint.interpreter import containers
from stripelint.libraries.stores import rows
from stripelint.libraries.stripe import payments


def moves_money(call: StripeCall, *, or_collects: bool = False) -> bool:
    name = call.method.name
    if needed := payments.NEEDS_PARAMETER.get(name):
        given = filter(None, map(call.params.get, needed))
        return any(logic.truth(each) is not False for each in given)
    return name in payments.MOVES_MONEY or (or_collects and name in payments.COLLECTS)


def harmless_repeat(flow: Flow, call: StripeCall) -> str:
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


def retrier(flow: Flow, call: StripeCall) -> str:
    """What runs a call again without anybody asking; empty if nothing does."""
    if flow.entry.role is Role.TASK or call.context.detached:
        return "task"
    if call.context.attempt:
        return "retry"
    is_delivery = flow.types or any(each.how != "trusted" for each in flow.of(Verify))
    return "webhook" if is_delivery else ""


def misplaced_key(call: StripeCall) -> str:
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
        if "idempotency_key" in keys and (name == "options" or moves_money(call)):
            return name
    return ""


def leaves_key_to_caller(flow: Flow, call: StripeCall) -> bool:
    """`if key: create(idempotency_key=key) else: create()`, with no caller in view."""
    keys = {other.key for other in flow.of(StripeCall) if isinstance(other.key, Unknown)}
    return any(
        flow.precedes(test, call) and not keys.isdisjoint(sources(test.value))
        for test in flow.of(Test)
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


def sharing(flow: Flow, call: StripeCall) -> str:
    """Which other operations get the same key as this one; empty if none do."""
    key = call.key
    if key is None or provenance.varies(key):
        return ""
    atoms = [
        atom for atom in sources(key) if not isinstance(atom, Unknown) or atom.name or atom.path
    ]
    # A key built from ids is constant only in a script that passes it literals.
    is_fixed = (
        text_of(key)
        and (flow.entry.is_certain or not guesses.is_tooling(flow.entry.path))
        and flow.entry.role is not Role.SCRIPT
    )
    if is_fixed and (sources(call.params) or sources(Seq(call.ids))):
        return "every call made here"
    varying = any(containers.varies(atom) for atom in provenance.inputs(call))
    if call.context.loops and varying and not any(_may_vary(call, atom) for atom in atoms):
        return "every pass of the loop"
    for other in flow.of(StripeCall):
        if (
            other.key == key
            and other.site != call.site
            and flow.path(call, flow.faults, other)
            and (atoms or isinstance(key, Const))
        ):
            return f"the call to `{other.method.name}` before it"
    parties = [call.params.get(name) for name in ("customer", "destination")]
    is_one_off = call.method.name == "Subscription.create"
    if (
        moves_money(call)
        and not is_one_off
        and atoms
        and _is_transparent(key)
        and all(atom in parties or _names_owner(atom) for atom in atoms)
    ):
        return f"every {payments.MOVES_MONEY[call.method.name].noun} for the same customer"
    return ""


def _may_vary(call: StripeCall, atom: Value) -> bool:
    made_inside = isinstance(atom, Result) and bool(atom.step.context.loops)
    return (
        containers.varies(atom)
        or made_inside
        or (isinstance(atom, Unknown) and not atom.is_parameter)
    )


def _is_transparent(key: Value) -> bool:
    parts = key.args if isinstance(key, Term) and key.op == "text" else (key,)
    return all(isinstance(part, Const) or sources(part) for part in parts)


def _names_owner(atom: Value) -> bool:
    if isinstance(atom, Result) and isinstance(atom.step, Effect):
        resource, column = rows.locate(atom)
        return guesses.is_owner_id(resource.label if column in ("id", "pk") else column)
    if isinstance(atom, Unknown):
        return guesses.is_owner_id(
            "_".join((atom.name, *atom.path)[-2:])
            if atom.path[-1:] in (("id",), ("pk",))
            else (atom.name, *atom.path)[-1]
        )
    if isinstance(atom, Payload):
        return bool(atom.path) and guesses.is_owner_id(atom.path[-1])
    return isinstance(atom, ClientInput) and guesses.is_owner_id(atom.name)
