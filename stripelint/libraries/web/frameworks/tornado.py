"""Tornado."""

from stripelint.libraries.web.framework import (
    Framework,
)

FRAMEWORK = Framework(
    name="tornado",
    packages=("tornado",),
    precedence=7,
    view_methods=("get", "post", "put", "patch"),
    preludes=("prepare",),
    status_setters=("set_status", "send_error"),
    raw_body="`self.request.body`",
)
