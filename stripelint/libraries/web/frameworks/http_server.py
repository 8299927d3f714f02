"""The standard library's `http.server`."""

from stripelint.libraries.web.framework import (
    Framework,
    Part,
)

FRAMEWORK = Framework(
    name="http.server",
    packages=("http",),
    precedence=9,
    view_methods=("do_GET", "do_POST"),
    parts={"rfile": Part.BODY},
    status_setters=("send_response", "send_error"),
    raw_body="`self.rfile.read(length)`, which can be read only once",
)
