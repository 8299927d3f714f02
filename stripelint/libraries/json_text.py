"""Data that becomes JSON text, and data again."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from stripelint.graph.values import (
    Body,
    LoopItem,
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
    sources,
    term,
    text_of,
)
from stripelint.interpreter import containers
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import travel
from stripelint.libraries.web import exchange

LOADERS = frozenset(f"{p}.loads" for p in ("json", "orjson", "ujson", "simplejson", "flask.json"))
DUMPERS = frozenset(name.replace(".loads", ".dumps") for name in LOADERS)
_OTHER_ENCODERS = frozenset(
    "json.dump flask.jsonify flask.json.jsonify quart.jsonify django.http.JsonResponse "
    "fastapi.responses.JSONResponse starlette.responses.JSONResponse".split()
)
_OWN_ENCODING = frozenset(("default", "cls", "encoder"))


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Value | None:
    first = arguments.get(0)
    is_encoder = callee.name in DUMPERS or callee.name in _OTHER_ENCODERS
    if is_encoder and _OWN_ENCODING.isdisjoint(arguments.keywords):
        name = callee.name if callee.package.endswith("json") else callee.last
        for part in _parts(Seq(arguments.frozen(state).all())):
            m.use("json", part, f"{name}()", site)
    if first is None:
        return None
    if callee.name in DUMPERS:
        return term("json", state.freeze(first))
    if callee.name in LOADERS or (callee.name == "json.load" and _is_body(first)):
        return join(loaded(m, state, each, site) for each in options(first))
    return None


def _parts(value: Value) -> Iterator[Payload | Result]:
    """What an encoder meets of the data that came from outside."""
    match value:
        case Payload() | Result():
            yield value
        case Seq(items=held) | Union(options=held):
            yield from (part for each in held for part in _parts(each))
        case Record():
            yield from (part for _, each in value.fields for part in _parts(each))


def _is_body(text: Value) -> bool:
    """It may have been put together from chunks, or wrapped in a stream."""
    atoms = {each for each in sources(text) if not isinstance(each, LoopItem)}
    is_whole = isinstance(text, Body | Ref) or (isinstance(text, Term) and text.op != "json")
    return is_whole and atoms == {Body()}


def loaded(m: Machine, state: State, text: Value, site: Site) -> Value:
    data = travel.as_data(text)
    if _is_body(data):
        return exchange.parse(m, state, site)
    if isinstance(data, Record):
        return containers.new_dict(data)
    if isinstance(data, Result):
        return replace(data, plain=True)
    return data if isinstance(data, Payload | Term | Seq | Object | Union) else term("json", data)


def _item(
    m: Machine, state: State, body: Body, key: Value, site: Site, default: Value | None = None
) -> Value | None:
    """Bytes have no keys, so a platform has parsed the body on its way to this consumer."""
    if not (m.context.detached and text_of(key)):
        return None
    return containers.item(m, state, exchange.parse(m, state, site), key, site, default)


def _method(
    m: Machine, state: State, body: Body, name: str, arguments: Arguments, site: Site
) -> Value | None:
    key = arguments.get(0) if name == "get" else None
    return _item(m, state, body, key, site, arguments.get(1)) if key else None


def register(hooks: Hooks) -> None:
    hooks.item.add(_item, Body)
    hooks.method.add(_method, Body)
