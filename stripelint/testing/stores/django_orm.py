"""Watches Django's database connections, in every thread."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from django.db import OperationalError
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

from stripelint.testing.stores import sql, staging
from stripelint.testing.stores.drivers import replaced
from stripelint.testing.stores.sql import on_time


def _reach(database: Any, statement: object) -> None:
    if staging.fails(sql.operation(str(statement), database.vendor, database.connection)):
        raise OperationalError(staging.INJECTED)


def _execute(real: Callable[..., Any], cursor: Any, sql: object, *args: Any, **kwargs: Any) -> Any:
    """The statement has Django's own name for it, since a caller may pass it by keyword."""
    _reach(cursor.db, sql)
    return real(cursor, on_time(sql, cursor.db.vendor), *args, **kwargs)


def _commit(real: Callable[..., Any], database: Any) -> None:
    _reach(database, "COMMIT")
    real(database)


def watching() -> AbstractContextManager[None]:
    # `connection.execute_wrapper` would see one thread's connection only, and no commit.
    return replaced(
        [
            (CursorWrapper, "execute", _execute),
            (CursorWrapper, "executemany", _execute),
            (BaseDatabaseWrapper, "commit", _commit),
        ]
    )
