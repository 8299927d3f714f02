"""The kinds of work that can go on after the application has answered."""

import asyncio
import atexit
import ctypes
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any

from stripelint.testing.containment import scope, stacks
from stripelint.testing.errors import Stopped

GRACE = 1.0
"""How many seconds the kit waits for work."""


class Work:
    far_off = False
    """Whether it is due too late to be waited for."""

    def __init__(self, kind: str, function: Any, place: object = None) -> None:
        while isinstance(function, partial):
            function = function.func
        name = getattr(function, "__qualname__", type(function).__qualname__)
        self.label = f"{kind} {name.rpartition('<locals>.')[2]}"
        self.identity: Hashable = kind, name, place
        """The same each time that the application starts this work."""

    def done(self) -> bool:
        raise NotImplementedError

    def may_be_a_service(self) -> bool:
        """Whether it could be something that is started once and then lives with the process."""
        return True

    def hurry(self) -> None:
        """If it waits for a time, let that time have come."""

    def stop(self) -> None:
        raise NotImplementedError


def _target(thread: threading.Thread) -> Any:
    return getattr(thread, "function", None) or getattr(thread, "_target", None) or thread


def _silence(thread: threading.Thread) -> None:
    """Otherwise pytest lays the thread's end at the door of whichever test is running then."""
    vars(thread)["_invoke_excepthook"] = lambda _: None


def _interrupt(thread: threading.Thread) -> None:
    """Raise `Stopped` in the thread as soon as it runs again."""
    ident = ctypes.c_ulong(thread.ident or 0)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(Stopped))


class OnThread(Work):
    def __init__(self, kind: str, thread: threading.Thread, owner: scope.Scope) -> None:
        super().__init__(kind, _target(thread))
        self.thread = thread
        self._owner = owner

    def done(self) -> bool:
        return (
            not self.thread.is_alive()
            or scope.threads.get(self.thread) is not self._owner
            or stacks.awaits_a_queue(stacks.frames(self.thread))
        )


class Started(OnThread):
    def __init__(self, thread: threading.Thread, owner: scope.Scope) -> None:
        super().__init__("the thread", thread, owner)
        self.has_a_job = False

    def may_be_a_service(self) -> bool:
        return not self.has_a_job and stacks.is_endless(stacks.frames(self.thread))

    def stop(self) -> None:
        _silence(self.thread)
        _interrupt(self.thread)


class Timer(Started):
    thread: threading.Timer

    def __init__(self, thread: threading.Timer, owner: scope.Scope) -> None:
        super().__init__(thread, owner)
        self.label = self.label.replace("thread", "timer", 1)
        self.far_off = thread.interval >= GRACE

    def may_be_a_service(self) -> bool:
        return self.far_off or super().may_be_a_service()

    def hurry(self) -> None:
        timer = self.thread
        if self.far_off and not timer.finished.is_set():
            timer.cancel()
            early = threading.Timer(0, timer.function, timer.args, timer.kwargs)
            early.daemon = True
            _silence(early)
            early.start()

    def stop(self) -> None:
        self.thread.cancel()
        super().stop()


class Woken(OnThread):
    """A thread that was waiting already. It is done when it waits in the same place again."""

    def __init__(self, thread: threading.Thread, owner: scope.Scope, rest: stacks.Position) -> None:
        super().__init__("a job of the thread", thread, owner)
        self._rest = rest

    def done(self) -> bool:
        stack = stacks.frames(self.thread)
        waits = stacks.waiter(stack) or stacks.awaits_a_simple_queue(stack)
        return super().done() or (bool(waits) and stacks.position(stack) == self._rest)

    def may_be_a_service(self) -> bool:
        return False

    def stop(self) -> None:
        # Later tests need the thread, so it is only kept from calling and writing.
        _silence(self.thread)


class Job(Work):
    """Given to an executor."""

    future: Future[Any] | None = None
    thread: threading.Thread | None = None

    def done(self) -> bool:
        return self.future is None or self.future.done()

    def may_be_a_service(self) -> bool:
        return self.thread is not None and stacks.is_endless(self._own_frames())

    def _own_frames(self) -> list[FrameType]:
        assert self.thread is not None
        return [frame for frame in stacks.frames(self.thread) if stacks.is_own(frame.f_code)]

    def stop(self) -> None:
        if self.future and not self.future.cancel() and (thread := self.thread):
            _interrupt(thread)


class PoolJob(Job):
    """Given to a pool of `multiprocessing`, which cannot take it back."""

    result: Any

    def done(self) -> bool:
        return bool(self.result.ready())

    def stop(self) -> None:
        if thread := self.thread:
            _interrupt(thread)


def _soon(loop: asyncio.AbstractEventLoop, function: Callable[[], object]) -> None:
    # The loop may have been closed meanwhile.
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(function)


class Task(Work):
    def __init__(self, task: asyncio.Task[Any]) -> None:
        coroutine: Any = task.get_coro()
        super().__init__("the task", coroutine, task.get_loop())
        self.task = task

    def done(self) -> bool:
        return self.task.done() or self.task.get_loop().is_closed() or self._awaits_a_queue()

    def _frames(self) -> list[FrameType]:
        found = []
        coroutine: Any = self.task.get_coro()
        while frame := getattr(coroutine, "cr_frame", None):
            found.append(frame)
            coroutine = coroutine.cr_await
        return found[::-1]

    def _awaits_a_queue(self) -> bool:
        stack = self._frames()
        if not stack or stack[0].f_code is not asyncio.Queue.get.__code__:
            return False
        names = stack[0].f_locals
        return bool(names.get("getter") in names["self"]._getters)

    def may_be_a_service(self) -> bool:
        return stacks.is_endless(self._frames())

    def stop(self) -> None:
        _soon(self.task.get_loop(), self.task.cancel)


class WokenTask(Task):
    """A task that was waiting for a queue."""

    def may_be_a_service(self) -> bool:
        return False


class Callback(Work):
    """Given to an event loop, for now or for later."""

    handle: asyncio.Handle

    def __init__(
        self, loop: asyncio.AbstractEventLoop, function: Callable[..., object], delay: float
    ) -> None:
        super().__init__("the callback", function, loop)
        self.far_off = delay >= GRACE
        self._loop = loop
        self._function = function
        self._has_run = False

    def __call__(self, *args: object) -> None:
        try:
            self._function(*args)
        finally:
            self._has_run = True

    def done(self) -> bool:
        return self._has_run or self.handle.cancelled() or self._loop.is_closed()

    def hurry(self) -> None:
        def run() -> None:
            if not self.done():
                self.handle._run()
                self.handle.cancel()

        if self.far_off:
            self.far_off = False
            _soon(self._loop, run)

    def stop(self) -> None:
        self._function = lambda *_: None


class AtExit(Work):
    far_off = True

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__("the exit handler", function)
        self._function = function

    def done(self) -> bool:
        return False

    def stop(self) -> None:
        atexit.unregister(self._function)


class Child(Work):
    def __init__(self, name: str, is_alive: Callable[[], bool], kill: Callable[[], None]) -> None:
        super().__init__(f"the process {name}", "")
        self.label = f"the process {name}"
        self._is_alive = is_alive
        self._kill = kill

    def done(self) -> bool:
        try:
            return not self._is_alive()
        except ValueError:
            # The application has closed it.
            return True

    def stop(self) -> None:
        self._kill()


class LateWrite(Work):
    """Made when a timer was fired early."""

    def __init__(self, statement: str) -> None:
        super().__init__(statement, "")
        self.label = f"the work that leads to {statement}"

    def done(self) -> bool:
        return True
