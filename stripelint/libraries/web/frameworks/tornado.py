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
    initialiser="initialize",
    own_methods=("write", "finish", "flush", "set_header", "add_header"),
    finishers=("finish", "send_error", "redirect"),
    applications=("Application",),
    status_setters=("set_status", "send_error"),
    csrf_exemption="Override `check_xsrf_cookie` in this handler, to do nothing.",
    raw_body="`self.request.body`",
)
