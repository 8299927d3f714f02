"""Sees each operation of the running delivery, and decides whether it waits or fails."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import FrameType

from stripelint.testing.adversary import Adversary
from stripelint.testing.containment import block, scope
from stripelint.testing.containment.scope import Scope, State
from stripelint.testing.errors import NotModelled
from stripelint.testing.operations import WRITES, Kind, Operation
from stripelint.testing.race import POLL, Attempt


class Stage:
    def __init__(self, gaps: list[NotModelled]) -> None:
        self.gaps = gaps
        self.late_calls: list[str] = []
        """Stripe calls that were refused because no delivery was waiting for them."""
        self.days_later: set[object] | None = None
        """While the application's clock is ahead: the keys that stores have aged to match."""
        self.doubts: list[str] = []
        """What a store has seen that would go otherwise in a real deployment."""
        self._alone: Attempt | None = None
        """For a thread whose work could not be followed, such as that of a live server."""

    @contextmanager
    def running(self, attempt: Attempt) -> Iterator[None]:
        self._alone = None if attempt.race else attempt
        try:
            yield
        finally:
            self._alone = None
            attempt.done, attempt.hook = True, None
            if attempt.race:
                attempt.race.paused.set()

    @property
    def attempt(self) -> Attempt | None:
        """The one that the calling code works for."""
        owner = scope.current()
        return owner if isinstance(owner, Attempt) and not owner.done else self._alone

    def reach(
        self,
        operation: Operation,
        sleep: Callable[[float], object] = time.sleep,
        hook: FrameType | None = None,
    ) -> Adversary | None:
        """Call before an operation. Returns when it may run, with the fault that it must suffer."""
        attempt, fault = self._record(operation, hook)
        while attempt and attempt.must_wait():
            sleep(POLL)
        return fault

    async def reach_async(self, operation: Operation) -> Adversary | None:
        attempt, fault = self._record(operation, None)
        while attempt and attempt.must_wait():
            if (link := attempt.locking()) and link.look:
                await link.look()
            await asyncio.sleep(POLL)
        return fault

    def _record(
        self, operation: Operation, hook: FrameType | None
    ) -> tuple[Attempt | None, Adversary | None]:
        owner = scope.current()
        if owner.state in (State.STOPPED, State.OVERDUE, State.POLLING):
            self._judge_late(owner, operation)
            return None, None
        if (attempt := self.attempt) is None:
            return None, None
        if not operation.awaited and asyncio._get_running_loop():
            operation = replace(operation, blocks_loop=True)
        attempt.operations.append(operation)
        if attempt.race:
            attempt.hook = hook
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
