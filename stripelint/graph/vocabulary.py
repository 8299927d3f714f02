"""The one vocabulary into which every store's methods are translated."""

from enum import Enum, auto


class Kind(Enum):
    READ = auto()
    LOCK = auto()
    UNLOCK = auto()
    """Gives back the lock that has the same resource and condition."""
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


class Caveat(Enum):
    """Why a statement that was read may still not do what its effect says."""

    IDLE_TEST = "is read, but the test of the result has one answer whatever is found"
    UPSERT_COUNT = "is upserted, and MySQL's row count may not tell a new row from an old one"
    OVERWRITTEN = "is updated, and then an instance that holds the old values is saved"
    DISCARDED = "is changed, and then read again before it is saved"
    OTHER_DATABASE = "may be in another database than the transaction around it"
    UNWATCHED = "is changed outside the transaction that a `WATCH` would abort"
    IN_MEMORY = "is in a database that each process keeps in its own memory"
    TRIGGER = "has a trigger, which is not followed"
