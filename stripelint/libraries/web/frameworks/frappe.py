"""Frappe."""

from stripelint.libraries.web.framework import (
    Framework,
    Part,
    Passing,
)

FRAMEWORK = Framework(
    name="frappe",
    packages=("frappe",),
    route_decorators=("whitelist",),
    passing=Passing.PROXY,
    proxies={"frappe.request": ()},
    parts={"data": Part.BODY},
    raising={"frappe.throw": "ValidationError"},
    raw_body="`frappe.request.get_data()`",
)
