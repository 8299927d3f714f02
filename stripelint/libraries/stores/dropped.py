"""A write to an asynchronous store that nothing awaits has not been made by the response."""

from __future__ import annotations

import re

from stripelint.graph import logic
from stripelint.graph.steps import Effect, Query
from stripelint.graph.values import Class, Object, Ref, Result, Site, Value
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import calls, coroutines
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import spellings
from stripelint.interpreter.state import State
from stripelint.libraries import effects
from stripelint.libraries.stores import models, tables

_WRITES = frozenset(
    name
    for store in tables.STORES.values()
    for name in (*store.saves, *(n for n, op in store.ops.items() if op.kind and op.gives))
).union(("execute", "executemany", "commit")) - {"add"}
_CLIENT = re.compile(
    r"(sqlalchemy\.ext\.asyncio|sqlmodel\.ext\.asyncio|asyncpg|aiosqlite|motor|redis\.asyncio"
    r"|pymongo\.AsyncMongoClient|psycopg\.AsyncConnection)\b(?!.*\.(pipeline|sync_\w+)\b)"
)


def call_method(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments, site: Site
) -> Value | None:
    if name not in _WRITES or not _is_dropped(m, name, site) or not _is_async(m, receiver):
        return None
    start = effects.external(m, state, Kind.BACKGROUND, name, arguments.frozen(state).all(), site)
    context = m.context._replace(catches=frozenset(), atomic=(), detached=start)
    with m.collecting(), m.within(context):
        calls.call_method(m, state.fork(), receiver, name, arguments, site)
    return logic.TRUTHY


def _is_dropped(m: Machine, name: str, site: Site) -> bool:
    call, caller, handed = m.call, m.frame.func, m.context.detached
    if not (call and caller) or (handed and handed.site == site):
        return False
    is_this = site == m.site(call) and next(spellings(call.callee), "") == name
    return is_this and coroutines.is_dropped(caller.function, call)


def _is_async(m: Machine, receiver: Value) -> bool:
    match receiver:
        case Ref():
            return _CLIENT.match(receiver.name) is not None
        case Query(store=name) | Result(step=Effect(store=name), path=()):
            store = tables.STORES.get(name)
        case (Class() as cls) | Object(cls=Class() as cls):
            store = models.store_of(m, cls)
        case _:
            store = None
    return bool(store and store.is_async)
