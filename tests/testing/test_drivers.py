"""The drivers that are watched with no hook, against real servers."""

import asyncio
import uuid
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import aiosqlite
import asyncpg
import psycopg
import psycopg2.extras
import psycopg2.pool
import pymongo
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
def test_redis(way, seconds, redis_url):
    store, mark, credits = redis.Redis.from_url(redis_url), uuid.uuid4().hex, uuid.uuid4().hex

    def handle(event):
        if store.set(mark, 1, nx=True, ex=seconds):
            store.pipeline().incr(credits).execute()

    async def handle_async(event):
        async with redis.asyncio.Redis.from_url(redis_url) as store:
            if await store.set(mark, 1, nx=True, ex=seconds):
                await store.pipeline().incr(credits).execute()

    harness = harness_of(
        handle_async if way == "async" else handle,
        lambda: store.delete(mark, credits),
        lambda: store.get(credits),
        store=commands_only if way == "beside a hook" else None,
    )
    assert passed(harness, PAYMENT, Adversary.CONCURRENT) == {Adversary.CONCURRENT: 1}
    assert f"Redis INCRBY {credits} fails" in failure(harness, PAYMENT, Adversary.FAILED_WRITE)
    lasts = seconds > clock.HOURS * 3600
    (passed if lasts else failure)(harness, PAYMENT, Adversary.DUPLICATED)


WRITE = "UPDATE wallet SET balance = balance + 1, until = now() + interval '1 minute'"


@contextmanager
def with_psycopg(url, read):
    def handle(event):
        with psycopg.connect(url) as db:
            if not db.execute(read).fetchone()[0]:
                db.execute(WRITE)

    yield handle


@contextmanager
def with_async_psycopg(url, read):
    async def handle(event):
        db = await psycopg.AsyncConnection.connect(url, autocommit=True)
        async with db, db.transaction():
            if not (await (await db.execute(read)).fetchone())[0]:
                await db.execute(WRITE)

    yield handle


@contextmanager
def with_an_older_psycopg2_pool(url, read):
    pool = psycopg2.pool.ThreadedConnectionPool(2, 4, url)

    def handle(event):
        db = pool.getconn()
        try:
            with db, db.cursor(cursor_factory=psycopg2.extras.RealDictCursor) as cursor:
                cursor.execute(read)
                if not cursor.fetchone()["done"]:
                    cursor.execute(WRITE)
        finally:
            pool.putconn(db)

    yield handle
    pool.closeall()


@contextmanager
def with_an_asyncpg_pool(url, read):
    pools = []

    async def handle(event):
        if not pools:
            pools.append(await asyncpg.create_pool(url, min_size=2, max_size=2))
        async with pools[0].acquire() as db, db.transaction():
            if not await db.fetchval(read):
                await db.execute(WRITE)

    yield handle
    pools[0].terminate()


@pytest.mark.parametrize(
    "driver", [with_psycopg, with_async_psycopg, with_an_older_psycopg2_pool, with_an_asyncpg_pool]
)
@pytest.mark.parametrize("lock", ["", "FOR UPDATE"])
def test_postgresql(driver, lock, postgres):
    read = f"SELECT until > now() AS done FROM wallet {lock}"
    with psycopg.connect(postgres, autocommit=True) as own, driver(postgres, read) as handle:
        own.execute("CREATE TABLE wallet AS SELECT 0 AS balance, now() AS until")
        harness = harness_of(
            handle,
            lambda: own.execute("UPDATE wallet SET balance = 0, until = NULL"),
            lambda: own.execute("SELECT balance FROM wallet").fetchone(),
        )
        assert passed(harness, PAYMENT, Adversary.FAILED_WRITE) == {Adversary.FAILED_WRITE: 2}
        (passed if lock else failure)(harness, PAYMENT, Adversary.CONCURRENT)
        assert "again, days later" in failure(harness, PAYMENT, Adversary.DUPLICATED)


