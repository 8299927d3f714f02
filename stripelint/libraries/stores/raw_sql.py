"""Turns SQL text and its parameters into queries."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeAlias

from msgspec.structs import replace

from stripelint.graph import conditions, logic
from stripelint.graph.steps import Connection, Filter, Query, Resource
from stripelint.graph.values import (
    NONE,
    UNKNOWN,
    Column,
    Const,
    Record,
    Ref,
    Result,
    Seq,
    Site,
    Summed,
    Term,
    Value,
    derived,
    term,
    text_of,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.interpreter import branches, containers, operators
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State, merge
from stripelint.libraries.stores import locks, receipts, sql, tables, transactions
from stripelint.libraries.stores import queries as building
from stripelint.libraries.stores.description import Gives

Giving: TypeAlias = Callable[[Query], Gives]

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
_CONFLICTS |= {"look": Conflict.FETCH}
_HOLE = "__hole__"
_BOUND = "bound"


def text(value: Value | None) -> str | None:
    """The SQL that a value holds, with a marker for each piece that is not known."""
    found = "".join(
        map(_piece, value.args if isinstance(value, Term) and value.op == "text" else (value,))
    )
    return found if sql.looks_like_sql(found) else None


def _piece(value: Value | None) -> str:
    if isinstance(value, Ref) and value.last == "Identifier" and value.args:
        value = value.args[-1]
    return _HOLE if (found := text_of(value)) is None else found


def bind(
    m: Machine, state: State, statement: Value, name: str, arguments: Arguments, site: Site
) -> Value | None:
    """`text(...).bindparams(...)`, and the other methods that leave a statement as it is."""
    source = (
        statement.args[0] if isinstance(statement, Term) and statement.op == _BOUND else statement
    )
    if name not in ("bindparams", "params", "columns", "execution_options") or not text(source):
        return None
    given = arguments.frozen(state).record()
    return term(_BOUND, statement, given) if given.fields and name.endswith("params") else statement


def unwrapped(
    m: Machine, state: State, statement: Value, rest: Arguments
) -> tuple[Value, Arguments]:
    """A statement as it was written, and its parameters."""
    if isinstance(statement, Term) and statement.op == _BOUND:
        parts = (containers.entries(state, each) for each in (statement.args[1], *rest.positional))
        fields = tuple(field for part in parts for field in part.fields)
        return unwrapped(m, state, statement.args[0], Arguments([Record(fields)]))
    if text(statement) or not isinstance(statement, Term | Ref) or not m.active:
        return statement, rest
    # What a wrapper computes from the statement that it was given differs only in its dialect.
    given = [*m.active[-1].arguments.all()]
    given += statement.args if isinstance(statement, Ref) else ()
    written = {each for each in given if each and text(each)}
    return (written.pop() if len(written) == 1 else statement), rest


def is_opaque(source: str, arguments: Arguments) -> bool:
    """Whether some of a text could not be read, or hands its parameters to a stored function."""
    return any(
        (each.verb == "other" and each.partial)
        or (each.verb == "select" and not each.table and bool(arguments.all()))
        for each in sql.statements(source)
    )


def queries(
    state: State, statement: Value, source: str, arguments: Arguments, *, is_sqlite: bool
) -> Iterator[Query]:
    """`arguments` are those that follow the statement."""
    holes = derived(statement)

    def value(each: sql.Term) -> Value:
        parts = [_parameter(state, arguments, key) for key in each.params]
        columns = [Column(name) for name in each.columns if name != _HOLE]
        if (
            each.arithmetic
            and not columns
            and len(parts) == 2
            and any(isinstance(p, Result) for p in parts)
        ):
            return operators.binary(state, "+", *parts)
        if each.arithmetic:
            return term("+", *parts, *columns, marks=map(Summed, columns))
        if len(parts) == 1 and not columns:
            return parts[0]
        if each.literals and not parts and not columns:
            constants = tuple(map(Const, each.literals))
            return constants[0] if len(constants) == 1 else Seq(constants)
        return derived(*parts, *columns, *([] if parts or columns or each.clock else [holes]))

    def assigned(terms: Mapping[str, sql.Term]) -> tuple[tuple[str, Value], ...]:
        # Of the database's own time, all that is known is that it is not null.
        return tuple(
            (column, logic.TRUTHY if each == sql.Term(clock=True) else value(each))
            for column, each in terms.items()
        )

    for each in sql.statements(source):
        if each.verb == "lock" and each.selected:
            keys = map(value, each.values.values())
            yield from filter(None, [locks.advisory(each.selected[0], keys)])
        elif kind := _KINDS.get(each.verb):
            values = assigned(each.values)
            if kind in (Kind.INSERT, Kind.SET) and (not values or _HOLE in each.values):
                values = (("*", derived(holes, *arguments.all())),)
            tests = conditions.mapped(
                each.condition, lambda p: Filter(p.column, p.op, value(p.term))
            )
            if each.on_conflict == "look":
                tests = tuple(Filter(k, "==", v) for k, v in values if k in each.conflict_columns)
            yield Query(
                tables.SQL.name,
                Resource(each.table),
                kind,
                (*tests, conditions.UNREAD) if each.partial and kind is not Kind.INSERT else tests,
                values,
                assigned(each.updates),
                _CONFLICTS[each.on_conflict],
                each.selected,
                # `LOCK TABLE` and `BEGIN IMMEDIATE` last until the transaction ends.
                each.locks or kind is Kind.LOCK,
                required=kind is Kind.LOCK or each.replaces,
                # SQLite runs one write at a time. Its placeholders tell it from PostgreSQL.
                is_racy=each.picks_unlocked and not is_sqlite and "?" not in source,
                follows=each.follows,
                names_no_key=each.on_conflict == "update" and not each.conflict_columns,
            )


def send(
    m: Machine,
    state: State,
    found: Iterable[Query],
    site: Site,
    connection: Connection,
    gives: Giving,
    handle: Value | None = None,
) -> Value | None:
    """Run some statements in turn, and give the result of the last that has one."""
    statements = list(found)
    results: list[Value] = []

    def run(start: State) -> Outcomes:
        for query in statements:
            if query.kind in (Kind.COMMIT, Kind.ROLLBACK):
                transactions.end(m, start, query.kind, site, connection)
                continue
            at_once = bool(handle and transactions.commits_at_once(m, start, handle))
            own = replace(query, connection=connection, at_once=at_once)
            if not (query.follows and results):
                results.append(building.run(m, start, own, gives(query), site))
            elif query.kind is not Kind.READ:
                # It acts on the rows of the write before it, and changes as many.
                changed = receipts.inside(results[-1])
                some, none = branches.on_value(m, start.fork(), changed, site)
                for each in some:
                    building.run(m, each, own, gives(query), site)
                start.become(merge((*some, *none)))
        return [(start, NONE)]

    is_joint = any(each.follows for each in statements)
    if is_joint and handle and transactions.commits_at_once(m, state, handle):
        transactions.on_connection(m, state, site, run, connection)
    else:
        run(state)
    return results[-1] if results else None


def _parameter(state: State, arguments: Arguments, key: int | str) -> Value:
    bundle = arguments.get(0, "params", "parameters", "values", "vars")
    if isinstance(key, str):
        named = containers.entries(state, bundle) if bundle else arguments.record()
        return named.get(key) or derived(*named.rest)
    if isinstance(bundle, Seq) and len(arguments.positional) == 1:
        return bundle.items[key] if bundle.exact and key < len(bundle.items) else derived(bundle)
    return arguments.get(key) or arguments.more_positional or UNKNOWN
