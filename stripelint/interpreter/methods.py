"""The methods of lists, sets and dictionaries."""

from __future__ import annotations

from stripelint.graph.values import (
    NONE,
    Const,
    Object,
    Seq,
    Site,
    Value,
    derived,
    is_code,
    value_of,
)
from stripelint.interpreter import containers, registries
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import ITEMS, State


def call(
    m: Machine, state: State, subject: Value, name: str, arguments: Arguments, site: Site
) -> Answer:
    first, second = arguments.get(0), arguments.get(1, "default")
    is_list = isinstance(subject, Seq) or (isinstance(subject, Object) and subject.kind == "list")
    if is_list:
        return _list_method(m, state, subject, name, arguments)
    record = containers.entries(state, subject)
    match name:
        case "get" | "pop" if first:
            return containers.item(m, state, subject, first, site, second or NONE)
        case "setdefault" if first and isinstance(subject, Object):
            old = record.get(known[0]) if (known := containers.known_key(first)) else None
            containers.put(state, subject, first, old or second or NONE)
            return old or second or NONE
        case "update" if isinstance(subject, Object):
            containers.used_as_dict(m, first or NONE, "dict.update()", site)
            containers.update(state, subject, containers.pairs(m, state, first or NONE))
            containers.update(state, subject, arguments.record())
            return NONE
        case "copy":
            return containers.new_dict(record)
        case "keys":
            return containers.elements(m, state, subject, None)
        case "values" | "items":
            if registries.is_unfilled(m, state, subject):
                return containers.elements(m, state, subject, None)
            held = [(value_of(key), value) for key, value in record.fields] + containers.unlisted(
                record
            )
            items = (Seq(pair) if name == "items" else pair[1] for pair in held)
            return Seq(tuple(items), exact=not record.rest)
    return derived(state.freeze(subject))


def _list_method(
    m: Machine, state: State, subject: Value, name: str, arguments: Arguments
) -> Answer:
    if isinstance(subject, Object) and arguments.positional:
        last = arguments.positional[-1]
        if name == "appendleft" or (name == "insert" and arguments.get(0) == Const(0)):
            old = state.load(subject, ITEMS)
            state.store(subject, ITEMS, Seq((last,), exact=not m.context.loops))
            containers.append(state, subject, old if isinstance(old, Seq) else Seq(()))
        elif name in ("append", "add", "insert"):
            containers.append(state, subject, Seq((last,), exact=not m.context.loops))
        elif name in ("extend", "extendleft", "update"):
            containers.append(state, subject, containers.elements(m, state, last, None))
    if name in registries.MUTATORS or name == "sort":
        return derived()
    items = containers.elements(m, state, subject, None)
    match name:
        case "reverse" if isinstance(subject, Object):
            state.store(subject, ITEMS, containers.backwards(items))
        case "clear" if isinstance(subject, Object):
            state.store(subject, ITEMS, Seq(()))
        case "union":
            more = [containers.elements(m, state, each, None) for each in arguments.positional]
            return Seq(items.items + tuple(item for seq in more for item in seq.items), items.exact)
        case "pop" | "popleft":
            index = Const(0) if name == "popleft" else arguments.get(0) or Const(-1)
            return take(state, subject, items, index)
        case "copy":
            return containers.new_list(items)
    return derived(items)


def take(state: State, subject: Value, items: Seq, index: Value) -> Answer:
    """Remove the first or the last element of a list, and give it."""
    held = items.items
    if not items.exact and held and all(map(is_code, held)):
        return [(state.fork(), each) for each in held]
    if not (
        isinstance(subject, Object) and items.exact and held and index in (Const(0), Const(-1))
    ):
        return containers.any_of(items)
    is_first = index == Const(0)
    state.store(subject, ITEMS, Seq(held[1:] if is_first else held[:-1]))
    return held[0 if is_first else -1]
