"""Sets CPython up for an analysis, which recurses deeply and frees little."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

_Answer = TypeVar("_Answer")
_RECURSION_LIMIT = 20_000
_SLOTS = 2**19


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Following a call takes a dozen Python frames, and following an import takes more.

    The garbage collector is paused too: nearly all that is allocated lives until the end.
    """
    limit, was_collecting = sys.getrecursionlimit(), gc.isenabled()
    gc.disable()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if was_collecting:
            gc.enable()


def with_room(work: Callable[[], _Answer]) -> _Answer:
    """Keep CPython from mapping and unmapping memory for frames, many thousand times a second.

    It holds frames in blocks of 16 KB, and frees a block as soon as it is empty. A loop that
    happens to run at the end of one pays two system calls for each call that it makes. A frame too
    large for a block gets one of the next power of two, and all deeper frames fit in the rest.
    """
    return work()


with_room.__code__ = with_room.__code__.replace(co_stacksize=_SLOTS)
