"""The web frameworks. Each module here defines a `FRAMEWORK`, and needs no other mention."""

import importlib
import pkgutil
import re
from collections.abc import Container
from http import HTTPStatus

from stripelint.graph.values import Ref
from stripelint.libraries.web.framework import Framework, Part, Response

ALL: tuple[Framework, ...] = tuple(
    sorted(
        (
            importlib.import_module(f"{__name__}.{module.name}").FRAMEWORK
            for module in pkgutil.iter_modules(__path__)
        ),
        key=lambda each: (each.precedence, each.name),
    )
)
UNKNOWN = Framework(name="", status_in_tuple=1)
"""For a function that takes a request, in a file that imports no framework."""

BY_PACKAGE = {package: each for each in ALL for package in each.packages}
ROUTE_DECORATORS = frozenset(name for each in ALL for name in each.route_decorators)
VIEW_METHODS = frozenset(name for each in ALL for name in each.view_methods)
PRELUDES = frozenset(name for each in ALL for name in each.preludes)
TABLES = frozenset(name for each in ALL for name in each.tables)
STAGES = frozenset(name for each in ALL for name in each.stages)
PROXIES = {name: each for each in ALL for name in each.proxies}
_RESPONSES = {
    name: Response(kind.status, None)
    for each in reversed(ALL)
    for name, kind in each.responses.items()
    if name.endswith("_response") or name in ("jsonify", "redirect") or not name.islower()
}
"""Those whose names say what they are, whichever package they are imported from."""
RESPONSE_PROXIES = frozenset(each.response_proxy for each in ALL)
STATUS_SETTERS = frozenset(name for each in ALL for name in each.status_setters)
RAISING = {name: error for each in ALL for name, error in each.raising.items()}
PARTS = {
    name: part
    for each in reversed(ALL)
    for name, part in each.parts.items()
    if part is not Part.ITSELF or name.startswith("_")
} | {
    # Where it is not known whose request it is, this is taken as the riskier of its two meanings.
    "data": Part.PARSED
}

REQUEST_NAMES = frozenset(("request", "req", "http_request", "_request"))
TEMPLATE_CONTEXT = "get_context_data"
"""The method in which a class view of Django's gives values to its template."""
SIGNATURE_HEADER = re.compile(r"stripe[-_]signature$", re.IGNORECASE)
_STATUS_NAME = re.compile(r"HTTP_(\d{3})(_|$)")


def among(packages: Container[str]) -> Framework | None:
    return next((each for package, each in BY_PACKAGE.items() if package in packages), None)


def response(made: Ref) -> Response | None:
    """What kind of response a call makes, if it makes one."""
    own = BY_PACKAGE.get(made.package)
    return (own.responses.get(made.last) if own else None) or _RESPONSES.get(made.last)


def status_constant(owner: str, name: str) -> int | None:
    if match := _STATUS_NAME.match(name):
        return int(match[1])
    name = name.removeprefix("HTTP_") if owner.startswith("falcon") else name
    if owner.startswith(("http.HTTPStatus", "falcon")) and name in HTTPStatus.__members__:
        return HTTPStatus[name].value
    return None
