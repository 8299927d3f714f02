"""Redis and psycopg, which are watched with no hook."""

import asyncio
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import fakeredis
import psycopg
import pytest
import redis

from stripelint.testing import Adversary, Harness, clock
from testing.wallet import PAID, PAYMENT, SECRET, failure, passed, verifying


def harness_of(handle, reset, observe, **options):
    async def deliver(body, headers):
        work = []
        status = verifying(lambda event: work.append(handle(event)))(body, headers)
        await asyncio.gather(*filter(None, work))
        return status

    return Harness(deliver, secret=SECRET, events=[PAID], reset=reset, observe=observe, **options)


@contextmanager
def commands_only(before):
    execute = redis.Redis.execute_command

    def watched(client, command, *args, **options):
        before(command, write=command != "GET")
        return execute(client, command, *args, **options)

    with patch.object(redis.Redis, "execute_command", watched):
        yield


@pytest.mark.parametrize("way", ["sync", "async", "beside a hook"])
@pytest.mark.parametrize("seconds", [60, 7 * 86400])
def test_redis(way, seconds, monkeypatch):
    # A server's clock does not move with the application's.
    monkeypatch.setattr("time_machine.travel", lambda _: nullcontext())
    server = fakeredis.FakeServer()
    store = fakeredis.FakeRedis(server=server)

    def handle(event):
        if store.set(event.id, 1, nx=True, ex=seconds):
            store.pipeline().incr("credits").execute()

    async def handle_async(event):
        async with fakeredis.FakeAsyncRedis(server=server) as store:
            if await store.set(event.id, 1, nx=True, ex=seconds):
                await store.pipeline().incr("credits").execute()

    harness = harness_of(
        handle_async if way == "async" else handle,
        store.flushall,
        lambda: store.get("credits"),
        store=commands_only if way == "beside a hook" else None,
    )
    assert passed(harness, PAYMENT, Adversary.CONCURRENT) == {Adversary.CONCURRENT: 1}
    assert "Redis INCRBY credits fails" in failure(harness, PAYMENT, Adversary.FAILED_WRITE)
    lasts = seconds > clock.HOURS * 3600
    (passed if lasts else failure)(harness, PAYMENT, Adversary.DUPLICATED)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("lock", ["", "FOR UPDATE"])
def test_psycopg(is_async, lock, postgres):
    read = f"SELECT until > now() FROM wallet {lock}"
    write = "UPDATE wallet SET balance = balance + 1, until = now() + interval '1 minute'"

    def handle(event):
        with psycopg.connect(postgres) as db:
            if not db.execute(read).fetchone()[0]:
                db.execute(write)

    async def handle_async(event):
        db = await psycopg.AsyncConnection.connect(postgres, autocommit=True)
        async with db, db.transaction():
            if not (await (await db.execute(read)).fetchone())[0]:
                await db.execute(write)

    with psycopg.connect(postgres, autocommit=True) as own:
        own.execute("CREATE TABLE wallet AS SELECT 0 AS balance, now() AS until")
        harness = harness_of(
            handle_async if is_async else handle,
            lambda: own.execute("UPDATE wallet SET balance = 0, until = NULL"),
            lambda: own.execute("SELECT balance FROM wallet").fetchone(),
        )
        assert passed(harness, PAYMENT, Adversary.FAILED_WRITE) == {Adversary.FAILED_WRITE: 2}
        (passed if lock else failure)(harness, PAYMENT, Adversary.CONCURRENT)
        assert "again, days later" in failure(harness, PAYMENT, Adversary.DUPLICATED)
