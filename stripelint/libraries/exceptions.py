"""The exception classes of libraries, by their last name, since import paths vary by version."""

from stripelint.graph.values import ANY_EXCEPTION
from stripelint.libraries.stores import tables

_PARENTS = {
    "JSONDecodeError": "ValueError",
    "UnicodeDecodeError": "ValueError",
    "KeyError": "LookupError",
    "IndexError": "LookupError",
    "NotImplementedError": "RuntimeError",
    "DoesNotExist": "ObjectDoesNotExist",
    "NoResultFound": "SQLAlchemyError",
    "NotFound": "HTTPException",
    "BadRequest": "HTTPException",
    "HTTPStatusError": "HTTPError",
    "HTTPError": "RequestException",
    # A condition that fails within a transaction cancels it.
    "ConditionalCheckFailedException": "TransactionCanceledException",
    "TransactionCanceledException": "ClientError",
    "RecordNotFoundError": "PrismaError",
    "PostgrestAPIError": "APIError",
    **dict.fromkeys(
        (
            *("SignatureVerificationError", "CardError", "InvalidRequestError"),
            *("APIConnectionError", "RateLimitError", "AuthenticationError", "IdempotencyError"),
            "APIError",
        ),
        "StripeError",
    ),
}

STORE_FAULT = (*sorted(tables.OUTAGES), "OSError", "IOError", *ANY_EXCEPTION)
"""Every clause that catches a store's outage."""

DUPLICATE_KEY = (*sorted(tables.DUPLICATES), *ANY_EXCEPTION)

NETWORK_FAULT = (
    *("ConnectionError", "Timeout", "TimeoutError", "TimeoutException", "RequestException"),
    *("HTTPError", "RequestError", "SMTPException", "ClientError", "OSError"),
    # What `raise_for_status` makes of a 5xx.
    *("HTTPStatusError", "ClientResponseError"),
    *ANY_EXCEPTION,
)

STRIPE_FAULT = ("APIConnectionError", "APIError", "StripeError", *ANY_EXCEPTION)
"""The errors after which nobody knows whether Stripe acted."""

RAISING_CALLS = {
    "sys.exit": "SystemExit",
    "builtins.exit": "SystemExit",
}


def lineage(name: str) -> tuple[str, ...]:
    """The names of a class and its ancestors."""
    names = [name]
    while parent := _PARENTS.get(names[-1]):
        names.append(parent)
    return (*names, "BaseException") if name == "SystemExit" else (*names, *ANY_EXCEPTION)
