"""Requests to PostgREST that are made by hand: the URL names a table and its filters."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace

from stripelint.graph.steps import Filter, Query, Resource
from stripelint.graph.values import (
    FALSE,
    NONE,
    TRUE,
    UNKNOWN,
    Const,
    Record,
    Ref,
    Seq,
    Setting,
    Site,
    Term,
    Value,
    derived,
    is_true,
    term,
    text_of,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.interpreter import branches, containers, operators
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import effects, urls
from stripelint.libraries.stores import clauses, queries, tables
from stripelint.libraries.stores.description import Arg, Gives, Shape

_RESPONSE = "postgrest"
"""The operator of a response: its rows, and whether a duplicate would make it a 409."""
_HOLE = re.compile(r"\0(\d+)\0")
_TABLE = re.compile(r"/rest/v1/(rpc/)?(\w+)/?$")
_FILTER = re.compile(r"(not\.)?(eq|is|neq|in|lt|lte|gt|gte)\.(.*)", re.DOTALL)
_OPERATORS = {"eq": "==", "is": "==", "neq": "!=", "in": "in"}
_OPERATORS |= {"lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_WORDS = {"true": TRUE, "false": FALSE, "null": NONE}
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
    path, _, search = "".join(_spelled(part, holes) for part in url if part).partition("?")
    if verb not in _KINDS or not (named := _TABLE.search(path)):
        return None
    if named[1]:
        return effects.unread(m, state, named[2], arguments.all(), site)
    params = containers.entries(state, arguments.get(None, "params") or Record(()))
    pairs = [each.partition("=")[::2] for each in search.split("&") if each]
    pairs += [(str(key), _spelled(value, holes)) for key, value in params.fields]
    where = [found for name, test in pairs for found in _filters(name, test, holes)]
    where += [Filter(clauses.ANY_COLUMN, "==", each) for each in params.rest]
    body = arguments.get(None, "json", "data", "content") or UNKNOWN
    body = body.args[0] if isinstance(body, Term) and body.op == "json" else body
    given = clauses.read(state, _BODY, Arguments([], {"json": body}))
    values = tuple((each.column, each.value) for each in given) if verb != "get" else ()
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


def _spelled(value: Value, holes: list[Value]) -> str:
    """A text, with a number for each part that is not known."""
    if isinstance(value, Term) and value.op == "text":
        return "".join(_spelled(part, holes) for part in value.args)
    if (text := text_of(value.default if isinstance(value, Setting) else value)) is not None:
        return text.replace("\0", "")
    holes.append(value)
    return f"\0{len(holes) - 1}\0"


def _filled(text: str, holes: list[Value]) -> Value:
    pieces = enumerate(_HOLE.split(text))
    parts = [holes[int(each)] if n % 2 else Const(each) for n, each in pieces if each]
    return _WORDS.get(text) or (parts[0] if len(parts) == 1 else operators.text(parts))


def _filters(name: str, test: str, holes: list[Value]) -> Iterator[Filter]:
    if name in ("or", "and"):
        yield Filter("", "?", _filled(test, holes))
    elif _HOLE.search(name):
        yield Filter(clauses.ANY_COLUMN, "==", derived(_filled(name + test, holes)))
    elif match := _FILTER.fullmatch(test):
        listed = Seq(tuple(_filled(each, holes) for each in match[3].strip("()").split(",")))
        value = listed if match[2] == "in" else _filled(match[3], holes)
        found = Filter(name, _OPERATORS[match[2]], value)
        yield clauses.negated(found) if match[1] else found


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
