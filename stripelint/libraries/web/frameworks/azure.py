"""Azure Functions."""

from stripelint.libraries.web.framework import Framework, Part, responses

FRAMEWORK = Framework(
    name="azure",
    packages=("azure",),
    precedence=9,
    parts={"get_body": Part.BODY, "get_json": Part.PARSED, "route_params": Part.INPUT},
    responses=responses(200, "HttpResponse"),
    raw_body="`req.get_body()`",
    refusal="return `HttpResponse(status_code={status})`",
)
