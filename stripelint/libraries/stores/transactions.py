"""What starts and ends a transaction, and which connections commit each statement by itself."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from stripelint.graph.steps import Cause, Connection, Effect, Gap, Resource, spelling
from stripelint.graph.values import (
    FALSE,
    NONE,
    TRUE,
    Autocommits,
    Const,
    Key,
    Record,
    Ref,
    Serializes,
    Site,
    Value,
    is_none,
    is_true,
    numbers,
    options,
    sources,
    sources_of,
    text_of,
)
from stripelint.graph.vocabulary import Caveat, Kind
from stripelint.interpreter import branches, calls
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Block, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import effects, registrations
from stripelint.libraries.stores import connections, sql, tables
from stripelint.libraries.stores.description import Store

SETTINGS = ("autocommit", "isolation_level", "row_factory", "text_factory", "cursor_factory")
"""Attributes of a connection, which are no columns of a row."""

_SETTERS = {
    **dict.fromkeys(("set_autocommit", "autocommit", "set_session"), "autocommit"),
    "set_isolation_level": "isolation_level",
}
_ALCHEMY = ("sqlalchemy", "sqlmodel", "flask_sqlalchemy")
_PATH = Ref("$transaction")
_BEGUN = "$begun"
_AUTOCOMMITS_AT = "$autocommits"
"""How many blocks stood around a connection when it was told to commit each statement."""
_NEVER = -1
_SERIALIZES = "$serializes"
_SERIALIZABLE = re.compile(r"(?i)\bisolation\s+level\s+serializable\b")
_SAVEPOINT = re.compile(r"(?i)\s*(savepoint|release|rollback(?=\s+to\b))")
_RESULT = "$outcome"


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    name = callee.last
    if callee.name.startswith("django.db.transaction."):
        if name == "on_commit" and (callback := arguments.get(0, "func")):
            with m.within(m.context._replace(is_deferred=bool(m.context.atomic))):
                return calls.invoke(m, state, callback, Arguments(), site)
        if name == "set_rollback" and (wanted := arguments.get(0, "rollback")):
            doomed, spared = branches.on_value(m, state, wanted, site)
            for each in doomed:
                end(m, each, Kind.ROLLBACK, site, tables.DJANGO.connection)
            return [(each, NONE) for each in (*doomed, *spared)]
    if callee.package not in tables.DRIVERS:
        return None
    if name in _SETTERS and (given := arguments.get(0, _SETTERS[name])):
        configure(m, state, callee.receiver, _SETTERS[name], given)
        return NONE
    # SQLAlchemy sends no `BEGIN` of its own.
    if name in ("begin", "start", "start_transaction") and callee.package not in _ALCHEMY:
        begin(state)
    arguments = arguments.frozen(state)
    if name == "begin_nested":
        connections.save(state, site)
    if _is_serializable(arguments.keywords.items()):
        if m.run.is_scratch or name.startswith("create_"):
            atoms = (Serializes(), *sources_of((callee, *arguments.all())))
            return Ref(f"{callee.name}()", site=site, sources=atoms)
        exclude_others(m, state, site, tables.SQL.name, connections.of(callee))
    if not _asks_for_autocommit(callee.package, arguments):
        return None
    atoms = (Autocommits(), *sources_of((callee, *arguments.all())))
    return Ref(
        f"{callee.name}()",
        site=site,
        sources=atoms,
        connection=connections.given_by(m, state, callee, arguments),
    )


def pool(m: Machine, state: State, receiver: Value, method: str) -> Ref | None:
    """The pool that a parameter or an attribute holds, if the project makes only one kind."""
    is_traced = isinstance(receiver, Ref) and (
        receiver.site or receiver.package not in tables.DRIVERS
    )
    if method not in tables.POOLS or is_traced or "pool" not in spelling(receiver).lower():
        return None
    if not isinstance(receiver, Ref) and m.project.defining(method):
        return None
    made: dict[tuple[str, bool], Ref] = {}
    for each in registrations.find(m, tables.POOLS[method]):
        maker = registrations.evaluate(m, each, each.call.callee)
        if isinstance(maker, Ref) and maker.package in tables.DRIVERS:
            given = registrations.arguments(m, each).frozen(state)
            is_eager = _asks_for_autocommit(maker.package, given)
            marks = (Autocommits(),) if is_eager else ()
            made[maker.package, is_eager] = Ref(f"{maker.name}()", site=each.site, sources=marks)
    return next(iter(made.values())) if len(made) == 1 else None


def _asks_for_autocommit(package: str, arguments: Arguments) -> bool:
    nested = arguments.get(None, "kwargs", "execution_options")
    given = (*arguments.keywords.items(), *(nested.fields if isinstance(nested, Record) else ()))
    if package in _ALCHEMY:
        return any(key == "isolation_level" and text_of(v) == "AUTOCOMMIT" for key, v in given)
    return any(_means_autocommit(str(key), value) for key, value in given)


def _means_autocommit(setting: str, value: Value) -> bool:
    if setting == "isolation_level":
        is_named = isinstance(value, Ref) and value.last.endswith("AUTOCOMMIT")
        return is_named or is_none(value) or numbers(value) == [0]
    return setting == "autocommit" and is_true(value)


def configure(m: Machine, state: State, connection: Value, setting: str, value: Value) -> None:
    if _is_serializable([(setting, value)]):
        state.store(_identity(connection), _SERIALIZES, TRUE)
    is_on = _means_autocommit(setting, value)
    if is_on or setting == "autocommit":
        depth = connections.blocks(m, state, connections.of(connection)) if is_on else _NEVER
        state.store(_identity(connection), _AUTOCOMMITS_AT, Const(depth))


def _identity(handle: Value) -> Value:
    return Ref(handle.name, site=handle.site) if isinstance(handle, Ref) else handle


def behind(handle: Value) -> Value:
    """The connection of a cursor, or the connection itself."""
    is_cursor = isinstance(handle, Ref) and handle.last == "cursor"
    return (isinstance(handle, Ref) and is_cursor and handle.base) or handle


def cursor(state: State, connection: Value, site: Site) -> Value:
    """The cursor of a connection whose driver is not known."""
    made = Ref("?.cursor()", site=site)
    if setting := state.load(connection, _AUTOCOMMITS_AT):
        state.store(made, _AUTOCOMMITS_AT, setting)
    return made


def commits_at_once(m: Machine, state: State, handle: Value) -> bool:
    """Whether a statement that is sent through a connection or a cursor is a transaction."""
    if TRUE in options(state.load(_PATH, _BEGUN) or FALSE):
        return False
    blocks = connections.blocks(m, state, connections.of(handle))
    for each in (handle, handle.base if isinstance(handle, Ref) else None):
        if each and (depth := state.load(_identity(each), _AUTOCOMMITS_AT)):
            return blocks <= min(numbers(depth), default=_NEVER)
    is_default = isinstance(handle, Ref) and handle.package in tables.AUTOCOMMIT_DRIVERS
    return not blocks and (is_default or Autocommits() in sources(handle))


def control(m: Machine, state: State, source: str, site: Site, connection: Connection) -> None:
    """What SQL text says of its transaction, but for ending it."""
    if any(
        each.verb == "begin" or (each.verb == "lock" and not (each.table or each.selected))
        for each in sql.statements(source)
    ):
        begin(state)
    if _SERIALIZABLE.search(source):
        exclude_others(m, state, site, tables.SQL.name, connection)
    if match := _SAVEPOINT.match(source):
        _at_savepoint(m, state, match[1].lower(), site, connection)


def call_method(m: Machine, state: State, handle: Value, name: str, site: Site) -> Value | None:
    """SQLAlchemy's savepoint, when it is not used in a `with`, and closing a connection."""
    if not isinstance(handle, Ref):
        return None
    connection = connections.of(handle)
    if name == "close" and handle.package in tables.DRIVERS and handle.last != "cursor":
        _close(m, state, site, connection)
    if handle.last != "begin_nested" or name not in ("commit", "rollback"):
        return None
    if name == "commit":
        end(m, state, Kind.FLUSH, site, connection)
    _at_savepoint(m, state, name, site, connection)
    return NONE


