"""Watches aiosqlite, where the application uses it directly."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import aiosqlite

from stripelint.testing.stores import sql, staging
from stripelint.testing.stores.drivers import is_reported, replaced


async def _hand_over(
    real: Callable[..., Any], connection: Any, function: Any, *args: Any, **kwargs: Any
) -> Any:
    """Every method gives its counterpart in sqlite3 to the connection's thread this way."""
    name, statement = getattr(function, "__name__", ""), ""
    if name.lstrip("_").startswith("execute"):
        statement, args = args[0], (sql.on_time(args[0], "sqlite"), *args[1:])
    elif name == "commit" and connection.in_transaction:
        statement = "COMMIT"
    if statement and not is_reported("aiosqlite"):
        operation = sql.operation(statement, "sqlite", connection, awaited=True)
        if await staging.fails_async(operation):
            if statement == "COMMIT":
                await connection.rollback()
            raise sqlite3.OperationalError(staging.INJECTED)
    return await real(connection, function, *args, **kwargs)


def watching() -> AbstractContextManager[None]:
    return replaced([(aiosqlite.Connection, "_execute", _hand_over)])
