"""PAY104: give the signature check the bytes that were parsed."""

import libcst as cst

from stripelint.findings import Finding
from stripelint.fixes import sdk
from stripelint.fixes.edits import Edit, UncertainError, require
from stripelint.fixes.facts import Facts
from stripelint.fixes.source import Source, argument, dotted, literal, only

_AWAITED_BODY = {
    "fastapi.Request": "body",
    "fastapi.requests.Request": "body",
    "starlette.requests.Request": "body",
    "aiohttp.web.Request": "read",
}


def fix(source: Source, facts: Facts, finding: Finding) -> list[Edit]:
    call = only([each for each in source.calls_at(finding) if sdk.parses_event(source, each)])
    require(facts.verifies(source.place(call)))
    payload = argument(call, 0, "payload", "raw")
    if payload is None:
        raise UncertainError
    place = payload.value
    raw = _raw_body(source, _parsed(source, place))
    # A variable that serves only the check can hold the raw body instead.
    if isinstance(place, cst.Name) and source.reads(place) == [place]:
        place = source.value_of(place)
    return [source.replace(place, raw)]


def _parsed(source: Source, node: cst.BaseExpression) -> cst.BaseExpression:
    """`data`, for `json.dumps(data).encode()`."""
    node = source.value_of(node)
    if isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute):
        node = source.value_of(node.func.value) if node.func.attr.value == "encode" else node
    is_dump = isinstance(node, cst.Call) and source.qualified(node.func) == "json.dumps"
    if is_dump and isinstance(node, cst.Call) and (data := argument(node, 0, "obj")):
        # Stripe indents its JSON, so this may be what restores a body that a proxy has changed.
        require(argument(node, None, "indent") is None)
        return source.value_of(data.value)
    return node


def _raw_body(source: Source, parsed: cst.BaseExpression) -> str:
    match parsed:
        case cst.Call(args=[cst.Arg(value=body, keyword=None, star="")]) if (
            source.qualified(parsed.func) == "json.loads"
        ):
            require(_is_raw(source, source.value_of(body)))
            return source.code(body)
        case cst.Attribute(value=request) if source.qualified(parsed) == "flask.request.json":
            return f"{source.code(request)}.get_data()"
        case cst.Call(func=cst.Attribute(value=request)) if (
            source.qualified(parsed.func) == "flask.request.get_json"
        ):
            # Without the cache, parsing uses the body up.
            require(argument(parsed, 2, "cache") is None)
            return f"{source.code(request)}.get_data()"
        case cst.Await(cst.Call(cst.Attribute(request, cst.Name("json")), args=[])):
            if method := _AWAITED_BODY.get(_request_class(source, request)):
                return f"await {source.code(request)}.{method}()"
    raise UncertainError


def _is_raw(source: Source, node: cst.BaseExpression) -> bool:
    match node:
        case cst.Call(func=cst.Attribute(value=body, attr=cst.Name("decode"))):
            is_utf8 = all(literal(each.value) in ("utf-8", "utf8") for each in node.args)
            return is_utf8 and _is_raw(source, source.value_of(body))
        case cst.Call(args=[]):
            return source.qualified(node.func) == "flask.request.get_data"
        case cst.Await(cst.Call(cst.Attribute(request, method), args=[])):
            return _AWAITED_BODY.get(_request_class(source, request)) == method.value
        case cst.Attribute(value=cst.Name() as request) if dotted(node) == ("request", "body"):
            return isinstance(only(source.bindings(request)), cst.Param)
    return source.qualified(node) == "flask.request.data"


def _request_class(source: Source, request: cst.BaseExpression) -> str:
    match source.bindings(request) if isinstance(request, cst.Name) else []:
        case [cst.Param(annotation=cst.Annotation(annotation=annotation))]:
            return source.qualified(annotation)
    return ""
