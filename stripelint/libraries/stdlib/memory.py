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
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import FACTORY, ITEMS, SHARED, State
from stripelint.libraries.stores import tables


def _is_store(container: Value, key: Value) -> bool:
    """Whether a container that starts empty and outlives the request is keyed by event data."""
    if not (isinstance(container, Object) and SHARED in container.fields):
        return False
    is_empty = container.kind != "instance" and (
        container.fields.keys() <= {SHARED, FACTORY} or container.fields.get(ITEMS) == Seq(())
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
        condition=(Filter("id", "==", key),),
    )


def _read(m: Machine, state: State, container: Value, key: Value, site: Site) -> Result | None:
    if not _is_store(container, key):
        return None
    return Result(m.emit(state, _effect(Kind.READ, container, key, site)))


def _write(
    m: Machine, state: State, container: Value, key: Value, value: Value, site: Site
) -> bool | None:
    if not _is_store(container, key):
        return None
    effect = _effect(Kind.INSERT, container, key, site)
    effect.conflict = Conflict.UPDATE
    effect.values = effect.updates = {"value": state.freeze(value)}
    m.emit(state, effect)
    return True


def _item(
    m: Machine, state: State, container: Object, key: Value, site: Site, default: Value | None
) -> Value | None:
    return _read(m, state, container, key, site)


def _method(
    m: Machine, state: State, container: Object, name: str, arguments: Arguments, site: Site
) -> Value | None:
    key = arguments.get(0)
    if key is None or not _is_store(container, key):
        return None
    if name in ("add", "append", "setdefault"):
        _write(m, state, container, key, arguments.get(1, "default") or NONE, site)
    elif name in ("remove", "discard", "pop"):
        m.emit(state, _effect(Kind.DELETE, container, key, site))
    return _read(m, state, container, key, site) if name in ("get", "setdefault") else derived(key)


def register(hooks: Hooks) -> None:
    hooks.item.add(_item, Object)
    hooks.contains.add(_read, Object)
    hooks.set_item.add(_write, Object)
    hooks.method.add(_method, Object)
