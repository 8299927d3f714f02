"""The arguments that a framework passes to a route, dependencies included."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TypeAlias

from stripelint import guesses
from stripelint.graph.entries import Entry
from stripelint.graph.values import (
    Body,
    Class,
    ClientInput,
    Const,
    Func,
    Object,
    Ref,
    Request,
    Seq,
    Site,
    Term,
    Unknown,
    Value,
    join,
    text_of,
)
from stripelint.interpreter import calls, classes, hints, scopes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import REST, State, merge
from stripelint.libraries.web import exchange, frameworks
from stripelint.libraries.web.framework import Passing
from stripelint.libraries.web.frameworks import aws_lambda
from stripelint.syntax import ir

Prepared: TypeAlias = list[tuple[State, Arguments]]

MAX_DEPENDENCY_DEPTH = 4
_INCLUDES_WITH_DEPENDENCIES = re.compile(rb"include_router\([^)]*dependencies")
_BEARER_SCHEMES = ("OAuth2PasswordBearer", "HTTPBearer", "HTTPBasic", "APIKeyHeader")
_DEPENDS = ("Depends", "Security", "Provide")


def arguments_for(m: Machine, state: State, entry: Entry, func: Func, request: Request) -> Prepared:
    assert entry.definition
    scope, _ = scopes.enclosing_scope(m, entry.definition)
    params = _own(entry.definition.function)
    if request.framework.passing is Passing.INJECTED:
        states = [state]
        for dependency in _route_dependencies(m, func):
            states = [
                s for each in states for s, _ in _depend(m, each, entry, dependency, request, 0)
            ]
        return [p for each in states for p in _inject(m, each, entry, scope, params, request, 0)]
    arguments = Arguments()
    route = " ".join(text_of(arg) or "" for mark in func.marks for arg in mark.args)
    if params and (
        request.framework.passing is not Passing.PROXY or params[0].name in frameworks.REQUEST_NAMES
    ):
        arguments.positional.append(request)
        params = params[1:]
    if params and request.framework.passing is Passing.WITH_RESPONSE:
        arguments.positional.append(exchange.RESPONSE)
        params = params[1:]
    is_wrapped = func.function is not entry.definition.function
    for param in params:
        if param.default and request.framework is aws_lambda.FRAMEWORK:
            arguments.keywords[param.name] = scopes.evaluate_in(m, scope, param.default)
        # Any other parameter of a wrapped view may be one that the wrapper supplies.
        elif param.name in route or (not is_wrapped and _may_be_in_url(entry, param.name)):
            arguments.keywords[param.name] = ClientInput(param.name, entry.site)
    return [(state, arguments)]


def _may_be_in_url(entry: Entry, name: str) -> bool:
    """A function that merely takes `request` may be a helper, whose caller supplies the amount."""
    return entry.is_certain or not guesses.is_amount(name)


def _own(function: ir.Function) -> list[ir.Param]:
    return [
        p
        for p in function.params
        if p.kind in ("positional", "keyword") and p.name not in ("self", "cls")
    ]


def _route_dependencies(m: Machine, func: Func) -> Iterator[Value]:
    """Those of the route, of its router, and of the call that includes the router."""
    for mark in func.marks:
        lists = [owner.argument(None, "dependencies") for owner in (mark.base, mark) if owner]
        if mark.base:
            lists += m.memo("included", lambda: _included_routers(m), {}).get(mark.base.site, [])
        for listed in lists:
            for each in listed.items if isinstance(listed, Seq) else ():
                if isinstance(each, Ref) and (dependency := each.argument(0, "dependency")):
                    yield dependency


def _included_routers(m: Machine) -> dict[Site | None, list[Value | None]]:
    found: dict[Site | None, list[Value | None]] = {}
    for path in m.project.matching(_INCLUDES_WITH_DEPENDENCIES):
        namespace = scopes.namespace_of(m, path)
        for unit in namespace.units:
            last = unit.code[-1] if unit.code else None
            if isinstance(last, ir.Call) and {"include_router", "dependencies"} <= set(unit.words):
                thunk = ir.Thunk(last.line, last.column, unit.code, ir.Name(last.target))
                call = scopes.evaluate_in(m, namespace, thunk)
                if isinstance(call, Ref) and isinstance(router := call.argument(0, "router"), Ref):
                    found.setdefault(router.site, []).append(call.argument(None, "dependencies"))
    return found


def _inject(
    m: Machine,
    state: State,
    entry: Entry,
    scope: scopes.Scope,
    params: list[ir.Param],
    request: Request,
    depth: int,
) -> Prepared:
    prepared: Prepared = [(state, Arguments())]
    for param in params:
        prepared = [
            (after, Arguments([], {**arguments.keywords, param.name: value}))
            for each, arguments in prepared
            for after, value in _provide(m, each, entry, scope, param, request, depth)
        ]
    return prepared


def _provide(
    m: Machine,
    state: State,
    entry: Entry,
    scope: scopes.Scope,
    param: ir.Param,
    request: Request,
    depth: int,
) -> Outcomes:
    declared = scopes.evaluate_in(m, scope, param.annotation) if param.annotation else None
    extras = (
        list(declared.args[1:]) if isinstance(declared, Term) and declared.op == "Annotated" else []
    )
    extras += [scopes.evaluate_in(m, scope, param.default)] if param.default else []
    marker = next((each for each in extras if isinstance(each, Ref)), Ref(""))
    kind = hints.named_type(declared)
    site = Site(
        scope.path,
        (param.annotation or entry.site).line,
        (param.annotation or entry.site).column,
        entry.site.function,
    )
    if marker.last in _DEPENDS:
        dependency = marker.argument(0, "dependency") or kind or Unknown(param.name)
        outcomes = _depend(m, state, entry, dependency, request, depth)
        return [
            (after, hints.instance_of(m, declared, v) if isinstance(v, Unknown) else v)
            for after, v in outcomes
        ]
    if marker.last == "Header" or marker.argument(None, "header"):
        return [
            (
                state,
                exchange.header(m, text_of(marker.argument(None, "alias", "header")) or param.name),
            )
        ]
    return [(state, _plain(m, state, param, kind, marker, request, site))]


def _plain(
    m: Machine,
    state: State,
    param: ir.Param,
    kind: Value | None,
    marker: Ref,
    request: Request,
    site: Site,
) -> Value:
    name = kind.last if isinstance(kind, Ref) else kind.op if isinstance(kind, Term) else ""
    if name.endswith("Request") or (
        param.name in frameworks.REQUEST_NAMES and not isinstance(kind, Class)
    ):
        return request
    if name == "Response":
        return exchange.RESPONSE
    if name == "bytes":
        return Body()
    if name in ("dict", "Dict") or (marker.last == "Body" and not isinstance(kind, Class)):
        return exchange.parse(m, state, site)
    if isinstance(kind, Class) and classes.derives_from(
        m, kind, "BaseModel", "Schema", "Struct", "SQLModel"
    ):
        return Object("instance", {REST: exchange.parse(m, state, site)}, kind, site)
    if name in ("", "str", "int", "float", "bool", "UUID", "Decimal") and not isinstance(
        kind, Class
    ):
        return ClientInput(param.name, site)
    return Unknown(param.name)


def _depend(
    m: Machine, state: State, entry: Entry, dependency: Value, request: Request, depth: int
) -> Outcomes:
    site = entry.site
    if isinstance(dependency, Ref) and dependency.last in _BEARER_SCHEMES:
        if dependency.argument(None, "auto_error") != Const(False):
            entry.login = site
        return [(state, Unknown("credentials"))]
    target: Value | None = dependency
    if isinstance(dependency, Class):
        target = classes.method(m, dependency, "__init__")
    elif isinstance(dependency, Object) and dependency.cls:
        target = classes.method(m, dependency.cls, "__call__")
    if isinstance(dependency, Class) and target is None:
        return classes.construct(m, state, dependency, Arguments(), site)
    if not isinstance(target, Func) or depth >= MAX_DEPENDENCY_DEPTH:
        return calls.invoke(m, state, dependency, Arguments([request]), site)
    outcomes: Outcomes = []
    for ready, arguments in _inject(
        m, state, entry, target.scope, _own(target.function), request, depth + 1
    ):
        outcomes += calls.invoke(m, ready, dependency, arguments, site)
    merged: Outcomes = []
    for verified in (True, False):
        if alike := [(after, value) for after, value in outcomes if after.verified == verified]:
            value = join(
                v.items[0] if target.function.is_generator and isinstance(v, Seq) else v
                for _, v in alike
            )
            merged.append((merge(after for after, _ in alike), value))
    return merged
