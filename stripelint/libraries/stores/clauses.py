"""Reads filters and written values out of a store method's arguments."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from stripelint.graph import conditions, logic
from stripelint.graph.conditions import UNREAD, Clause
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
from stripelint.libraries.stores import expressions, tables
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
    "not_in": "not in",
}
_INFIX = {
    **{op: op for op in logic.COMPARISONS},
    "is": "==",
    "is not": "!=",
    "<<": "in",
    ">>": "==",
}
_CONNECTIVES = {"&": "and", "|": "or", "~": "not"}
_ADDING = ("$inc", "$push", "increment", "decrement")
_NOT_COLUMNS = ("defaults", "create_defaults", "synchronize_session", "using", "session")
_DYNAMO_CLAUSE = re.compile(r"\b(SET|ADD|REMOVE|DELETE)\b", re.IGNORECASE)
_DYNAMO_TESTS = {**_LOOKUPS, "is_in": "in", "not_exists": "==", "exists": "!="}
_DYNAMO_NAME = re.compile(r"[#:]?\w+")


Clauses: TypeAlias = Iterator[Clause[Filter]]


def assigned(state: State, specs: Iterable[Arg], given: Arguments) -> tuple[tuple[str, Value], ...]:
    """Each column that the arguments write, with its value."""
    found = conditions.leaves(each for spec in specs for each in read(state, spec, given))
    return tuple((each.column, each.value) for each in found)


def read(state: State, spec: Arg, arguments: Arguments) -> Clauses:
    """The clauses of the condition that the arguments spell."""
    given = arguments.get(spec.position, spec.keyword)
    match spec.shape:
        case Shape.KEYWORDS:
            found = [*_keywords(arguments.record()), *_conditions(_positional(arguments))]
            yield from _joined("not" if spec.op == "!=" else "and", [found])
        case Shape.EXPRESSIONS if spec.keyword:
            yield from _conditions([given] if given else [])
        case Shape.EXPRESSIONS:
            yield from _conditions(_positional(arguments))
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
        case Shape.POSTGREST_OR if given:
            holes: list[Value] = []
            yield from expressions.postgrest("or", f"({expressions.spelled(given, holes)})", holes)


def _positional(arguments: Arguments) -> list[Value]:
    return [*arguments.positional, *([UNKNOWN] if arguments.more_positional else [])]


def _joined(connective: str, operands: Iterable[Iterable[Clause[Filter]]]) -> Clauses:
    if connective in ("or", "nor"):
        found = conditions.any_of(operands)
    else:
        found = tuple(clause for operand in operands for clause in operand)
    yield from conditions.negated(found, Filter.opposite) if connective in ("not", "nor") else found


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


def _conditions(values: Iterable[Value]) -> Clauses:
    for value in values:
        match value:
            case Term(args=(Column() as column, other)) if value.op in _INFIX:
                yield Filter(column.name, _INFIX[value.op], other)
            case Term(op="&" | "|" | "~" | "and" | "or" | "not"):
                operands = (_conditions([each]) for each in value.args)
                yield from _joined(_CONNECTIVES.get(value.op, value.op), operands)
            case Column():
                yield Filter(value.name, "==", TRUE)
            case Ref(last="Q" | "and_" | "or_" | "not_" | "And" | "Or" | "Not" | "Nor"):
                yield from _combination(value)
            case Term(args=(_, *_)) | Ref(args=(_, *_)):
                # Such as `exists(...)`: what it compares may have a say, but not the whole say.
                inner = conditions.leaves(_conditions(value.args))
                yield from _joined("or", [[UNREAD], [UNREAD, *inner]]) if inner else [UNREAD]
            case Record():
                pass
            case _:
                yield UNREAD


def _combination(call: Ref) -> Clauses:
    """`or_(a, b)`, and `Q(a=1, b=2)`."""
    keywords = dict(call.keywords)
    given = keywords.pop("_connector", None) or keywords.pop("join_type", None)
    connective = text_of(given) or (given.last if isinstance(given, Ref) else call.last)
    operands = [_conditions([each]) for each in call.args]
    tests = ([each] for each in _keywords(Record(tuple(keywords.items()))))
    yield from _joined(connective.lower().rstrip("_"), [*operands, *tests])


def _added(state: State, column: str, amount: Value) -> Filter:
    return Filter(column, "==", operators.binary(state, "+", Column(column), amount))


def _mapping(state: State, given: Value, adds: bool = False) -> Clauses:
    if isinstance(given, Seq):
        for item in given.items[:3]:
            yield from _mapping(state, item, adds)
        return
    if isinstance(given, Ref) and given.args:
        yield from _mapping(state, given.args[0], given.last in tables.INCREMENTS)
        return
    if isinstance(given, Term) and given.op in (*logic.COMPARISONS, *_CONNECTIVES):
        return
    record = containers.entries(state, given)
    for key, value in record.fields:
        name = str(key)
        if name in ("$or", "$nor", "$and", "OR", "AND", "NOT"):
            parts = value.items if isinstance(value, Seq) else (value,)
            connective = "nor" if name == "NOT" else name.strip("$").lower()
            yield from _joined(connective, (_mapping(state, each) for each in parts))
        elif name in ("$expr", "$where", "$text"):
            yield UNREAD
        elif name.startswith("$"):
            yield from _mapping(state, value, name in _ADDING)
        elif adds or (isinstance(value, Ref) and value.last in tables.INCREMENTS):
            yield _added(state, name, value)
        else:
            yield from _operand(state, name, value)
    yield from (Filter(ANY_COLUMN, "==", rest) for rest in record.rest)


def _operand(state: State, column: str, value: Value) -> Clauses:
    """A value, or one wrapped in operators, as in `{"$gt": 1, "$lt": 3}` and `{"increment": 3}`."""
    fields = value.fields if isinstance(value, Record) else ()
    if not fields or not all(
        str(key).startswith("$") or key in _LOOKUPS or key in _ADDING for key, _ in fields
    ):
        yield Filter(column, "==", _untyped(value))
        return
    for key, inner in fields:
        if key in _ADDING:
            yield _added(state, column, inner)
        elif key == "$exists":
            yield Filter(column, "!=" if is_true(inner) else "==", NONE)
        elif key in ("$not", "not"):
            yield from _joined("not", [_operand(state, column, inner)])
        else:
            yield Filter(column, _LOOKUPS.get(str(key).removeprefix("$"), "=="), inner)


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


def _dynamo_condition(state: State, condition: Value, arguments: Arguments) -> Clauses:
    """A text, or `Attr("status").ne("paid") & Attr("pk").exists()`."""
    if text := text_of(condition):
        yield from expressions.dynamodb(text, _dynamo_names(state, arguments))
    elif isinstance(condition, Term) and condition.op in _CONNECTIVES:
        operands = (_dynamo_condition(state, each, arguments) for each in condition.args)
        yield from _joined(_CONNECTIVES[condition.op], operands)
    elif (
        isinstance(condition, Ref)
        and condition.base
        and condition.last in _DYNAMO_TESTS
        and (column := text_of(condition.base.argument(0)))
    ):
        yield Filter(column, _DYNAMO_TESTS[condition.last], condition.argument(0) or NONE)
    else:
        yield Filter(ANY_COLUMN, "?", condition)
