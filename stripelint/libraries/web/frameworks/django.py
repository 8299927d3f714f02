"""Django."""

from stripelint.libraries.web.framework import (
    Framework,
    Part,
    parts,
    responses,
)

FRAMEWORK = Framework(
    name="django",
    packages=("django",),
    precedence=4,
    route_decorators=(
        "csrf_exempt",
        "require_POST",
        "require_GET",
        "require_http_methods",
        "login_required",
    ),
    view_methods=("get", "post", "put", "patch", "mutate"),
    preludes=("setup",),
    makes_middleware=True,
    tables=("path", "re_path", "url"),
    routers=("path", "re_path", "url"),
    parts={
        **parts(Part.BODY, "body read"),
        **parts(Part.HEADERS, "headers META"),
        **parts(Part.INPUT, "GET POST"),
        "COOKIES": Part.COOKIES,
        "build_absolute_uri": Part.URL,
    },
    responses={
        **responses(200, "HttpResponse", 2),
        **responses(200, "JsonResponse"),
        **responses(302, "redirect HttpResponseRedirect"),
        **responses(400, "HttpResponseBadRequest"),
        **responses(403, "HttpResponseForbidden"),
        **responses(404, "HttpResponseNotFound"),
        **responses(405, "HttpResponseNotAllowed"),
        **responses(500, "HttpResponseServerError"),
    },
    status_of_none=500,
    raw_body="`request.body`",
    refusal="return `HttpResponse(status={status})`",
    csrf_exemption=(
        'Add `@csrf_exempt`, or on a class `@method_decorator(csrf_exempt, name="dispatch")`.'
    ),
)
