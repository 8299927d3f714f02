"""The exception classes of libraries, by their last name, since import paths vary by version."""

from stripelint.graph.values import ANY_EXCEPTION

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
    "ConditionalCheckFailedException": "ClientError",
    **dict.fromkeys(
        (
            *("SignatureVerificationError", "CardError", "InvalidRequestError"),
            *("APIConnectionError", "RateLimitError", "AuthenticationError", "IdempotencyError"),
            "APIError",
        ),
        "StripeError",
    ),
}


_STORE_ERRORS = (
    *("DatabaseError", "DBAPIError", "SQLAlchemyError", "Error", "PostgresError", "MySQLError"),
    *("PyMongoError", "ClientError", "APIError", "GoogleAPICallError", "GoogleAPIError"),
    *("RedisError", "PeeweeException", "PrismaError", "FirebaseError", "PostgrestAPIError"),
)

STORE_FAULT = (
    "OperationalError",
    "InterfaceError",
    "OSError",
    "IOError",
    *_STORE_ERRORS,
    *ANY_EXCEPTION,
)
"""Every clause that catches a store's outage."""

DUPLICATE_KEY = (
    *("IntegrityError", "UniqueViolation", "UniqueViolationError", "DuplicateKeyError"),
    *("NotUniqueError", "AlreadyExists", "Conflict", "ConditionalCheckFailedException"),
    *_STORE_ERRORS,
    *ANY_EXCEPTION,
)

NETWORK_FAULT = (
    *("ConnectionError", "Timeout", "TimeoutError", "TimeoutException", "RequestException"),
    *("HTTPError", "RequestError", "SMTPException", "ClientError", "OSError"),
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
