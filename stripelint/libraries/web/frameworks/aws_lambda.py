"""AWS Lambda, with Powertools and Chalice. Its event stands for the request."""

import re

from stripelint.libraries.web.framework import (
    Framework,
    Part,
    parts,
)

_PARAMETERS = re.compile(r"_?(event|evt) _?(\w*context|ctx|_)")

FRAMEWORK = Framework(
    name="lambda",
    calls=lambda seen: (
        (seen.bases is None or seen.function.name == "__call__")
        and bool(_PARAMETERS.fullmatch(" ".join(seen.params[:2])))
    ),
    parts={
        **parts(Part.BODY, "raw_body decoded_body get_body"),
        **parts(Part.INPUT, "queryStringParameters pathParameters"),
        "multiValueHeaders": Part.HEADERS,
    },
    raw_body='`event["body"]`, decoded if `isBase64Encoded`',
    refusal='return `{{"statusCode": {status}}}`',
)
