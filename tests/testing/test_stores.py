"""Races and failed writes on each kind of store and application, and when they cannot be run."""

import asyncio
import sqlite3
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
import stripe
from fastapi import FastAPI, Request
from sqlalchemy.ext.asyncio import create_async_engine

from stripelint.testing import Adversary, Harness
from stripelint.testing.operations import Kind
from stripelint.testing.stores.sql import operation
from testing import django_wallet
from testing.isolation import isolated
from testing.wallet import (
    PAID,
    PAYMENT,
    SECRET,
    credit_once,
    credit_unless_seen,
    failure,
    not_run,
    passed,
    verifying,
)


def harness_of(app, path=None, **options):
    return Harness(app, path, secret=SECRET, events=[PAID], **options)


def asgi(handle):
    app = FastAPI()

    @app.post("/webhook")
    async def webhook(request: Request):
        signature = request.headers["Stripe-Signature"]
        await handle(stripe.Webhook.construct_event(await request.body(), signature, SECRET))

    return app


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("/* trace */ insert into a values (1)", Kind.WRITE),
        ("WITH old AS (SELECT 1)\nUPDATE a SET b = 1", Kind.WRITE),
        ("WITH old AS (SELECT 1) SELECT * FROM a FOR UPDATE", Kind.READ),
        ("BEGIN", Kind.BEGIN),
        ("BEGIN IMMEDIATE", Kind.LOCK),
        ("RELEASE SAVEPOINT s1", None),
    ],
)
def test_statements_are_told_apart(statement, kind):
    assert getattr(operation(statement, "sqlite", None), "kind", None) is kind


class Cache:
    """A store that the kit knows nothing about."""

    def __init__(self):
        self.data = {}
        self.before = lambda label, write=False: None

    def get(self, key):
        self.before(f"get {key}")
        return self.data.get(key)

    def add(self, key):
        self.before(f"add {key}", write=True)
        self.data[key] = self.data.get(key, 0) + 1

    def credit(self, event):
        if not self.get("credits"):
            self.add("credits")

    @contextmanager
    def hook(self, before):
        self.before = before
        yield

    def harness(self, handle, **options):
        observe = self.data.copy
        return harness_of(verifying(handle), reset=self.data.clear, observe=observe, **options)


def test_without_a_hook_another_store_is_not_run():
    cache = Cache()
    reason = not_run(cache.harness(cache.credit), PAYMENT)
    assert reason.startswith(f"CONCURRENT not run: {PAID} changes the state by a write that")
    assert "; FAILED_WRITE not run: " in reason
    assert reason.endswith("pass `store=`; passed: FORGED, DUPLICATED")


def test_with_a_hook_it_is_raced_and_failed():
    cache = Cache()
    harness = cache.harness(cache.credit, store=cache.hook)
    assert "held before add credits" in failure(harness, PAYMENT, Adversary.CONCURRENT)
    assert passed(harness, PAYMENT, Adversary.FAILED_WRITE) == {Adversary.FAILED_WRITE: 1}


def test_a_lock_in_one_process_is_no_proof(impatient):
    cache, lock = Cache(), threading.Lock()

    def handle(event):
        with lock:
            cache.credit(event)

    reason = not_run(cache.harness(handle, store=cache.hook), PAYMENT, Adversary.CONCURRENT)
    assert "A lock or flag in one process does not stop another" in reason


def test_a_store_that_is_tied_to_one_thread_is_not_raced():
    store = SimpleNamespace()

    def reset():
        store.db = sqlite3.connect(":memory:")
        store.db.executescript("CREATE TABLE seen (id); CREATE TABLE wallet AS SELECT 0 balance")

    def observe():
        return store.db.execute("SELECT * FROM wallet").fetchall()

    deliver = verifying(lambda event: credit_unless_seen(store.db, event))
    harness = harness_of(deliver, reset=reset, observe=observe)
    reason = not_run(harness, PAYMENT, Adversary.CONCURRENT)
    assert "CONCURRENT not run: deliveries from a second thread do not reach the same" in reason


