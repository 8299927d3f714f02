"""Chalice."""

from stripelint.libraries.web.framework import Framework, Part, Passing, Stage, responses

FRAMEWORK = Framework(
    name="chalice",
    packages=("chalice",),
    applications=("Chalice",),
    routers=("register_blueprint",),
    stages=dict.fromkeys(("middleware", "register_middleware"), Stage.AROUND),
    passing=Passing.PROXY,
    proxies={f"chalice.{name}().current_request": () for name in ("Chalice", "Blueprint")},
    parts={"raw_body": Part.BODY, "json_body": Part.PARSED, "uri_params": Part.INPUT},
    responses=responses(200, "Response", 2),
    has_status_in_mapping=False,
    login_options=("authorizer", "api_key_required"),
    raw_body="`app.current_request.raw_body`",
    refusal="return `Response(body, status_code={status})`",
)
