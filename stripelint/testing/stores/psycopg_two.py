"""Watches the connections that psycopg2 opens during a check, and its pools.

Its classes are written in C, so a connection that is open already cannot be watched.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import psycopg2
from psycopg2 import extensions, pool

from stripelint.testing.stores import sql, staging
from stripelint.testing.stores.drivers import is_reported, mixed, replaced


def _fails(connection: Any, query: Any) -> bool:
    if is_reported("psycopg2"):
        return False
    return staging.fails(sql.operation(sql.text_of(query, connection), "postgresql", connection))


class _Cursor(extensions.cursor):  # type: ignore[misc]
    def execute(self, query: Any, *args: Any, **kwargs: Any) -> Any:
        if _fails(self.connection, query):
            raise psycopg2.OperationalError(staging.INJECTED)
        return super().execute(sql.on_time(query, "postgresql"), *args, **kwargs)

    def executemany(self, query: Any, *args: Any, **kwargs: Any) -> Any:
        if _fails(self.connection, query):
            raise psycopg2.OperationalError(staging.INJECTED)
        return super().executemany(sql.on_time(query, "postgresql"), *args, **kwargs)


class _Connection(extensions.connection):  # type: ignore[misc]
    def cursor(self, name: Any = None, cursor_factory: Any = None, *args: Any, **more: Any) -> Any:
        own = cursor_factory or self.cursor_factory or extensions.cursor
        return super().cursor(name, mixed(own, _Cursor), *args, **more)

    def commit(self) -> None:
        if self.info.transaction_status and _fails(self, "COMMIT"):
            self.rollback()
            raise psycopg2.OperationalError(staging.INJECTED)
        super().commit()


def _take(real: Callable[..., Any], connections: Any, *args: Any, **kwargs: Any) -> Any:
    """A pool has opened its first connections when the application was imported."""
    for idle in [each for each in connections._pool if not isinstance(each, _Connection)]:
        connections._pool.remove(idle)
        idle.close()
    return real(connections, *args, **kwargs)


@contextmanager
def watching() -> Iterator[None]:
    real = psycopg2._connect

    def connect(dsn: str, connection_factory: Any = None, **options: Any) -> Any:
        if not is_reported("psycopg2"):
            connection_factory = mixed(connection_factory or extensions.connection, _Connection)
        return real(dsn, connection_factory=connection_factory, **options)

    pools = (pool.SimpleConnectionPool, "getconn"), (pool.ThreadedConnectionPool, "_getconn")
    # `connect` itself may have been imported by name.
    with patch.object(psycopg2, "_connect", connect), replaced((*each, _take) for each in pools):
        yield
