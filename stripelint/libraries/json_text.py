"""Data that becomes JSON text, and data again."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.values import (
    Body,
    Object,
    Payload,
    Record,
    Ref,
    Result,
    Seq,
    Site,
    Term,
    Union,
    Value,
    join,
    options,
    term,
)
from stripelint.interpreter import containers
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import travel
from stripelint.libraries.web import exchange

LOADERS = frozenset(f"{p}.loads" for p in ("json", "orjson", "ujson", "simplejson", "flask.json"))
DUMPERS = frozenset(name.replace(".loads", ".dumps") for name in LOADERS)


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Value | None:
    first = arguments.get(0)
    if first is None:
        return None
    if callee.name in DUMPERS:
        if "default" not in arguments.keywords:
            containers.used_as_dict(m, first, "json.dumps()", site)
        return term("json", state.freeze(first))
    if callee.name in LOADERS:
        return join(loaded(m, state, each, site) for each in options(first))
    return None


def loaded(m: Machine, state: State, text: Value, site: Site) -> Value:
    data = travel.as_data(text)
    if isinstance(data, Body):
        return exchange.parse(m, state, site)
    if isinstance(data, Record):
        return containers.new_dict(data)
    if isinstance(data, Result):
        return replace(data, plain=True)
    return data if isinstance(data, Payload | Term | Seq | Object | Union) else term("json", data)
