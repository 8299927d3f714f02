"""The terms in which a file of `tables/` describes a store."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from stripelint.graph.vocabulary import Caveat, Conflict, Kind


class Shape(Enum):
    """How an argument spells filters or values."""

    KEYWORDS = auto()
    """`status="paid"`, `created__lt=t`"""
    EXPRESSIONS = auto()
    """`Order.status == "paid"`"""
    MAPPING = auto()
    """`{"status": "paid"}`, with MongoDB's `$` operators"""
    NESTED = auto()
    """A `MAPPING` under the key that the `Arg` names as its column."""
    PAIR = auto()
    """`"status", "paid"`"""
    TRIPLE = auto()
    """`"status", "==", "paid"`"""
    SINGLE = auto()
    """A bare value, for the column that the `Arg` names."""
    MEMBER = auto()
    """Like `SINGLE`, unless it is a constant, which names a column and picks no row."""
    AMOUNT = auto()
    """A bare value, to add to the column that the `Arg` names."""
    PROPOSED = auto()
    """`["status"]`: the columns that an upsert takes from the row that it tried to insert."""
    DYNAMO_UPDATE = auto()
    DYNAMO_CONDITION = auto()
    POSTGREST_FILTER = auto()
    """`"status", "not.eq", "paid"`"""
    UNREAD = auto()
    """A test that the analysis cannot evaluate."""
    POSTGREST_OR = auto()
    """`"status.eq.new,status.is.null"`"""


@dataclass(frozen=True)
class Arg:
    shape: Shape
    position: int | None = 0
    keyword: str = ""
    """Its name, or its names in several libraries, with spaces between."""
    op: str = "=="
    column: str = "id"
    without: str = ""
    """A pattern for the keys, or keywords, that are passed over."""


@dataclass(frozen=True)
class Expiry:
    """An argument that says for how long a key is kept."""

    position: int | None
    keyword: str
    unit: float = 1
    """In seconds."""
    is_moment: bool = False
    """Whether it says until when, by the clock."""


class Gives(Enum):
    """What a method returns when it runs the statement."""

    ROW = auto()
    ROWS = auto()
    COUNT = auto()
    VALUE = auto()
    """The first selected column."""
    CHANGED = auto()
    """Something that tells whether the write did anything."""
    NUMBER = auto()
    """The same, as a number or a flag, which is never `None`."""
    RECEIPT = auto()
    """An object that is always true, and whose fields tell whether the write did anything."""
    SNAPSHOT = auto()
    """An object that is always true, and holds the row if there is one."""
    EARLIER = auto()
    """What was there before the write."""
    ROW_AND_CREATED = auto()
    CHANGED_AND_DETAILS = auto()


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
    locks: bool | None = None
    """Whether the statement locks its rows; `None` leaves that as it was."""
    creates: bool = False
    """Whether it is an update that makes its row if that is absent."""
    conflict: Conflict | None = None
    overwrites: bool = False
    """Whether an upsert writes the same values to a row that is there."""
    missing: str = ""
    """The exception that it raises when there is no row."""
    is_sure: bool = False
    """Whether its answer is yes even when the row was already there."""
    names_no_key: bool = False
    """Whether it is an upsert that inserts, unless the row that it is given holds a unique key."""
    draws_key: bool = False
    """Whether it makes up a random key when it is given none."""
    refreshes: bool = False
    """Whether it makes a read overwrite what the session has already loaded."""
    expires: tuple[Expiry, ...] = ()
    is_opaque: bool = False
    """Whether it runs code in the store, which may do anything there."""
    caveat: Caveat | None = None
    """What may make it do something else. `hindsight` drops one that turns out not to apply."""
    variants: Mapping[str, Op] = field(default_factory=dict)
    """What it does instead when given one of these keywords or, in capitals, these texts."""


@dataclass(frozen=True)
class Advice:
    """How a fix is worded for a store. Each must be safe to follow as it stands."""

    claim: str
    """How to let a delivery through once. `{key}` stands for what tells deliveries apart."""
    lock: str = ""
    """How to make a test of a row's state atomic; empty if there is no plain way."""
    transaction: str = ""
    """How to commit two writes together; empty if there is no plain way."""
    moves_commit: bool = False
    """Whether that edits the commit, as opposed to wrapping the calls."""


