"""What becomes of the event when it is written down, and whether a value holds some of it."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.steps import (
    given_to,
)
from stripelint.graph.values import (
    Body,
    Payload,
    PerType,
    Record,
    Ref,
    Result,
    Seq,
    Term,
    Union,
    Value,
    join,
    options,
    sources,
    sources_of,
)
from stripelint.interpreter.state import NOWHERE, carried

_JSON_ADAPTERS = ("Json", "Jsonb")


def as_data(value: Value) -> Value:
    """A frozen value as it comes back from JSON text, a column or a message."""
    match value:
        case Payload():
            return replace(value, plain=True)
        case Term(op="json"):
            return as_data(value.args[0])
        case Ref(args=(data, *_)) if value.last in _JSON_ADAPTERS:
            return as_data(data)
        case Record(fields=(), rest=(Payload() as whole,)):
            return as_data(whole)
        case Record():
            fields = tuple((key, _nested(each)) for key, each in value.fields)
            return Record(fields, tuple(map(_nested, value.rest)))
        case Seq():
            return Seq(tuple(map(_nested, value.items)), value.exact)
        case Union():
            return join(map(as_data, value.options))
    atoms = sources(value)
    # Whatever is computed from all of the event, and from nothing else, is an encoding of it.
    if len(atoms) == 1 and isinstance(atoms[0], Payload) and not atoms[0].path:
        return as_data(atoms[0])
    return value


def _nested(value: Value) -> Value:
    """Text inside data stays text."""
    return value if isinstance(value, Term) else as_data(value)


def is_event_type(value: Value) -> bool:
    return any(isinstance(each, PerType) for each in options(value))


def carries_event(value: Value) -> bool:
    """Whether a value holds some of the event, or the key of a row that was written from it."""
    return is_event_type(value) or any(
        isinstance(atom, Payload | Body)
        or (
            isinstance(atom, Result)
            and any(isinstance(each, Payload | Body) for each in sources_of(given_to(atom.step)))
        )
        for atom in carried(NOWHERE, [value])
    )
