"""What a framework passes to a view's parameters, other than dependencies."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint import guesses
from stripelint.graph.entries import Entry
from stripelint.graph.values import (
    Class,
    ClientInput,
    Object,
    Ref,
    Request,
    Site,
    Term,
    Unknown,
    Value,
    text_of,
)
from stripelint.interpreter import classes, hints, scopes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import REST, State
from stripelint.libraries import known
from stripelint.libraries.web import exchange, frameworks
from stripelint.libraries.web.framework import Passing
from stripelint.libraries.web.frameworks import aws_lambda, pyramid
from stripelint.libraries.web.views import View
from stripelint.syntax import ir

_TEXTS = ("", "str", "int", "float", "bool", "UUID", "Decimal")


def own(function: ir.Function) -> list[ir.Param]:
    return [
        p
        for p in function.params
        if p.kind in ("positional", "keyword") and p.name not in ("self", "cls")
    ]


def by_position(
    m: Machine, entry: Entry, view: View, request: Request, is_wrapped: bool
) -> Arguments:
    """The request, and then the parts of the URL."""
    scope, _ = scopes.enclosing_scope(m, view.definition)
    params, passing = own(view.definition.function), view.framework.passing
    given: list[Value] = [request, exchange.RESPONSE][: 1 + (passing is Passing.WITH_RESPONSE)]
    if passing is Passing.WSGI:
        given = [replace(request, path=("headers",)), exchange.START_RESPONSE]
    elif view.framework is pyramid.FRAMEWORK and len(params) == 2:
        return Arguments([Unknown("context"), request])
    if passing is Passing.PROXY and not (params and params[0].name in frameworks.REQUEST_NAMES):
        given = []
    arguments = Arguments(given[: len(params)])
    rule = " ".join(text_of(arg) or "" for mark in view.func.marks for arg in mark.args)
    for param in params[len(given) :]:
        declared = scopes.evaluate_in(m, scope, param.annotation) if param.annotation else None
        if param.default and view.framework is aws_lambda.FRAMEWORK:
            arguments.keywords[param.name] = scopes.evaluate_in(m, scope, param.default)
        # No URL holds an instance, so a container or a wrapper supplies it.
        elif isinstance(kind := hints.named_type(declared), Class) or (
            isinstance(kind, Ref) and kind.name.startswith(known.CLIENT_TYPES)
        ):
            if param.default or not is_wrapped:
                arguments.keywords[param.name] = Unknown(param.name)
        # Any other parameter of a wrapped view may be one that the wrapper supplies.
        elif param.name in rule or (not is_wrapped and _may_be_in_url(entry, param.name)):
            arguments.keywords[param.name] = ClientInput(param.name, entry.site)
    return arguments


def _may_be_in_url(entry: Entry, name: str) -> bool:
    """A function that merely takes `request` may be a helper, whose caller supplies the amount."""
    return entry.is_certain or not guesses.is_amount(name)


def by_annotation(
    m: Machine,
    name: str,
    kind: Value | None,
    marker: Ref,
    request: Request,
    site: Site,
    state: State,
) -> Value:
    """`marker` is the call in its default, or in its `Annotated`."""
    if marker.last == "Header" or marker.argument(None, "header"):
        return exchange.header(m, text_of(marker.argument(None, "alias", "header")) or name)
    if marker.last == "Cookie" or marker.argument(None, "cookie"):
        return ClientInput(name, site, is_cookie=True)
    if isinstance(kind, Class):
        if classes.derives_from(m, kind, "BaseModel", "Schema", "Struct", "SQLModel"):
            return Object(
                "instance",
                {REST: exchange.request_attribute(m, state, request, "json", site)},
                kind,
                site,
            )
        return request if classes.derives_from(m, kind, "Request") else Unknown(name)
    label = kind.last if isinstance(kind, Ref) else kind.op if isinstance(kind, Term) else ""
    if label.endswith(("Request", "HTTPConnection")) or name in frameworks.REQUEST_NAMES:
        return request
    if name in request.framework.reserved:
        return exchange.request_attribute(m, state, request, name, site)
    if label == "Response":
        return exchange.RESPONSE
    if label == "bytes":
        return exchange.request_attribute(m, state, request, "body", site)
    if label in ("dict", "Dict") or marker.last == "Body":
        return exchange.request_attribute(m, state, request, "json", site)
    return ClientInput(name, site) if label in _TEXTS else Unknown(name)
