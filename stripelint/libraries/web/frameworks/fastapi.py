"""FastAPI, and Starlette beneath it."""

from stripelint.libraries.web.framework import (
    Framework,
    Part,
    Passing,
    Stage,
    parts,
    responses,
)

FRAMEWORK = Framework(
    name="fastapi",
    packages=("fastapi", "starlette"),
    precedence=1,
    route_decorators=("route", "api_route", "get", "post", "put", "patch", "delete"),
    view_methods=("get", "post", "put", "patch"),
    tables=("add_api_route", "add_route", "Route", "APIRoute"),
    applications=("FastAPI", "Starlette"),
    routers=("include_router", "mount", "Mount", "Starlette"),
    stages={
        **dict.fromkeys(("middleware", "add_middleware", "route_class"), Stage.AROUND),
        **dict.fromkeys(
            ("exception_handler", "add_exception_handler", "exception_handlers"), Stage.ERROR
        ),
    },
    passing=Passing.INJECTED,
    parts={
        **parts(Part.BODY, "body stream"),
        **parts(Part.INPUT, "form query_params path_params"),
        "json": Part.PARSED,
        "headers": Part.HEADERS,
        "cookies": Part.COOKIES,
        "url_for": Part.URL,
    },
    responses={
        **responses(200, "Response JSONResponse ORJSONResponse PlainTextResponse HTMLResponse", 1),
        **responses(302, "RedirectResponse", 1),
    },
    raw_body="`await request.body()`, in an `async def`",
    refusal="raise `HTTPException({status})` (FastAPI answers 200 to a returned tuple)",
)
