"""Litestar."""

from stripelint.libraries.web.framework import (
    Framework,
    Passing,
    Stage,
)

FRAMEWORK = Framework(
    name="litestar",
    packages=("litestar",),
    route_decorators=("route", "get", "post", "put", "patch", "delete"),
    makes_middleware=True,
    applications=("Litestar",),
    routers=("Litestar", "Router"),
    stages={
        **dict.fromkeys(("guards", "before_request"), Stage.BEFORE),
        "middleware": Stage.AROUND,
        "exception_handlers": Stage.ERROR,
    },
    passing=Passing.INJECTED,
    reserved=("body", "headers", "cookies", "query"),
    raw_body="`await request.body()`, in an `async def`",
)
