"""Bottle."""

from stripelint.libraries.web.framework import (
    Framework,
    Passing,
    responses,
)

FRAMEWORK = Framework(
    name="bottle",
    packages=("bottle",),
    passing=Passing.PROXY,
    proxies={"bottle.request": ()},
    response_proxy="bottle.response",
    wrappers=("apply",),
    installers=("install",),
    responses={**responses(200, "HTTPResponse", 1), **responses(500, "HTTPError", 0)},
    raising={"bottle.abort": "HTTPError"},
    raw_body="`request.body.read()`",
    refusal="call `abort({status})`",
)
