"""A JSON file that serves as a store."""

from __future__ import annotations

from stripelint.graph.steps import Effect, Resource
from stripelint.graph.values import (
    Ref,
    Result,
    Site,
    Term,
    Value,
    options,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import effects, json_text
from stripelint.libraries.stores import tables


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Value | None:
    first = arguments.get(0)
    if callee.name in ("json.load", "json.dump") and first:
        kind = Kind.READ if callee.last == "load" else Kind.FLUSH
        return _access(m, state, kind, arguments.positional[-1], site)
    if callee.name in json_text.LOADERS:
        for text in options(first) if first else ():
            if isinstance(text, Ref) and text.last == "read_text":
                return _access(m, state, Kind.READ, text.base or text, site)
    if callee.name.endswith(".write_text") and isinstance(first, Term) and first.op == "json":
        return _access(m, state, Kind.FLUSH, callee, site)
    return call_method(m, state, callee, callee.last, arguments, site)


def call_method(
    m: Machine, state: State, path: Value, name: str, arguments: Arguments, site: Site
) -> Value | None:
    if name not in ("write_text", "write_bytes") or not arguments.positional:
        return None
    effect = Effect(
        site=site,
        kind=Kind.SET,
        store=tables.FILE.name,
        resource=_file(path),
        values={"value": state.freeze(arguments.positional[0])},
    )
    return Result(effects.perform(m, state, effect))


def _access(m: Machine, state: State, kind: Kind, handle: Value, site: Site) -> Result:
    effect = Effect(
        site=site,
        kind=kind,
        store=tables.FILE.name,
        resource=_file(handle),
        durable=kind is Kind.FLUSH,
    )
    return Result(effects.perform(m, state, effect))


def _file(handle: Value) -> Resource:
    while isinstance(handle, Ref) and handle.name != "builtins.open()" and handle.base:
        handle = handle.base
    given = handle.argument(0) if isinstance(handle, Ref) else None
    return Resource(text_of(given) or "file")
