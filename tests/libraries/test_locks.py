"""Each way to take a lock has its way to give it back."""

import pytest
from libraries.graphs import effects

from stripelint.graph.vocabulary import Kind

MODULE = """
    import asyncio, fcntl, filelock, psycopg, redis, threading
    from django.core.cache import cache
    from django_pglocks import advisory_lock
    from sqlalchemy import func, orm, select
    store, db, session = redis.Redis(), psycopg.connect(), orm.Session()
    of_threads, of_tasks = threading.Lock(), asyncio.Lock()
"""
TRYING = """
    lock = {}
    if lock.acquire(blocking=False):
        lock.release()
"""
ADVISING = """
    if db.execute("SELECT {}", [event.id]).fetchone()[0]:
        db.execute("SELECT {}", [event.id])
"""


@pytest.mark.parametrize(
    ("body", "facts"),
    [
        ("with of_threads: return", "local waits"),
        ("async with of_tasks: pass", "local waits"),
        ("if of_threads.acquire(False): of_threads.release()", "local"),
        ('with store.lock(f"event:{event.id}", timeout=30): pass', "waits"),
        ("with unknown.redis.lock(event.id): pass", "waits"),
        ("with cache.lock(event.id): pass", "waits"),
        ('with filelock.FileLock("a.lock"): pass', "waits"),
        ("with advisory_lock(event.id, wait=False): pass", ""),
        ('f = open("a"); fcntl.flock(f, fcntl.LOCK_EX); fcntl.flock(f, fcntl.LOCK_UN)', "waits"),
        (TRYING.format("store.lock(event.id)"), ""),
        (TRYING.format("redis.lock.Lock(store, event.id)"), ""),
        (ADVISING.format("pg_advisory_lock(%s)", "pg_advisory_unlock(%s)"), "waits"),
        (ADVISING.format("pg_try_advisory_lock(%s)", "pg_advisory_unlock(%s)"), ""),
        (ADVISING.format("GET_LOCK(%s, 0)", "RELEASE_LOCK(%s)"), ""),
        (
            "session.execute(select(func.pg_advisory_lock(event.id)))\n"
            "session.execute(func.pg_advisory_unlock(event.id))",
            "waits",
        ),
    ],
)
def test_a_lock_is_given_back(tmp_path, body, facts):
    taken, given = effects(tmp_path, MODULE, body)
    assert (taken.kind, given.kind) == (Kind.LOCK, Kind.UNLOCK)
    assert (taken.resource, taken.where) == (given.resource, given.where)
    assert (taken.is_local, taken.required) == ("local" in facts, "waits" in facts)


def test_making_a_lock_does_not_take_it(tmp_path):
    assert effects(tmp_path, MODULE, 'store.lock(event.id); filelock.FileLock("a.lock")') == []
