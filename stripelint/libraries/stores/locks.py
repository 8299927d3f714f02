"""Taking and giving back a lock that is no row: a lock object, a file's, or an advisory one.

The result of a `LOCK` says whether it was taken, which is `required` if the call waits for it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from stripelint.graph import logic
from stripelint.graph.steps import Effect, Filter, Query, Resource, spelling
from stripelint.graph.values import CHANGED, NONE, TRUE, Const, Ref, Result, Site, Term, Value
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Block
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import effects
from stripelint.libraries.stores import caches, queries, tables
from stripelint.libraries.stores.description import Mutex

_FILE_CALLS = re.compile(r"fcntl\.(flock|lockf)|portalocker\.(un)?lock")
_KEY_NAMES = ("name", "key", "lock_id", "lock_file")


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Value | None:
    if _FILE_CALLS.fullmatch(callee.name):
        flags = _flags(arguments.get(1) or NONE)
        kind = Kind.UNLOCK if callee.last == "unlock" or "LOCK_UN" in flags else Kind.LOCK
        # With `LOCK_NB` it raises in place of waiting.
        m.emit(state, Effect(site=site, kind=kind, store=tables.FILE.name, required=True))
        return NONE
    if callee.name.startswith(("sqlalchemy.", "sqlmodel.", "flask_sqlalchemy.")):
        return advisory(callee.last, arguments.frozen(state).positional)
    if _described(callee):
        return made(state, callee.name, arguments, site)
    lock, first = callee.receiver, arguments.get(0)
    if callee.last == "acquire":
        blocking = arguments.get(None, "blocking") or lock.argument(None, "blocking")
        blocking = blocking or (first if lock.package in ("threading", "redis_lock") else None)
        limit = arguments.get(None, "timeout", "blocking_timeout")
        is_limited = bool(limit or lock.argument(None, "blocking_timeout"))
        waits = bool(logic.truth(blocking or TRUE)) and not is_limited
        taken = _take(m, state, lock, site, waits=waits or lock.package == "filelock")
        is_tried = logic.truth(blocking or TRUE) is False
        if isinstance(taken, Result) and isinstance(taken.step, Effect) and is_tried:
            taken.step.conflict = Conflict.IGNORE
        return taken
    if callee.last == "release" and (effect := _effect(m, lock, Kind.UNLOCK, site)):
        m.emit(state, effect)
        return NONE
    return None


def made(state: State, maker: str, arguments: Arguments, site: Site) -> Ref:
    """Making a lock does not take it."""
    given = arguments.frozen(state)
    return Ref(f"{maker}()", tuple(given.positional), tuple(given.keywords.items()), site)


def _flags(value: Value) -> set[str]:
    if isinstance(value, Term):
        return {flag for each in value.args for flag in _flags(each)}
    return {spelling(value).rpartition(".")[2]}


def advisory(function: str, given: Iterable[Value]) -> Query | None:
    """A call to one of SQL's functions for locks."""
    if (known := tables.ADVISORY_LOCKS.get(function.lower().replace("_", ""))) is None:
        return None
    keys = tuple(Filter("id", "==", each) for each in given)
    return Query(
        tables.SQL.name,
        Resource(tables.ADVISORY),
        known,
        # The second argument of MySQL's `GET_LOCK` is a timeout.
        keys if function.lower().startswith("pg") else keys[:1],
        conflict=Conflict.IGNORE if "try" in function else Conflict.ERROR,
        selected=(function,),
        is_local=any(_is_salted(each.value) for each in keys),
        locks="xact" in function,
        required=known is Kind.LOCK and "try" not in function and function.startswith("pg"),
    )


def _is_salted(key: Value) -> bool:
    """`hash()` gives each process its own number for a text."""
    if isinstance(key, Ref) and key.name == "builtins.hash()":
        return True
    return isinstance(key, Term | Ref) and any(map(_is_salted, key.args))


def enter(m: Machine, state: State, lock: Ref, site: Site) -> bool:
    """Take a lock as its `with` does, if it is one."""
    waits = logic.truth(lock.argument(None, "wait") or TRUE) is not False
    return _take(m, state, lock, site, waits=waits) is not None


def manage(m: Machine, state: State, lock: Ref, site: Site, body: Block) -> list[State] | None:
    if not enter(m, state, lock, site):
        return None
    with m.collecting() as exits:
        done = body(state)
    for after in [*done, *(each.state for each in exits)]:
        if unlock := _effect(m, lock, Kind.UNLOCK, site):
            m.emit(after, unlock)
    m.exits += exits
    return done


def _take(m: Machine, state: State, lock: Ref, site: Site, *, waits: bool) -> Value | None:
    if not (effect := _effect(m, lock, Kind.LOCK, site)):
        return None
    effect.required = waits
    is_remote = effect.store not in (tables.MEMORY.name, tables.FILE.name)
    return Result(
        effects.perform(m, state, effect) if is_remote else m.emit(state, effect), (CHANGED,)
    )


def _described(lock: Ref) -> Mutex | None:
    return _made_by(lock.name.removesuffix("()"))


@lru_cache(maxsize=4096)
def _made_by(maker: str) -> Mutex | None:
    return next((each for each in tables.MUTEXES if re.fullmatch(each.made_by, maker)), None)


def _effect(m: Machine, lock: Ref, kind: Kind, site: Site) -> Effect | None:
    if not (mutex := _described(lock)):
        return None
    origin = lock.site or site
    key = lock.argument(mutex.key, *_KEY_NAMES) or Const(f"{origin.path}:{origin.line}")
    named = Resource(tables.ADVISORY) if mutex.store is tables.SQL else None
    given = Arguments(list(lock.args), dict(lock.keywords))
    return Effect(
        site=site,
        kind=kind,
        store=mutex.store.name,
        resource=named or queries.resource_named(m, key) or Resource("lock"),
        condition=(Filter("id", "==", key),),
        connection=mutex.store.connection,
        lifetime=caches.lifetime(mutex.expires, given, None) if kind is Kind.LOCK else None,
        is_local=mutex.store is tables.MEMORY,
    )
