"""Pyramid."""

from stripelint.libraries.web.framework import (
    Framework,
    Part,
    parts,
    responses,
)

FRAMEWORK = Framework(
    name="pyramid",
    packages=("pyramid",),
    route_decorators=("view_config", "view"),
    tables=("add_view",),
    parts={
        **parts(Part.INPUT, "params matchdict"),
        "text": Part.BODY,
        "json_body": Part.PARSED,
        "route_url": Part.URL,
    },
    responses={**responses(200, "HTTPOk"), **responses(500, "HTTPServerError")},
    raw_body="`request.body`",
)
