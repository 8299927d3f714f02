"""Coroutines that a function starts and does not wait for.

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


def _method(call: ir.Call) -> str:
    return next(spellings(call.callee), "")
