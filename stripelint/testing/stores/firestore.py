"""Watches Firestore's client, sync and async, and so firebase-admin's, which is the same one.

A write, a batch and a transaction each reach the server as one commit.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from importlib import import_module
from typing import Any

from stripelint.testing.operations import Kind, Link, Operation
from stripelint.testing.stores import staging
from stripelint.testing.stores.drivers import is_reported, replaced

_KINDS = {
    "batch_get_documents": Kind.READ,
    "batch_write": Kind.WRITE,
    "commit": Kind.WRITE,
    "list_documents": Kind.READ,
    "run_aggregation_query": Kind.READ,
    "run_query": Kind.READ,
}
_METHODS = (*_KINDS, "begin_transaction", "rollback")
# A transaction locks what it reads, and the server does not say who waits for that.
_MAY_WAIT = Link("firestore", lambda: False, lambda: False, lambda: 0, lambda: None)


def _field(request: Any, name: str) -> Any:
    return request.get(name) if isinstance(request, dict) else getattr(request, name, None)


def _collections(request: Any) -> list[str]:
    paths = [*(_field(request, "documents") or ())]
    for write in _field(request, "writes") or ():
        paths.append(write.update.name or write.delete or write.transform.document)
    names = [path.split("/")[-2] for path in paths]
    if query := _field(request, "structured_query"):
        names += [each.collection_id for each in query.from_]
    return sorted(set(names))


class _Watcher:
    def __init__(self) -> None:
        self._transactions: set[bytes] = set()
        """Those that are open."""

    def send(self, name: str, real: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        request = kwargs.get("request")
        if staging.fails(self._operation(name, request, awaited=False)):
            raise _outage()
        self._ending(name, request)
        return self._begun(name, real(*args, **kwargs))

    async def send_async(
        self, name: str, real: Callable[..., Any], *args: Any, **kwargs: Any
    ) -> Any:
        request = kwargs.get("request")
        if await staging.fails_async(self._operation(name, request, awaited=True)):
            raise _outage()
        self._ending(name, request)
        return self._begun(name, await real(*args, **kwargs))

    def _operation(self, name: str, request: Any, *, awaited: bool) -> Operation | None:
        kind = _KINDS.get(name)
        if kind is None or is_reported("google"):
            return None
        label = f"Firestore {kind.name.lower()} {', '.join(_collections(request))}".rstrip()
        return Operation(kind, label, _MAY_WAIT if self._transactions else None, awaited)

    def _begun(self, name: str, response: Any) -> Any:
        if name == "begin_transaction":
            self._transactions.add(response.transaction)
        return response

    def _ending(self, name: str, request: Any) -> None:
        if name in ("commit", "rollback"):
            self._transactions.discard(_field(request, "transaction"))


def _outage() -> Exception:
    exceptions = import_module("google.api_core.exceptions")
    error: Exception = exceptions.ServiceUnavailable(staging.INJECTED)
    return error


def watching() -> AbstractContextManager[None]:
    service, watcher = import_module("google.cloud.firestore_v1.services.firestore"), _Watcher()
    clients = {
        service.FirestoreClient: watcher.send,
        service.FirestoreAsyncClient: watcher.send_async,
    }
    return replaced(
        (client, name, partial(send, name)) for client, send in clients.items() for name in _METHODS
    )