@dataclass(frozen=True)
class Store:
    name: str
    ops: Mapping[str, Op]
    """A method that is not here leaves a gap. One that changes nothing of note is `SAME`."""
    advice: Advice | None
    autocommit: bool = True
    is_async: bool = False
    """Whether every statement has to be awaited."""
    is_ambient: bool = True
    """Whether a statement joins the transaction around it without being handed to it."""
    is_query_true: bool = False
    """Whether a query is true like any object, as opposed to being run when it is tested."""
    bases: tuple[str, ...] = ()
    """Prefixes of the qualified names of its models' base classes."""
    managers: tuple[str, ...] = ()
    """Attributes of a model class that start a query."""
    openers: tuple[str, ...] = ()
    """Methods, distinctive enough to need no type, that start a query on any receiver."""
    packages: tuple[str, ...] = ()
    """Prefixes of the qualified names of its clients, on which every method starts a query."""
    handles: tuple[str, ...] = ()
    """Prefixes of the other names that stand for the one connection which a thread has to it."""
    key: str = ""
    """The column that is unique by construction."""
    models: tuple[str, ...] = ()
    """Endings of the names of those base classes that make a model."""
    fields: tuple[str, ...] = ()
    """Endings of the names of the calls that declare a model's field."""
    saves: tuple[str, ...] = ()
    """Methods of a new model instance that write it."""
    keyed_save: Conflict | None = Conflict.ERROR
    """What `save()` does about the row whose key a new instance has. `None` if it only updates."""
    constraints: tuple[str, ...] = ()
    """Calls that declare a key of several columns."""
    increments: tuple[str, ...] = ()
    """Calls that wrap an amount to add to a column."""
    transactions: tuple[str, ...] = ()
    """Context managers and decorators that run their block as one transaction."""
    errors: tuple[str, ...] = ()
    """Exception classes that catch both an outage and a duplicate key."""
    outages: tuple[str, ...] = ()
    duplicates: tuple[str, ...] = ()

    @property
    def connection(self) -> str | None:
        """What a statement goes through when it is handed to no session or connection."""
        return self.name if self.autocommit else None


@dataclass(frozen=True)
class Mutex:
    made_by: str
    """A pattern for the qualified name of the call that makes one."""
    store: Store
    key: int | None = 0
    """The position of the argument that names it."""
    expires: tuple[Expiry, ...] = ()


def each(names: str, op: Op) -> dict[str, Op]:
    return dict.fromkeys(names.split(), op)


def with_async(ops: dict[str, Op]) -> dict[str, Op]:
    return ops | {f"a{name}": op for name, op in ops.items() if op.gives}


KEYWORDS = (Arg(Shape.KEYWORDS),)
EXPRESSIONS = (Arg(Shape.EXPRESSIONS),)
FIRST = (Arg(Shape.MAPPING),)
SECOND = (Arg(Shape.MAPPING, 1, "update"),)
DEFAULTS = (Arg(Shape.MAPPING, None, "defaults"),)
KEY = (Arg(Shape.SINGLE),)

ROW, ROWS, COUNT = Op(gives=Gives.ROW), Op(gives=Gives.ROWS), Op(gives=Gives.COUNT)
SAME = Op()
DELETE = Op(Kind.DELETE, Gives.CHANGED)
GET_OR_CREATE = Op(
    Kind.INSERT, Gives.ROW_AND_CREATED, KEYWORDS, KEYWORDS + DEFAULTS, conflict=Conflict.FETCH
)
UPDATE_OR_CREATE = replace(GET_OR_CREATE, updates=DEFAULTS, conflict=Conflict.UPDATE)
REPLACE = Op(Kind.INSERT, conflict=Conflict.UPDATE, is_sure=True, overwrites=True)


NOT_ON_SQLITE = (
    "SQLite ignores the lock: there, put the test into the update's filter, and do the work only "
    "if a row changed."
)
