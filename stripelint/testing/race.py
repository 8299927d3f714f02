"""One delivery, and how it takes turns with others."""

import dis
import threading
from dataclasses import dataclass, field
from enum import Enum
from types import FrameType

from stripelint.testing.adversary import Adversary
from stripelint.testing.containment.scope import Scope
from stripelint.testing.operations import Kind, Link, Message, Operation

POLL = 0.0005
PATIENCE = 0.5
"""How long a delivery may make no progress before it is taken to wait for a lock.

SQLite's and PostgreSQL's locks are recognised without waiting.
"""


@dataclass(eq=False)
class Attempt(Scope):
    """One delivery of an event, or one call of an action, with all that it sets going."""

    fault: tuple[Adversary, int] | None = None
    """What goes wrong, and at which operation."""
    race: "Race | None" = None
    operations: list[Operation] = field(default_factory=list)
    hook: FrameType | None = None
    """In a race: the frame of the user's hook, if that reported the latest operation."""
    done: bool = False
    messages: list[Message] = field(default_factory=list)
    """The tasks that it has queued."""

    def must_wait(self) -> bool:
        self.held = self.race is not None and not self.race.may_go(self)
        return self.held

    def transaction(self) -> tuple[Link | None, list[Operation]]:
        """The connection that it used before its latest operation, and what is open there."""
        held: list[Operation] = []
        for operation in reversed([each for each in self.operations[:-1] if each.link]):
            if operation.kind in (Kind.BEGIN, Kind.COMMIT) or (held and not held[0].continues):
                break
            held.insert(0, operation)
        link = held[-1].link if held else None
        return link, held if link and link.in_transaction() else []

    def locking(self) -> Link | None:
        """The connection on which it may hold a lock. Any other may be back in its pool."""
        link, held = self.transaction()
        if held:
            return link
        # An advisory lock lasts until it is given up.
        locks = (each.link for each in self.operations[:-1] if each.kind is Kind.LOCK)
        return next((each for each in locks if each and each.vendor == "postgresql"), None)

    def blocks(self, rival: "Attempt") -> bool:
        """Whether `rival` waits for a database lock that this attempt holds."""
        link, held = self.locking(), self.transaction()[1]
        if link is None or not rival.operations:
            return False
        if link.vendor != "sqlite":
            return link.blocks_another()
        # SQLite has one writer at a time, and its commit also waits for those who have read.
        wanted = rival.operations[-1].kind
        if wanted is Kind.COMMIT:
            return not any(operation.kind in (Kind.WRITE, Kind.LOCK) for operation in held)
        return wanted in (Kind.WRITE, Kind.LOCK)

    def may_be_inside_a_store(self) -> bool:
        """Whether it may wait for a lock of a store whose locks the kit cannot see."""
        if self.hook:
            return "RETURN" not in dis.opname[self.hook.f_code.co_code[self.hook.f_lasti]]
        link = self.operations[-1].link if self.operations else None
        return link is not None and link.vendor not in ("sqlite", "postgresql")


class Hindrance(Enum):
    """Why a race that the application survived shows nothing."""

    ONE_LOOP = (
        "no second delivery could run while the first was held. Pass the application itself to "
        "`Harness`, not a client that serves one request at a time"
    )
    ONE_PROCESS = (
        "the second delivery is kept out by something that the kit cannot see. A lock or flag in "
        "one process does not stop another (PAY302); for a shared store, pass `store=`"
    )


class Race:
    """Holds one attempt before its operation number `point`, while others run one after another.

    It goes on when it is released, or when a rival waits for it. From then on the turn changes only
    when the one that has it ends or waits for the other.
    """

    def __init__(self, first: Attempt, point: int, *, loose: bool) -> None:
        """With `loose`, SQLite's locks are given up where a server would have taken none."""
        first.race = self
        self.first, self.point = first, point
        self.paused = threading.Event()
        """Set when the first attempt is held, or has ended without getting that far."""
        self.resumed = False
        self.hindrance: Hindrance | None = None
        self.is_serialised = False
        """Whether SQLite keeps rivals out at this point, although a server would not."""
        self._loose = loose
        self._turn: Attempt | None = first
        self._idle_polls = 0
        self._usual_seconds, self._usual_operations = 0.0, 0

    def meet(self, rival: Attempt, usual_seconds: float, usual_operations: int) -> None:
        rival.race = self
        self._usual_seconds, self._usual_operations = usual_seconds, usual_operations
        self._turn, self._idle_polls = rival, 0

    def release(self) -> None:
        self.resumed, self._turn = True, self.first

    def note(self, attempt: Attempt) -> None:
        """`attempt` has reached another operation."""
        if attempt is self._turn:
            self._idle_polls = 0
        if attempt is self.first and len(attempt.operations) == self.point + 1:
            link, held = attempt.transaction()
            self.is_serialised = link is not None and _only_sqlite_locks(link, held)
            if link and self.is_serialised and self._loose:
                link.give_up_locks()
            self._turn = None
            self.paused.set()

    def may_go(self, attempt: Attempt) -> bool:
        rival = self._turn
        if rival is attempt:
            return True
        if rival is None or (rival.done and not self.resumed):
            return False
        # Polls and not seconds, so that the wait grows when the machine is busy.
        self._idle_polls += 1
        is_loose = self._loose and self.is_serialised and not self.resumed
        if not (rival.done or self._spins(rival) or (not is_loose and attempt.blocks(rival))):
            if self._idle_polls * POLL < PATIENCE + 2 * self._usual_seconds:
                return False
            if not self.resumed:
                self.hindrance = self._hindrance(rival, is_loose)
        self.resumed, self._turn, self._idle_polls = True, attempt, 0
        return True

    def _spins(self, rival: Attempt) -> bool:
        """Whether it asks for a lock again and again."""
        latest = {operation.label for operation in rival.operations[-3:]}
        extra = len(rival.operations) - self._usual_operations
        return not self.resumed and extra > 2 and len(latest) == 1

    def _hindrance(self, rival: Attempt, is_loose: bool) -> Hindrance | None:
        if not rival.operations and self.first.operations[-1].blocks_loop:
            # A lock that is not awaited looks the same from here, and is no better.
            return Hindrance.ONE_LOOP
        link, held = self.first.transaction()
        # A pragma waits for SQLite's lock too, and is no operation.
        has_lock = link and link.vendor == "sqlite" and held and not is_loose
        if has_lock or rival.may_be_inside_a_store():
            return None
        return Hindrance.ONE_PROCESS


def _only_sqlite_locks(link: Link, held: list[Operation]) -> bool:
    """Whether a transaction has read, and has locked no row that another could want."""
    if link.vendor != "sqlite" or not any(operation.kind is Kind.READ for operation in held):
        return False
    after = [operation.rows_before for operation in held[1:]] + [link.rows_changed()]
    return all(
        operation.kind is Kind.READ
        or (operation.kind is Kind.WRITE and (operation.only_adds or operation.rows_before == rows))
        for operation, rows in zip(held, after, strict=True)
    )
