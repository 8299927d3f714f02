"""Requests and responses."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.steps import Parse, Resource, Unresolved, spelling
from stripelint.graph.values import (
    NONE,
    Body,
    Class,
    ClientInput,
    Const,
    Func,
    Header,
    Object,
    Partial,
    Payload,
    Record,
    Ref,
    Request,
    Result,
    Seq,
    Site,
    Term,
    Unknown,
    Value,
    derived,
    is_code,
    is_true,
    literals,
    numbers,
    options,
    parts,
    text_of,
)
from stripelint.interpreter import attributes, branches, calls, containers
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import spellings
from stripelint.interpreter.state import State
from stripelint.libraries import registrations, travel
from stripelint.libraries.stores import rows
from stripelint.libraries.stripe import verification
from stripelint.libraries.web import frameworks
from stripelint.libraries.web.framework import Framework, Part, Passing
from stripelint.libraries.web.frameworks import aws_lambda, fastapi, powertools, pyramid

RESPONSE = Ref("$response")
"""Holds a status that is set on the side, as by `send_response` or an injected response."""
FINISHED = "complete"
"""On the response, that the view is not to be called. Falcon's middleware sets it by this name."""
PARSER = "$parser"
"""On a request, the project's own function that turns its body into data."""
PUSHED = "$pushed"
"""On the body, what stands for it in a request that a queue makes."""
SESSION = Unknown("request", ("session",))
START_RESPONSE = Ref("$start_response")
_OF_ENVIRON = {"wsgi.input": "body", "PATH_INFO": "path", "REQUEST_METHOD": "method"}
_HEADER_READERS = ("get_header", "get_header_value", "get_first_header", "get_single_header")
_ADDS_METHOD = frozenset(("add_request_method",))
_DESCRIBING = ("is_", "get_host", "get_port", "get_full_path", "accepts", "get_signed_cookie")
_USER_PROXIES = ("flask_login.current_user", "flask_jwt_extended.current_user")


def _proxied(m: Machine, state: State, value: Ref) -> Value | None:
    """The request or the user, for the names through which frameworks offer them."""
    if framework := frameworks.PROXIES.get(value.name):
        return Request(framework, framework.proxies[value.name])
    if value.name in frameworks.RESPONSE_PROXIES:
        return RESPONSE
    if value.package == "aws_lambda_powertools" and value.name.endswith("().context"):
        return Request(powertools.FRAMEWORK)
    if value.name in ("flask.session", "quart.session"):
        return replace(value, sources=(SESSION,))
    return _user(m) if value.name in _USER_PROXIES else None


def _part(request: Request, name: str) -> Part | None:
    return request.framework.parts.get(name) or frameworks.PARTS.get(name)


def _user(m: Machine) -> Value:
    return rows.somewhere(m, "", Resource("user"), Unknown("user"))


def parse(m: Machine, state: State, site: Site) -> Payload:
    parsed = state.load(Body(), "parsed")
    if not isinstance(parsed, Payload):
        parsed = Payload(m.run.origins.setdefault(site, m.emit(state, Parse(site=site))))
        state.store(Body(), "parsed", parsed)
    return parsed


def header(m: Machine, name: str) -> Value:
    if frameworks.SIGNATURE_HEADER.search(name):
        m.run.reads_signature = True
        m.notice_webhook()
    return Header(name.lower())


def request_attribute(
    m: Machine, state: State, request: Request, name: str, site: Site, as_item: bool = False
) -> Value:
    if request.path:
        return attributes.extended(Unknown("request", request.path), name)
    match _part(request, name):
        case Part.PARSED if parser := state.load(request, PARSER):
            state.store(request, name, data := calls.in_place(m, state, parser, Arguments(), site))
            return data
        case Part.PARSED:
            pushed = state.load(Body(), PUSHED)
            return travel.as_data(pushed) if pushed and pushed != Body() else parse(m, state, site)
        case Part.BODY:
            return state.load(Body(), PUSHED) or Body()
        case Part.HEADERS:
            return replace(request, path=("headers",))
        case Part.INPUT:
            return replace(request, path=("query",))
        case Part.COOKIES:
            return replace(request, path=("query", "cookies"))
        case Part.ITSELF:
            return request
    if added := _added(m, request, name):
        return _ask(m, state, request, name, added, site)
    return _user(m) if name == "user" else Unknown("request", (name,))


def _added(m: Machine, request: Request, name: str) -> tuple[Value, bool] | None:
    """What Pyramid's `add_request_method` has put on each request, and whether it is a property."""
    for at in registrations.find(m, _ADDS_METHOD) if request.framework is pyramid.FRAMEWORK else ():
        given = registrations.arguments(m, at)
        made = given.get(0, "callable")
        own = made.function.name if isinstance(made, Func) else spelling(made or NONE)
        if made and (text_of(given.get(1, "name")) or own) == name:
            return made, any(is_true(given.get(None, each)) for each in ("reify", "property"))
    return None


