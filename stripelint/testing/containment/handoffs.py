"""Follows work from the code that asks for it to the thread or event loop that does it.

The hooks stay for the life of the process, as work that outlives a check can hand on more.
"""

import _thread
import asyncio
import atexit
import multiprocessing.pool
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from itertools import islice
from typing import Any

from stripelint.testing.containment import scope, stacks, work
from stripelint.testing.containment.scope import State
from stripelint.testing.containment.wire import wrap

KIT_THREAD = "stripelint"
"""How the names of the kit's own threads start."""


def install() -> None:
    wrap(threading.Thread, "start", _start)
    wrap(threading.Condition, "notify", _notify)
    wrap(queue.Queue, "get", _get)
    wrap(_thread, "start_new_thread", _start_bare)
    wrap(multiprocessing.pool.Pool, "apply_async", _apply)
    wrap(multiprocessing.pool.Pool, "_map_async", _apply)
    wrap(ThreadPoolExecutor, "submit", _submit)
    wrap(ProcessPoolExecutor, "submit", _submit_to_process)
    wrap(asyncio.BaseEventLoop, "create_task", _create_task)
    wrap(asyncio.BaseEventLoop, "call_at", _call_at)
    wrap(asyncio.BaseEventLoop, "call_soon_threadsafe", _call_soon)
    wrap(asyncio.Queue, "put_nowait", _put)
    wrap(atexit, "register", _register)


def _start(start: Callable[..., None], thread: threading.Thread) -> None:
    owner = scope.threads[thread] = scope.current()
    piece: work.Started | None = None
    if owner.collects and not (thread.name.startswith(KIT_THREAD) or stacks.is_pool(thread)):
        if isinstance(thread, threading.Timer):
            piece = work.Timer(thread, owner)
        else:
            piece = work.Started(thread, owner)
        _follow(piece)
    start(thread)
    if piece:
        owner.add(piece)


def _follow(piece: work.OnThread) -> None:
    vars(piece.thread)["_stripelint_work"] = piece


def _piece(thread: threading.Thread) -> work.OnThread | None:
    return vars(thread).get("_stripelint_work")


def _notify(notify: Callable[..., None], condition: Any, n: int = 1) -> None:
    """Queues, events and semaphores all wake a thread this way."""
    owner = scope.current()
    if condition._waiters and owner.collects:
        woken = list(islice(condition._waiters, n))
        for thread in threading.enumerate():
            stack = stacks.frames(thread)
            if stacks.waiter(stack) in woken and _is_for_hire(thread):
                scope.threads[thread] = owner
                _follow(piece := work.Woken(thread, owner, stacks.position(stack)))
                owner.add(piece)
    notify(condition, n)


def _is_for_hire(thread: threading.Thread) -> bool:
    """False for a thread that is in the middle of something, which a wake-up only resumes."""
    if thread.name.startswith(KIT_THREAD) or thread in scope.hosts or stacks.is_pool(thread):
        return False
    piece = _piece(thread)
    return piece is None or piece.done() or scope.threads[thread].state is State.CLOSED


def _get(get: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    item = get(*args, **kwargs)
    thread = scope.running_thread()
    if thread and isinstance(piece := _piece(thread), work.Started):
        piece.has_a_job = True
    return item


def _submit(
    submit: Callable[..., Future[Any]], pool: Any, function: Any, /, *args: Any, **kwargs: Any
) -> Future[Any]:
    job = work.Job("the job", function)
    job.future = submit(pool, _carried(job, function), *args, **kwargs)
    scope.current().add(job)
    return job.future


def _carried(job: work.Job, function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, to run on another thread on behalf of the present caller."""
    owner = scope.current()

    def run(*args: Any, **kwargs: Any) -> Any:
        with scope.entered(owner):
            job.thread = threading.current_thread()
            try:
                return function(*args, **kwargs)
            finally:
                job.thread = None

    return run


def _apply(apply: Callable[..., Any], pool: Any, func: Any, *args: Any, **kwargs: Any) -> Any:
    job = work.PoolJob("the job", func)
    is_local = isinstance(pool, multiprocessing.pool.ThreadPool)
    job.result = apply(pool, _carried(job, func) if is_local else func, *args, **kwargs)
    scope.current().add(job)
    return job.result


def _start_bare(
    start: Callable[..., int], function: Any, args: Any, kwargs: dict[str, Any] | None = None
) -> int:
    if scope.current().state is State.FREE:
        return start(_carried(work.Job("the job", function), function), args, kwargs or {})
    thread = threading.Thread(None, function, None, args, kwargs, daemon=True)
    thread.start()
    return thread.ident or 0


def _submit_to_process(
    submit: Callable[..., Future[Any]], pool: Any, function: Any, /, *args: Any, **kwargs: Any
) -> Future[Any]:
    job = work.Job("the job", function)
    # The pool's processes are not this caller's work.
    with scope.entered(scope.UNKNOWN if scope.current().collects else scope.current()):
        job.future = submit(pool, function, *args, **kwargs)
    scope.current().add(job)
    return job.future


def _create_task(create: Callable[..., asyncio.Task[Any]], *args: Any, **kwargs: Any) -> Any:
    task = create(*args, **kwargs)
    scope.current().add(work.Task(task))
    return task


def _call_at(
    call_at: Callable[..., Any], loop: Any, when: float, callback: Any, *args: Any, **kwargs: Any
) -> Any:
    if not (owner := scope.current()).collects:
        return call_at(loop, when, callback, *args, **kwargs)
    piece = work.Callback(loop, callback, when - loop.time())
    piece.handle = call_at(loop, when, piece, *args, **kwargs)
    owner.add(piece)
    return piece.handle


def _call_soon(
    call_soon: Callable[..., Any], loop: Any, callback: Any, *args: Any, **kwargs: Any
) -> Any:
    if not ((owner := scope.current()).collects and loop.is_running()):
        return call_soon(loop, callback, *args, **kwargs)
    piece = work.Callback(loop, callback, 0)
    piece.handle = call_soon(loop, piece, *args, **kwargs)
    owner.add(piece)
    return piece.handle


def _put(put: Callable[..., None], jobs: Any, item: Any) -> None:
    getter = next((getter for getter in jobs._getters if not getter.done()), None)
    put(jobs, item)
    if getter and (owner := scope.current()).collects:
        for task in asyncio.all_tasks(getter.get_loop()):
            if getattr(task, "_fut_waiter", None) is getter:
                owner.add(work.WokenTask(task))


def _register(register: Callable[..., Any], function: Any, /, *args: Any, **kwargs: Any) -> Any:
    # Libraries register their own clean-up when they are first imported.
    if stacks.is_own(sys._getframe(2).f_code):
        scope.current().add(work.AtExit(function))
    return register(function, *args, **kwargs)
