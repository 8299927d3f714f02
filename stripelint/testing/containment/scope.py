"""On whose behalf the running code works: a delivery, a fake Stripe's block, or another test."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from stripelint.testing.operations import Message

if TYPE_CHECKING:
    from stripelint.testing.containment.work import Work


class State(Enum):
    OPEN = auto()
    """The kit waits for what it hands to threads, loops and processes."""
    OVERDUE = auto()
    """The wait is over, and its timers are fired early to see what they would do."""
    CLOSED = auto()
    """What is left of it are services, which work for whichever check is running."""
    POLLING = auto()
    """A thread that wakes by the clock, and so works for no delivery."""
    STOPPED = auto()
    """It outlived its check, and may neither call Stripe nor write."""
    FREE = auto()
    """Other tests, since the latest check."""
    SUPERSEDED = auto()
    """Other tests, before the latest check, which may have given their threads work."""


@dataclass(eq=False)
class Scope:
    state: State = State.OPEN
    work: list["Work"] = field(default_factory=list)
    held: bool = False
    """Set while the kit itself holds up its work, which is then not late."""
    overdue_writes: list[str] = field(default_factory=list)
    waiting: list[Message] = field(default_factory=list)
    """The tasks that it has queued, and that no worker has taken yet."""

    @property
    def collects(self) -> bool:
        return self.state in (State.OPEN, State.OVERDUE)

    def add(self, work: "Work") -> None:
        if self.collects:
            self.work.append(work)

    def unfinished(self) -> list["Work"]:
        while True:
            # A piece may hand on another just before it ends.
            count = len(self.work)
            left = [work for work in self.work[:count] if not work.done()]
            if count == len(self.work):
                return left


UNKNOWN = Scope(State.CLOSED)
threads: WeakKeyDictionary[threading.Thread, Scope] = WeakKeyDictionary()
hosts: list[threading.Thread] = []
"""The thread of each fake Stripe's block that is open."""
context: ContextVar[Scope] = ContextVar("scope")
"""Comes before `threads`, since one thread runs the tasks and jobs of many."""


def current() -> Scope:
    scope = context.get(None)
    if scope is None or scope.state is State.SUPERSEDED:
        thread = running_thread()
        return threads.get(thread, UNKNOWN) if thread else UNKNOWN
    return scope


def running_thread() -> threading.Thread | None:
    """In a thread that is still starting, `current_thread` would invent one, and so recurse."""
    thread: threading.Thread | None = vars(threading)["_active"].get(threading.get_ident())
    return thread


@contextmanager
def entered(scope: Scope) -> Iterator[Scope]:
    token = context.set(scope)
    try:
        yield scope
    finally:
        context.reset(token)
