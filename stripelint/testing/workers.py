"""The threads and event loops on which the application runs."""

import asyncio
import atexit
import inspect
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from stripelint.testing.containment import scope
from stripelint.testing.containment.handoffs import KIT_THREAD
from stripelint.testing.errors import CheckFailed

T = TypeVar("T")

DEADLINE = 60
_TURN = 0.01
_callers_loop: ContextVar[asyncio.AbstractEventLoop] = ContextVar("callers_loop")


class Workers:
    """Two of each, as in a deployment with two processes. Number 0 does all but the races."""

    def __init__(self, stack: ExitStack) -> None:
        self.share_loop = False
        """Set for async database drivers, whose pooled connections belong to one loop."""
        self._stack = stack
        self._threads: dict[int, ThreadPoolExecutor] = {}
        self._loops = {0: loop} if (loop := _callers_loop.get(None)) else {}

    def call(self, function: Callable[[], Any], worker: int = 0) -> Any:
        """Call a function of the user's, which may be async."""
        result = function()
        if not inspect.isawaitable(result):
            return result
        number = 0 if self.share_loop else worker
        if number not in self._loops:
            self._loops[number] = self._stack.enter_context(_running(_loop(number)))
        job = asyncio.run_coroutine_threadsafe(_awaited(result), self._loops[number])
        return result_of(job)

    def enter(self, manager: AbstractAsyncContextManager[None]) -> None:
        """Stay inside `manager` for the rest of the check."""
        self.call(manager.__aenter__)
        self._stack.callback(self.call, lambda: manager.__aexit__(None, None, None))

    def submit(self, worker: int, function: Callable[[], T]) -> Future[T]:
        if worker not in self._threads:
            self._threads[worker] = self._stack.enter_context(_thread())
        return self._threads[worker].submit(function)


async def beside_the_loop(check: Callable[[], T]) -> T:
    """Run a check on a thread, and leave the caller's event loop to the application."""
    loop, context = asyncio.get_running_loop(), copy_context()
    context.run(_callers_loop.set, loop)
    with _thread() as thread:
        job = asyncio.wrap_future(thread.submit(context.run, check))
        try:
            # An `asyncio.Lock` that is released on the other worker's loop does not wake this one.
            while not job.done():
                await asyncio.wait([job], timeout=_TURN)
        finally:
            # A check cannot be interrupted, and needs this loop to take its patches off.
            await asyncio.wait([job])
    return job.result()


async def _awaited(work: Awaitable[T]) -> T:
    return await work


def django_connections() -> list[Any]:
    """Those that Django has opened in this thread."""
    if "django.db" not in sys.modules or not sys.modules["django.conf"].settings.configured:
        return []
    return list(sys.modules["django.db"].connections.all(initialized_only=True))


def result_of(job: Future[T]) -> T:
    try:
        return job.result(DEADLINE)
    except TimeoutError:
        if job.done():
            raise
        raise CheckFailed(f"The application did not answer in {DEADLINE} seconds.") from None


@cache
def _loop(number: int) -> asyncio.AbstractEventLoop:
    """The same for every check, since an application's pool may keep connections tied to it."""
    loop = asyncio.new_event_loop()
    atexit.register(_close, loop)
    return loop


def _close(loop: asyncio.AbstractEventLoop) -> None:
    if not loop.is_running():
        for task in asyncio.all_tasks(loop):
            task.cancel()
        loop.run_until_complete(asyncio.sleep(0))
        loop.close()


@contextmanager
def _running(loop: asyncio.AbstractEventLoop) -> Iterator[asyncio.AbstractEventLoop]:
    """Between checks the loop stands still, so no task on it can call Stripe without the fake."""
    stop = threading.Event()

    async def turn() -> None:
        # An `asyncio.Lock` that is released on the other worker's loop does not wake this one.
        while not stop.is_set():
            await asyncio.sleep(_TURN)
        # Lets the tasks that have been cancelled unwind.
        await asyncio.sleep(0)

    thread = threading.Thread(None, loop.run_until_complete, KIT_THREAD, [turn()], daemon=True)
    with scope.entered(scope.UNKNOWN):
        thread.start()
    try:
        yield loop
    finally:
        stop.set()
        thread.join(DEADLINE)


@contextmanager
def _thread() -> Iterator[ThreadPoolExecutor]:
    executor = ThreadPoolExecutor(1, KIT_THREAD)
    try:
        yield executor
    finally:
        # Django keeps a connection for each thread, and cannot drop its test database under one.
        executor.submit(lambda: [each.close() for each in django_connections()]).exception(DEADLINE)
        executor.shutdown(wait=False)
