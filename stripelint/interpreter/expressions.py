"""Evaluates the IR's pure expressions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from stripelint.graph.steps import is_sdk_object
from stripelint.graph.values import (
    NONE,
    UNBOUND,
    UNKNOWN,
    Const,
    Func,
    Object,
    Payload,
    Record,
    Result,
    Seq,
    Site,
    Unknown,
    Value,
    derived,
    is_none,
    join,
    options,
    term,
)
from stripelint.interpreter import (
    attributes,
    branches,
    calls,
    classes,
    containers,
    floats,
    functions,
    operators,
    registries,
    scopes,
    statements,
    strings,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import code_of, instructions, nodes, spellings
from stripelint.interpreter.state import State, merge
from stripelint.syntax import ir

_SPECIAL = {
    "+": "__add__",
    "-": "__sub__",
    "*": "__mul__",
    "|": "__or__",
    "&": "__and__",
    ">>": "__rshift__",
}


def evaluate(m: Machine, state: State, node: ir.Expr) -> Value:
    return _EVALUATORS[type(node)](m, state, node)


def force(m: Machine, state: State, thunk: ir.Thunk) -> Value:
    """Run a thunk's calls, and merge whatever paths they take back into `state`."""
    if thunk.code:
        done = statements.block(m, thunk.code, [state.fork()])
        if not done:
            return UNKNOWN
        merged = merge(done)
        state.become(merged)
        state.variables = merged.variables
    return evaluate(m, state, thunk.value)


def receiver(m: Machine, state: State, node: ir.Expr) -> Value:
    """Evaluate something that is about to be dereferenced."""
    value = evaluate(m, state, node)
    # After a failure, `None` is what the failed call left behind. Anywhere else it is more
    # likely a gap in the analysis than a bug in the code.
    if is_none(value) and isinstance(node, ir.Name) and (state.faulted or state.diverted):
        state.crashed = True
    return value


def _name(m: Machine, state: State, node: ir.Name) -> Value:
    value = state.variables.get(node.id)
    if value is None:
        value = UNBOUND if "$" in node.id else scopes.lookup(m, m.frame.scope, node.id)
    if value is UNBOUND and "$" not in node.id:
        if m.frame.func and functions.assigns(m.frame.func.function, node.id):
            state.crashed = not m.run.is_scratch
        return Unknown(node.id)
    return value


def _const(m: Machine, state: State, node: ir.Const) -> Value:
    return Const(node.value, m.site(node) if isinstance(node.value, str) else None)


def _attr(m: Machine, state: State, node: ir.Attr) -> Value:
    return attributes.get(m, state, receiver(m, state, node.value), node.name, m.site(node))


def _index(m: Machine, state: State, node: ir.Index) -> Value:
    subject = receiver(m, state, node.value)
    return containers.item(m, state, subject, evaluate(m, state, node.index), m.site(node))


def _slice(m: Machine, state: State, node: ir.Slice) -> Value:
    bounds = (evaluate(m, state, each) if each else NONE for each in (node.lower, node.upper))
    return term("slice", *bounds)


def _starred(m: Machine, state: State, node: ir.Starred) -> Value:
    return evaluate(m, state, node.value)


def _seq(m: Machine, state: State, node: ir.Seq) -> Value:
    items: list[Value] = []
    exact = True
    for item in node.items:
        value = evaluate(m, state, item)
        if isinstance(item, ir.Starred):
            spread = containers.elements(m, state, value, None)
            items += spread.items
            exact &= spread.exact
        else:
            items.append(value)
    seq = Seq(tuple(items), exact)
    return seq if node.kind == "tuple" else containers.new_list(seq, state.stretch)


def _dict(m: Machine, state: State, node: ir.Dict) -> Value:
    parts: list[Record] = []
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        value = evaluate(m, state, value_node)
        if key_node is None:
            if any(map(is_sdk_object, options(value))):
                containers.used_as_dict(m, value, "**", _statement_with(m, node))
            registries.fill(m, value, is_copied=True)
            parts.append(containers.entries(state, value))
        else:
            parts.append(containers.entry(evaluate(m, state, key_node), value))
    return containers.new_dict(*parts, owner=state.stretch)


def _statement_with(m: Machine, node: ir.Expr) -> Site:
    """The place for an expression that has none of its own."""
    module = m.program.module(m.frame.path)
    code = m.frame.func.function.body if m.frame.func else code_of(module) if module else []
    holders = [each for each in instructions(code) if node in nodes(each)]
    return m.site(holders[-1]) if holders else Site(m.frame.path, 1, 1, m.frame.name)


def _text(m: Machine, state: State, node: ir.Text) -> Value:
    parts = (evaluate(m, state, part) for part in node.parts)
    return operators.text([state.freeze(classes.converted(m, state, e, "str")) for e in parts])


