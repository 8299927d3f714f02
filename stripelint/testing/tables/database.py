"""What `Tables` needs of a database."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

Row: TypeAlias = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    key: tuple[str, ...]
    """The columns of its primary key."""
    unique: tuple[str, ...]
    """Other columns of text that each tell rows apart."""
    links: Mapping[str, tuple[str, str]]
    """For each foreign key, the table and the column that it points to."""
    handle: Any
    """The library's own object for it."""


class Session(Protocol):
    """One transaction."""

    def tables(self) -> list[Table]:
        """Each comes after those that it points to."""

    def count(self, table: Table) -> int: ...

    def rows(self, table: Table) -> list[Row]: ...

    def delete(self, table: Table, where: Row) -> None: ...

    def update(self, table: Table, where: Row, row: Row) -> None: ...

    def insert(self, table: Table, row: Row) -> None: ...


class Database(Protocol):
    host: str
    name: str

    def run(self, work: Callable[[Session], T]) -> Any:
        """What `work` returns, or for an async engine, something that does when awaited."""
