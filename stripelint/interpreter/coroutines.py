"""Coroutines that a function does not wait for, or whose exceptions it does not let out.

A coroutine is run where it is called, so what becomes of it is read from the code beforehand.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from stripelint.cache.memos import memoised
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import instructions, spellings
from stripelint.syntax import ir

_MAKES_TASK = frozenset(("create_task", "ensure_future", "run_coroutine_threadsafe"))
_TAKES_OVER = frozenset(("add_task", "spawn"))
"""Sanic's and aiojobs'. Waiting for one of these is not waiting for its coroutine."""
_SPAWNS = _MAKES_TASK | _TAKES_OVER
_WAITS = frozenset("gather wait wait_for shield as_completed run_until_complete".split())
_KEEPS_TASK = frozenset(("add", "append", "add_done_callback"))
_MAX_NAMESAKES = 4


def is_left_running(m: Machine, function: ir.Function, call: ir.Call) -> bool:
    """Whether a call, such as `f()` in `asyncio.create_task(f())`, runs after the response."""
    takers = _takers(function)
    taker = None if call.is_awaited else takers.get(call)
    while taker and _method(taker) in _WAITS:
        taker = None if taker.is_awaited else takers.get(taker)
    if taker is None or _method(call) in _WAITS:
        return False
    if (name := _method(taker)) in _SPAWNS:
        return not _is_waited_for(function, taker)
    return m.run.is_webhook and m.memo(("spawner", name), partial(_is_spawner, m, name), False)


def _is_spawner(m: Machine, name: str) -> bool:
    """Whether the project's function of this name leaves a parameter running as a task."""
    paths = m.project.defining(name)
    spawning = set(m.project.containing("create_task") + m.project.containing("ensure_future"))
    found = [
        each.function
        for path in (paths if len(paths) <= _MAX_NAMESAKES and spawning & set(paths) else ())
        for each in m.program.definitions(path)
        if each.function.name == name
    ]
    return bool(found) and all(map(_spawns_parameter, found))


def _spawns_parameter(function: ir.Function) -> bool:
    names = {each.name for each in function.params}
    return not _MAKES_TASK.isdisjoint(function.words) and any(
        isinstance(each, ir.Call)
        and _method(each) in _MAKES_TASK
        and not names.isdisjoint(getattr(given, "id", "") for given in each.args[:1])
        and not _is_waited_for(function, each)
        for each in instructions(function.body)
    )


@memoised
def _takers(function: ir.Function) -> dict[ir.Call, ir.Call]:
    """For each call, the call to which its result is passed, by itself or through a variable."""
    made: dict[str, ir.Call] = {}
    found: dict[ir.Call, ir.Call] = {}
    for node in instructions(function.body):
        if isinstance(node, ir.Call):
            given = (each.id for each in node.args if isinstance(each, ir.Name))
            found |= {made[name]: node for name in given if name in made}
            made[node.target] = node
        elif isinstance(node, ir.Assign) and (call := made.get(getattr(node.value, "id", ""))):
            made |= {node.target.id: call} if isinstance(node.target, ir.Name) else {}
    return found


def _is_waited_for(function: ir.Function, spawn: ir.Call) -> bool:
    if _method(spawn) in _TAKES_OVER:
        return False
    calls = (each for each in instructions(function.body) if isinstance(each, ir.Call))
    loops = {"asyncio", *(each.target for each in calls if _method(each).endswith("_loop"))}
    is_grouped = "TaskGroup" in function.words and loops.isdisjoint(spellings(spawn.callee))
    return spawn.is_awaited or is_grouped or any(_waits(function, spawn))


def _waits(function: ir.Function, spawn: ir.Call) -> Iterator[bool]:
    """For each instruction after a task is made, whether it may be waiting for that task."""
    code = list(instructions(function.body))
    keeping = {e.line for e in code if isinstance(e, ir.Call) and _method(e) in _KEEPS_TASK}
    for node in code[code.index(spawn) :]:
        if isinstance(node, ir.Call):
            yield _method(node) in _WAITS or _method(node) == "result"
        elif isinstance(node, ir.Assign) and getattr(node.value, "id", "") == spawn.target:
            name = getattr(node.target, "id", "")
            yield function.last_read.get(name, 0) not in (0, *keeping)


def is_dropped(function: ir.Function, call: ir.Call) -> bool:
    """Whether nothing waits for, or keeps, what a call gives. Testing it does neither."""
    is_unused = call.target not in function.last_read
    return not call.is_awaited and (is_unused or call.target in _tested(function))


@memoised
def _tested(function: ir.Function) -> set[str]:
    tests = [a.condition for e in instructions(function.body) for a in getattr(e, "arms", ())]
    for each in tests:
        if not isinstance(each, ir.Thunk):
            tests += each.operands if isinstance(each, ir.Junction) else [each.operand]
    return {getattr(each.value, "id", "") for each in tests if isinstance(each, ir.Thunk)}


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
