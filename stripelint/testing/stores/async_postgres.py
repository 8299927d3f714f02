"""Watches asyncpg, where the application uses it directly."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import Any

import asyncpg
from asyncpg.prepared_stmt import PreparedStatement

from stripelint.testing.operations import Kind, Link
from stripelint.testing.stores import sql, staging
from stripelint.testing.stores.drivers import is_reported, replaced

_FETCHES = ("executemany", "fetch", "fetchmany", "fetchrow", "fetchval")
_POOL_RESET = "SELECT pg_advisory_unlock_all();"
_execute = asyncpg.Connection.execute


def _awaiting(link: Link, connection: Any) -> Link:
    """The server can be asked only by awaiting, so the answer is kept for those who cannot."""
    loan, is_blocking = connection._proxy, False

    async def look() -> None:
        nonlocal is_blocking
        # Once it is back in its pool, the other delivery may be using it.
        with suppress(asyncpg.PostgresError, asyncpg.InterfaceError):
            is_ours = connection._proxy is loan
            is_blocking = is_ours and await _execute(connection, sql.WAITERS) != "SELECT 0"

    return replace(link, look=look, blocks_another=lambda: is_blocking)


async def _before(connection: Any, query: str) -> None:
    if is_reported("asyncpg") or query.startswith(_POOL_RESET):
        return
    operation = sql.operation(query, "postgresql", connection, awaited=True)
    if operation is None or operation.link is None:
        return
    operation = replace(operation, link=_awaiting(operation.link, connection))
    if await staging.fails_async(operation):
        if operation.kind is Kind.COMMIT:
            await _execute(connection, "ROLLBACK")
        raise asyncpg.ConnectionDoesNotExistError(staging.INJECTED)


async def _send(
    real: Callable[..., Any], connection: Any, query: str, *args: Any, **kwargs: Any
) -> Any:
    await _before(connection, query)
    return await real(connection, sql.on_time(query, "postgresql"), *args, **kwargs)


async def _send_prepared(real: Callable[..., Any], statement: Any, *args: Any, **more: Any) -> Any:
    await _before(statement._connection, statement.get_query())
    return await real(statement, *args, **more)


def watching() -> AbstractContextManager[None]:
    return replaced(
        [
            *((asyncpg.Connection, name, _send) for name in ("execute", *_FETCHES)),
            *((PreparedStatement, name, _send_prepared) for name in _FETCHES),
        ]
    )
