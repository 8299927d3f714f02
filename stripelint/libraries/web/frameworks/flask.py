"""Flask, its extensions, and the cloud functions that are given its request."""

from stripelint.libraries.web.framework import (
    Framework,
    Part,
    Passing,
    Stage,
    parts,
    responses,
)

FRAMEWORK = Framework(
    name="flask",
    packages=(
        *("flask", "flask_restful", "flask_restx", "flask_smorest"),
        *("functions_framework", "firebase_functions"),
    ),
    precedence=2,
    route_decorators=("route", "get", "post", "put", "patch", "delete", "http", "on_request"),
    view_methods=("get", "post", "put", "patch"),
    tables=("add_url_rule", "add_resource"),
    applications=("Flask",),
    routers=("register_blueprint",),
    stages={
        **dict.fromkeys(("before_request", "before_app_request"), Stage.BEFORE),
        **dict.fromkeys(
            ("errorhandler", "app_errorhandler", "register_error_handler"), Stage.ERROR
        ),
    },
    wrappers=("decorators", "method_decorators"),
    passing=Passing.PROXY,
    proxies={"flask.request": ()},
    parts={
        **parts(Part.BODY, "data get_data stream"),
        **parts(Part.PARSED, "json get_json"),
        **parts(Part.HEADERS, "headers environ"),
        **parts(Part.INPUT, "args form values"),
        "cookies": Part.COOKIES,
    },
    responses={
        **responses(200, "Response make_response response_class", 1),
        **responses(200, "jsonify"),
        **responses(302, "redirect"),
    },
    status_in_tuple=1,
    status_of_none=500,
    raising={
        f"{package}.abort": "HTTPException"
        for package in (
            "flask",
            "werkzeug.exceptions",
            "flask_restful",
            "flask_restx",
            "flask_smorest",
        )
    },
    raw_body="`request.get_data()`",
    refusal="call `abort({status})`",
    csrf_exemption="Add `@csrf.exempt` to the route, or call `csrf.exempt(view)` in the factory.",
)
