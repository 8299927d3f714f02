"""Reads filters and written values out of a store method's arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator

from stripelint.graph import logic
from stripelint.graph.steps import Filter
from stripelint.graph.values import (
    NONE,
    TRUE,
    UNKNOWN,
    Column,
    Object,
    Record,
    Ref,
    Seq,
    Term,
    Value,
    derived,
    is_true,
    options,
    text_of,
)
from stripelint.interpreter import containers, operators
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.state import State
from stripelint.libraries.stores import tables
from stripelint.libraries.stores.description import Arg, Shape

ANY_COLUMN = "*"
"""Stands for columns whose names are not known."""

_LOOKUPS = {
    "exact": "==",
    "iexact": "==",
    "eq": "==",
    "equals": "==",
    "ne": "!=",
    "not": "!=",
    "lt": "<",
    "lte": "<=",
    "gt": ">",
    "gte": ">=",
    "in": "in",
    "nin": "not in",
}
_OPPOSITES = {"==": "!=", "in": "not in", "<": ">=", "<=": ">", **logic.NEGATED}
_OPPOSITES |= {">=": "<", ">": "<="}
_ADDING = ("$inc", "$push", "increment", "decrement")
_NOT_COLUMNS = ("defaults", "create_defaults", "synchronize_session", "using", "session")
_DYNAMO_CLAUSE = re.compile(r"\b(SET|ADD|REMOVE|DELETE)\b", re.IGNORECASE)
_DYNAMO_TESTS = {**_LOOKUPS, "is_in": "in", "not_exists": "==", "exists": "!="}
_DYNAMO_NAME = re.compile(r"[#:]?\w+")


def read(state: State, spec: Arg, arguments: Arguments) -> Iterator[Filter]:
    """Each column that the arguments name, with its operator and value."""
    given = arguments.get(spec.position, spec.keyword)
    match spec.shape:
        case Shape.KEYWORDS:
            found = [*_keywords(arguments.record()), *_conditions(arguments.positional)]
            yield from (negated(each) if spec.op == "!=" else each for each in found)
        case Shape.EXPRESSIONS if spec.keyword:
            yield from _conditions([given] if given else [])
        case Shape.EXPRESSIONS:
            yield from _conditions(arguments.positional)
        case Shape.MAPPING if given:
            if isinstance(given, Record) and spec.without:
                given = Record(tuple(f for f in given.fields if f[0] != spec.without), given.rest)
            yield from _mapping(state, given, spec.op == "+")
        case Shape.PAIR if name := text_of(given):
            value = arguments.get((spec.position or 0) + 1) or UNKNOWN
            yield Filter(name, spec.op, NONE if text_of(value) == "null" else value)
        case Shape.TRIPLE:
            wrapped = arguments.get(None, "filter")
            triple = wrapped.args if isinstance(wrapped, Ref) else arguments.positional
            if len(triple) == 3:
                yield Filter(text_of(triple[0]) or "", text_of(triple[1]) or "?", triple[2])
        case Shape.SINGLE if given:
            yield Filter(spec.column, spec.op, given)
        case Shape.AMOUNT:
            yield _added(state, spec.column, derived(*arguments.positional[1:]))
        case Shape.DYNAMO_UPDATE if given:
            yield from _dynamo_update(state, _longest(given), arguments)
        case Shape.DYNAMO_CONDITION if given:
            yield from _dynamo_condition(state, given, arguments)


def _keywords(record: Record) -> Iterator[Filter]:
    for key, value in record.fields:
        column, _, lookup = str(key).rpartition("__")
        if lookup == "isnull":
            yield Filter(column, "==" if is_true(value) else "!=", NONE)
        elif column == "inc":
            yield _added(State(()), lookup, value)
        elif column and lookup in _LOOKUPS:
            yield Filter(column, _LOOKUPS[lookup], value)
        elif key not in _NOT_COLUMNS:
            yield Filter("id" if key == "pk" else str(key).removeprefix("set__"), "==", value)
    yield from (Filter(ANY_COLUMN, "==", rest) for rest in record.rest)


def _conditions(values: list[Value] | tuple[Value, ...]) -> Iterator[Filter]:
    for value in values:
        match value:
            case Term(args=(Column() as column, other)) if value.op in logic.COMPARISONS:
                yield Filter(
                    column.name, value.op.replace("is not", "!=").replace("is", "=="), other
                )
            case Term(op="not" | "~"):
                yield from map(negated, _conditions(value.args))
            case Term():
                yield from _conditions(value.args)
            case Column():
                yield Filter(value.name, "==", TRUE)
            case Ref():
                yield from _conditions(value.args)
                yield from _keywords(Record(value.keywords)) if value.last == "Q" else ()


def negated(each: Filter) -> Filter:
    return each._replace(op=_OPPOSITES.get(each.op, "?"))


def _added(state: State, column: str, amount: Value) -> Filter:
    return Filter(column, "==", operators.binary(state, "+", Column(column), amount))


def _mapping(state: State, given: Value, adds: bool = False) -> Iterator[Filter]:
    if isinstance(given, Seq):
        for item in given.items[:3]:
            yield from _mapping(state, item, adds)
        return
    if isinstance(given, Ref) and given.args:
        yield from _mapping(state, given.args[0], given.last in tables.INCREMENTS)
        return
    if isinstance(given, Term) and given.op in logic.COMPARISONS:
        return
    record = containers.entries(state, given)
    for key, value in record.fields:
        name = str(key)
        if name.startswith("$"):
            yield from _mapping(state, value, name in _ADDING)
        elif adds or (isinstance(value, Ref) and value.last in tables.INCREMENTS):
            yield _added(state, name, value)
        else:
            yield _operand(state, name, value)
    yield from (Filter(ANY_COLUMN, "==", rest) for rest in record.rest)


def _operand(state: State, column: str, value: Value) -> Filter:
    """A value, or one wrapped in an operator, as in `{"$lt": 3}` and `{"increment": 3}`."""
    if isinstance(value, Record) and len(value.fields) == 1:
        key, inner = value.fields[0]
        if key in _ADDING:
            return _added(state, column, inner)
        if key == "$exists":
            return Filter(column, "!=" if is_true(inner) else "==", NONE)
        if op := _LOOKUPS.get(str(key).removeprefix("$")):
            return Filter(column, op, inner)
    return Filter(column, "==", _untyped(value))


def _longest(expression: Value) -> str | None:
    """Of an expression that was built up with `+=`, the variant that has every clause."""
    return max(filter(None, map(text_of, options(expression))), key=len, default=None)


def _untyped(value: Value) -> Value:
    """The low-level DynamoDB client wraps each value, as in `{"S": "paid"}`."""
    fields = value.fields if isinstance(value, Record) else ()
    return fields[0][1] if len(fields) == 1 and fields[0][0] in ("S", "N", "BOOL") else value


def _dynamo_names(state: State, arguments: Arguments) -> dict[str, Value]:
    tables = (arguments.get(None, f"ExpressionAttribute{each}") for each in ("Names", "Values"))
    return {
        str(key): _untyped(value)
        for table in tables
        if isinstance(table, Record | Object)
        for key, value in containers.entries(state, table).fields
    }


def _dynamo_update(state: State, text: str | None, arguments: Arguments) -> Iterator[Filter]:
    given = _dynamo_names(state, arguments)
    if text is None:
        yield Filter(ANY_COLUMN, "==", derived(*given.values()))
        return
    parts = _DYNAMO_CLAUSE.split(text)
    for verb, clause in zip(parts[1::2], parts[2::2], strict=True):
        for action in re.split(r",(?![^()]*\))", clause):
            target, *others = _DYNAMO_NAME.findall(action) or [""]
            column = text_of(given.get(target)) or target
            values = [given[name] for name in others if name.startswith(":") and name in given]
            value = values[0] if len(values) == 1 else derived(*values) if values else NONE
            adds = verb.upper() == "ADD" or (
                target in others and re.search(r"[+-]|list_append", action)
            )
            yield _added(state, column, value) if adds else Filter(column, "==", value)


def _dynamo_condition(state: State, condition: Value, arguments: Arguments) -> Iterator[Filter]:
    given = _dynamo_names(state, arguments)
    text = text_of(condition)
    if text is None:
        yield from _dynamo_built(condition)
        return
    for name, op, operand in re.findall(r"(#?\w+)\s*(<>|<=|>=|=|<|>)\s*(:\w+)", text):
        op = {"=": "==", "<>": "!="}.get(op, op)
        yield Filter(text_of(given.get(name)) or name, op, given.get(operand, UNKNOWN))
    for is_not, name in re.findall(r"attribute_(not_)?exists\(\s*(#?\w+)", text):
        yield Filter(text_of(given.get(name)) or name, "==" if is_not else "!=", NONE)
    for is_not, name, operands in re.findall(r"(NOT[\s(]+)?(#?\w+)\s+IN\s*\(([^)]*)", text, re.I):
        listed = Seq(tuple(given.get(each, UNKNOWN) for each in _DYNAMO_NAME.findall(operands)))
        yield Filter(text_of(given.get(name)) or name, "not in" if is_not else "in", listed)
    for name, operand in re.findall(r"NOT contains\(\s*(#?\w+)\s*,\s*(:\w+)", text):
        yield Filter(text_of(given.get(name)) or name, "!=", given.get(operand, UNKNOWN))


def _dynamo_built(condition: Value) -> Iterator[Filter]:
    """`Attr("status").ne("paid") & Attr("pk").exists()`."""
    if isinstance(condition, Term) and condition.op in ("&", "|"):
        for each in condition.args:
            yield from _dynamo_built(each)
        return
    if (
        isinstance(condition, Ref)
        and condition.base
        and condition.last in _DYNAMO_TESTS
        and (column := text_of(condition.base.argument(0)))
    ):
        yield Filter(column, _DYNAMO_TESTS[condition.last], condition.argument(0) or NONE)
    else:
        yield Filter(ANY_COLUMN, "?", condition)
