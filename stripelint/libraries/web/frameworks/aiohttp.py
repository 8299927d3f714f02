"""The server half of aiohttp."""

from stripelint.libraries.web.framework import (
    Framework,
    Part,
    Stage,
    parts,
    responses,
)

FRAMEWORK = Framework(
    name="aiohttp",
    packages=("aiohttp",),
    precedence=6,
    route_decorators=("route", "view", "get", "post", "put", "patch", "delete"),
    view_methods=("get", "post", "put", "patch"),
    tables=("add_post", "add_get", "add_route", "add_view", "web.post", "web.route", "web.view"),
    applications=("Application",),
    routers=("add_routes", "add_subapp"),
    stages={"middlewares": Stage.AROUND},
    parts={
        **parts(Part.BODY, "read text content"),
        **parts(Part.INPUT, "query match_info post"),
    },
    responses={
        **responses(200, "Response json_response HTTPOk"),
        **responses(201, "HTTPCreated"),
        **responses(202, "HTTPAccepted"),
        **responses(204, "HTTPNoContent"),
        **responses(302, "HTTPFound"),
        **responses(400, "HTTPBadRequest"),
        **responses(401, "HTTPUnauthorized"),
        **responses(403, "HTTPForbidden"),
        **responses(404, "HTTPNotFound"),
        **responses(500, "HTTPInternalServerError"),
        **responses(503, "HTTPServiceUnavailable"),
    },
    raw_body="`await request.read()`",
)
