"""Describes a SQL statement as an operation."""

import re
from contextlib import closing
from functools import lru_cache
from operator import attrgetter
from typing import Any

from stripelint.testing.clock import HOURS
from stripelint.testing.containment import scope
from stripelint.testing.operations import Kind, Link, Operation
from stripelint.testing.stage import Stage

INJECTED = "The store is unavailable (injected by stripelint.testing)."

stages = [Stage()]
"""Watchers report to the last. A connection may outlive the check that saw it opened."""

_COMMENT = re.compile(r"/\*.*?\*/|--[^\n]*", re.DOTALL)
_KINDS = [
    (re.compile(pattern, re.IGNORECASE), kind)
    for pattern, kind in (
        (r"(SAVEPOINT|RELEASE|ROLLBACK|PRAGMA|SET)\b", None),
        (r"BEGIN (IMMEDIATE|EXCLUSIVE)|LOCK\b", Kind.LOCK),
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
_WAITERS = (
    "SELECT count(*) FROM pg_locks"
    " WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
)


def operation(sql: str, vendor: str, connection: Any, *, awaited: bool = False) -> Operation | None:
    """None for a statement that touches no data. `connection` is the driver's own."""
    kind, label, tables, only_adds = _describe(sql)
    if vendor == "sqlite":
        _follow_savepoints(sql, kind, connection)
    if kind is None:
        return None
    link = Link(
        vendor,
        in_transaction=lambda: _in_transaction(vendor, connection),
        blocks_another=lambda: vendor == "postgresql" and _has_waiters(connection),
        rows_changed=lambda: _ask(connection, "total_changes", 0) if vendor == "sqlite" else 0,
        give_up_locks=lambda: _give_up_locks(connection),
    )
    return Operation(
        kind, label, link, awaited, tables, only_adds, link.rows_changed(), link.in_transaction()
    )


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
            return libpq.exec_(_WAITERS.encode()).get_value(0, 0) not in (b"0", None)
        with scope.entered(_ASIDE), closing(connection.cursor()) as cursor:
            cursor.execute(_WAITERS)
            return bool(cursor.fetchone()[0])
    except Exception:
        # Closed, or in a failed transaction: either way it holds no lock.
        return False
