"""Watches every SQLAlchemy engine, sync or async."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import event, util
from sqlalchemy.engine import Connection, Engine
from sqlalchemy.exc import OperationalError

from stripelint.testing.stores import sql, staging


def _yield_to_loop(seconds: float) -> None:
    util.await_only(asyncio.sleep(seconds))


@contextmanager
def watching() -> Iterator[None]:
    def fails(connection: Connection, statement: str) -> bool:
        awaited = connection.dialect.is_async
        driver = connection.connection.dbapi_connection
        operation = sql.operation(statement, connection.dialect.name, driver, awaited=awaited)
        sleep = _yield_to_loop if awaited else time.sleep
        return bool(operation and staging.stages[-1].reach(operation, sleep))

    def execute(
        connection: Connection, cursor: Any, statement: str, parameters: Any, *_: Any
    ) -> Any:
        if fails(connection, statement):
            raise OperationalError(statement, None, ConnectionError(staging.INJECTED))
        return sql.on_time(statement, connection.dialect.name), parameters

    def commit(connection: Connection) -> None:
        if fails(connection, "COMMIT"):
            # SQLAlchemy takes a failed commit to have ended the transaction, as on a server.
            connection.connection.rollback()
            raise OperationalError("COMMIT", None, ConnectionError(staging.INJECTED))

    event.listen(Engine, "before_cursor_execute", execute, retval=True)
    event.listen(Engine, "commit", commit)
    try:
        yield
    finally:
        event.remove(Engine, "before_cursor_execute", execute)
        event.remove(Engine, "commit", commit)
