"""Arithmetic, comparison and string operations on abstract values."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

from stripelint.graph import logic
from stripelint.graph.steps import Effect
from stripelint.graph.values import (
    Class,
    Column,
    Const,
    Digest,
    Header,
    Object,
    Payload,
    PerType,
    Result,
    Seq,
    Setting,
    SignatureMatch,
    Site,
    Summed,
    Term,
    Union,
    Unknown,
    Value,
    is_none,
    join,
    literals,
    options,
    sources,
    sources_of,
    term,
    text_of,
)
from stripelint.interpreter import calls, classes, containers, registries
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State

MAX_TEXT = 20_000
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {"+": operator.add, "-": operator.sub}
_MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_BOOLEAN = frozenset(("not", "bool", "and", "or", "any", "all", *logic.COMPARISONS))
_NOT_CONSTANT = object()


def fold(function: Callable[..., object], *values: Value) -> Value | None:
    """Apply a function to constants, once for each event type if one of them depends on it."""
    plain = [None if isinstance(value, PerType) else _python(value) for value in values]
    if any(each is _NOT_CONSTANT for each in plain):
        return None
    tables = [value.table for value in values if isinstance(value, PerType)]
    try:
        if not tables:
            return constant(function(*plain), next(iter(literals(Seq(values))), Const(None)).site)
        names = [name for name in tables[0] if all(name in table for table in tables[1:])]
        return PerType(
            {
                name: _or_none(
                    function,
                    [
                        v.table[name] if isinstance(v, PerType) else p
                        for v, p in zip(values, plain, strict=True)
                    ],
                )
                for name in names
            }
        )
    except (TypeError, ValueError, LookupError, ArithmeticError):
        return None


def _or_none(function: Callable[..., object], args: list[object]) -> object:
    try:
        result = function(*args)
    except LookupError:
        return None
    return tuple(result) if isinstance(result, list) else result


def constant(value: object, site: Site | None = None) -> Value | None:
    if isinstance(value, list | tuple):
        items = [constant(item, site) for item in value]
        return Seq(tuple(item for item in items if item))
    if isinstance(value, str):
        return Const(value, site) if len(value) <= MAX_TEXT else None
    return Const(value) if value is None or isinstance(value, int | float) else None


def _python(value: Value) -> object:
    if isinstance(value, Const):
        return value.value
    if isinstance(value, Seq) and value.exact:
        items = tuple(_python(item) for item in value.items)
        return _NOT_CONSTANT if any(item is _NOT_CONSTANT for item in items) else items
    return _NOT_CONSTANT


def text(parts: Sequence[Value]) -> Value:
    flat = [
        piece
        for part in parts
        for piece in (part.args if isinstance(part, Term) and part.op == "text" else (part,))
    ]
    return fold(lambda *pieces: "".join(map(str, pieces)), *flat) or term("text", *flat[:40])


def interpolate(pieces: Sequence[str], values: Sequence[Value]) -> Value:
    """Put values between the pieces of a template."""
    filled = zip_longest(map(Const, pieces), values)
    return text([part for pair in filled for part in pair if part])


def binary(state: State, op: str, left: Value, right: Value) -> Value:
    if op == "|" and any(isinstance(v, Object) and v.kind == "dict" for v in (left, right)):
        return containers.new_dict(
            containers.entries(state, left), containers.entries(state, right)
        )
    if op == "|" and any(isinstance(v, Class) or is_none(v) for v in (left, right)):
        return join((left, right))
    left, right = state.freeze(left), state.freeze(right)
    if op in ("+", "|") and isinstance(left, Seq) and isinstance(right, Seq):
        items = left.items + right.items
        return containers.new_list(
            Seq(items[:200], left.exact and right.exact and len(items) <= 200)
        )
    if op == "+" and (_is_text(left) or _is_text(right)):
        return text((left, right))
    if op == "%" and (template := text_of(left)):
        return interpolate(template.split("%s"), right.items if isinstance(right, Seq) else [right])
    if op in _ARITHMETIC:
        stored = [atom for atom in sources_of((left, right)) if _is_stored_field(atom)]
        marks = [Summed(atom) for atom in stored if isinstance(atom, Result | Column | Unknown)]
        return fold(_ARITHMETIC[op], left, right) or term(op, left, right, marks=marks)
    return (op == "//" and fold(operator.floordiv, left, right)) or term(op, left, right)


def _is_text(value: Value) -> bool:
    return text_of(value) is not None or (isinstance(value, Term) and value.op == "text")


def _is_stored_field(atom: Value) -> bool:
    return (
        isinstance(atom, Column)
        or (isinstance(atom, Result | Unknown) and bool(atom.path))
        or (isinstance(atom, Result) and isinstance(atom.step, Effect))
    )


def either(state: State, operands: list[Value]) -> Value:
    """`a or b`, where it is not known which."""
    if any(isinstance(each, Term) and each.op in _BOOLEAN for each in operands):
        return term("or", *operands)
    return join(each for each in operands if logic.truth(state.freeze(each, 1)) is not False)


def compare(m: Machine, state: State, op: str, left: Value, right: Value, site: Site) -> Value:
    if isinstance(left, Const) and not isinstance(right, Const) and op in _MIRRORED:
        op, left, right = _MIRRORED[op], right, left
    if modelled := m.hooks.compared(m, state, left, op, right):
        return modelled
    if op in ("in", "not in"):
        if found := _membership(m, state, left, right, site):
            return found if op == "in" else _negated(found)
        right = containers.keys_of(m, state, right)
        containers.note_index(m, left, [state.freeze(right)])
    elif op == "==" and (containers.varies(left) or containers.varies(right)):
        containers.note_index(m, left, [right])
        containers.note_index(m, right, [left])
    left, right = state.freeze(left), state.freeze(right)
    left = event_type_among(left)
    for subject in options(left):
        if isinstance(subject, Payload | Result | Const):
            for text in filter(None, map(text_of, literals(right))):
                m.use("equals", subject, text, site)
    if isinstance(left, PerType) or isinstance(right, PerType):
        if isinstance(left, PerType) and left.is_identity:
            for literal in literals(right):
                m.run.scenarios.compared_with(literal)
        if folded := fold(logic.COMPARISONS[op], left, right):
            return folded
    if op in ("==", "!=", "in", "not in") and (match := signature_match(left, right, site, False)):
        return match if op in ("==", "in") else term("not", match)
    answer = logic.compare(op, left, right, state.assumed)
    if answer is not None:
        return Const(answer)
    if is_none(right) and op in ("is", "is not") and (presence := _presence(left)):
        return term("not" if op == "is" else "bool", presence)
    return term(op, left, right)


def _negated(value: Value) -> Value:
    return fold(operator.not_, value) or term("not", value)


def event_type_among(value: Value) -> Value:
    """`event.get("type") or ""` is the type: a real event has one."""
    return next((each for each in options(value) if isinstance(each, PerType)), value)


def _presence(value: Value) -> Value | None:
    """For a row, `is None` and `not` ask the same."""
    if isinstance(value, Union):
        parts = [Const(None) if is_none(each) else _presence(each) for each in value.options]
        return value if all(parts) else None
    if isinstance(value, Result) and all(part.startswith("$") for part in value.path):
        return value
    return value if isinstance(value, Object) and value.kind == "instance" else None


def _membership(m: Machine, state: State, key: Value, container: Value, site: Site) -> Value | None:
    registries.fill(m, container)
    if modelled := m.hooks.contains(m, state, container, key, site):
        return modelled
    if special := classes.special(m, container, "__contains__"):
        return calls.in_place(m, state, special, Arguments([key]), site)
    name = text_of(key)
    if name is not None and isinstance(container, Object) and name in container.fields:
        return Const(True)
    return None


def signature_match(left: Value, right: Value, site: Site, constant_time: bool) -> Value | None:
    for one, other in ((left, right), (right, left)):
        digest = next((atom for atom in sources(one) if isinstance(atom, Digest)), None)
        is_length = isinstance(one, Term) and one.op == "len"
        if digest and not (is_length or isinstance(other, Const) or other == one):
            headers = tuple(atom.name for atom in sources(other) if isinstance(atom, Header))
            return SignatureMatch(digest, constant_time, site, headers)
    return None


def with_fallback(operands: list[Value]) -> Value | None:
    """`os.getenv("A") or "literal"` is a setting with that default."""
    first, last = operands[0], operands[-1]
    if not (isinstance(first, Setting) and isinstance(last, Setting | Const)):
        return None
    return Setting(first.name, last.default if isinstance(last, Setting) else last, first.site)
