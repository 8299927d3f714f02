"""What starts and ends a transaction, and which connections commit each statement by itself."""

from __future__ import annotations

from collections.abc import Callable

from stripelint.graph.steps import Connection, Effect, spelling
from stripelint.graph.values import (
    FALSE,
    NONE,
    TRUE,
    Autocommits,
    Const,
    Record,
    Ref,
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
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import calls
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Block, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import effects, registrations
from stripelint.libraries.stores import connections, tables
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
_RESULT = "$outcome"


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    name = callee.last
    if callee.name.startswith("django.db.transaction."):
        if name == "on_commit" and (callback := arguments.get(0, "func")):
            with m.within(m.context._replace(is_deferred=bool(m.context.atomic))):
                return calls.invoke(m, state, callback, Arguments(), site)
        if name == "set_rollback" and is_true(arguments.get(0, "rollback")):
            return end(m, state, Kind.ROLLBACK, site, tables.DJANGO.connection)
    if callee.package not in tables.DRIVERS:
        return None
    if name in _SETTERS and (given := arguments.get(0, _SETTERS[name])):
        configure(m, state, callee.receiver, _SETTERS[name], given)
        return NONE
    # SQLAlchemy sends no `BEGIN` of its own.
    if name in ("begin", "start", "start_transaction") and callee.package not in _ALCHEMY:
        begin(state)
    arguments = arguments.frozen(state)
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
    if kind is not Kind.FLUSH and state.load(_PATH, _BEGUN):
        state.store(_PATH, _BEGUN, FALSE)
    return NONE


def manage(m: Machine, state: State, manager: Value, site: Site, body: Block) -> list[State]:
    """Run the body of a `with`, as one transaction if the context manager makes it one."""
    if not (isinstance(manager, Ref) and _is_transaction(manager)):
        return body(state)
    return _inside(
        m, state, site, body, connections.of(manager), flushes=manager.last == "begin_nested"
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

    def body(inner: State) -> list[State]:
        outcomes = run(inner)
        for after, value in outcomes:
            after.variables[_RESULT] = value
        return [after for after, _ in outcomes]

    done = _inside(m, state, site, body, store.connection, flushes=False)
    return [(after, after.variables.pop(_RESULT)) for after in done]
