"""The points at which the kit can hold or fail an application: its reads, writes and calls."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto


class Kind(Enum):
    BEGIN = auto()
    """Opens a transaction and takes no lock."""
    READ = auto()
    LOCK = auto()
    WRITE = auto()
    COMMIT = auto()
    FETCH = auto()
    """A Stripe call that changes nothing."""
    CALL = auto()
    """A Stripe call that may change something."""


WRITES = frozenset({Kind.WRITE, Kind.COMMIT})
CALLS = frozenset({Kind.FETCH, Kind.CALL})


@dataclass(frozen=True)
class Link:
    """What the kit can learn about the database connection that an operation uses."""

    vendor: str
    in_transaction: Callable[[], bool]
    blocks_another: Callable[[], bool]
    """Whether the server says that another connection waits for this one. PostgreSQL only."""
    rows_changed: Callable[[], int]
    """Since the connection was opened. SQLite only."""
    give_up_locks: Callable[[], None]
    """Commits behind the application's back, and opens a transaction like the last. SQLite only."""
    look: Callable[[], Awaitable[None]] | None = None
    """Brings `blocks_another` up to date, for a driver that can only be awaited."""


@dataclass(frozen=True)
class Operation:
    kind: Kind
    label: str
    link: Link | None = None
    awaited: bool = False
    """Whether it is made through an async driver or client."""
    tables: frozenset[str] = frozenset()
    only_adds: bool = False
    """Whether it is an insert that changes no row that exists."""
    rows_before: int = 0
    """What `link.rows_changed` said just before it."""
    continues: bool = False
    """Whether a transaction was open just before it."""
    blocks_loop: bool = False
    """Whether holding it would keep its event loop from running another delivery."""


@dataclass(frozen=True)
class Message:
    """A task on its way to a worker."""

    name: str
    run: Callable[[], object]
    comes_again: bool
    """Whether it is acknowledged only after the work, so that a broker may send it twice."""
