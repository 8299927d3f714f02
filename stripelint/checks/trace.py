"""The calls from an entry point to a step, as someone who reads the source would tell them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Call, Step, Use
from stripelint.graph.values import Site
from stripelint.libraries.stripe import thin
from stripelint.syntax import ir


def route(flow: Flow, step: Step | Use | None) -> Iterator[tuple[Site, str]]:
    """Each place on the way, with a note. A call through decorators is one call."""
    start = flow.entry.site
    if flow.types:
        yield start, worded(flow, f"`{start.function}` receives `{flow.event}`")
    elif start.function:
        yield start, f"`{start.function}` starts here"
    calls = step.context.calls if step else ()
    caller: ir.Function | None = None
    index = 0
    while index < len(calls):
        site = calls[index].site
        index += _wrappers(calls[index:], caller, start)
        function = calls[index].function
        if site != start:
            # A name that the caller does not spell, such as `__exit__`, says little on its own.
            name = function.name if _spells(caller, function) else function.qualname
            yield site, f"calls `{name}`"
        caller = function
        index += 1


def worded(flow: Flow, text: str) -> str:
    """A text about a flow, with event types in the form that its endpoint gets."""
    return thin.respell(text) if flow.is_thin else text


def _wrappers(calls: Sequence[Call], caller: ir.Function | None, start: Site) -> int:
    """Count the first calls that only lead on to a decorated function.

    No caller spells a wrapper's name, and a wrapper does not spell that of what it wraps.
    """
    count = 0
    for index, (call, inner) in enumerate(pairwise(calls), start=1):
        function = call.function
        is_nested = function.qualname not in (function.name, start.function)
        if not is_nested or _spells(caller, function) or function.spells(inner.name):
            break
        if inner.function.decorators:
            count = index
    return count


def _spells(caller: ir.Function | None, function: ir.Function) -> bool:
    return caller is not None and caller.spells(function.name)