def test_an_applications_own_connection_class_is_kept(wallet):
    class Own(sqlite3.Connection):
        def credit(self, event):
            credit_once(self.cursor(), event)

    def handle(event):
        with wallet.transaction(factory=Own) as db:
            db.credit(event)

    harness = harness_of(verifying(handle), reset=wallet.reset, observe=wallet.observe)
    assert passed(harness, PAYMENT, Adversary.FAILED_WRITE) == {Adversary.FAILED_WRITE: 3}


@pytest.mark.filterwarnings("ignore:Using `httpx`")
def test_blocking_code_in_an_async_route_is_raced_as_on_two_workers(wallet, request):
    from fastapi.testclient import TestClient

    async def handle(event):
        with wallet.transaction() as db:
            credit_unless_seen(db, event)

    options = {"reset": wallet.reset, "observe": wallet.observe}
    assert "PAY302" in failure(harness_of(asgi(handle), "/webhook", **options), PAYMENT)
    request.getfixturevalue("impatient")
    with TestClient(asgi(handle)) as client:
        harness = harness_of(
            lambda body, headers: client.post("/webhook", content=body, headers=headers), **options
        )
        assert "no second delivery could run" in not_run(harness, PAYMENT, Adversary.CONCURRENT)


def test_work_left_in_a_task_is_waited_for_and_failed(wallet):
    tasks = []

    async def work(event):
        await asyncio.sleep(0)
        await stripe.Customer.retrieve_async("cus_ada")
        with wallet.transaction() as db:
            credit_once(db, event)

    async def handle(event):
        tasks.append(asyncio.create_task(work(event)))

    harness = harness_of(asgi(handle), "/webhook", reset=wallet.reset, observe=wallet.observe)
    passed(harness, PAYMENT, Adversary.DUPLICATED)
    assert "PAY502" in failure(harness, PAYMENT, Adversary.FAILED_CALL)


def test_every_check_uses_the_same_event_loop():
    loops = set()

    async def deliver(body, headers):
        loops.add(asyncio.get_running_loop())
        return 200

    for _ in range(2):
        failure(harness_of(deliver, reset=dict, observe=dict), PAYMENT)
    (loop,) = loops
    assert not loop.is_running()


def race_async_engine(url, lock):
    """The report, or None, for a check of state that `lock` may protect."""
    engine = create_async_engine(url)

    async def run(*statements):
        async with engine.begin() as db:
            return [await db.execute(sa.text(statement)) for statement in statements][-1]

    async def handle(event):
        async with engine.begin() as db:
            if not await db.scalar(sa.text(f"SELECT balance FROM wallet {lock}")):
                await db.execute(sa.text("UPDATE wallet SET balance = balance + 10"))

    async def observe():
        return (await run("SELECT balance FROM wallet")).scalar()

    def reset():
        return run("DROP TABLE IF EXISTS wallet", "CREATE TABLE wallet AS SELECT 0 AS balance")

    harness = harness_of(asgi(handle), "/webhook", reset=reset, observe=observe)
    try:
        assert passed(harness, PAYMENT, Adversary.FAILED_WRITE) == {Adversary.FAILED_WRITE: 2}
        return (passed if lock else failure)(harness, PAYMENT, Adversary.CONCURRENT)
    finally:
        asyncio.run(engine.dispose())


def test_async_sqlalchemy_on_sqlite(tmp_path):
    report = race_async_engine(f"sqlite+aiosqlite:///{tmp_path}/db", "")
    assert "held before UPDATE wallet" in report
    assert "SQLite, which ignores FOR UPDATE" in report


def test_async_sqlalchemy_on_postgres_needs_the_row_lock(postgres):
    url = postgres.replace(":", "+psycopg:", 1)
    assert "held before UPDATE wallet" in race_async_engine(url, "")
    assert race_async_engine(url, "FOR UPDATE") == {Adversary.CONCURRENT: 2}


def test_djangos_row_lock_counts_on_postgres(postgres, tmp_path):
    outcomes = isolated(django_wallet.outcomes, postgres, cwd=tmp_path)
    assert outcomes == {"locked": "passed", "unlocked": "failed", "in a transaction": "not run"}


def test_django_in_memory_is_not_raced_unless_threads_share_it(tmp_path):
    outcomes = isolated(django_wallet.outcomes, "sqlite://:memory:", cwd=tmp_path)
    assert set(outcomes.values()) == {"not run"}