@pytest.mark.parametrize("is_atomic", [False, True])
def test_aiosqlite(is_atomic, wallet):
    async def handle(event):
        async with aiosqlite.connect(wallet.path) as db:
            if is_atomic:
                is_new = (await db.execute("INSERT OR IGNORE INTO seen VALUES (1)")).rowcount
            else:
                is_new = await db.execute_fetchall("SELECT 1 FROM wallet WHERE balance = 0")
            if is_new:
                await db.execute("UPDATE wallet SET balance = balance + 10")
            await db.commit()

    harness = harness_of(handle, wallet.reset, wallet.observe)
    passed(harness, PAYMENT, Adversary.FAILED_WRITE)
    (passed if is_atomic else failure)(harness, PAYMENT, Adversary.CONCURRENT)


@pytest.mark.slow
@pytest.mark.installs
def test_supabase(postgres, python_with):
    output = python_with(["supabase"], Path(__file__).with_name("supabase_wallet.py"), postgres)
    assert output.count("CONCURRENT passed") == output.count("CONCURRENT: the state differs") == 2
    assert output.count("Supabase PATCH wallet fails") == 2


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("condition", [{}, {"balance": 0}])
def test_mongodb(is_async, condition, mongodb_url):
    name, credit = uuid.uuid4().hex, {"$inc": {"balance": 10}}

    def handle(event):
        if wallets.find_one({"balance": 0}):
            wallets.update_one(condition, credit)

    async def handle_async(event):
        async with pymongo.AsyncMongoClient(mongodb_url) as client:
            if await client[name].wallets.find_one({"balance": 0}):
                await client[name].wallets.update_one(condition, credit)

    with pymongo.MongoClient(mongodb_url) as client:
        wallets = client[name].wallets
        harness = harness_of(
            handle_async if is_async else handle,
            lambda: wallets.replace_one({}, {"balance": 0}, upsert=True),
            lambda: wallets.find_one()["balance"],
        )
        assert passed(harness, PAYMENT, Adversary.FAILED_WRITE) == {Adversary.FAILED_WRITE: 1}
        result = (passed if condition else failure)(harness, PAYMENT, Adversary.CONCURRENT)
        assert condition or "held before MongoDB update_one wallets" in result


ON_DYNAMODB = """
from contextlib import suppress
import boto3, moto
from stripelint.testing import Adversary, Harness
from testing.wallet import PAID, PAYMENT, SECRET, failure, passed, verifying

def check(verdict, adversary, **condition):
    def handle(event):
        if not observe():
            with suppress(table.meta.client.exceptions.ConditionalCheckFailedException):
                add = {"UpdateExpression": "ADD cents :n", "ExpressionAttributeValues": {":n": 10}}
                table.update_item(Key=key, **add, **condition)

    options = {"reset": lambda: table.put_item(Item=key), "observe": observe, "events": [PAID]}
    print(verdict(Harness(verifying(handle), secret=SECRET, **options), PAYMENT, adversary))

def observe():
    return table.get_item(Key=key)["Item"].get("cents")

with moto.mock_aws():
    key = {"id": "ada"}
    table = boto3.resource("dynamodb", "us-east-1").create_table(
        TableName="wallets", BillingMode="PAY_PER_REQUEST",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
    )
    check(passed, Adversary.FAILED_WRITE)
    check(passed, Adversary.CONCURRENT, ConditionExpression="attribute_not_exists(cents)")
    check(failure, Adversary.CONCURRENT)
"""


@pytest.mark.slow
@pytest.mark.installs
def test_dynamodb(python_with):
    keys = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "testing")
    output = python_with(
        ["moto[dynamodb]"], "-c", ON_DYNAMODB, AWS_EC2_METADATA_DISABLED="true", **keys
    )
    assert "held before DynamoDB UpdateItem wallets" in output


@pytest.mark.slow
@pytest.mark.installs
def test_firestore(python_with, monkeypatch):
    monkeypatch.delenv("FIRESTORE_EMULATOR_HOST", raising=False)
    output = python_with(["google-cloud-firestore"], "-m", "testing.firestore_wallet")
    assert output.endswith("checked Firestore\n")
