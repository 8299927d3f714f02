"""Runs instructions on a set of states."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from stripelint.graph.values import (
    NONE,
    Caught,
    LoopItem,
    Object,
    Seq,
    Term,
    Value,
    derived,
    is_code,
    options,
    text_of,
)
from stripelint.interpreter import (
    assignments,
    branches,
    calls,
    containers,
    coroutines,
    expressions,
    functions,
    scopes,
    unwinding,
)
from stripelint.interpreter.machine import Exit, Machine
from stripelint.interpreter.state import State, merge_alike
from stripelint.syntax import ir

MAX_UNROLLED = 24
MAX_ENTRIES = 64
_FORKING = (ir.Call, ir.If, ir.For, ir.While, ir.Try, ir.With)


def block(m: Machine, code: list[ir.Instruction], states: list[State]) -> list[State]:
    """The states that reach the end. Those that leave early are added to `m.exits`."""
    for instruction in code:
        if not states:
            break
        if len(states) > 1 and (isinstance(instruction, _FORKING) or _writes(instruction)):
            states = m.reduce(states, instruction.line)
        m.run.fuel -= 0 if m.frame.is_free else len(states)
        if compound := _COMPOUND.get(type(instruction)):
            states = compound(m, instruction, states)
        else:
            simple, copies = _SIMPLE[type(instruction)], m.copies
            m.copies *= len(states)
            states = [after for state in states for after in simple(m, instruction, state)]
            m.copies = copies
        states = survivors(m, states)
    return states


def _writes(node: ir.Instruction) -> bool:
    """Whether running an assignment on each of many states would multiply steps or objects."""
    return isinstance(node, ir.Assign) and (
        not isinstance(node.target, ir.Name) or isinstance(node.value, ir.Seq | ir.Dict)
    )


def survivors(m: Machine, states: list[State]) -> list[State]:
    alive = [state for state in states if not state.crashed]
    if len(alive) < len(states):
        for state in states:
            if state.crashed:
                m.throw(state.fork(), Caught(m.hooks.lineage("TypeError")))
    return alive


def _call(m: Machine, node: ir.Call, state: State) -> list[State]:
    outcomes = calls.call(m, state, node, spawned=node in _spawned(m))
    for after, value in outcomes:
        after.variables[node.target] = value
    return [after for after, _ in outcomes]


def _spawned(m: Machine) -> frozenset[ir.Call]:
    function = m.frame.func.function if m.frame.func else None
    return coroutines.left_running(function) if function else frozenset()


def _assign(m: Machine, node: ir.Assign, state: State) -> list[State]:
    assignments.run(m, state, node)
    return [state]


def _delete(m: Machine, node: ir.Delete, state: State) -> list[State]:
    return [state]


def _collect(m: Machine, node: ir.Collect, state: State) -> list[State]:
    value = expressions.evaluate(m, state, node.value)
    for target in options(state.variables.get(node.target, NONE)):
        if isinstance(target, Object) and node.key is None:
            containers.append(state, target, Seq((value,)))
        elif isinstance(target, Object) and node.key is not None:
            containers.put(state, target, expressions.evaluate(m, state, node.key), value)
    return [state]


def _import(m: Machine, node: ir.Import, state: State) -> list[State]:
    if node.name != "*":
        assignments.bind(m, state, node.target, scopes.imported(m, node))
    return [state]


def _function(m: Machine, node: ir.Function, state: State) -> list[State]:
    assignments.bind(m, state, node.name, functions.define(m, state, node))
    return [state]


def _class(m: Machine, node: ir.Class, state: State) -> list[State]:
    assignments.bind(m, state, node.name, scopes.define_class(node, functions.inner_scope(m)))
    return [state]


def _return(m: Machine, node: ir.Return, state: State) -> list[State]:
    value = expressions.evaluate(m, state, node.value) if node.value else NONE
    m.exits += [Exit("return", alive, value) for alive in survivors(m, [state])]
    return []


def _yield(m: Machine, node: ir.Yield, state: State) -> list[State]:
    value = expressions.evaluate(m, state, node.value) if node.value else NONE
    return m.frame.on_yield(state, value) if m.frame.on_yield else [state]


def _raise(m: Machine, node: ir.Raise, state: State) -> list[State]:
    unwinding.raise_(m, state, node)
    return []


def _jump(m: Machine, node: ir.Jump, state: State) -> list[State]:
    m.exits.append(Exit(node.kind, state))
    return []


def _if(m: Machine, node: ir.If, states: list[State]) -> list[State]:
    done: list[State] = []
    for arm in node.arms:
        taken, states = branches.split(m, arm.condition, states)
        done += block(m, arm.body, taken)
        if not states:
            return done
    return done + block(m, node.otherwise, states)


def _for(m: Machine, node: ir.For, states: list[State]) -> list[State]:
    site = m.site(node)
    groups: dict[Seq, list[State]] = {}
    for state in states:
        source = expressions.evaluate(m, state, node.source)
        groups.setdefault(containers.elements(m, state, source, site), []).append(state)
    finished: list[State] = []
    broken: list[State] = []
    for items, current in groups.items():
        if _is_unrolled(m, items):
            for item in items.items:
                current = m.reduce(_iteration(m, node, item, current, broken), node.line)
            finished += current
        else:
            finished += _unknown_loop(m, node, items, current, broken)
    return block(m, node.otherwise, finished) + broken


def _is_unrolled(m: Machine, items: Seq) -> bool:
    """A loop that builds, copies or goes through a table needs each element apart."""
    if m.run.fuel <= 0:
        return False
    if any(map(_is_named, items.items)) and len(items.items) <= MAX_ENTRIES:
        return items.exact or sum(not _is_named(each) for each in items.items) == 1
    is_table = m.run.is_scratch or any(map(_holds_code, items.items))
    return items.exact and (is_table or len(items.items) <= MAX_UNROLLED)


def _is_named(item: Value) -> bool:
    return isinstance(item, Seq) and len(item.items) == 2 and bool(text_of(item.items[0]))


def _holds_code(item: Value) -> bool:
    return any(map(is_code, item.items)) if isinstance(item, Seq) else is_code(item)


def _unknown_loop(
    m: Machine, node: ir.For, items: Seq, states: list[State], broken: list[State]
) -> list[State]:
    """Run the body once, for any element."""
    site, item = m.site(node), containers.any_of(items)
    if isinstance(item, Term) and item.op == "range" and _retries(node.body):
        with m.within(m.context._replace(attempt=site)):
            counter = derived(marks=[LoopItem(site)])
            return _without_retried(_iteration(m, node, counter, states, broken))
    skipped = [state.fork() for state in states]
    with m.within(m.context._replace(loops=(*m.context.loops, site))):
        item = containers.as_loop_item(item, site)
        done = _iteration(m, node, item, states, broken)
    # Different elements can take different branches, so what the branches set is seen together.
    return skipped + merge_alike(done)


def _iteration(
    m: Machine, node: ir.For, item: Value, states: list[State], broken: list[State]
) -> list[State]:
    for state in states:
        assignments.assign(m, state, node.target, item, m.site(node))
    return _loop_body(m, node.body, states, broken)


def _while(m: Machine, node: ir.While, states: list[State]) -> list[State]:
    entering, finished = branches.split(m, node.condition, states)
    broken: list[State] = []
    if _retries(node.body):
        with m.within(m.context._replace(attempt=m.site(node))):
            finished += _without_retried(_loop_body(m, node.body, entering, broken))
    else:
        finished += _loop_body(m, node.body, entering, broken)
    return block(m, node.otherwise, finished) + broken


def _loop_body(
    m: Machine, body: list[ir.Instruction], states: list[State], broken: list[State]
) -> list[State]:
    with m.collecting() as exits:
        done = block(m, body, states)
    for each in exits:
        if each.how in ("break", "continue"):
            (broken if each.how == "break" else done).append(each.state)
        else:
            m.exits.append(each)
    return done


def _retries(body: list[ir.Instruction]) -> bool:
    """Whether a loop looks like "try, and leave on success"."""
    return any(
        isinstance(node, ir.Try)
        and any(isinstance(last, ir.Return | ir.Jump) for last in (*node.body, *node.otherwise))
        for node in body
    )


def _without_retried(done: list[State]) -> list[State]:
    """A failure that reaches the end of a retry loop is tried again, not passed over."""
    return [state for state in done if not state.faulted]


_SIMPLE: dict[type, Callable[[Machine, Any, State], list[State]]] = {
    ir.Call: _call,
    ir.Assign: _assign,
    ir.Delete: _delete,
    ir.Collect: _collect,
    ir.Import: _import,
    ir.Function: _function,
    ir.Class: _class,
    ir.Return: _return,
    ir.Yield: _yield,
    ir.Raise: _raise,
    ir.Jump: _jump,
}
_COMPOUND: dict[type, Callable[[Machine, Any, list[State]], list[State]]] = {
    ir.If: _if,
    ir.For: _for,
    ir.While: _while,
    ir.Try: lambda m, node, states: unwinding.try_(m, node, states),
    ir.With: lambda m, node, states: unwinding.with_(m, node, states),
}
