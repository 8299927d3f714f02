"""Splits states on a condition, and records each branch that a rule could care about."""

from __future__ import annotations

from typing import TypeAlias

from msgspec.structs import replace

from stripelint.graph import environment, logic
from stripelint.graph.steps import Test
from stripelint.graph.values import (
    FALSE,
    Const,
    Object,
    PerType,
    Result,
    Setting,
    Site,
    Term,
    Union,
    Value,
    derived,
    is_none,
    join,
    sources,
    text_of,
)
from stripelint.interpreter import calls, classes, expressions, registries, statements
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State, merge
from stripelint.syntax import ir

Split: TypeAlias = tuple[list[State], list[State]]
"""The states in which a condition holds, and those in which it does not."""


def split(m: Machine, condition: ir.Condition, states: list[State]) -> Split:
    if isinstance(condition, ir.Negation):
        holds, fails = split(m, condition.operand, states)
        return fails, holds
    if isinstance(condition, ir.Junction):
        decided: list[State] = []
        for operand in condition.operands:
            holds, fails = split(m, operand, states)
            states, done = (holds, fails) if condition.op == "and" else (fails, holds)
            decided += done
        return (states, decided) if condition.op == "and" else (decided, states)
    holds, fails = [], []
    site = m.site(condition)
    for state in statements.block(m, condition.code, m.reduce(states, condition.line)):
        value = expressions.evaluate(m, state, condition.value)
        for alive in statements.survivors(m, [state]):
            yes, no = on_value(m, alive, value, site)
            _narrow(yes, no, condition.value)
            holds += yes
            fails += no
    return holds, fails


def decide(m: Machine, state: State, value: Value) -> bool | None:
    """The truth of a value, as far as this path and this class of event types settle it."""
    if isinstance(value, PerType):
        return m.run.scenarios.decide(value, bool)
    if isinstance(value, Object) and value.kind != "instance":
        registries.fill(m, value)
        if registries.is_unfilled(m, state, value) and not m.run.is_scratch:
            return None
        value = state.freeze(value, 1)
    elif classes.special(m, value, "__bool__"):
        return None
    if isinstance(value, Result) and not value.path and getattr(value.step, "required", False):
        return True
    answer = logic.truth(value, state.assumed)
    if answer is None and m.run.is_scratch:
        return environment.in_production(value)
    return answer


def on_value(m: Machine, state: State, value: Value, site: Site) -> Split:
    if ways := _ways_to(m, state, value, site):
        splits = [on_value(m, after, each, site) for after, each in ways]
        return [s for yes, _ in splits for s in yes], [s for _, no in splits for s in no]
    value = m.hooks.tested(m, state, value, site) or m.hooks.forced(m, state, value, site) or value
    answer = decide(m, state, value)
    if answer is not None:
        return ([state], []) if answer else ([], [state])
    match value:
        case Term(op="not"):
            holds, fails = on_value(m, state, value.args[0], site)
            return fails, holds
        case Term(op="bool"):
            return on_value(m, state, value.args[0], site)
        case Term(op="choice", args=(test, one, other)) if logic.truth(one) != logic.truth(other):
            holds, fails = on_value(m, state, test, site)
            return (holds, fails) if logic.truth(one) else (fails, holds)
        case Term(op="and" | "or"):
            return _on_junction(m, state, value, site)
        case Union():
            splits = [on_value(m, state.fork(), option, site) for option in value.options]
            holds = [each for yes, _ in splits for each in yes]
            fails = [each for _, no in splits for each in no]
            return m.reduce(holds, 0), m.reduce(fails, 0)
    return _fork(m, state, value, site)


def _ways_to(m: Machine, state: State, value: Value, site: Site) -> Outcomes | None:
    """The paths of the property or `__bool__` that gives a value's truth, each with its answer."""
    if special := classes.special(m, value, "__bool__"):
        return calls.invoke(m, state, special, Arguments(), site)
    merged, m.run.merged = m.run.merged, None
    if not (merged and merged[0] is value and merged[1] is state.last):
        return None
    for after, _ in merged[2]:
        after.variables = state.variables.copy()
    return merged[2]


def _on_junction(m: Machine, state: State, value: Term, site: Site) -> Split:
    decided: list[State] = []
    for operand in value.args:
        holds, fails = on_value(m, state, operand, site)
        going_on, done = (holds, fails) if value.op == "and" else (fails, holds)
        decided += done
        if not going_on:
            break
        state = merge(going_on)
    return (going_on[:1], decided) if value.op == "and" else (decided, going_on[:1])


def _fork(m: Machine, state: State, value: Value, site: Site) -> Split:
    other = state.fork()
    if isinstance(value, Object) and value.kind == "list":
        # Whether a filtered list is empty depends on what it was drawn from.
        value = derived(state.freeze(value))
    if atoms := sources(value):
        holds = m.emit(state, Test(site=site, value=value, outcome=True))
        holds.twin = m.emit(other, Test(site=site, value=value, outcome=False, twin=holds))
        _learn(state, value, True)
        _learn(other, value, False)
        for atom in atoms:
            m.hooks.branched(m, state, atom, other, value)
    return [state], [other]


def _learn(state: State, value: Value, outcome: bool) -> None:
    if isinstance(value, Term) and not value.args:
        return
    known = {**state.known, value: logic.TRUTHY if outcome else logic.FALSY}
    if isinstance(value, Term) and value.op == ("==" if outcome else "!="):
        subject, other = value.args
        if isinstance(other, Const) and not (isinstance(subject, Term) and not subject.args):
            known[subject] = other
    state.known = known


def _narrow(holds: list[State], fails: list[State], tested: ir.Expr) -> None:
    """After `if x` or `if x is None`, forget the options of `x` that the branch rules out."""
    is_truthy = isinstance(tested, ir.Name)
    if isinstance(tested, ir.Compare) and tested.op in ("is", "is not"):
        if not (isinstance(tested.right, ir.Const) and tested.right.value is None):
            return
        holds = fails if tested.op == "is" else holds
        tested = tested.left
    if isinstance(tested, ir.Name):
        for state in holds:
            value = state.variables.get(tested.id)
            if is_truthy and isinstance(value, Setting) and text_of(value.default) == "":
                # A temporary such as `secret.strip()` speaks for its variable too.
                names = [name for name, held in state.variables.items() if held is value]
                state.variables.update(dict.fromkeys(names, replace(value, default=None)))
            elif isinstance(value, Union):
                kept = [each for each in value.options if not is_none(each) and each != FALSE]
                state.variables[tested.id] = join(kept or value.options)
