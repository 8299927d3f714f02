"""Checks wallets that are kept in Firestore, through its own client. Run it as a program.

It serves the few calls that they make, on loopback. `FIRESTORE_EMULATOR_HOST` names an emulator to
use instead.
"""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import grpc
from google.api_core.exceptions import GoogleAPICallError
from google.cloud import firestore
from google.cloud.firestore_v1 import types

from stripelint.testing import Adversary, Harness
from testing.wallet import PAID, PAYMENT, SECRET, failure, passed, verifying


class Server(grpc.GenericRpcHandler):
    """Has one lock, which a transaction holds from its first read."""

    def __init__(self):
        self.documents, self.numbers = {}, count(1)
        self.lock, self.holder = threading.Lock(), None

    def service(self, details):
        name = details.method.rpartition("/")[2]
        shape = "unary_stream" if name == "BatchGetDocuments" else "unary_unary"
        return getattr(grpc, f"{shape}_rpc_method_handler")(
            getattr(self, name.lower()),
            getattr(types, f"{name}Request").deserialize,
            lambda response: type(response).serialize(response),
        )

    def begintransaction(self, request, _):
        return types.BeginTransactionResponse(transaction=b"%d" % next(self.numbers))

    def batchgetdocuments(self, request, _):
        if request.transaction and request.transaction != self.holder:
            self.lock.acquire()
            self.holder = request.transaction
        for name in request.documents:
            found = self.documents.get(name)
            yield types.BatchGetDocumentsResponse({"found": found} if found else {"missing": name})

    def commit(self, request, context):
        for write in request.writes:
            before = self.documents.pop(write.delete or write.update.name, types.Document())
            for change in write.update_transforms:
                old = before.fields.get(change.field_path, types.Value()).integer_value
                total = types.Value(integer_value=old + change.increment.integer_value)
                write.update.fields[change.field_path] = total
            if not write.delete:
                self.documents[write.update.name] = write.update
        self.rollback(request, context)
        return types.CommitResponse(write_results=[{} for _ in request.writes])

    def rollback(self, request, _):
        if request.transaction == self.holder:
            self.holder = None
            self.lock.release()
        return types.CommitResponse()


if "FIRESTORE_EMULATOR_HOST" not in os.environ:
    server = grpc.server(ThreadPoolExecutor(), [Server()])
    os.environ["FIRESTORE_EMULATOR_HOST"] = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()

db = firestore.Client(project="test")
wallet, seen = db.document("wallets/ada"), db.document("seen/payment")
TEN = {"cents": firestore.Increment(10)}
mutex = threading.Lock()


def racy(event):
    if not seen.get().exists:
        batch = db.batch()
        batch.set(wallet, TEN, merge=True)
        batch.set(seen, {"done": True})
        batch.commit()


def in_one_process(event):
    with mutex:
        racy(event)


def swallowing(event):
    with suppress(GoogleAPICallError):
        racy(event)


def atomic(event):
    @firestore.transactional
    def credit(transaction):
        if not seen.get(transaction=transaction).exists:
            transaction.set(wallet, TEN, merge=True)
            transaction.set(seen, {"done": True})

    credit(db.transaction())


async def racy_awaited(body, headers):
    if (status := verifying(lambda event: None)(body, headers)) == 200:
        client = firestore.AsyncClient(project="test")
        if not (await client.document(seen.path).get()).exists:
            await client.document(wallet.path).set(TEN, merge=True)
            await client.document(seen.path).set({"done": True})
    return status


def harness(deliver):
    def reset():
        wallet.delete()
        seen.delete()

    observe = lambda: wallet.get().to_dict()  # noqa: E731
    return Harness(deliver, secret=SECRET, events=[PAID], reset=reset, observe=observe)


passed(harness(verifying(atomic)), PAYMENT, Adversary.CONCURRENT, Adversary.FAILED_WRITE)
assert "PAY501" in failure(harness(verifying(swallowing)), PAYMENT, Adversary.FAILED_WRITE)
for deliver, label in (verifying(racy), "seen, wallets"), (racy_awaited, "wallets"):
    report = failure(harness(deliver), PAYMENT, Adversary.CONCURRENT)
    assert f"held before Firestore write {label}" in report, report
os.environ["CI"] = "true"
assert "in one process" in failure(
    harness(verifying(in_one_process)), PAYMENT, Adversary.CONCURRENT
)
print("checked Firestore")
