"""The changes to a database that bear on its unique keys, in any notation. Names are lower case."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

Only: TypeAlias = tuple[tuple[str, frozenset[str]], ...]
"""A partial index holds only the rows that have, in each of these columns, one of its texts."""


class Origin(Enum):
    """What made a key. Django drops the last three as soon as the model lacks them."""

    DDL = auto()
    FIELD = auto()
    TOGETHER = auto()
    CONSTRAINT = auto()


@dataclass(frozen=True, slots=True)
class CreateTable:
    table: str
    is_complete: bool = True
    """Whether all its keys follow, so that any other is known to be missing."""
    constants: frozenset[str] = frozenset()
    """The columns whose default is a text."""


@dataclass(frozen=True, slots=True)
class DropTable:
    table: str


@dataclass(frozen=True, slots=True)
class RenameTable:
    table: str
    new: str


@dataclass(frozen=True, slots=True)
class AliasTable:
    """The table goes by another name too, as a model with a `db_table` does."""

    table: str
    alias: str


@dataclass(frozen=True, slots=True)
class AddKey:
    table: str
    columns: tuple[str, ...]
    name: str = ""
    """Empty when the database or a naming convention chooses it."""
    is_primary: bool = False
    origin: Origin = Origin.DDL
    only: Only = ()


@dataclass(frozen=True, slots=True)
class DropKey:
    """Drops an index or a constraint, which need not be unique."""

    table: str
    """Empty when only the name is given."""
    name: str
    """Empty when it is computed, so that it could be any."""
    is_unique: bool = False
    """Whether it is known to be a unique key."""


@dataclass(frozen=True, slots=True)
class DropKeys:
    """Drops the keys of one origin: all of them, or those on one column."""

    table: str
    origin: Origin
    column: str = ""


@dataclass(frozen=True, slots=True)
class RenameKey:
    table: str
    name: str
    new: str


@dataclass(frozen=True, slots=True)
class DropColumn:
    table: str
    column: str


@dataclass(frozen=True, slots=True)
class RenameColumn:
    table: str
    column: str
    new: str


@dataclass(frozen=True, slots=True)
class Unread:
    """Something that was not understood, and may have added a key."""

    table: str


Change: TypeAlias = (
    CreateTable | DropTable | RenameTable | AliasTable | AddKey | DropKey | DropKeys | RenameKey
    | DropColumn | RenameColumn | Unread
)  # fmt: skip

PRIMARY = "primary"
"""MySQL's name for every primary key."""
