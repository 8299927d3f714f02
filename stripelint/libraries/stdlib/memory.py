"""Module-level sets and dictionaries that a handler uses as a store."""

from __future__ import annotations

from stripelint.graph.steps import Effect, Filter, Resource
from stripelint.graph.values import (
    NONE,
    Object,
    Payload,
    Result,
    Seq,
    Site,
    Value,
    derived,
    sources,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import ITEMS, SHARED, State
from stripelint.libraries.stores import tables


def is_store(container: Value, key: Value) -> bool:
    """Whether a container that starts empty and outlives the request is keyed by event data."""
    if not (isinstance(container, Object) and SHARED in container.fields):
        return False
    is_empty = container.kind != "instance" and (
        len(container.fields) == 1 or container.fields.get(ITEMS) == Seq(())
    )
    return is_empty and any(isinstance(atom, Payload | Result) for atom in sources(key))


def _effect(kind: Kind, container: Value, key: Value, site: Site) -> Effect:
    assert isinstance(container, Object)
    label = container.fields[SHARED]
    return Effect(
        site=site,
        kind=kind,
        store=tables.MEMORY.name,
        resource=Resource(str(getattr(label, "value", ""))),
        where=(Filter("id", "==", key),),
    )


def read(m: Machine, state: State, container: Value, key: Value, site: Site) -> Result:
    return Result(m.emit(state, _effect(Kind.READ, container, key, site)))


def write(m: Machine, state: State, container: Value, key: Value, value: Value, site: Site) -> None:
    effect = _effect(Kind.INSERT, container, key, site)
    effect.conflict = Conflict.UPDATE
    effect.values = effect.updates = {"value": state.freeze(value)}
    m.emit(state, effect)


def call_method(
    m: Machine,
    state: State,
    container: Value,
    name: str,
    key: Value,
    value: Value | None,
    site: Site,
) -> Value:
    if name in ("add", "append", "setdefault"):
        write(m, state, container, key, value or NONE, site)
    elif name in ("remove", "discard", "pop"):
        m.emit(state, _effect(Kind.DELETE, container, key, site))
    return read(m, state, container, key, site) if name in ("get", "setdefault") else derived(key)
