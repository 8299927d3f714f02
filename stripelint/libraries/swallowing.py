"""Decorators that catch what their function raises, and return as if it had not."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.values import NONE, Caught, Func, Ref, Site, is_true
from stripelint.interpreter import calls, unwinding
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State


def _swallows(mark: Ref) -> bool:
    match mark.package, mark.last:
        case "loguru", "catch":
            is_narrow = mark.argument(0, "exception") or mark.argument(None, "onerror")
            return not (is_narrow or is_true(mark.argument(None, "reraise")))
        case "tenacity", "retry":
            # The callback may raise in its turn, unless it is a lambda.
            callback = mark.argument(None, "retry_error_callback")
            function = callback.function if isinstance(callback, Func) else None
            return bool(function and function.name == "<lambda>" and "result" not in function.words)
        case "backoff", "on_exception":
            given = mark.argument(None, "raise_on_giveup")
            is_wide = getattr(mark.argument(1, "exception"), "last", "") == "Exception"
            return is_wide and getattr(given, "value", None) is False
    return False


def _call(
    m: Machine, state: State, func: Func, arguments: Arguments, site: Site
) -> Outcomes | None:
    mark = next(filter(_swallows, func.marks), None) if func.marks else None
    if mark is None:
        return None
    plain = replace(func, marks=tuple(each for each in func.marks if each is not mark))
    outcomes = unwinding.as_results(
        m, mark.site or site, lambda: calls.invoke(m, state, plain, arguments, site)
    )
    return [(after, NONE if isinstance(value, Caught) else value) for after, value in outcomes]


def register(hooks: Hooks) -> None:
    hooks.call.add(_call, Func)
