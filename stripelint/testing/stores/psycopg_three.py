"""Watches psycopg 3, sync and async, where the application uses it directly."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import psycopg

from stripelint.testing.operations import Operation
from stripelint.testing.stores import sql, staging
from stripelint.testing.stores.drivers import is_reported, replaced


def _operation(connection: Any, query: Any, *, awaited: bool) -> Operation | None:
    if is_reported("psycopg"):
        return None
    text = sql.text_of(query, connection)
    if text == "COMMIT" and not connection.info.transaction_status:
        return None
    return sql.operation(text, "postgresql", connection, awaited=awaited)


def _fails(connection: Any, query: Any) -> bool:
    return staging.fails(_operation(connection, query, awaited=False))


async def _fails_async(connection: Any, query: Any) -> bool:
    return await staging.fails_async(_operation(connection, query, awaited=True))


def _error() -> Exception:
    return psycopg.OperationalError(staging.INJECTED)


def _execute(real: Callable[..., Any], cursor: Any, query: Any, *args: Any, **kwargs: Any) -> Any:
    if _fails(cursor.connection, query):
        raise _error()
    return real(cursor, sql.on_time(query, "postgresql"), *args, **kwargs)


async def _execute_async(
    real: Callable[..., Any], cursor: Any, query: Any, *args: Any, **kwargs: Any
) -> Any:
    if await _fails_async(cursor.connection, query):
        raise _error()
    return await real(cursor, sql.on_time(query, "postgresql"), *args, **kwargs)


def _commit(real: Callable[..., Any], connection: Any) -> None:
    if _fails(connection, "COMMIT"):
        connection.rollback()
        raise _error()
    real(connection)


async def _commit_async(real: Callable[..., Any], connection: Any) -> None:
    if await _fails_async(connection, "COMMIT"):
        await connection.rollback()
        raise _error()
    await real(connection)


def _leave(real: Callable[..., Any], block: Any, error_type: Any, *rest: Any) -> Any:
    if not error_type and block._outer_transaction and _fails(block.connection, "COMMIT"):
        real(block, type(error := _error()), error, None)
        raise error
    return real(block, error_type, *rest)


async def _leave_async(real: Callable[..., Any], block: Any, error_type: Any, *rest: Any) -> Any:
    if (
        not error_type
        and block._outer_transaction
        and await _fails_async(block.connection, "COMMIT")
    ):
        await real(block, type(error := _error()), error, None)
        raise error
    return await real(block, error_type, *rest)


_WATCHED: list[tuple[type, str, Callable[..., Any]]] = [
    (psycopg.Cursor, "execute", _execute),
    (psycopg.Cursor, "executemany", _execute),
    (psycopg.Connection, "commit", _commit),
    (psycopg.Transaction, "__exit__", _leave),
    (psycopg.AsyncCursor, "execute", _execute_async),
    (psycopg.AsyncCursor, "executemany", _execute_async),
    (psycopg.AsyncConnection, "commit", _commit_async),
    (psycopg.AsyncTransaction, "__aexit__", _leave_async),
]


def watching() -> AbstractContextManager[None]:
    return replaced(_WATCHED)
