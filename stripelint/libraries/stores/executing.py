"""Sends a statement, or SQL text, through a session, a connection or a cursor."""

from __future__ import annotations

import re

from msgspec.structs import replace

from stripelint.graph.steps import Effect, Query
from stripelint.graph.values import (
    CHANGED,
    NONE,
    UNKNOWN,
    Record,
    Ref,
    Result,
    Seq,
    Site,
    Term,
    Value,
    options,
    term,
    text_of,
)
from stripelint.graph.vocabulary import Caveat, Conflict, Kind
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import effects
from stripelint.libraries.stores import (
    connections,
    queries,
    raw_sql,
    receipts,
    tables,
    transactions,
)
from stripelint.libraries.stores.description import Gives
from stripelint.libraries.stores.routines import calling

_CHANGES = re.compile(r"(?i)\s*select\s+changes\(\)[\s;]*")
_MYSQL_UPSERT = re.compile(r"(?i)\bon\s+duplicate\s+key\b")
_COUNTS_FOUND_ROWS = ("sqlalchemy", "sqlmodel", "flask_sqlalchemy", "django")
"""They ask MySQL to count a row that an upsert leaves as it is."""
_FOR_EACH_ROW = ("executemany", "execute_many")
_SCALARS = ("scalars", "exec")
_LAST_RESULT = "$result"
_STATEMENT = ("query", "statement", "sql")


def execute(
    m: Machine, state: State, handle: Value, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    arguments = arguments.frozen(state)
    if name in _FOR_EACH_ROW and isinstance(many := arguments.get(1), Seq) and many.items:
        # The last row stands for them all.
        arguments = Arguments([*arguments.positional[:1], many.items[-1]], arguments.keywords)
    result: Value | None = None
    connection = connections.of(handle)
    driver = handle.package if isinstance(handle, Ref) else ""
    for given in options(arguments.get(0, *_STATEMENT) or NONE):
        option, rest = raw_sql.unwrapped(m, state, given, arguments.after(1, *_STATEMENT))
        source = raw_sql.text(option) or ""
        if isinstance(option, Query):
            found = [_with_parameters(option, rest)]
        elif not source:
            continue
        elif (outcomes := calling.from_sql(m, state, handle, source, rest, site)) is not None:
            return _of_function(handle, name, outcomes)
        elif _CHANGES.fullmatch(source):
            found, result = [], state.load(transactions.behind(handle), "total_changes") or UNKNOWN
        elif raw_sql.is_opaque(source, rest):
            found, result = [], effects.unread(m, state, name, arguments.all(), site)
        else:
            transactions.control(m, state, source, site, connection)
            found = list(raw_sql.queries(state, option, source, rest, is_sqlite="sqlite" in driver))
            if _MYSQL_UPSERT.search(source):
                found = [_as_mysql_counts(each, driver) for each in found]
            if _is_in_memory(transactions.behind(handle)):
                found = [replace(each, caveat=Caveat.IN_MEMORY) for each in found]
            result = result or NONE
        transactions.isolate(m, state, handle, site)
        gives = _gives(name, driver, source)
        result = raw_sql.send(m, state, found, site, connection, gives, handle) or result
    if name == "executescript" and result:
        transactions.end(m, state, Kind.COMMIT, site, connection)
    last = receipts.inside(result or NONE)
    if isinstance(last, Result):
        _note_list(last, name)
        state.store(handle, _LAST_RESULT, last)
        state.store(handle, "rowcount", term("int", last))
        if last.path == (CHANGED,):
            state.store(transactions.behind(handle), "total_changes", last)
    return receipts.of_scalars(result) if result and name in _SCALARS else result


def _is_in_memory(connection: Value) -> bool:
    return isinstance(connection, Ref) and text_of(connection.argument(0, "database")) == ":memory:"


def _as_mysql_counts(query: Query, driver: str) -> Query:
    if query.conflict is Conflict.IGNORE and driver in _COUNTS_FOUND_ROWS:
        return replace(query, required=True)
    is_upsert = query.conflict is Conflict.UPDATE
    return replace(query, caveat=Caveat.UPSERT_COUNT) if is_upsert else query


def _note_list(result: Result, method: str) -> None:
    if isinstance(result.step, Effect) and method in (
        "fetch",
        "fetch_all",
        "fetchall",
        "fetchmany",
    ):
        result.step.gives_list = True


def fetch(state: State, cursor: Value, name: str) -> Value | None:
    """`fetchone` and its like, on the cursor that ran a statement."""
    last, gives = state.load(cursor, _LAST_RESULT), tables.RESULT_ACCESSORS[name]
    if isinstance(last, Term):
        return calling.taken(last, gives)
    if not isinstance(last, Result):
        return None
    _note_list(last, name)
    return queries.fetched(last, gives)


def rows_of(m: Machine, state: State, cursor: Value) -> Value | None:
    return fetch(state, cursor, "fetchall")


def _of_function(handle: Value, method: str, outcomes: Outcomes) -> Outcomes:
    gives = tables.RUNS_STATEMENT[method]
    results = [(after, calling.rows(value)) for after, value in outcomes]
    for after, result in results:
        after.store(handle, _LAST_RESULT, result)
    return [(after, calling.taken(result, gives)) for after, result in results]


def _gives(method: str, driver: str, source: str) -> raw_sql.Giving:
    # Only asyncpg has both `execute` and `$1`. Unlike a cursor, its status never holds rows.
    is_status = driver == "asyncpg" or "$1" in source

    def of(query: Query) -> Gives:
        is_select = query.store == tables.SQLALCHEMY_CORE.name and query.kind is Kind.READ
        is_receipt = is_status or is_select or driver in tables.RECEIPT_DRIVERS
        is_plain = method in ("execute", "exec_driver_sql", *_SCALARS) and is_receipt
        return Gives.RECEIPT if is_plain else tables.RUNS_STATEMENT[method]

    return of


def _with_parameters(query: Query, rest: Arguments) -> Query:
    given = rest.get(0)
    given = given.items[0] if isinstance(given, Seq) and given.items else given
    if query.kind is Kind.INSERT and not query.values and isinstance(given, Record):
        return replace(query, values=tuple((str(key), value) for key, value in given.fields))
    return query
