"""Watches the connections that `sqlite3.connect` opens during a check.

Django and SQLAlchemy connect through `sqlite3.dbapi2`, so their statements are not seen twice.
"""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from stripelint.testing.stores import sql, staging
from stripelint.testing.stores.drivers import mixed


def _reach(connection: Any, statement: str) -> None:
    if staging.fails(sql.operation(statement, "sqlite", connection)):
        if statement == "COMMIT":
            connection.rollback()
        raise sqlite3.OperationalError(staging.INJECTED)


class _Cursor(sqlite3.Cursor):
    def execute(self, statement: str, parameters: Any = (), /) -> Any:
        _reach(self.connection, statement)
        return super().execute(sql.on_time(statement, "sqlite"), parameters)

    def executemany(self, statement: str, parameters: Any, /) -> Any:
        _reach(self.connection, statement)
        return super().executemany(sql.on_time(statement, "sqlite"), parameters)

    def executescript(self, script: str, /) -> Any:
        _reach(self.connection, script)
        return super().executescript(sql.on_time(script, "sqlite"))


class _Connection(sqlite3.Connection):
    """The shortcuts of the base class call neither `cursor` nor `commit`, so each is replaced."""

    def cursor(self, factory: Any = sqlite3.Cursor) -> Any:
        return super().cursor(mixed(factory, _Cursor))

    def execute(self, statement: str, parameters: Any = (), /) -> Any:
        return self.cursor().execute(statement, parameters)

    def executemany(self, statement: str, parameters: Any, /) -> Any:
        return self.cursor().executemany(statement, parameters)

    def executescript(self, script: str, /) -> Any:
        return self.cursor().executescript(script)

    def commit(self) -> None:
        if self.in_transaction:
            _reach(self, "COMMIT")
        super().commit()

    def __exit__(self, kind: Any, error: Any, traceback: Any, /) -> Any:
        if kind is None and self.in_transaction:
            _reach(self, "COMMIT")
        return super().__exit__(kind, error, traceback)


@contextmanager
def watching() -> Iterator[None]:
    real_connect = sqlite3.connect

    def connect(*args: Any, **kwargs: Any) -> Any:
        # aiosqlite works in a thread of its own, where no delivery can be told from another.
        if not sys._getframe(1).f_globals.get("__name__", "").startswith("aiosqlite"):
            kwargs["factory"] = mixed(kwargs.get("factory", sqlite3.Connection), _Connection)
        return real_connect(*args, **kwargs)

    with patch.object(sqlite3, "connect", connect):
        yield
