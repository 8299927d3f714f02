"""Answers that are remembered for the length of one analysis."""

from collections.abc import Callable
from functools import cache
from typing import ParamSpec, TypeVar, cast

_Parameters = ParamSpec("_Parameters")
_Answer = TypeVar("_Answer")

_clearers: list[Callable[[], None]] = []


def memoised(function: Callable[_Parameters, _Answer]) -> Callable[_Parameters, _Answer]:
    """`functools.cache`, for a function of IR, steps or values.

    Each of those leads to its whole project, which a plain cache would keep alive in a server.
    Callers must leave the answers as they are. A remembered answer leaves nothing on the trail, so
    ask about a function only where its body is read anyway.
    """
    remembering = cache(function)
    _clearers.append(remembering.cache_clear)
    return cast(Callable[_Parameters, _Answer], remembering)


def forget_memos() -> None:
    for clear in _clearers:
        clear()
