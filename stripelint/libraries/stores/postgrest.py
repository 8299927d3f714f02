"""Requests to PostgREST that are made by hand: the URL names a table and its filters."""

from __future__ import annotations

import re

from msgspec.structs import replace

from stripelint.graph.steps import Filter, Query, Resource
from stripelint.graph.values import (
    NONE,
    UNKNOWN,
    Const,
    Record,
    Ref,
    Site,
    Term,
    Value,
    is_true,
    term,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.interpreter import branches, containers
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import effects, urls
from stripelint.libraries.stores import clauses, expressions, queries, tables
from stripelint.libraries.stores.description import Arg, Gives, Shape

_RESPONSE = "postgrest"
"""The operator of a response: its rows, and whether a duplicate would make it a 409."""
_TABLE = re.compile(r"/rest/v1/(rpc/)?(\w+)/?$")
_NOT_FILTERS = ("select", "order", "limit", "offset", "on_conflict", "columns")
_KINDS = {"get": Kind.READ, "post": Kind.INSERT, "patch": Kind.SET, "delete": Kind.DELETE}
_BODY = Arg(Shape.MAPPING, None, "json")


def request(
    m: Machine,
    state: State,
    verb: str,
    url: tuple[Value | None, ...],
    arguments: Arguments,
    site: Site,
) -> Value | None:
    holes: list[Value] = []
    path, _, search = "".join(expressions.spelled(part, holes) for part in url if part).partition(
        "?"
    )
    if verb not in _KINDS or not (named := _TABLE.search(path)):
        return None
    if named[1]:
        return effects.unread(m, state, named[2], arguments.all(), site)
    params = containers.entries(state, arguments.get(None, "params") or Record(()))
    pairs = [each.partition("=")[::2] for each in search.split("&") if each]
    pairs += [(str(key), expressions.spelled(value, holes)) for key, value in params.fields]
    tests = (pair for pair in pairs if pair[0] not in _NOT_FILTERS)
    where = [found for name, test in tests for found in expressions.postgrest(name, test, holes)]
    where += [Filter(clauses.ANY_COLUMN, "==", each) for each in params.rest]
    body = arguments.get(None, "json", "data", "content") or UNKNOWN
    body = body.args[0] if isinstance(body, Term) and body.op == "json" else body
    values = (
        clauses.assigned(state, [_BODY], Arguments([], {"json": body})) if verb != "get" else ()
    )
    query = Query(tables.POSTGREST.name, Resource(named[2]), _KINDS[verb], tuple(where), values)
    headers = containers.entries(state, arguments.get(None, "headers") or NONE)
    preferred = urls.outline(headers.get("Prefer") or headers.get("prefer"))
    if verb == "post" and "merge-duplicates" in preferred:
        query = replace(
            query,
            conflict=Conflict.UPDATE,
            updates=values,
            required=True,
            names_no_key="on_conflict" not in dict(pairs),
        )
    elif verb == "post":
        # A duplicate raises nothing: it is up to the caller to look at the status.
        query = replace(query, conflict=Conflict.IGNORE)
    refuses = verb == "post" and "-duplicates" not in preferred
    return term(_RESPONSE, queries.run(m, state, query, Gives.ROWS, site), Const(refuses))


def _attribute(
    m: Machine, state: State, response: Term, name: str, site: Site, as_item: bool
) -> Value | None:
    if response.op != _RESPONSE:
        return None
    rows, refuses = response.args
    if name in ("status_code", "status"):
        return term("choice", rows, Const(201), Const(409)) if is_true(refuses) else UNKNOWN
    if name in ("ok", "is_success", "is_error"):
        is_ok = rows if is_true(refuses) else UNKNOWN
        return term("not", is_ok) if name == "is_error" else is_ok
    return rows


def _method(
    m: Machine, state: State, response: Term, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    if response.op != _RESPONSE:
        return None
    rows, refuses = response.args
    if name != "raise_for_status":
        return rows
    if not is_true(refuses):
        return response
    inserted, refused = branches.on_value(m, state, rows, site)
    for each in refused:
        m.throw(each, Ref("HTTPStatusError"))
    return [(each, response) for each in inserted]


def register(hooks: Hooks) -> None:
    hooks.attribute.add(_attribute, Term)
    hooks.method.add(_method, Term)