def _ask(
    m: Machine, state: State, request: Request, name: str, added: tuple[Value, bool], site: Site
) -> Value:
    made, is_property = added
    if not is_property:
        return Partial(made, (request,), ())
    state.store(request, name, value := calls.in_place(m, state, made, Arguments([request]), site))
    return value


def request_item(m: Machine, state: State, request: Request, name: str, site: Site) -> Value:
    if request.path == ("headers",):
        if name in _OF_ENVIRON:
            return attributes.get(m, state, replace(request, path=()), _OF_ENVIRON[name], site)
        return state.load(request, name) or header(m, name)
    if request.path:
        return ClientInput(name, site, is_cookie="cookies" in request.path)
    if request.framework is aws_lambda.FRAMEWORK and name == "detail":
        return verification.trust(m, state, site)
    if request.framework is aws_lambda.FRAMEWORK and name in ("type", "data", "id"):
        return attributes.get(m, state, parse(m, state, site), name, site)
    return attributes.get(m, state, request, name, site)


def request_method(
    m: Machine, state: State, request: Request, name: str, arguments: Arguments, site: Site
) -> Value | None:
    if name == "append_context":
        for label, value in arguments.keywords.items():
            state.store(request, label, value)
        return NONE
    if name in ("get", "getlist", "setdefault") and arguments.positional:
        key = text_of(arguments.positional[0])
        return request_item(m, state, request, key, site) if key else derived(request)
    if name in _HEADER_READERS and (key := text_of(arguments.get(0, "name"))):
        return header(m, key)
    if name == "items" and request.path == ("headers",):
        return Seq((Seq((derived(request), Header(""))),), exact=False)
    if request.path:
        return request if name in ("to_dict", "dict", "copy") else derived(request)
    if (part := _part(request, name)) is Part.URL:
        return arguments.get(0) or Unknown(name)
    if part:
        return request_attribute(m, state, request, name, site)
    known = attributes.get(m, state, request, name, site)
    if is_code(known):
        return calls.in_place(m, state, known, arguments, site)
    if state.load(request, name):
        return known if isinstance(known, Const) else None
    # Any other method may be one that reads the body.
    return Unknown("request", (name,)) if name.startswith(_DESCRIBING) else None


def statuses(state: State, value: Value, framework: Framework | None) -> list[int | None]:
    """The statuses that returning `value` from a route may send; `None` for an unknown one."""
    framework = framework or frameworks.UNKNOWN
    found = (code for option in options(value) for code in _statuses(state, option, framework))
    codes = list(dict.fromkeys(found))
    # Paths that were merged may have had different outcomes, and the error is the likelier one.
    is_mixed = state.faulted and any(code and code >= 400 for code in codes) and len(codes) > 1
    return [None] if is_mixed else codes


def answers(
    m: Machine, state: State, value: Value, framework: Framework | None, site: Site
) -> list[tuple[State, int | None]]:
    """The same, each on its own path. `200 if found else 409` is a test like any other."""
    codes = statuses(state, value, framework)
    given = (*value.args, *dict(value.keywords).values()) if isinstance(value, Ref) else (value,)
    for each in parts(Seq(given)) if len(codes) == 2 else ():
        if isinstance(each, Term) and each.op == "choice" and numbers(each) == codes:
            arms = branches.on_value(m, state.fork(), each.args[0], site)
            return [(after, code) for arm, code in zip(arms, codes, strict=True) for after in arm]
    return [(state.fork(), code) for code in codes]


def as_success(raised: Value) -> Value | None:
    """The 2xx response that a framework sends for an exception, if that is what it sends."""
    if not isinstance(raised, Ref):
        return None
    if raised.name.startswith("tornado.web.Finish"):
        return NONE
    if raised.last in ("HTTPException", "HTTPStatus"):
        given = raised.argument(0, "status_code", "status") or NONE
        raised = Ref("?.Response()", keywords=(("status", given),))
        return raised if all(code and code < 300 for code in _codes(given)) else None
    kind = frameworks.response(raised)
    return raised if kind is not None and kind.status < 300 else None


