"""Runs instructions on a set of states."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from stripelint.cache.memos import memoised
from stripelint.graph.values import (
    NONE,
    Caught,
    Object,
    Seq,
    options,
)
from stripelint.interpreter import (
    assignments,
    branches,
    calls,
    containers,
    coroutines,
    expressions,
    functions,
    loops,
    scopes,
    unwinding,
)
from stripelint.interpreter.machine import Exit, Machine
from stripelint.interpreter.program import spellings
from stripelint.interpreter.state import State
from stripelint.syntax import ir

_FORKING = (ir.Call, ir.If, ir.For, ir.While, ir.Try, ir.With)


def block(m: Machine, code: list[ir.Instruction], states: list[State]) -> list[State]:
    """The states that reach the end. Those that leave early are added to `m.exits`."""
    for instruction in code:
        if not states:
            break
        if len(states) > 1 and (isinstance(instruction, _FORKING) or _writes(instruction)):
            states = m.reduce(states, instruction.line)
        if not m.frame.is_free:
            m.run.fuel -= len(states)
        if compound := _COMPOUND.get(type(instruction)):
            states = compound(m, instruction, states)
        elif len(states) == 1:
            states = _SIMPLE[type(instruction)](m, instruction, states[0])
        else:
            simple, copies = _SIMPLE[type(instruction)], m.copies
            m.copies *= len(states)
            states = [after for state in states for after in simple(m, instruction, state)]
            m.copies = copies
        for state in states:
            if state.crashed:
                states = survivors(m, states)
                break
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
    function = m.frame.func.function if m.frame.func else None
    if function and (gather := coroutines.gathered(function).get(node)):
        outcomes = unwinding.as_results(m, m.site(gather), lambda: calls.call(m, state, node))
    else:
        is_spawned = function is not None and coroutines.is_left_running(m, function, node)
        outcomes = calls.call(m, state, node, spawned=is_spawned)
    for after, value in outcomes:
        after.variables[node.target] = value
        if m.frame.cells is not None:
            assignments.update_from_closures(m, after)
    return [after for after, _ in outcomes]


def _assign(m: Machine, node: ir.Assign, state: State) -> list[State]:
    if isinstance(node.target, ir.Attr) and (conditional := _unless_kept(node)):
        return block(m, [conditional], [state])
    assignments.run(m, state, node)
    return [state]


@memoised
def _unless_kept(node: ir.Assign) -> ir.If | None:
    """`row.state = new if is_newer else row.state` is a write under a test."""
    if not isinstance(choice := node.value, ir.Choice):
        return None
    test = ir.Thunk(node.line, node.column, [], choice.test)
    ways: tuple[tuple[ir.Condition, ir.Expr, ir.Expr], ...] = (
        (test, choice.then, choice.otherwise),
        (ir.Negation(test), choice.otherwise, choice.then),
    )
    for condition, new, kept in ways:
        if isinstance(kept, ir.Attr) and [*spellings(kept)] == [*spellings(node.target)]:
            arm = ir.Arm(condition, [ir.Assign(node.line, node.column, node.target, new)])
            return ir.If(node.line, node.column, [arm], [])
    return None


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
    ir.For: lambda m, node, states: loops.for_(m, node, states),
    ir.While: lambda m, node, states: loops.while_(m, node, states),
    ir.Try: lambda m, node, states: unwinding.try_(m, node, states),
    ir.With: lambda m, node, states: unwinding.with_(m, node, states),
}
