"""Falcon."""

from stripelint.libraries.web.framework import (
    Framework,
    Part,
    Passing,
    Stage,
    parts,
)

FRAMEWORK = Framework(
    name="falcon",
    packages=("falcon",),
    view_methods=("on_get", "on_post"),
    # A resource needs no base class, so its file need not import Falcon.
    calls=lambda seen: (
        seen.bases is not None and seen.function.name.startswith("on_post") and len(seen.params) > 1
    ),
    tables=("add_route",),
    applications=("App", "API"),
    stages={
        "middleware": Stage.BEFORE,
        "add_middleware": Stage.BEFORE,
        "add_error_handler": Stage.ERROR,
    },
    hooks=("falcon.before",),
    passing=Passing.WITH_RESPONSE,
    parts={
        **parts(Part.BODY, "stream bounded_stream"),
        **parts(Part.PARSED, "media get_media"),
    },
    raw_body="`req.bounded_stream.read()`",
)
