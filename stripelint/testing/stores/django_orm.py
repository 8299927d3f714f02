"""Watches Django's database connections, in every thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from django.db import OperationalError
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

from stripelint.testing.stores import sql
from stripelint.testing.stores.sql import on_time


@contextmanager
def watching() -> Iterator[None]:
    def reach(database: Any, statement: object) -> None:
        operation = sql.operation(str(statement), database.vendor, database.connection)
        if operation and sql.stages[-1].reach(operation):
            raise OperationalError(sql.INJECTED)

    def watched(execute: Callable[..., Any]) -> Callable[..., Any]:
        def run(cursor: Any, sql: object, *args: Any, **kwargs: Any) -> Any:
            reach(cursor.db, sql)
            return execute(cursor, on_time(sql, cursor.db.vendor), *args, **kwargs)

        return run

    real_commit = BaseDatabaseWrapper.commit

    def commit(database: Any) -> None:
        reach(database, "COMMIT")
        real_commit(database)

    # `connection.execute_wrapper` would see one thread's connection only, and no commit.
    with (
        patch.object(CursorWrapper, "execute", watched(CursorWrapper.execute)),
        patch.object(CursorWrapper, "executemany", watched(CursorWrapper.executemany)),
        patch.object(BaseDatabaseWrapper, "commit", commit),
    ):
        yield
