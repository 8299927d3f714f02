"""Sanic."""

from stripelint.libraries.web.framework import (
    Framework,
    Stage,
    responses,
)

FRAMEWORK = Framework(
    name="sanic",
    packages=("sanic",),
    precedence=7,
    tables=("add_route",),
    applications=("Sanic",),
    routers=("blueprint",),
    stages={
        **dict.fromkeys(("on_request", "middleware", "register_middleware"), Stage.BEFORE),
        "exception": Stage.ERROR,
    },
    wrappers=("decorators",),
    responses={
        **responses(200, "HTTPResponse json text html raw", 1),
        **responses(204, "empty", 0),
    },
    raw_body="`request.body`",
)
