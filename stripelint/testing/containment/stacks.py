"""Tells from a thread's stack what it is waiting for."""

import dis
import linecache
import queue
import site
import sys
import sysconfig
import threading
from collections.abc import Sequence
from functools import cache
from traceback import walk_stack
from types import CodeType, FrameType
from typing import Any, TypeAlias

Position: TypeAlias = tuple[tuple[CodeType, int], ...]

_WAIT = threading.Condition.wait.__code__
_EVENT_WAIT = threading.Event.wait.__code__
_QUEUE_GET = queue.Queue.get.__code__
# The jobs of these pools are followed or awaited, so their threads need no watching.
_POOLS = (
    "aiosqlite",
    "concurrent.futures",
    "grpc._cython",
    "multiprocessing.pool",
    "multiprocessing.queues",
)


def frames(thread: threading.Thread) -> list[FrameType]:
    """Innermost first."""
    top = sys._current_frames().get(thread.ident or 0)
    return [frame for frame, _ in walk_stack(top)] if top else []


def position(stack: Sequence[FrameType]) -> Position:
    return tuple((frame.f_code, frame.f_lineno) for frame in stack if is_own(frame.f_code))


def is_own(code: CodeType) -> bool:
    """Whether it is the application's, and not that of Python, a library or the kit."""
    return is_own_file(code.co_filename)


def is_own_file(path: str) -> bool:
    # A `.pth` file, or the user's own site, may add folders of packages that `site` does not list.
    return not (path.startswith(_libraries()) or "site-packages" in path)


@cache
def _libraries() -> tuple[str, ...]:
    kit = __file__.rpartition("containment")[0]
    return "<frozen", kit, sysconfig.get_path("stdlib"), *site.getsitepackages()


def waiter(stack: Sequence[FrameType]) -> Any:
    """The lock on which the thread sleeps, if it waits for a condition that is yet to come."""
    if not stack or stack[0].f_code is not _WAIT:
        return None
    names = stack[0].f_locals
    return names["waiter"] if names.get("waiter") in names["self"]._waiters else None


def is_pool(thread: threading.Thread) -> bool:
    target = getattr(thread, "_target", None) or type(thread)
    return str(getattr(target, "__module__", "")).startswith(_POOLS)


def awaits_a_queue(stack: Sequence[FrameType]) -> bool:
    return waiter(stack) is not None and stack[1].f_code is _QUEUE_GET


def awaits_a_simple_queue(stack: Sequence[FrameType]) -> bool:
    """`SimpleQueue` is written in C, and leaves no frame."""
    return _is_calling(stack, ".get(")


def polls(stack: Sequence[FrameType]) -> bool:
    """Whether the application has put it to sleep for a set time."""
    if len(stack) > 2 and stack[1].f_code is _EVENT_WAIT:
        return is_own(stack[2].f_code) and stack[1].f_locals["timeout"] is not None
    return _is_calling(stack, "sleep(")


def _is_calling(stack: Sequence[FrameType], call: str) -> bool:
    if not stack or not is_own(stack[0].f_code):
        return False
    return call in linecache.getline(stack[0].f_code.co_filename, stack[0].f_lineno)


def is_endless(stack: Sequence[FrameType]) -> bool:
    """Whether it goes round a loop or has nothing more to do, unlike a job that is put off."""
    is_last = True
    for frame in stack:
        for later in dis.get_instructions(frame.f_code):
            if later.offset <= frame.f_lasti:
                continue
            # An `await` jumps back too, by the instruction that has no interrupt.
            jumps = "JUMP_BACKWARD" in later.opname and "NO_INTERRUPT" not in later.opname
            # The first test of a `while` is compiled apart, ahead of where the loop jumps to.
            line = later.positions and later.positions.lineno
            if jumps and (later.argval <= frame.f_lasti or line == frame.f_lineno):
                return True
            if later.opname.startswith("CALL") and "INTRINSIC" not in later.opname:
                is_last &= not is_own(frame.f_code)
    return is_last