def _statuses(state: State, value: Value, framework: Framework) -> list[int | None]:
    if isinstance(value, Ref) and value.last == "make_response" and len(value.args) == 1:
        own = _set_on(state, value)
        return _codes(own) if own else statuses(state, value.args[0], framework)
    if isinstance(value, Object) and value.cls and _is_response(value.cls):
        return _codes(_set_on(state, value) or Unknown())
    if isinstance(value, Ref) and (kind := frameworks.response(value)):
        given = _set_on(state, value) or value.argument(kind.position, "status", "status_code")
        return _codes(given) if given else [kind.status]
    if isinstance(value, Seq) and len(value.items) > 1 and framework.status_in_tuple is not None:
        return _codes(value.items[framework.status_in_tuple])
    is_data = framework.passing is Passing.INJECTED or not framework.has_status_in_mapping
    if isinstance(value, Object | Record) and not is_data:
        entries = containers.entries(state, value)
        if given := entries.get("statusCode") or entries.get("status_code"):
            return _codes(given)
    if given := _set_on(state, RESPONSE):
        return _codes(given)
    if value == NONE:
        return [framework.status_of_none]
    is_opaque = isinstance(value, Unknown) or (
        isinstance(value, Result) and isinstance(value.step, Unresolved)
    )
    return (
        [None]
        if is_opaque or (isinstance(value, Ref) and framework is not fastapi.FRAMEWORK)
        else [200]
    )


def _set_on(state: State, response: Value) -> Value | None:
    names = ("status_code", "status", "status_int")
    return next(filter(None, (state.load(response, name) for name in names)), None)


def _is_response(cls: Class) -> bool:
    return any(name.endswith("Response") for name in spellings(cls.definition.bases))


def _codes(value: Value) -> list[int | None]:
    """WSGI writes a status as text, such as `200 OK`."""
    written = (str(each.value).partition(" ")[0] for each in literals(value))
    codes: list[int | None] = [int(each) for each in written if each.isdecimal()]
    return codes or [None]


def _status(
    m: Machine, state: State, owner: Ref, name: str, site: Site, as_item: bool
) -> Value | None:
    if name == "status_code" and not as_item and (kind := frameworks.response(owner)):
        given = _set_on(state, owner) or owner.argument(kind.position, "status", "status_code")
        return given or Const(kind.status)
    status = frameworks.status_constant(owner.name, name)
    return Const(status) if status else None


def _item(
    m: Machine, state: State, request: Request, key: Value, site: Site, default: Value | None = None
) -> Value | None:
    name = containers.label(key)
    return None if name is None else request_item(m, state, request, name, site)


def _set_item(
    m: Machine, state: State, request: Request, key: Value, value: Value, site: Site
) -> bool | None:
    if request.path not in ((), ("headers",)) or not (name := containers.label(key)):
        return None
    state.store(request, name, value)
    return True


def _from_scope(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Value | None:
    """An ASGI middleware makes its own request out of the scope, which stands for it here."""
    scope = arguments.get(0, "scope")
    if not isinstance(scope, Request) or callee.package not in (
        *frameworks.BY_PACKAGE,
        "werkzeug",
        "webob",
    ):
        return None
    if callee.last == "Headers":
        return replace(scope, path=("headers",))
    return replace(scope, path=()) if callee.last in ("Request", "HTTPConnection") else None


def _spread(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Answer | None:
    """A response's status may be in a `**mapping` that cannot be seen into."""
    is_json = callee.last == "jsonify"
    if not arguments.more_keywords or is_json or not frameworks.response(callee):
        return None
    status = arguments.get(None, "status", "status_code") or derived(*arguments.more_keywords)
    given = Arguments(arguments.positional, {**arguments.keywords, "status_code": status})
    return calls.invoke(m, state, callee, given, site)


def _started(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Value | None:
    if callee != START_RESPONSE:
        return None
    state.store(RESPONSE, "status", arguments.get(0) or Unknown())
    return NONE


def _raising(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Answer | None:
    if not (exception := frameworks.RAISING.get(callee.name)):
        return None
    m.show(state, "response", Seq(arguments.all()), callee.last, site)
    m.throw(state, Ref(exception))
    return []


def _finishing(m: Machine, state: State, subject: Ref, name: str, value: Value, site: Site) -> None:
    if name == FINISHED and subject == RESPONSE:
        state.flags |= {FINISHED}


def register(hooks: Hooks) -> None:
    hooks.set_attribute.add(_finishing, Ref)
    hooks.reference.add(_proxied, Ref)
    hooks.attribute.add(request_attribute, Request)
    hooks.attribute.add(_status, Ref)
    hooks.item.add(_item, Request)
    hooks.contains.add(_item, Request)
    hooks.call.add(_from_scope, Ref)
    hooks.call.add(_spread, Ref)
    hooks.call.add(_raising, Ref)
    hooks.call.add(_started, Ref)
    hooks.method.add(request_method, Request)
    hooks.set_item.add(_set_item, Request)
