"""Turns SQL text and its parameters into queries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from stripelint.graph.steps import Filter, Query, Resource
from stripelint.graph.values import (
    UNKNOWN,
    Column,
    Const,
    Seq,
    Summed,
    Term,
    Value,
    derived,
    term,
    text_of,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.interpreter import containers
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.state import State
from stripelint.libraries.stores import sql, tables

_KINDS = {
    "select": Kind.READ,
    "insert": Kind.INSERT,
    "update": Kind.SET,
    "delete": Kind.DELETE,
    "commit": Kind.COMMIT,
    "rollback": Kind.ROLLBACK,
    "lock": Kind.LOCK,
}
_CONFLICTS = {"error": Conflict.ERROR, "ignore": Conflict.IGNORE, "update": Conflict.UPDATE}
_HOLE = "__hole__"


def text(value: Value | None) -> str | None:
    """The SQL that a value holds, with a marker for each piece that is not known."""
    if isinstance(value, Term) and value.op == "text":
        found = "".join(_HOLE if (part := text_of(each)) is None else part for each in value.args)
    else:
        found = text_of(value) or ""
    return found if sql.looks_like_sql(found) else None


def queries(state: State, statement: Value, source: str, arguments: Arguments) -> Iterator[Query]:
    """`arguments` are those that follow the statement."""
    holes = derived(statement)

    def value(each: sql.Term) -> Value:
        parts = [_parameter(state, arguments, key) for key in each.params]
        columns = [Column(name) for name in each.columns if name != _HOLE]
        if each.arithmetic:
            return term("+", *parts, *columns, marks=map(Summed, columns))
        if len(parts) == 1 and not columns:
            return parts[0]
        if each.literals and not parts and not columns:
            constants = tuple(map(Const, each.literals))
            return constants[0] if len(constants) == 1 else Seq(constants)
        return derived(*parts, *columns, *([] if parts or columns or each.clock else [holes]))

    def assigned(terms: Mapping[str, sql.Term]) -> tuple[tuple[str, Value], ...]:
        return tuple((column, value(each)) for column, each in terms.items())

    for each in sql.statements(source):
        if kind := _KINDS.get(each.verb):
            values = assigned(each.values)
            if kind in (Kind.INSERT, Kind.SET) and (not values or _HOLE in each.values):
                values = (("*", derived(holes, *arguments.all())),)
            yield Query(
                tables.SQL.name,
                Resource(each.table),
                kind,
                tuple(Filter(p.column, p.op, value(p.term)) for p in each.where),
                values,
                assigned(each.updates),
                _CONFLICTS[each.on_conflict],
                each.selected,
                each.locks,
            )


def _parameter(state: State, arguments: Arguments, key: int | str) -> Value:
    bundle = arguments.get(0, "params", "parameters", "values", "vars")
    if isinstance(key, str):
        named = containers.entries(state, bundle) if bundle else arguments.record()
        return named.get(key) or derived(*named.rest)
    if isinstance(bundle, Seq) and len(arguments.positional) == 1:
        return bundle.items[key] if bundle.exact and key < len(bundle.items) else derived(bundle)
    return arguments.get(key) or arguments.more_positional or UNKNOWN
