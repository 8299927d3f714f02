"""BlackSheep."""

from stripelint.libraries.web.framework import Framework, Part, Passing, Stage, responses

FRAMEWORK = Framework(
    name="blacksheep",
    packages=("blacksheep",),
    applications=("Application",),
    stages={"exception_handler": Stage.ERROR},
    passing=Passing.INJECTED,
    parts={"read": Part.BODY, "text": Part.BODY, "json": Part.PARSED},
    responses={
        **responses(200, "Response status_code", 0),
        **responses(200, "json text", 1),
        **responses(200, "ok"),
        **responses(202, "accepted"),
        **responses(204, "no_content"),
        **responses(400, "bad_request"),
    },
    status_of_none=204,
    raw_body="`await request.read()`",
)
