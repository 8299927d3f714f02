"""Waits for the work that a delivery sets going, and stops what would outlive the check."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from stripelint.testing.containment import scope, stacks, work
from stripelint.testing.containment.scope import Scope, State

_TICK = 0.002
# A timer may set another, and one that repeats always does.
_ROUNDS = 3
_MOST_TASKS = 200


class Outlived(Exception):  # noqa: N818 - a verdict
    """Its text says what the application left going."""


class Leftovers:
    """One for each check."""

    def __init__(self, late_calls: list[str]) -> None:
        late_calls.clear()
        self._late_calls = late_calls
        self._services: dict[Hashable, tuple[Scope, list[work.Work]]] = {}
        """What has been left going once. A service is not started a second time."""
        self._polling = Scope(State.POLLING)
        self._has_pollers = False
        self._resting: dict[threading.Thread, stacks.Position] = {}
        for thread in set(threading.enumerate()) - {threading.current_thread()}:
            self._classify(thread)

    def _classify(self, thread: threading.Thread) -> None:
        if scope.threads.get(thread, scope.UNKNOWN).state is State.STOPPED:
            return
        stack = stacks.frames(thread)
        if stacks.polls(stack):
            scope.threads[thread] = self._polling
            self._has_pollers = True
        elif stacks.awaits_a_simple_queue(stack):
            self._resting[thread] = stacks.position(stack)

    @contextmanager
    def awaited(self, own: Scope) -> Iterator[None]:
        """Run the block in `own`, wait for the work that it handed on, and run its tasks."""
        try:
            with scope.entered(own):
                yield
        finally:
            self._settle(own)

    def finish(self) -> None:
        """After the last run: the threads whose work could not be followed get time to show it."""
        own = Scope()
        if self._has_pollers:
            _wait(own, lambda: bool(self._late_calls))
        if self._resting:
            time.sleep(_TICK)
        for thread, rest in self._resting.items():
            scope.threads[thread] = own
            own.add(work.Woken(thread, own, rest))
        self._settle(own)

    def _settle(self, own: Scope) -> None:
        def only_far_off() -> bool:
            return all(piece.far_off for piece in own.unfinished())

        _wait(own, only_far_off)
        taken = 0
        while own.waiting:
            if (taken := taken + 1) > _MOST_TASKS:
                raise Outlived(f"the task {own.waiting[0].name} is queued again and again")
            with scope.entered(own):
                own.waiting.pop(0).run()
            _wait(own, only_far_off)
        own.state = State.OVERDUE
        for _ in range(_ROUNDS):
            if timers := [piece for piece in own.unfinished() if piece.far_off]:
                with scope.entered(own):
                    for piece in timers:
                        piece.hurry()
                _wait(own, only_far_off)
        left = own.unfinished() + [work.LateWrite(label) for label in own.overdue_writes]
        own.state = State.CLOSED
        own.work.clear()
        culprits = [
            piece
            for piece in left
            if piece.identity in self._services or not piece.may_be_a_service()
        ]
        if culprits:
            self._stop(own, culprits)
            raise Outlived(f"{culprits[0].label} goes on after the answer")
        if self._late_calls:
            own.state = State.STOPPED
            raise Outlived(f"{self._late_calls.pop()} is called after the answer")
        for piece in left:
            self._services.setdefault(piece.identity, (own, []))[1].append(piece)
            if isinstance(piece, work.Started):
                self._classify(piece.thread)

    def _stop(self, own: Scope, culprits: list[work.Work]) -> None:
        groups = [(own, culprits)]
        groups += [
            self._services.pop(i) for i in {c.identity for c in culprits} & {*self._services}
        ]
        for owner, pieces in groups:
            owner.state = State.STOPPED
            for piece in pieces:
                if not piece.done():
                    piece.stop()


def _wait(own: Scope, is_over: Callable[[], bool]) -> None:
    """Counts naps and not seconds, so that the wait grows when the machine is busy."""
    naps = 0
    while not is_over() and naps * _TICK < work.GRACE:
        time.sleep(_TICK if naps > 4 else _TICK / 20)
        naps = 0 if own.held else naps + 1