def _at_savepoint(m: Machine, state: State, verb: str, site: Site, connection: Connection) -> None:
    if verb == "rollback":
        undo = m.emit(state, Effect(site=site, kind=Kind.ROLLBACK, connection=connection))
        connections.place(state, undo)
    connections.save(state, site if verb == "savepoint" else None)


def _close(m: Machine, state: State, site: Site, connection: Connection) -> None:
    """What a connection has not committed is lost with it."""
    if not (isinstance(connection, int) and connection) or state.faulted or state.diverted:
        return
    waiting = list(state.last)
    seen = set(waiting)
    is_open = False
    for step in waiting:
        if isinstance(step, Gap) and step.cause is not Cause.READER:
            # It may have committed.
            return
        if isinstance(step, Effect) and step.connection in (connection, None):
            if step.kind in (Kind.COMMIT, Kind.ROLLBACK) or step.durable:
                continue
            is_open |= step.connection == connection and step.kind in (Kind.SET, Kind.INSERT)
        waiting += (each for each in step.before if each not in seen)
        seen.update(step.before)
    if is_open:
        m.emit(state, Effect(site=site, kind=Kind.ROLLBACK, connection=connection, guessed=True))


def exclude_others(
    m: Machine, state: State, site: Site, store: str, connection: Connection
) -> None:
    """A serializable transaction ends as if it had run alone, or else fails."""
    lock = Effect(site=site, kind=Kind.LOCK, store=store, resource=Resource("transaction"))
    lock.connection, lock.locks, lock.required = connection, True, True
    m.emit(state, lock)