def _binary(m: Machine, state: State, node: ir.BinOp) -> Value:
    left, right = evaluate(m, state, node.left), evaluate(m, state, node.right)
    if isinstance(left, Object) and (
        special := classes.special(m, left, _SPECIAL.get(node.op, ""))
    ):
        return calls.in_place(m, state, special, Arguments([right]), m.site(node))
    if node.op in ("+", "|"):
        registries.fill(m, left, is_copied=True)
        registries.fill(m, right, is_copied=True)
    if node.op == "|":
        containers.used_as_dict(m, join((left, right)), "|", m.site(node))
    if node.op == "+" and isinstance(right, Result) and right.path[-1:] == ("amount",):
        m.use("total", right, node.op, m.site(node))
    if node.op == "+" and (containers.is_page(left) or containers.is_page(right)):
        left, right = (containers.elements(m, state, each, None) for each in (left, right))
    result = operators.binary(state, node.op, left, right)
    if node.op != "*":
        return floats.keep_evidence(m, result)
    product = floats.keep_evidence(m, floats.times_hundred(m, result, m.site(node)))
    m.use("scale", product, node.op, m.site(node))
    return product


def _compare(m: Machine, state: State, node: ir.Compare) -> Value:
    left, right = evaluate(m, state, node.left), evaluate(m, state, node.right)
    return operators.compare(m, state, node.op, left, right, m.site(node))


def _not(m: Machine, state: State, node: ir.Not) -> Value:
    value = evaluate(m, state, node.value)
    answer = branches.decide(m, state, value)
    return term("not", value) if answer is None else Const(not answer)


def _boolean(m: Machine, state: State, node: ir.BoolOp) -> Value:
    undecided: list[Value] = []
    for operand in node.values:
        value = evaluate(m, state, operand)
        if value is UNBOUND:
            break
        known = isinstance(value, Payload) and m.hooks.tested(m, state, value, value.origin.site)
        answer = None if operand is node.values[-1] else branches.decide(m, state, known or value)
        if answer is None or answer == (node.op == "or"):
            undecided.append(value)
        if answer == (node.op == "or"):
            break
    if len(undecided) < 2:
        return undecided[0] if undecided else UNKNOWN
    if node.op == "and":
        return term("and", *undecided)
    return operators.with_fallback(undecided) or operators.either(state, undecided)


def _choice(m: Machine, state: State, node: ir.Choice) -> Value:
    test = evaluate(m, state, node.test)
    answer = branches.decide(m, state, test)
    if answer is not None:
        return evaluate(m, state, node.then if answer else node.otherwise)
    if found := _spelled_out_get(m, state, node):
        return found
    arms = evaluate(m, state, node.then), evaluate(m, state, node.otherwise)
    state.crashed = False
    return term("choice", test, *arms) if all(isinstance(a, Const) for a in arms) else join(arms)


def _spelled_out_get(m: Machine, state: State, node: ir.Choice) -> Value | None:
    """`obj["k"] if "k" in obj else d`, which is how `.get` is written from SDK 15 on."""
    is_chain = isinstance(node.test, ir.BoolOp) and node.test.op == "and"
    last = node.test.values[-1] if is_chain and isinstance(node.test, ir.BoolOp) else node.test
    match last, node.then:
        case ir.Compare(op="in"), ir.Index() as read if {*spellings(last)} == {*spellings(read)}:
            subject = evaluate(m, state, read.value)
            if any(isinstance(each, Payload | Result) for each in options(subject)):
                key, default = evaluate(m, state, read.index), evaluate(m, state, node.otherwise)
                found = containers.item(m, state, subject, key, m.site(read), default)
                state.crashed = False
                return found
    return None


def _lambda(m: Machine, state: State, node: ir.Lambda) -> Value:
    return Func(node.function, functions.inner_scope(m, node.function))


def _unsupported(m: Machine, state: State, node: ir.Unsupported) -> Value:
    parts = [state.freeze(evaluate(m, state, part)) for part in node.parts]
    if node.what == "slice with a step":
        return term("slice", Const(-1) if parts == [Const(-1)] else derived(*parts))
    if node.what == "formatted value" and parts[1:] and strings.is_moment(parts[0]):
        return strings.call_method(m, state, parts[0], "strftime", Arguments(parts[1:]))
    if node.what == "formatted value" and len(parts) == 1:
        return term("repr", *parts)
    return term("~", *parts) if node.what == "bitwise inversion" else derived(*parts)


_EVALUATORS: dict[type, Callable[[Machine, State, Any], Value]] = {
    ir.Name: _name,
    ir.Const: _const,
    ir.Attr: _attr,
    ir.Index: _index,
    ir.Slice: _slice,
    ir.Starred: _starred,
    ir.Seq: _seq,
    ir.Dict: _dict,
    ir.Text: _text,
    ir.BinOp: _binary,
    ir.Compare: _compare,
    ir.Not: _not,
    ir.BoolOp: _boolean,
    ir.Choice: _choice,
    ir.Lambda: _lambda,
    ir.Unsupported: _unsupported,
}
