"""Describes a SQL statement as an operation."""

import re
from contextlib import closing
from functools import lru_cache
from typing import Any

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
_WAITERS = (
    "SELECT count(*) FROM pg_locks"
    " WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
)


def operation(sql: str, vendor: str, connection: Any, *, awaited: bool = False) -> Operation | None:
    """None for a statement that touches no data. `connection` is the driver's own."""
    kind, label = _describe(sql)
    if kind is None:
        return None
    link = Link(
        vendor,
        in_transaction=lambda: _in_transaction(vendor, connection),
        blocks_another=lambda: vendor == "postgresql" and _has_waiters(connection),
    )
    return Operation(kind, label, link, awaited)


@lru_cache(maxsize=1024)
def _describe(sql: str) -> tuple[Kind | None, str]:
    text = " ".join(_COMMENT.sub(" ", sql).split())
    kind = next((kind for pattern, kind in _KINDS if pattern.match(text)), Kind.READ)
    text = re.sub(r"^SELECT .{20,}? FROM ", "SELECT ... FROM ", text).replace('"', "")
    return kind, text if len(text) <= 64 else f"{text[:60].rstrip()} ..."


def _in_transaction(vendor: str, connection: Any) -> bool:
    if vendor != "sqlite":
        return True
    try:
        return bool(getattr(connection, "driver_connection", connection).in_transaction)
    except Exception:
        # The application has closed it, and each driver has its own error for that.
        return False


def _has_waiters(connection: Any) -> bool:
    """Asks on the held delivery's own connection, which is idle for as long as it is held."""
    try:
        with closing(connection.cursor()) as cursor:
            cursor.execute(_WAITERS)
            return bool(cursor.fetchone()[0])
    except Exception:
        # Closed, or in a failed transaction: either way it holds no lock.
        return False
