"""Runs statements against a real store, once with their row absent and once with it there.

It reads `[server, module, [handler, ...]]` as JSON, and prints what each handler did. The store is
watched through a connection of its own. Django can be set up only once, hence the process.
"""

import asyncio
import contextlib
import inspect
import json
import os
import sqlite3
import sys
import time
from types import SimpleNamespace

URL = os.environ["URL"]
KEY, FIRST = "k", 5


class Sqlite:
    def __init__(self):
        self.db = sqlite3.connect(URL, isolation_level=None, timeout=0)
        self.db.execute("PRAGMA journal_mode = WAL")
        self.db.execute(os.environ["SCHEMA"])

    def reset(self, is_there):
        self.db.execute("DELETE FROM things")
        if is_there:
            self.db.execute(f"INSERT INTO things VALUES ('{KEY}', {FIRST})")

    def row(self):
        return next((n for (n,) in self.db.execute("SELECT n FROM things").fetchall()), None)

    def is_locked(self):
        try:
            self.db.executescript("BEGIN IMMEDIATE; ROLLBACK")
        except sqlite3.OperationalError:
            return True
        return False

    def lifetime(self):
        return None


class Postgres(Sqlite):
    def __init__(self):
        import psycopg

        self.db = psycopg.connect(URL, autocommit=True, options="-c lock_timeout=5s")
        self.db.execute(os.environ["SCHEMA"])
        self.busy = psycopg.errors.LockNotAvailable

    def is_locked(self):
        others = "SELECT 1 FROM pg_locks WHERE mode LIKE '%ExclusiveLock' AND mode NOT LIKE 'Row%'"
        own = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        if self.db.execute(f"{others} AND {own}").fetchone():
            return True
        try:
            self.db.execute("SELECT 1 FROM things FOR SHARE NOWAIT")
        except self.busy:
            return True
        return False


class Redis:
    def __init__(self):
        import redis

        self.db = redis.Redis.from_url(URL)

    def reset(self, is_there):
        self.db.flushdb()
        if is_there:
            self.put()

    def put(self):
        self.db.set(KEY, FIRST)

    def row(self):
        return None if (n := self.db.get(KEY)) is None else int(n)

    def is_locked(self):
        return bool(self.db.exists("lock"))

    def lifetime(self):
        return left / 1000 if (left := self.db.pttl(KEY)) > 0 else None


class RedisHash(Redis):
    def put(self):
        self.db.hset(KEY, "n", FIRST)

    def row(self):
        return None if (n := self.db.hget(KEY, "n")) is None else int(n)


class RedisSet(Redis):
    """A member has no value, so a second key remembers which one `reset` put there."""

    def put(self):
        self.db.sadd("things", KEY)
        self.db.set("n", FIRST)

    def row(self):
        return int(self.db.get("n") or 1) if self.db.sismember("things", KEY) else None


class RedisSortedSet(Redis):
    def put(self):
        self.db.zadd("things", {KEY: FIRST})

    def row(self):
        return None if (n := self.db.zscore("things", KEY)) is None else int(n)


class Mongo:
    def __init__(self):
        import pymongo

        self.things = pymongo.MongoClient(URL).get_default_database().things

    def reset(self, is_there):
        self.things.delete_many({})
        if is_there:
            self.things.insert_one({"_id": KEY, "n": FIRST})

    def row(self):
        return next((each.get("n", 0) for each in self.things.find()), None)

    def is_locked(self):
        return False

    def lifetime(self):
        return None


class Dynamo(Mongo):
    """boto3 against moto, since Amazon's own emulator is not free software."""

    def __init__(self):
        import boto3
        from moto.moto_server.threaded_moto_server import ThreadedMotoServer

        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        os.environ["AWS_ENDPOINT_URL"] = "http://{}:{}".format(*server.get_host_and_port())
        self.things = boto3.resource("dynamodb").create_table(
            TableName="things",
            KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}],
            AttributeDefinitions=[{"AttributeName": "pk", "AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )

    def reset(self, is_there):
        self.things.delete_item(Key={"pk": KEY})
        if is_there:
            self.things.put_item(Item={"pk": KEY, "n": FIRST})

    def _item(self):
        return self.things.get_item(Key={"pk": KEY}).get("Item")

    def row(self):
        return int(item.get("n", 0)) if (item := self._item()) else None

    def lifetime(self):
        return float(at) - time.time() if (at := (self._item() or {}).get("ttl")) else None


SERVERS = {
    "sqlite": Sqlite,
    "postgres": Postgres,
    "redis": Redis,
    "redis/cache": Redis,
    "redis/hash": RedisHash,
    "redis/set": RedisSet,
    "redis/zset": RedisSortedSet,
    "mongodb": Mongo,
    "dynamodb": Dynamo,
}


def main():
    server, module, handlers = json.load(sys.stdin)
    store, runner, app = SERVERS[server](), asyncio.Runner(), {"__name__": "app"}

    def call(function, *args):
        result = function(*args)
        return runner.run(result) if inspect.iscoroutine(result) else result

    def observe(handler, is_there):
        seen = {"status": 500}

        def meanwhile(_):
            seen.update(meanwhile=store.row(), is_locked=store.is_locked())

        app["stripe"] = SimpleNamespace(Charge=SimpleNamespace(retrieve=meanwhile))
        store.reset(is_there)
        try:
            seen["status"] = call(handler, SimpleNamespace(id=KEY))[1]
        except Exception as error:
            seen["error"] = repr(error)
        left = store.lifetime()
        return {**seen, "row": store.row(), "minutes": left and round(left / 60)}

    exec(module, app)
    call(app.get("start", dict))
    found = []
    for source in handlers:
        exec(source, app)
        found.append([observe(app["handle"], is_there) for is_there in (False, True)])
    with contextlib.closing(runner):
        call(app.get("stop", dict))
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
