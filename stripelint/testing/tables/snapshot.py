"""Remembers a database's rows, puts them back, and says what has become of them."""

import re
import time
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, Self

from stripelint.testing.tables.database import Database, Row, Session, Table
from stripelint.testing.tables.steady import NEW, steady
from stripelint.testing.workers import Workers

MOST_ROWS = 5000
_GIVEN = re.compile(r"_(story|app)\d|\b(cus|evt|price)_|@")
"""Stripe's ids and mail addresses, which are the same in every run."""
_NEARBY = re.compile(r"/.*|[\w-]*|127\.[\d.]+|::1")
"""A socket, the loopback, or a name with no domain, as that of a container."""


class Tables:
    """Inside `with`, `reset` puts every table back as it was at the start, as does the exit.

    Args:
        observed: The tables that `observe` shows, as models or names. Default: all.
        engine: An SQLAlchemy engine, sync or async, or a URL. Default: Django's database.
        leave_out: Columns that `observe` does not show, such as random tokens.
        sent: A mock or a list, such as Django's `mail.outbox`, that `observe` counts too.
    """

    def __init__(
        self, *observed: Any, engine: Any = None, leave_out: Iterable[str] = (), sent: Any = None
    ) -> None:
        if isinstance(leave_out, str):
            raise TypeError("`leave_out` is a list of columns, even of one.")
        self._names = [_name(each) for each in observed]
        self._left_out = frozenset(leave_out)
        self._database, self._sent = _database(engine), sent
        self._start: dict[Table, list[Row]] | None = None
        self._now = 0.0

    def __enter__(self) -> Self:
        host, name = self._database.host, self._database.name
        if not _NEARBY.fullmatch(host) and "test" not in name.lower():
            raise ValueError(f"{name} on {host} is not taken for a test database, by its name.")
        self._now = time.time()
        self._start = _wait(self._database, self._read_all)
        return self

    def __exit__(self, *exception: object) -> None:
        _wait(self._database, self._restore)
        self._start = None

    def reset(self) -> Any:
        if self._sent is not None:
            self._messages.clear()
        return self._database.run(self._restore)

    def observe(self) -> Any:
        """By table, its rows in a fixed order, with times as days from now and new ids as "new"."""
        return self._database.run(self._show)

    @property
    def _messages(self) -> list[object]:
        return self._sent if isinstance(self._sent, list) else self._sent.call_args_list

    @property
    def _saved(self) -> dict[Table, list[Row]]:
        if self._start is None:
            raise RuntimeError("Use it as `with Tables(...) as tables:`.")
        return self._start

    def _read_all(self, session: Session) -> dict[Table, list[Row]]:
        tables = session.tables()
        known = sorted(table.name for table in tables)
        if missing := [name for name in self._names if name not in known]:
            raise ValueError(f"There is no table {missing[0]}. The database has: {known}.")
        # `reset` undoes everybody's writes, so it must never meet a database that is in use.
        if sum(map(session.count, tables)) > MOST_ROWS:
            raise ValueError(f"With over {MOST_ROWS} rows, this is not taken for a test database.")
        return {table: session.rows(table) for table in tables}

    def _restore(self, session: Session) -> None:
        changed = {
            table: found
            for table, rows in self._saved.items()
            if (found := _by_key(table, session.rows(table))) != _by_key(table, rows)
        }
        # A row that stays may point to a new one, which can go only once it no longer does.
        for table, found in changed.items():
            for key, row in _by_key(table, self._saved[table]).items():
                if table.key and key in found and found[key] != row:
                    differing = {name: row[name] for name in row if row[name] != found[key][name]}
                    session.update(table, dict(zip(table.key, key, strict=True)), differing)
        for table, found in reversed(changed.items()):
            if not table.key:
                session.delete(table, {})
            for key in found.keys() - _by_key(table, self._saved[table]) if table.key else ():
                session.delete(table, dict(zip(table.key, key, strict=True)))
        for table, found in changed.items():
            for key, row in _by_key(table, self._saved[table]).items():
                if key not in found or not table.key:
                    session.insert(table, row)

    def _show(self, session: Session) -> dict[str, object]:
        shown: dict[str, object] = {
            table.name: sorted((self._shown(table, row) for row in session.rows(table)), key=repr)
            for table in self._saved
            if table.name in self._names or not self._names
        }
        return shown if self._sent is None else shown | {"sent": len(self._messages)}

    def _shown(self, table: Table, row: Row) -> Row:
        sources = {name: (table.name, name) for name in (*table.key, *table.unique)} | dict(
            table.links
        )
        return {
            name: self._id(*sources[name], value) if name in sources else steady(value, self._now)
            for name, value in row.items()
            if self._left_out.isdisjoint((name, name.removesuffix("_id")))
        }

    def _id(self, table: str, column: str, value: Any) -> Any:
        """A new row gets another number or code each time, as `reset` turns no counter back."""
        rows = (row for each, rows in self._saved.items() if each.name == table for row in rows)
        if any(row[column] == value for row in rows):
            return value
        is_made_up = isinstance(value, str) and not _GIVEN.search(value)
        return NEW if is_made_up or isinstance(value, int) else steady(value, self._now)


def _by_key(table: Table, rows: list[Row]) -> dict[tuple[Any, ...], Row]:
    return {
        tuple(row[name] for name in table.key) or (index,): row for index, row in enumerate(rows)
    }


def _name(table: Any) -> str:
    if isinstance(table, str):
        return table
    if hasattr(table, "_meta") and hasattr(table._meta, "db_table"):
        return str(table._meta.db_table)
    if isinstance(name := getattr(getattr(table, "__table__", table), "name", None), str):
        return name
    raise TypeError(f"Expected a model or the name of a table, not {table!r}.")


def _database(engine: Any) -> Database:
    if engine is None:
        from stripelint.testing.tables.by_django import Models

        return Models()
    from stripelint.testing.tables.by_alchemy import Engine

    return Engine(engine)


def _wait(database: Database, work: Any) -> Any:
    """An async engine's connections belong to the loop on which the checks run."""
    with ExitStack() as stack:
        return Workers(stack).call(lambda: database.run(work))
