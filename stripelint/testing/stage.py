"""Sees each operation of the running delivery, and decides whether it waits or fails."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile

from stripelint.testing.adversary import Adversary
from stripelint.testing.containment import block, scope
from stripelint.testing.containment.scope import Scope, State
from stripelint.testing.operations import WRITES, Kind, Operation

_POLL = 0.0005
# How long a delivery may make no progress before it is taken to wait for a lock that the kit
# cannot see. SQLite's and PostgreSQL's locks are recognised without waiting.
_PATIENCE = 0.5


@dataclass(eq=False)
class Attempt(Scope):
    """One delivery of an event, or one call of an action, with all that it sets going."""

    fault: tuple[Adversary, int] | None = None
    """What goes wrong, and at which operation."""
    race: "Race | None" = None
    operations: list[Operation] = field(default_factory=list)
    done: bool = False

    def must_wait(self) -> bool:
        self.held = self.race is not None and not self.race.may_go(self)
        return self.held

    def blocks(self, rival: "Attempt") -> bool:
        """Whether `rival` waits for a database lock that this attempt holds."""
        before = reversed(self.operations[:-1])
        held = list(takewhile(lambda o: o.kind not in (Kind.BEGIN, Kind.COMMIT), before))
        link = next((operation.link for operation in held if operation.link), None)
        if link is None or not rival.operations or not link.in_transaction():
            return False
        if link.vendor != "sqlite":
            return link.blocks_another()
        # SQLite has one writer at a time, and its commit also waits for those who have read.
        wanted = rival.operations[-1].kind
        if wanted is Kind.COMMIT:
            return not any(operation.kind in (Kind.WRITE, Kind.LOCK) for operation in held)
        return wanted in (Kind.WRITE, Kind.LOCK)


class Race:
    """Lets one of two attempts run at a time.

    The first runs up to its operation number `point`. The second then runs until it ends or waits
    for the first, and from there on the turn changes only for those two reasons.
    """

    def __init__(self, first: Attempt, second: Attempt, point: int) -> None:
        first.race = second.race = self
        self.second_may_start = threading.Event()
        self.forced = False
        """Whether the second attempt really ran while the first was held."""
        self._first, self._second, self._point = first, second, point
        self._turn = first
        self._progressed = time.monotonic()

    def note(self, attempt: Attempt) -> None:
        """`attempt` has reached another operation."""
        if attempt is self._turn:
            self._progressed = time.monotonic()
        if attempt is self._first and len(attempt.operations) == self._point + 1:
            self._turn = self._second
            self.second_may_start.set()

    def may_go(self, attempt: Attempt) -> bool:
        rival = self._turn
        if rival is attempt:
            return True
        stuck = time.monotonic() - self._progressed > _PATIENCE
        if not (rival.done or stuck or attempt.blocks(rival)):
            return False
        if attempt is self._first:
            # A rival that is stuck before its first operation waits for a lock in the process,
            # unless it has no way to run at all because this attempt holds their event loop.
            self.forced |= rival.done or bool(rival.operations) or not _holds_a_loop(attempt)
        self._turn, self._progressed = attempt, time.monotonic()
        return True


def _holds_a_loop(attempt: Attempt) -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return not attempt.operations[-1].awaited


class Stage:
    def __init__(self) -> None:
        self.late_calls: list[str] = []
        """Stripe calls that were refused because no delivery was waiting for them."""
        self._alone: Attempt | None = None
        """For a thread whose work could not be followed, such as that of a live server."""

    @contextmanager
    def running(self, attempt: Attempt) -> Iterator[None]:
        self._alone = None if attempt.race else attempt
        try:
            yield
        finally:
            self._alone = None
            attempt.done = True
            if attempt.race:
                attempt.race.second_may_start.set()

    def reach(
        self, operation: Operation, sleep: Callable[[float], object] = time.sleep
    ) -> Adversary | None:
        """Call before an operation. Returns when it may run, with the fault that it must suffer."""
        attempt, fault = self._record(operation)
        while attempt and attempt.must_wait():
            sleep(_POLL)
        return fault

    async def reach_async(self, operation: Operation) -> Adversary | None:
        attempt, fault = self._record(operation)
        while attempt and attempt.must_wait():
            await asyncio.sleep(_POLL)
        return fault

    def _record(self, operation: Operation) -> tuple[Attempt | None, Adversary | None]:
        owner = scope.current()
        if owner.state in (State.STOPPED, State.OVERDUE, State.POLLING):
            self._judge_late(owner, operation)
            return None, None
        attempt = owner if isinstance(owner, Attempt) and not owner.done else self._alone
        if attempt is None:
            return None, None
        attempt.operations.append(operation)
        if attempt.race:
            attempt.race.note(attempt)
        if attempt.fault and attempt.fault[1] == len(attempt.operations) - 1:
            return attempt, attempt.fault[0]
        return attempt, None

    def _judge_late(self, owner: Scope, operation: Operation) -> None:
        if owner.state is State.STOPPED:
            if operation.kind in WRITES:
                block.refuse("write")
        elif operation.kind is Kind.CALL:
            self.late_calls.append(operation.label)
            block.refuse("call to Stripe")
        elif operation.kind is Kind.WRITE and owner.state is State.OVERDUE:
            owner.overdue_writes.append(operation.label)
