"""Quart, which is Flask with coroutines."""

from dataclasses import replace

from stripelint.libraries.web.frameworks import flask

FRAMEWORK = replace(
    flask.FRAMEWORK,
    name="quart",
    packages=("quart",),
    precedence=1,
    built_on=flask.FRAMEWORK,
    applications=("Quart",),
    proxies={"quart.request": ()},
    raising={"quart.abort": "HTTPException"},
    raw_body="`await request.get_data()`",
)
