"""Which other operations are sent with the key of a call."""

from stripelint import guesses
from stripelint.delivery import money, provenance
from stripelint.delivery.flows import Flow
from stripelint.graph.entries import Role
from stripelint.graph.steps import Effect, StripeCall
from stripelint.graph.values import (
    ClientInput,
    Const,
    Payload,
    Result,
    Seq,
    Term,
    Unknown,
    Value,
    sources,
    text_of,
)
from stripelint.interpreter import containers
from stripelint.libraries.stores import rows
from stripelint.libraries.stripe import payments


def others(flow: Flow, call: StripeCall) -> str:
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
        money.moves_money(call)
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
