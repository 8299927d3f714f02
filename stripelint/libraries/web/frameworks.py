"""How web frameworks spell routes, requests and responses."""

import re
from http import HTTPStatus

ROUTE_DECORATORS = frozenset(
    "route get post put patch delete api_route api_view action view_config view csrf_exempt "
    "require_POST require_GET require_http_methods login_required http on_request whitelist "
    "api_operation".split()
)
VIEW_METHODS = frozenset(
    "post get put patch create do_POST do_GET on_post on_get mutate perform_create".split()
)
REQUEST_NAMES = frozenset(("request", "req", "http_request", "_request"))
LAMBDA_PARAMETERS = re.compile(r"_?(event|evt) _?(\w*context|ctx|_)")

BY_PACKAGE = {
    **dict.fromkeys(("fastapi", "starlette"), "fastapi"),
    **dict.fromkeys(("flask", "quart", "flask_restful", "flask_restx", "flask_smorest"), "flask"),
    **dict.fromkeys(("functions_framework", "firebase_functions"), "flask"),
    **dict.fromkeys(("ninja", "ninja_extra"), "ninja"),
    "rest_framework": "drf",
    **{name: name for name in ("django", "litestar", "pyramid", "aiohttp", "sanic", "tornado")},
    "http": "http.server",
}
"""In the order of preference, for a file that imports several."""

ON_DJANGO = ("django", "drf", "ninja")

INJECTING = ("fastapi", "litestar", "ninja")
"""Frameworks that fill a route's parameters from their annotations and defaults."""

REQUEST_PROXIES = {
    "flask.request": ("flask", ()),
    "quart.request": ("flask", ()),
    "bottle.request": ("flask", ()),
    "frappe.request": ("flask", ()),
    "streamlit.query_params": ("streamlit", ("query",)),
}
CURRENT_REQUEST = re.compile(r"(aws_lambda_powertools|chalice)\..*\(\)\.current_(event|request)")
USER_PROXIES = frozenset(("flask_login.current_user", "flask_jwt_extended.current_user"))

RAW_BODY = frozenset(
    "body get_data get_body read text content stream rfile raw_body decoded_body "
    "bounded_stream".split()
)
PARSED_BODY = frozenset("json get_json json_body media".split())
RAW_DATA = ("flask", "grpc")
"""Frameworks in which `request.data` is the bytes, where others give parsed data."""
HEADERS = frozenset(("headers", "META", "environ", "multiValueHeaders"))
CLIENT_INPUT = frozenset(
    "args form values GET POST params query query_params path_params match_info matchdict "
    "cookies queryStringParameters pathParameters".split()
)
URL_BUILDERS = ("build_absolute_uri", "url_for", "route_url")
"""Methods of a request whose first argument is a path, or the name of a route."""
SIGNATURE_HEADER = re.compile(r"stripe[-_]signature$", re.IGNORECASE)

RESPONSES = {
    **dict.fromkeys(
        "Response HttpResponse JsonResponse JSONResponse PlainTextResponse HTMLResponse "
        "ORJSONResponse json_response jsonify make_response HTTPOk".split(),
        200,
    ),
    "HTTPCreated": 201,
    "HTTPAccepted": 202,
    "HTTPNoContent": 204,
    **dict.fromkeys(("redirect", "HttpResponseRedirect", "RedirectResponse", "HTTPFound"), 302),
    **dict.fromkeys(("HttpResponseBadRequest", "HTTPBadRequest"), 400),
    "HTTPUnauthorized": 401,
    **dict.fromkeys(("HttpResponseForbidden", "HTTPForbidden"), 403),
    **dict.fromkeys(("HttpResponseNotFound", "HTTPNotFound"), 404),
    "HttpResponseNotAllowed": 405,
    **dict.fromkeys(("HttpResponseServerError", "HTTPInternalServerError", "HTTPServerError"), 500),
    "HTTPServiceUnavailable": 503,
}
"""Response classes and helpers, with their status when none is given."""

STATUS_POSITIONS = {"django": 2} | dict.fromkeys(
    ("flask", "fastapi", "starlette", "rest_framework"), 1
)
"""Which positional argument of a package's responses is the status."""

STATUS_SETTERS = frozenset(("send_response", "send_error", "set_status"))

LOGIN_DECORATORS = frozenset(
    "login_required jwt_required permission_required staff_member_required auth_required".split()
)
LOGIN_CLASSES = frozenset(
    "IsAuthenticated IsAdminUser IsAuthenticatedOrReadOnly LoginRequiredMixin "
    "PermissionRequiredMixin".split()
)
BEARER_SCHEMES = frozenset(("OAuth2PasswordBearer", "HTTPBearer", "HTTPBasic", "APIKeyHeader"))

_STATUS_NAME = re.compile(r"HTTP_(\d{3})(_|$)")


def status_constant(owner: str, name: str) -> int | None:
    if match := _STATUS_NAME.match(name):
        return int(match[1])
    if owner == "http.HTTPStatus" and name in HTTPStatus.__members__:
        return HTTPStatus[name].value
    return None
