"""Describes a SQL statement as an operation."""

import re
from contextlib import closing
from functools import lru_cache
from operator import attrgetter
from typing import Any

from stripelint.testing.clock import HOURS
from stripelint.testing.containment import scope
from stripelint.testing.operations import Kind, Link, Operation
from stripelint.testing.stores.staging import stages

_COMMENT = re.compile(r"/\*.*?\*/|--[^\n]*", re.DOTALL)
_KINDS = [
    (re.compile(pattern, re.IGNORECASE), kind)
    for pattern, kind in (
        (r"(SAVEPOINT|RELEASE|ROLLBACK|PRAGMA|SET)\b", None),
        (r"BEGIN (IMMEDIATE|EXCLUSIVE)|LOCK\b|SELECT pg_advisory_lock\b", Kind.LOCK),
        (r"(BEGIN|START)\b", Kind.BEGIN),
        (r"(COMMIT|END)\b", Kind.COMMIT),
        (r"(INSERT|UPDATE|DELETE|REPLACE|MERGE|TRUNCATE|CALL)\b", Kind.WRITE),
        (r"WITH\b.*\b(INSERT INTO|UPDATE \S+ SET|DELETE FROM)\b", Kind.WRITE),
    )
]
_TABLE = re.compile(r"\b(?:FROM|INTO|JOIN|(?<!FOR )(?<!DO )UPDATE) `?([\w.]+)", re.IGNORECASE)
_ONLY_ADDS = re.compile(r"INSERT (?!OR REPLACE)(?!.*\bDO UPDATE\b)", re.IGNORECASE)
_SERVER_NOW = r"\b((now|\w+_timestamp)\(\)|current_timestamp\b(?!\())"
_CLOCKS = {
    "sqlite": [
        (r"\b(date|time|datetime|julianday|unixepoch)\(\)", r"\1('now')"),
        (r"\bcurrent_timestamp\b", "datetime('now')"),
        (r"'now'(?=\s*[,)])", f"datetime('now', '+{HOURS} hours')"),
    ],
    "postgresql": [(_SERVER_NOW, rf"(\1 + interval '{HOURS} hours')")],
}
_ASIDE = scope.Scope(scope.State.POLLING)
"""For the kit's own statements, which belong to no delivery."""
_savepoints: dict[int, list[str]] = {}
"""The statements that made those which are open, by the id of their connection."""
WAITERS = (
    "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
)
_users: dict[int, scope.Scope] = {}
"""Who last used each connection, by its id. A pool may have lent it to another delivery since."""


def operation(sql: str, vendor: str, connection: Any, *, awaited: bool = False) -> Operation | None:
    """None for a statement that touches no data. `connection` is the driver's own."""
    if (user := scope.current()) is _ASIDE:
        return None
    kind, label, tables, only_adds = _describe(sql)
    if vendor == "sqlite":
        _follow_savepoints(sql, kind, connection)
    if kind is None:
        return None
    _users[id(connection)] = user

    def is_ours() -> bool:
        return _users.get(id(connection)) is user

    link = Link(
        vendor,
        in_transaction=lambda: is_ours() and _in_transaction(vendor, connection),
        blocks_another=lambda: is_ours() and vendor == "postgresql" and _has_waiters(connection),
        rows_changed=lambda: _ask(connection, "total_changes", 0) if vendor == "sqlite" else 0,
        give_up_locks=lambda: _give_up_locks(connection),
    )
    return Operation(
        kind, label, link, awaited, tables, only_adds, link.rows_changed(), link.in_transaction()
    )


def text_of(query: Any, connection: Any) -> str:
    """psycopg also takes bytes, and statements that are put together from parts."""
    if hasattr(query, "as_string"):
        query = query.as_string(connection)
    return query.decode(errors="replace") if isinstance(query, bytes) else str(query)


def forget_connections() -> None:
    _users.clear()
    _savepoints.clear()


def on_time(sql: Any, vendor: str) -> Any:
    """The statement, with the database's clock as far ahead as the application's."""
    if stages[-1].days_later is None or not isinstance(sql, str) or vendor not in _CLOCKS:
        return sql
    for pattern, later in _CLOCKS[vendor]:
        sql = re.sub(pattern, later, sql, flags=re.IGNORECASE)
    return sql


@lru_cache(maxsize=1024)
def _describe(sql: str) -> tuple[Kind | None, str, frozenset[str], bool]:
    text = " ".join(_COMMENT.sub(" ", sql).split()).replace('"', "")
    kind = next((kind for pattern, kind in _KINDS if pattern.match(text)), Kind.READ)
    tables = frozenset(map(str.lower, _TABLE.findall(text)))
    only_adds = bool(_ONLY_ADDS.match(text))
    text = re.sub(r"^SELECT .{20,}? FROM ", "SELECT ... FROM ", text)
    return kind, text if len(text) <= 64 else f"{text[:60].rstrip()} ...", tables, only_adds


def _ask(connection: Any, name: str, otherwise: Any) -> Any:
    try:
        return attrgetter(name)(getattr(connection, "driver_connection", connection))
    except Exception:
        # The application has closed it, and each driver has its own error for that.
        return otherwise


def _in_transaction(vendor: str, connection: Any) -> bool:
    if vendor == "sqlite":
        return bool(_ask(connection, "in_transaction", False))
    if asks := _ask(connection, "is_in_transaction", None):
        return bool(asks())
    return bool(_ask(connection, "info.transaction_status", True))


def _follow_savepoints(sql: str, kind: Kind | None, connection: Any) -> None:
    if kind in (Kind.BEGIN, Kind.COMMIT):
        _savepoints.pop(id(connection), None)
    elif sql.startswith("SAVEPOINT"):
        _savepoints.setdefault(id(connection), []).append(sql)
    elif sql.startswith("RELEASE"):
        del _savepoints.get(id(connection), [])[-1:]


def _give_up_locks(connection: Any) -> None:
    statements = ["COMMIT", "BEGIN", *_savepoints.get(id(connection), [])]
    with scope.entered(_ASIDE), closing(connection.cursor()) as cursor:
        for statement in statements:
            cursor.execute(statement)


def _has_waiters(connection: Any) -> bool:
    """Asks on the held delivery's own connection, which is idle for as long as it is held."""
    try:
        # psycopg 3 has this, which also serves an async connection.
        if libpq := _ask(connection, "pgconn", None):
            return bool(libpq.exec_(WAITERS.encode()).ntuples)
        with scope.entered(_ASIDE), closing(connection.cursor()) as cursor:
            cursor.execute(WAITERS)
            return bool(cursor.fetchall())
    except Exception:
        # Closed, or in a failed transaction: either way it holds no lock.
        return False
