"""An application that is a bare WSGI function."""

from stripelint.libraries.web.framework import Framework, Passing

FRAMEWORK = Framework(
    name="wsgi",
    calls=lambda seen: seen.bases is None and seen.params == ["environ", "start_response"],
    passing=Passing.WSGI,
    raw_body='`environ["wsgi.input"].read(length)`',
)
