"""The tables of any database that SQLAlchemy can reach."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from stripelint.testing.tables.database import Row, Session, T, Table


class Engine:
    def __init__(self, engine: Any) -> None:
        is_url = isinstance(engine, str)
        self._engine: Any = sa.create_engine(engine, poolclass=sa.NullPool) if is_url else engine
        url = self._engine.url
        self.host, self.name = str(url.host or url.query.get("host", "")), url.database or ""

    def run(self, work: Callable[[Session], T]) -> Any:
        if self._engine.dialect.is_async:
            return self._run_async(work)
        with self._engine.begin() as connection:
            return work(_Session(connection))

    async def _run_async(self, work: Callable[[Session], T]) -> Any:
        async with self._engine.begin() as connection:
            return await connection.run_sync(lambda own: work(_Session(own)))


@dataclass
class _Session:
    connection: Any

    def tables(self) -> list[Table]:
        metadata = sa.MetaData()
        metadata.reflect(self.connection)
        return [self._table(table) for table in metadata.sorted_tables]

    def _table(self, table: sa.Table) -> Table:
        # SQLite keeps any value in any column, so its declared types cannot be trusted to read one.
        is_typed = self.connection.dialect.name != "sqlite"
        columns = [sa.column(each.name, each.type if is_typed else None) for each in table.columns]
        links = {
            each.parent.name: (each.column.table.name, each.column.name)
            for each in table.foreign_keys
        }
        key = tuple(each.name for each in table.primary_key)
        groups = [
            each.columns for each in table.constraints if isinstance(each, sa.UniqueConstraint)
        ]
        groups += [each.columns for each in table.indexes if each.unique]
        alone = (group.values()[0] for group in groups if len(group) == 1)
        unique = tuple(each.name for each in alone if isinstance(each.type, sa.String))
        handle = sa.table(table.name, *columns, schema=table.schema)
        return Table(table.name, key, unique, links, handle)

    def count(self, table: Table) -> int:
        return int(self.connection.scalar(sa.select(sa.func.count()).select_from(table.handle)))

    def rows(self, table: Table) -> list[Row]:
        return [dict(row) for row in self.connection.execute(table.handle.select()).mappings()]

    def delete(self, table: Table, where: Row) -> None:
        self.connection.execute(table.handle.delete().filter_by(**where))

    def update(self, table: Table, where: Row, row: Row) -> None:
        self.connection.execute(table.handle.update().filter_by(**where).values(row))

    def insert(self, table: Table, row: Row) -> None:
        self.connection.execute(table.handle.insert().values(row))
