"""Objects that are known to be Stripe's only by an annotation, such as `stripe.Invoice`."""

from __future__ import annotations

from stripelint.graph.steps import Step, StripeCall, Verify
from stripelint.graph.values import Payload, Record, Ref, Result, Seq, Site, Term, Value
from stripelint.interpreter.hooks import Hooks
from stripelint.interpreter.machine import Machine, Run
from stripelint.interpreter.state import State
from stripelint.libraries.stripe import stripe_api

_NOWHERE = Site("", 0, 0, "")
_COLLECTIONS = frozenset("list List Sequence Iterable Iterator".split())


def origin(value: Value) -> Step | None:
    """The step at which the SDK hands out the object that a value is a part of."""
    if isinstance(value, Payload):
        return value.origin
    return value.step if isinstance(value, Result) else None


def is_annotated(value: Value) -> bool:
    step = origin(value)
    return step is not None and step.site == _NOWHERE


def is_used_in(run: Run) -> bool:
    return any(is_annotated(use.subject) for use in run.uses)


def _typed(m: Machine, state: State, kind: Ref | Term, unknown: Value) -> Value | None:
    if isinstance(kind, Term):
        held = kind.args[0] if kind.op in _COLLECTIONS and kind.args else None
        item = _typed(m, state, held, unknown) if isinstance(held, Ref) else None
        return item and Seq((item,), exact=False)
    # The class may be reached through a module of its own, as in `api_resources.invoice.Invoice`.
    parts = kind.name.split(".")
    names = (f"{each}.{parts[-1]}" for each in parts[1:-1])
    name = next(filter(None, map(stripe_api.resource_object, (*names, parts[-1]))), None)
    if kind.package != "stripe" or name is None:
        return None
    if name == "event":
        return Payload(Verify(site=_NOWHERE, how="trusted"), plain=False)
    method = stripe_api.Method(name, "get", "", 0, name, is_list=False)
    # What was expanded is not known.
    params = Record((), (unknown,))
    return Result(
        StripeCall(site=_NOWHERE, method=method, style="legacy", ids=(), params=params, key=None)
    )


def register(hooks: Hooks) -> None:
    hooks.typed.add(_typed, Ref, Term)
