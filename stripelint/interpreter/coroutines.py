"""Coroutines that a function does not wait for, or whose exceptions it does not let out.

The IR drops `await`, so a task counts as left running only if nothing could be waiting for it.
"""

from stripelint.cache.memos import memoised
from stripelint.interpreter.program import instructions, spellings
from stripelint.syntax import ir

_SPAWNS_COROUTINE = frozenset(("create_task", "ensure_future"))
_AWAITS_COROUTINES = frozenset(
    "gather wait wait_for as_completed TaskGroup run_until_complete".split()
)
_KEEPS_TASK = ("add", "append", "add_done_callback")


@memoised
def left_running(function: ir.Function) -> frozenset[ir.Call]:
    """The calls, such as `f()` in `asyncio.create_task(f())`, that run after the response."""
    words = set(function.words)
    if words.isdisjoint(_SPAWNS_COROUTINE) or words & _AWAITS_COROUTINES:
        return frozenset()
    nodes = list(instructions(function.body))
    calls = {node.target: node for node in nodes if isinstance(node, ir.Call)}
    keeping = {call.line for call in calls.values() if _method(call) in _KEEPS_TASK}
    read_later = {
        node.value.id
        for node in nodes
        if isinstance(node, ir.Assign)
        and isinstance(node.value, ir.Name)
        and isinstance(node.target, ir.Name)
        and function.last_read.get(node.target.id, 0) not in (0, *keeping)
    }
    return frozenset(
        calls[given.id]
        for call in calls.values()
        if _method(call) in _SPAWNS_COROUTINE and call.target not in read_later
        for given in call.args[:1]
        if isinstance(given, ir.Name) and given.id in calls
    )


@memoised
def gathered(function: ir.Function) -> dict[ir.Call, ir.Call]:
    """The calls whose exceptions a `gather(..., return_exceptions=True)` returns, each with it."""
    if "return_exceptions" not in function.words:
        return {}
    found: dict[ir.Call, ir.Call] = {}
    fed: dict[str, ir.Call] = {}
    for node in reversed(list(instructions(function.body))):
        if isinstance(node, ir.Call) and any(map(_returns_exceptions, node.keywords)):
            fed |= dict.fromkeys(spellings(node.args), node)
        elif isinstance(node, ir.Call) and node.target in fed:
            found[node] = fed[node.target]
        elif isinstance(node, ir.Assign | ir.Collect):
            target = node.target if isinstance(node, ir.Collect) else getattr(node.target, "id", "")
            fed |= dict.fromkeys(spellings(node.value), fed[target]) if target in fed else {}
    return found


def _returns_exceptions(keyword: ir.Keyword) -> bool:
    return keyword.name == "return_exceptions" and getattr(keyword.value, "value", None) is True


def _method(call: ir.Call) -> str:
    return next(spellings(call.callee), "")
