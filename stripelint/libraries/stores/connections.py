"""Which session or connection a statement is sent through.

Those that a path opens are numbered in order, so that two branches which open one each, for
PostgreSQL or for SQLite, agree. A store that keeps one for each thread lends it its own name.
"""

from __future__ import annotations

import re
from functools import lru_cache

from stripelint.graph.steps import Connection, Effect
from stripelint.graph.values import NONE, Const, Ref, Site, Value, is_none, numbers, options
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries.stores import tables

_PATH = Ref("$connections")
_SAVEPOINT = "$savepoint"
_OPENED = "$opened"
_KEPT = 0
"""One that outlives the request."""
_OPENS = re.compile(
    r".*\.(connect|acquire|getconn|get_connection|(Async)?(Session|Connection))"
    r"|psycopg_pool\..*\.connection|.*sessionmaker\(\)|.*(sessionmaker|engine|options)\(\)\.begin"
)
_SCOPED = re.compile(r"flask_sqlalchemy\.|.*scoped_session\(\)")
_POOL = re.compile(r"asyncpg\..*(create_pool|Pool)\(\)")
"""It runs a statement on a connection that it takes for the purpose."""
_MEMOISED = ("lru_cache", "cache", "cached_property")


def of(handle: Value | None) -> Connection:
    """What `Effect.connection` is for a session, a connection, a cursor or a transaction."""
    if not isinstance(handle, Ref):
        return None
    return _by_name(handle.name) if handle.connection is None else handle.connection


@lru_cache(maxsize=4096)
def _by_name(name: str) -> Connection:
    if _POOL.fullmatch(name):
        return name
    if _SCOPED.match(name):
        return tables.SQLALCHEMY.name
    owners = (s for s in tables.STORES.values() if name.startswith(s.packages + s.handles))
    return next((store.name for store in owners), None)


def given_by(m: Machine, state: State, callee: Ref, arguments: Arguments) -> int | None:
    """The connection that the result of a library's call is, or belongs to."""
    if callee.package not in tables.DRIVERS or of(callee) is not None:
        return callee.connection
    for each in arguments.all():
        # `Session(bind=connection)`
        if isinstance(each, Ref) and each.connection is not None:
            return each.connection
    if not _OPENS.fullmatch(callee.name):
        return None
    if m.run.is_scratch or _is_memoised(m):
        return _KEPT
    if _is_held(state, f"{callee.name}()"):
        return None
    number = max(numbers(state.load(_PATH, _OPENED) or Const(_KEPT)), default=_KEPT) + 1
    state.store(_PATH, _OPENED, Const(number))
    return number


def _is_made(handle: Ref) -> bool:
    return bool(handle.connection and _OPENS.fullmatch(handle.name.removesuffix("()")))


def tested(m: Machine, state: State, handle: Ref, site: Site) -> Value | None:
    """A helper that is handed a session does not open its own."""
    return Const(True) if _is_made(handle) else None


def compared(m: Machine, state: State, handle: Ref, op: str, other: Value) -> Value | None:
    is_asked = op in ("is", "is not") and is_none(other)
    return Const(op != "is") if is_asked and _is_made(handle) else None


def enter(state: State, block: Site, connection: Connection) -> None:
    state.store(_PATH, str(block), Const(connection))


def blocks(m: Machine, state: State, connection: Connection) -> int:
    """How many of the transactions and savepoints around this point may be on a connection."""
    around = (state.load(_PATH, str(each)) or NONE for each in m.context.atomic)
    return sum(
        connection is None or not {NONE, Const(connection)}.isdisjoint(options(each))
        for each in around
    )


def save(state: State, savepoint: Site | None) -> None:
    """Set, or with `None` leave, a savepoint that is no `with` block."""
    if savepoint or state.load(_PATH, _SAVEPOINT):
        state.store(_PATH, _SAVEPOINT, Ref("savepoint", site=savepoint))


def place(state: State, effect: Effect) -> None:
    """Put a step that has been emitted into that savepoint, as if it were a block."""
    open_ = state.load(_PATH, _SAVEPOINT)
    if isinstance(open_, Ref) and open_.site:
        blocks = effect.context.atomic or (open_.site,)
        effect.context = effect.context._replace(atomic=(*blocks, open_.site))


def _is_memoised(m: Machine) -> bool:
    """Whether a getter is running that keeps what it makes for its next call."""
    getters = (each.func for each in m.active[-2:] if not each.arguments.all())
    return any(func.function.outer_names or func.mark(*_MEMOISED) for func in getters)


def _is_held(state: State, name: str) -> bool:
    """`if "db" not in g: g.db = connect()` is followed both ways, and yet opens only one."""
    held = (each for fields in state.heap.values() for v in fields.values() for each in options(v))
    return any(isinstance(each, Ref) and each.name == name for each in held)
