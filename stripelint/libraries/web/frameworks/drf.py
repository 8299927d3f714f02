"""Django REST framework."""

from stripelint.libraries.web.framework import (
    Framework,
    Part,
    responses,
)
from stripelint.libraries.web.frameworks import django

FRAMEWORK = Framework(
    name="drf",
    packages=("rest_framework",),
    precedence=3,
    built_on=django.FRAMEWORK,
    route_decorators=("api_view", "action"),
    view_methods=("create", "perform_create"),
    makes_middleware=True,
    tables=django.FRAMEWORK.tables,
    routers=django.FRAMEWORK.routers,
    preludes=("setup", "initial"),
    parts={
        "_request": Part.ITSELF,
        "data": Part.PARSED,
        "stream": Part.BODY,
        "query_params": Part.INPUT,
    },
    responses=responses(200, "Response", 1),
    status_of_none=500,
    raw_body="`request.body`, read before any use of `request.data`",
    refusal="return `Response(status={status})`",
)