def isolate(m: Machine, state: State, handle: Value, site: Site) -> None:
    """Before a statement on a connection that may be set to make every transaction serializable."""
    handles = (_identity(handle), _identity(behind(handle)))
    if Serializes() in sources(handle) or any(state.load(each, _SERIALIZES) for each in handles):
        exclude_others(m, state, site, tables.SQL.name, connections.of(handle))


def _is_serializable(given: Iterable[tuple[Key, Value]]) -> bool:
    return any(
        _is_serializable(value.fields)
        if isinstance(value, Record)
        else str(name).startswith("isolation")
        and "serializable" in (text_of(value) or spelling(value)).lower()
        for name, value in given
    )


def begin(state: State) -> None:
    state.store(_PATH, _BEGUN, TRUE)


def end(
    m: Machine,
    state: State,
    kind: Kind,
    site: Site,
    connection: Connection,
    *,
    at_once: bool = False,
) -> Value:
    effect = Effect(site=site, kind=kind, connection=connection, durable=at_once)
    (m.emit(state, effect) if kind is Kind.ROLLBACK else effects.perform(m, state, effect))
    if kind is Kind.FLUSH:
        connections.place(state, effect)
    else:
        connections.save(state, None)
    if kind is not Kind.FLUSH and state.load(_PATH, _BEGUN):
        state.store(_PATH, _BEGUN, FALSE)
    return NONE


def manage(m: Machine, state: State, manager: Value, site: Site, body: Block) -> list[State]:
    """Run the body of a `with`, as one transaction if the context manager makes it one."""
    if not (isinstance(manager, Ref) and _is_transaction(manager)):
        done = body(state)
        if isinstance(manager, Ref) and manager.package in _ALCHEMY:
            for each in done:
                _close(m, each, site, connections.of(manager))
        return done
    if manager.last == "begin_nested":
        connections.save(state, None)
    start = len(m.run.steps)
    done = _inside(
        m, state, site, body, connections.of(manager), flushes=manager.last == "begin_nested"
    )
    for step in m.run.steps[start:] if _names_database(manager) else ():
        if isinstance(step, Effect) and step.store == tables.DJANGO.name:
            step.caveat = Caveat.OTHER_DATABASE
    return done


def _names_database(manager: Ref) -> bool:
    """`atomic(using=...)`. Which database has a model is up to routers, which are not read."""
    alias = manager.argument(0, "using") if manager.package == "django" else None
    return alias is not None and not (
        is_none(alias)
        or text_of(alias) == "default"
        or spelling(alias).endswith("DEFAULT_DB_ALIAS")
    )


def _is_transaction(manager: Ref) -> bool:
    is_autocommit = Autocommits() in manager.sources
    if manager.package in tables.CONNECTION_DRIVERS and manager.last.startswith(
        ("connect", "getconn")
    ):
        # psycopg2 starts one for the block whatever its setting.
        return not is_autocommit or manager.package == "psycopg2"
    return manager.last in tables.TRANSACTIONS and not (
        is_autocommit and manager.package in _ALCHEMY
    )


def _inside(
    m: Machine, state: State, site: Site, body: Block, connection: Connection, *, flushes: bool
) -> list[State]:
    """Only an exception rolls it back: a `return` commits, whatever it returns."""

    def finish(kind: Kind) -> None:
        for after in [*done, *(each.state for each in exits if each.how != "raise")]:
            end(m, after, kind, site, connection)

    is_outermost = not connections.blocks(m, state, connection)
    connections.enter(state, site, connection)
    with m.collecting() as exits, m.within(m.context._replace(atomic=(*m.context.atomic, site))):
        done = body(state)
        if flushes:
            finish(Kind.FLUSH)
        for each in exits:
            if each.how == "raise":
                end(m, each.state, Kind.ROLLBACK, site, connection)
    if is_outermost and not flushes:
        finish(Kind.COMMIT)
    m.exits += exits
    return done


def around(
    m: Machine,
    state: State,
    site: Site,
    run: Callable[[State], Outcomes],
    store: Store = tables.DJANGO,
) -> Outcomes:
    """Make a call in one transaction."""
    return on_connection(m, state, site, run, store.connection)


def on_connection(
    m: Machine, state: State, site: Site, run: Callable[[State], Outcomes], connection: Connection
) -> Outcomes:
    def body(inner: State) -> list[State]:
        outcomes = run(inner)
        for after, value in outcomes:
            after.variables[_RESULT] = value
        return [after for after, _ in outcomes]

    done = _inside(m, state, site, body, connection, flushes=False)
    return [(after, after.variables.pop(_RESULT)) for after in done]
