"""Watches what boto3 sends to DynamoDB. A transaction is one request, and so one operation."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from botocore.client import BaseClient
from botocore.exceptions import EndpointConnectionError

from stripelint.testing.operations import Kind, Operation
from stripelint.testing.stores import staging
from stripelint.testing.stores.drivers import is_reported, replaced

_READS = ("BatchGet", "Describe", "Get", "List", "Query", "Scan", "TransactGet")


def _call(real: Callable[..., Any], client: Any, name: str, params: dict[str, Any]) -> Any:
    if client.meta.service_model.service_name == "dynamodb" and not is_reported("boto"):
        kind = Kind.READ if name.startswith(_READS) else Kind.WRITE
        label = f"DynamoDB {name} {params.get('TableName', '')}".rstrip()
        if staging.fails(Operation(kind, label)):
            raise EndpointConnectionError(endpoint_url=staging.INJECTED)
    return real(client, name, params)


def watching() -> AbstractContextManager[None]:
    return replaced([(BaseClient, "_make_api_call", _call)])
