"""Django Ninja."""

from stripelint.libraries.web.framework import (
    Framework,
    Passing,
    Stage,
    responses,
)
from stripelint.libraries.web.frameworks import django

FRAMEWORK = Framework(
    name="ninja",
    packages=("ninja", "ninja_extra"),
    precedence=2,
    built_on=django.FRAMEWORK,
    route_decorators=("api_operation", "get", "post", "put", "patch", "delete"),
    makes_middleware=True,
    applications=("NinjaAPI", "NinjaExtraAPI"),
    routers=("add_router",),
    stages={
        **dict.fromkeys(("exception_handler", "add_exception_handler"), Stage.ERROR),
        "auth": Stage.AUTHENTICATE,
    },
    passing=Passing.INJECTED,
    responses=responses(200, "create_response"),
    status_in_tuple=0,
    raw_body="`request.body`",
)
