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
    Const,
    Object,
    Record,
    Ref,
    Seq,
    Summed,
    Term,
    Unknown,
    Value,
    derived,
    is_true,
    options,
    term,
    text_of,
)
from stripelint.interpreter import containers
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.state import State
from stripelint.libraries.stores import expressions, tables
from stripelint.libraries.stores.description import Arg, Shape

ANY_COLUMN = "*"
"""Stands for columns whose names are not known."""

PROPOSED = "$proposed"
"""The row that an upsert tried to insert, as in `statement.excluded`."""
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
_NOT_COLUMNS = (
    "defaults",
    "create_defaults",
    "synchronize_session",
    "using",
    "using_db",
    "session",
)
_SETTING = re.compile(r"^set(_on_insert)?__")
_BEANIE_TESTS = {"In": "in", "NotIn": "not in", "Eq": "==", "NE": "!=", "LT": "<", "LTE": "<="}
_BEANIE_TESTS |= {"GT": ">", "GTE": ">="}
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
    given = arguments.get(spec.position, *spec.keyword.split())
    match spec.shape:
        case Shape.KEYWORDS:
            found = [
                *_keywords(_without(arguments.record(), spec.without)),
                *_conditions(_positional(arguments)),
            ]
            yield from _joined("not" if spec.op == "!=" else "and", [found])
        case Shape.EXPRESSIONS if spec.keyword:
            yield from _conditions([given] if given else [])
        case Shape.EXPRESSIONS:
            yield from _conditions(_positional(arguments))
        case Shape.MAPPING if given:
            given = _without(given, spec.without) if isinstance(given, Record) else given
            yield from _mapping(state, given, spec.op == "+")
        case Shape.NESTED if isinstance(given, Record) and (inner := given.get(spec.column)):
            yield from _mapping(state, inner)
        case Shape.PAIR if name := text_of(given):
            value = arguments.get((spec.position or 0) + 1) or UNKNOWN
            yield Filter(name, spec.op, NONE if text_of(value) == "null" else value)
        case Shape.TRIPLE:
            wrapped = arguments.get(None, "filter")
            yield from _field_filter(wrapped or Ref("FieldFilter", tuple(arguments.positional)))
        case Shape.SINGLE if given:
            yield Filter(spec.column, spec.op, given)
        case Shape.MEMBER if given and not isinstance(given, Const):
            yield Filter(spec.column, spec.op, given)
        case Shape.PROPOSED if given:
            for each in given.items if isinstance(given, Seq) else (given,):
                name = each.name if isinstance(each, Column) else text_of(each) or ANY_COLUMN
                yield Filter(name, "==", Unknown(PROPOSED, (name,)))
        case Shape.UNREAD:
            yield UNREAD
        case Shape.AMOUNT:
            yield _added(spec.column, derived(*arguments.after(1, "name", "key").all()))
        case Shape.DYNAMO_UPDATE if given:
            yield from _dynamo_update(state, _longest(given), arguments)
        case Shape.DYNAMO_CONDITION if given:
            yield from _dynamo_condition(state, given, arguments)
        case Shape.POSTGREST_OR if given:
            holes: list[Value] = []
            yield from expressions.postgrest("or", f"({expressions.spelled(given, holes)})", holes)
        case Shape.POSTGREST_FILTER:
            holes = []
            parts = [expressions.spelled(each, holes) for each in arguments.all()]
            yield from expressions.postgrest("".join(parts[:1]), ".".join(parts[1:]), holes)


def _field_filter(test: Value) -> Clauses:
    """Firestore's `FieldFilter("status", "==", "paid")`, and `Or([...])` of those."""
    match test:
        case Ref(last="Or" | "And") if isinstance(parts := test.argument(0, "filters"), Seq):
            yield from _joined(test.last.lower(), map(_field_filter, parts.items))
        case Ref(args=(column, op, value)):
            spelled = (text_of(op) or "?").replace("not-in", "not in")
            yield Filter(text_of(column) or "", spelled, value)
        case _:
            yield UNREAD


def _without(record: Record, pattern: str) -> Record:
    return Record(
        tuple(f for f in record.fields if not re.fullmatch(pattern, str(f[0]))), record.rest
    )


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
        elif column in ("inc", "dec", "push"):
            yield _added(lookup, value)
        elif column and lookup in _LOOKUPS:
            yield Filter(column, _LOOKUPS[lookup], value)
        elif key not in _NOT_COLUMNS:
            yield Filter("id" if key == "pk" else _SETTING.sub("", str(key)), "==", value)
    yield from (Filter(ANY_COLUMN, "==", rest) for rest in record.rest)


def _conditions(values: Iterable[Value]) -> Clauses:
    for value in values:
        match value:
            case Term(args=(Column() as column, other)) if value.op in _INFIX:
                yield Filter(column.name, _INFIX[value.op], other)
            case Term(op="and", args=(Term(op="==", args=(Column(), _)) as first, *_)):
                # To Python such a comparison is false, so its own `and` drops the rest.
                yield from _conditions([first])
            case Term(op="&" | "|" | "~" | "and" | "or" | "not"):
                operands = (_conditions([each]) for each in value.args)
                yield from _joined(_CONNECTIVES.get(value.op, value.op), operands)
            case Column():
                yield Filter(value.name, "==", TRUE)
            case Ref(last="Q" | "and_" | "or_" | "not_" | "And" | "Or" | "Not" | "Nor"):
                yield from _combination(value)
            case Ref(args=(Column() as column, other)) if value.last in _BEANIE_TESTS:
                yield Filter(column.name, _BEANIE_TESTS[value.last], other)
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


def _added(column: str, amount: Value) -> Filter:
    """The amount may be a text: DynamoDB's client spells numbers so, and `$push` takes any."""
    return Filter(column, "==", term("+", Column(column), amount, marks=[Summed(Column(column))]))


def _mapping(state: State, given: Value, adds: bool = False) -> Clauses:
    if isinstance(given, Seq):
        for item in given.items[:3]:
            yield from _mapping(state, item, adds)
        return
    if (
        isinstance(given, Ref)
        and given.args
        and (isinstance(given.args[0], Column) or given.last in ("And", "Or", "Not", "Nor"))
    ):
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
        elif name == "$max":
            for column, least in containers.entries(state, value).fields:
                yield Filter(str(column), "==", term("max", Column(str(column)), least))
        elif name.startswith("$"):
            yield from _mapping(state, value, name in _ADDING)
        elif adds or (isinstance(value, Ref) and value.last in tables.INCREMENTS):
            yield _added(name, value)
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
            yield _added(column, inner)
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
            yield _added(column, value) if adds else Filter(column, "==", value)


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
