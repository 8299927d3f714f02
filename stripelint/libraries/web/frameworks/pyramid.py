"""Pyramid."""

from stripelint.libraries.web.framework import (
    Framework,
    Part,
    Stage,
    parts,
    responses,
)

FRAMEWORK = Framework(
    name="pyramid",
    packages=("pyramid",),
    route_decorators=("view_config", "view"),
    makes_middleware=True,
    tables=("add_view",),
    stages={"add_tween": Stage.AROUND, "exception_view_config": Stage.ERROR},
    wrappers=("decorator",),
    parts={
        **parts(Part.INPUT, "params matchdict"),
        "text": Part.BODY,
        "json_body": Part.PARSED,
        "route_url": Part.URL,
    },
    responses={**responses(200, "HTTPOk"), **responses(500, "HTTPServerError")},
    csrf_exemption="Give the view `require_csrf=False`.",
    raw_body="`request.body`",
)
