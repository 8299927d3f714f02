"""The calls that have a store run a routine. One that cannot be read is left to be a gap."""

from __future__ import annotations

import re

from stripelint.graph.steps import spelling
from stripelint.graph.values import (
    Const,
    Ref,
    Seq,
    Site,
    Term,
    Value,
    derived,
    numbers,
    term,
    text_of,
)
from stripelint.interpreter import containers
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries.stores import connections, raw_sql, tables, transactions
from stripelint.libraries.stores.description import Gives
from stripelint.libraries.stores.routines import lua, plpgsql, postgres

_RESPONSE, _ROWS = "rpc", "rows of a function"
_CALL = re.compile(r"(?is)\s*(?:select\s+(?:\*\s+from\s+)?|call\s+)(?:\w+\.)?(\w+)\s*\(.*\)[\s;]*")
_NAMED = re.compile(r"(?s)(\w+)\s*(?:=>|:=)(.*)")


def call(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Outcomes | None:
    """Calling what `register_script` gave."""
    if not callee.name.endswith(".register_script()"):
        return None
    given = arguments.frozen(state)
    keys, values = given.get(0, "keys") or Seq(()), given.get(1, "args") or Seq(())
    return _script(m, state, callee.argument(0, "script"), keys, values, site)


def call_method(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments, site: Site
) -> Value | Outcomes | None:
    first = arguments.get(0, "fn", "script")
    if name == "rpc":
        return _rpc(m, state, text_of(first) or "", arguments.get(1, "params"), site)
    if name in ("register_script", "script_load") and first:
        return Ref(f"redis.Redis().{name}()", (first,), site=site)
    if name not in ("eval", "evalsha") or "redis" not in spelling(receiver).lower():
        return None
    given = arguments.frozen(state)
    count = max(numbers(given.get(1) or Const(None)), default=-1)
    if count < 0 or given.more_positional:
        return None
    first = first.argument(0) if isinstance(first, Ref) and first.last == "script_load" else first
    keys, values = given.positional[2:][:count], given.positional[2:][count:]
    return _script(m, state, first, Seq(tuple(keys)), Seq(tuple(values)), site)


def _script(
    m: Machine, state: State, text: Value | None, keys: Value, values: Value, site: Site
) -> Outcomes | None:
    script = lua.read(text_of(text) or "")
    return lua.run(m, state, script, keys, values, site) if script else None


def _rpc(m: Machine, state: State, name: str, params: Value | None, site: Site) -> Outcomes | None:
    """PostgREST runs a function in a transaction of its own."""
    if not (function := name.isidentifier() and plpgsql.find(m, name)):
        return None
    record = containers.entries(state, state.freeze(params or Const(None)))
    given = Arguments([], {str(key): value for key, value in record.fields})
    given.more_keywords = record.rest
    store = tables.POSTGREST

    def run(start: State) -> Outcomes:
        return postgres.run(m, start, function, given, site, store.connection)

    outcomes = transactions.around(m, state, site, run, store)
    return [(after, term(_RESPONSE, value)) for after, value in outcomes]


def from_sql(
    m: Machine, state: State, handle: Value, source: str, parameters: Arguments, site: Site
) -> Outcomes | None:
    """`SELECT grant_once(%s, %s)`, and `CALL`."""
    match = _CALL.fullmatch(source)
    if not (match and (function := plpgsql.find(m, match[1]))):
        return None
    listed = plpgsql.arguments(source)
    names = [named[1] if (named := _NAMED.match(each)) else "" for each in listed]
    row = ", ".join(_NAMED.sub(r"\2", each) for each in listed)
    insert = f"INSERT INTO t VALUES ({row})"
    read = raw_sql.queries(state, derived(), insert, parameters, is_sqlite=False)
    values = list(zip(names, (v for query in read for _, v in query.values), strict=False))
    given = Arguments([v for name, v in values if not name], {n: v for n, v in values if n})
    connection = connections.of(handle)

    def run(start: State) -> Outcomes:
        return postgres.run(m, start, function, given, site, connection)

    if not transactions.commits_at_once(m, state, handle):
        return run(state)
    return transactions.on_connection(m, state, site, run, connection)


def rows(value: Value) -> Term:
    """What `SELECT` gives of a function: one row, with one column."""
    return term(_ROWS, value)


def taken(result: Term, gives: Gives) -> Value:
    row = Seq(result.args or (derived(result),))
    return {Gives.ROW: row, Gives.VALUE: row.items[0], Gives.ROWS: result}.get(gives, derived(row))


def _data(
    m: Machine, state: State, response: Term, name: str, site: Site, as_item: bool
) -> Value | None:
    return response.args[0] if response.op == _RESPONSE and name == "data" else None


def _executed(
    m: Machine, state: State, response: Term, name: str, arguments: Arguments, site: Site
) -> Value | None:
    if response.op == _ROWS and name in tables.RESULT_ACCESSORS:
        return taken(response, tables.RESULT_ACCESSORS[name])
    return response if response.op in (_RESPONSE, _ROWS) else None


def register(hooks: Hooks) -> None:
    hooks.attribute.add(_data, Term)
    hooks.method.add(_executed, Term)
