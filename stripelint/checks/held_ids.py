"""Which of Stripe's objects a value names, and the columns in which the project keeps such ids."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from stripelint.cache.memos import memoised
from stripelint.delivery import work
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Effect
from stripelint.graph.values import Path, Payload, Result, Value, options
from stripelint.libraries.stripe.stripe_objects import type_of

_NAMED_BY = {
    **{name: name for name in ("subscription", "payment_intent", "charge", "invoice", "customer")},
    "latest_charge": "charge",
    "latest_invoice": "invoice",
}


class Held(NamedTuple):
    """A write that stores the id of one of Stripe's objects."""

    flow: Flow
    write: Effect
    path: Path
    id: Payload | Result
    object: str

    @property
    def column(self) -> str:
        return self.path[-1]

    @property
    def label(self) -> str:
        return work.column_label(self.write, ".".join(self.path))


def owners(flow: Flow, field: Value) -> set[str]:
    """The kinds of Stripe's objects that a value may be a field of."""
    if not (isinstance(field, Payload | Result) and field.path):
        return set()
    whole = replace(field, path=field.path[:-1])
    typed = (type_of(whole, (each,)) for each in flow.types or ("",))
    return {each.object for each in typed if each and each.object}


def named(flow: Flow, value: Value) -> Iterator[tuple[Payload | Result, str]]:
    """Each id that a value may be, with the kind of its object."""
    for each in options(value):
        if isinstance(each, Payload | Result) and each.path and _is_from_stripe(flow, each):
            field = next((name for name in reversed(each.path) if name != "id"), "")
            if field in _NAMED_BY:
                yield each, _NAMED_BY[field]
            elif each.path[-1] == "id":
                yield from ((each, kind) for kind in sorted(owners(flow, each)))


def _is_from_stripe(flow: Flow, value: Payload | Result) -> bool:
    is_event = isinstance(value, Payload) and bool(flow.types)
    return is_event or (isinstance(value, Result) and type_of(Result(value.step), ()) is not None)


def names(flow: Flow, value: Value, kind: str) -> bool:
    return any(each == kind for _, each in named(flow, value))


def stored(flows: list[Flow]) -> Iterator[Held]:
    return (each for flow in flows for each in _stored_by(flow))


@memoised
def _stored_by(flow: Flow) -> list[Held]:
    return [
        Held(flow, write, path, *each)
        for write in filter(work.is_write, flow.of(Effect))
        for path, value in work.fields({**write.values, **write.updates})
        for each in named(flow, value)
    ]
