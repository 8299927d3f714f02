"""Bottle."""

from stripelint.libraries.web.framework import (
    Framework,
    Passing,
)

FRAMEWORK = Framework(
    name="bottle",
    packages=("bottle",),
    passing=Passing.PROXY,
    proxies={"bottle.request": ()},
    raising={"bottle.abort": "HTTPError"},
    raw_body="`request.body.read()`",
    refusal="call `abort({status})`",
)
