"""The one vocabulary into which every store's methods are translated."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto


class Kind(Enum):
    READ = auto()
    LOCK = auto()
    SET = auto()
    INSERT = auto()
    DELETE = auto()
    FLUSH = auto()
    """Pending writes reach the store, and can fail there."""
    COMMIT = auto()
    ROLLBACK = auto()
    MAIL = auto()
    """A message to a person."""
    HTTP = auto()
    """A request that changes something in another service."""
    ENQUEUE = auto()
    """Work is handed to a durable queue."""
    BACKGROUND = auto()
    """Work is left to a thread or task of this process."""
    WORK = auto()
    """Declared in the configuration as something that must not happen twice."""
    CLAIM = auto()
    """Declared in the configuration, or known, to let each event through once."""


class Conflict(Enum):
    """What an insert does when the row is already there."""

    ERROR = auto()
    IGNORE = auto()
    UPDATE = auto()
    FETCH = auto()
    """Like `IGNORE`, but by looking first: atomic only if the key is unique."""
    REFUSE = auto()
    """Like `ERROR`, in a store where the key is unique by construction."""


class Shape(Enum):
    """How an argument spells filters or values."""

    KEYWORDS = auto()
    """`status="paid"`, `created__lt=t`"""
    EXPRESSIONS = auto()
    """`Order.status == "paid"`"""
    MAPPING = auto()
    """`{"status": "paid"}`, with MongoDB's `$` operators"""
    PAIR = auto()
    """`"status", "paid"`"""
    TRIPLE = auto()
    """`"status", "==", "paid"`"""
    SINGLE = auto()
    """A bare value, for the column that the `Arg` names."""
    AMOUNT = auto()
    """A bare value, to add to the column that the `Arg` names."""
    DYNAMO_UPDATE = auto()
    DYNAMO_CONDITION = auto()


@dataclass(frozen=True)
class Arg:
    shape: Shape
    position: int | None = 0
    keyword: str = ""
    op: str = "=="
    column: str = "id"


class Gives(Enum):
    """What a method returns when it runs the statement."""

    ROW = auto()
    ROWS = auto()
    COUNT = auto()
    VALUE = auto()
    """The first selected column."""
    CHANGED = auto()
    """Something that tells whether the write did anything."""
    ROW_AND_CREATED = auto()


@dataclass(frozen=True)
class Op:
    """What one method adds to a statement. With `gives`, it also runs it."""

    kind: Kind | None = None
    gives: Gives | None = None
    where: tuple[Arg, ...] = ()
    values: tuple[Arg, ...] = ()
    updates: tuple[Arg, ...] = ()
    names: bool = False
    """Whether its first argument names the resource."""
    selects: bool = False
    """Whether its arguments name the columns to read."""
    locks: bool = False
    conflict: Conflict | None = None
    missing: str = ""
    """The exception that it raises when there is no row."""
    variants: Mapping[str, "Op"] = field(default_factory=dict)
    """What it does instead when given one of these keywords."""


@dataclass(frozen=True)
class Store:
    name: str
    ops: Mapping[str, Op]
    autocommit: bool = True
    bases: tuple[str, ...] = ()
    """Prefixes of the qualified names of its models' base classes."""
    managers: tuple[str, ...] = ()
    """Attributes of a model class that start a query."""
    openers: tuple[str, ...] = ()
    """Methods, distinctive enough to need no type, that start a query on any receiver."""
    packages: tuple[str, ...] = ()
    """Prefixes of the qualified names of its clients, on which every method starts a query."""
    key: str = ""
    """The column that is unique by construction."""
    advice: str = "sql"
    """Which wording of a fix suits it."""
