"""The resolvers of Powertools for AWS Lambda."""

from stripelint.libraries.web.framework import Framework, Part, Passing, Stage, parts, responses

_RESOLVERS = tuple(
    f"{name}Resolver"
    for name in ("APIGatewayRest", "APIGatewayHttp", "ApiGateway", "ALB", "LambdaFunctionUrl")
)

FRAMEWORK = Framework(
    name="powertools",
    packages=("aws_lambda_powertools",),
    precedence=9,
    applications=_RESOLVERS,
    routers=("include_router",),
    stages={"middlewares": Stage.AROUND, "exception_handler": Stage.ERROR},
    passing=Passing.PROXY,
    proxies={
        f"aws_lambda_powertools.event_handler.{module}{name}().current_event": ()
        for module in ("", "api_gateway.", "router.")
        for name in (*_RESOLVERS, "Router", "APIGatewayRouter", "APIGatewayHttpRouter")
    },
    parts={"json_body": Part.PARSED, **parts(Part.ITSELF, "current_event context")},
    responses=responses(200, "Response", 0),
    status_in_tuple=1,
    has_status_in_mapping=False,
    raw_body="`app.current_event.decoded_body`",
    refusal="return `Response(status_code={status})`",
)
