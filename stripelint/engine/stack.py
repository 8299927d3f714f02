"""Keeps CPython from mapping and unmapping memory for its frames, many thousand times a second.

It holds frames in blocks of 16 KB, and frees a block as soon as it is empty. A loop that happens to
run at the end of one pays two system calls for each call that it makes. A frame too large for a
block gets one of the next power of two, and all deeper frames fit in what is left of that.
"""

from collections.abc import Callable
from typing import TypeVar

_Answer = TypeVar("_Answer")

_SLOTS = 2**19


def with_room(work: Callable[[], _Answer]) -> _Answer:
    return work()


with_room.__code__ = with_room.__code__.replace(co_stacksize=_SLOTS)
