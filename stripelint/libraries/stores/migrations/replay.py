"""The unique keys that one table has now, after every migration.

Migrations have the last word on what they speak of. A key that a model or a dump declares holds
unless they dropped it: they may never mention it, as when `create_all` makes the tables.
"""

import posixpath
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stripelint.libraries.stores.migrations import changes as c
from stripelint.libraries.stores.migrations.database import Database, Table
from stripelint.libraries.stores.migrations.sources import History, Sources


class Wanted(NamedTuple):
    """A table, as the code that writes to it knows it."""

    name: str
    stem: str
    """A part of every spelling of the name."""
    matches: Callable[[str], bool]
    """Tells whether a name in a schema is one of those spellings."""
    folder: str
    """Where that code is."""


def replay(
    sources: Sources, wanted: Wanted, declared: Sequence[frozenset[str]]
) -> tuple[list[Table], set[str]]:
    """Return the table as each history leaves it, and the files that change it.

    `declared` holds the keys of its model. A project has a history for each database it supports.
    """
    everything = sources.in_order()
    names: set[str] = set()
    # Only the files that may matter are parsed. They reveal more names: older ones, and the keys'.
    while True:
        files = {path for path in everything if sources.mentions(path, {wanted.stem, *names})}
        tables = list(_Replay(sources, wanted, declared, files).tables())
        found = {name for table in tables for name in table.names}
        if found <= names:
            break
        names |= found

    def is_about(change: c.Change) -> bool:
        return change.table in names or (isinstance(change, c.DropKey) and change.name in names)

    return tables, {path for path in files if any(map(is_about, sources.changes(path)))}


@dataclass(frozen=True, slots=True)
class _Replay:
    _sources: Sources
    _wanted: Wanted
    _declared: Sequence[frozenset[str]]
    _files: Container[str]

    def tables(self) -> Iterator[Table]:
        made = [(each, Database(self._changes(each.paths))) for each in self._sources.histories]
        founders = [(each, database) for each, database in made if self._founds(database)]
        later = [
            path for each, database in made if not self._founds(database) for path in each.paths
        ]
        # Each service in a repository has migrations of its own.
        nearest = max((self._nearness(each) for each, _ in founders), default=0)
        starts = [database for each, database in founders if self._nearness(each) == nearest]
        for database in starts or [Database()]:
            self._declare(database)
            before = [table for _, table in database.matching(self._wanted.matches)]
            database.apply(self._changes(later))
            # The code uses the table, so a script that ends without it is not one that it runs on.
            yield from [table for _, table in database.matching(self._wanted.matches)] or before

    def _changes(self, paths: Iterable[str]) -> Iterator[c.Change]:
        for path in paths:
            yield from self._sources.changes(path) if path in self._files else ()

    def _founds(self, database: Database) -> bool:
        return any(table.is_new for _, table in database.matching(self._wanted.matches))

    def _nearness(self, history: History) -> int:
        shared = posixpath.commonpath([history.folder, self._wanted.folder])
        return len(shared)

    def _declare(self, database: Database) -> None:
        """Add what the model and the loose files say, less what has been dropped."""
        wanted = self._wanted
        known = dict(database.matching(wanted.matches))
        lost = {columns for table in known.values() for columns in table.lost}
        drops = list(database.missed)
        declared: list[c.CreateTable | c.AddKey] = []
        for path in self._sources.loose:
            changes = list(self._changes([path]))
            own = Database(changes)
            drops_tables = any(isinstance(change, c.DropTable) for change in changes)
            # Code that makes its tables often has a function that drops them.
            own.tables = own.gone | own.tables
            for name, table in own.matching(wanted.matches):
                # The strings of a module need not run in the order in which they are written.
                is_sure = not (table.lost and drops_tables and path.endswith(".py"))
                is_complete = table.is_complete and is_sure and not table.is_doubtful
                declared.append(c.CreateTable(name, is_complete, table.constants))
                declared += [key.made_on(name) for key in table.keys]
            # Nothing says when it runs, and one that drops tables is there to start afresh.
            if not drops_tables:
                drops += own.missed
        name = next(iter([*known, *(each.table for each in declared)]), wanted.name)
        held = {key.columns for table in known.values() for key in table.keys}
        held |= {frozenset(each.columns) for each in declared if isinstance(each, c.AddKey)}
        declared += [
            c.AddKey(name, tuple(sorted(key))) for key in self._declared if key not in held
        ]
        database.apply(
            each
            for each in declared
            if isinstance(each, c.CreateTable) or frozenset(each.columns) not in lost
        )
        database.apply(drops)
