"""What the watchers of drivers share. An ORM or a test's hook may be watching the same calls."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from traceback import walk_stack
from types import CodeType
from typing import Any
from unittest.mock import patch

_ORMS = ("django.db", "sqlalchemy")

hooks: set[CodeType] = set()
"""The functions of the running test that report operations themselves."""


def is_reported(driver: str) -> bool:
    """Whether the operation that `driver` is about to make has been reported further out."""
    for frame, _ in walk_stack(sys._getframe()):
        module = frame.f_globals.get("__name__", "")
        if not module.startswith((driver, "contextlib", "stripelint.")):
            return frame.f_code in hooks or module.startswith(_ORMS)
    return False


@contextmanager
def replaced(methods: Iterable[tuple[type, str, Callable[..., Any]]]) -> Iterator[None]:
    """Each function is called in the place of its method, with that method as first argument."""

    def method(function: Callable[..., Any], real: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args, **kwargs: function(real, *args, **kwargs)

    with ExitStack() as stack:
        for cls, name, function in methods:
            # The library may be older than the method.
            if real := getattr(cls, name, None):
                stack.enter_context(patch.object(cls, name, method(function, real)))
        yield


@cache
def mixed(own: Any, watched: Any) -> Any:
    """The application's own class, if it has one, on top of the watching one."""
    return watched if issubclass(watched, own) else type(own.__name__, (own, watched), {})
