"""Locks that are objects, with `acquire()`, `release()` and a `with` block."""

from stripelint.libraries.stores.description import Expiry, Mutex
from stripelint.libraries.stores.tables.local import FILE, MEMORY
from stripelint.libraries.stores.tables.redis import CACHE, REDIS
from stripelint.libraries.stores.tables.sql import SQL


def _lock_of(packages: tuple[str, ...]) -> str:
    return rf"({'|'.join(packages)}).*\block"


MUTEXES = (
    Mutex(r"(threading|asyncio|anyio|trio|multiprocessing|gevent\.lock)\.R?Lock", MEMORY, None),
    Mutex(_lock_of(REDIS.packages), REDIS, expires=(Expiry(1, "timeout"),)),
    Mutex(_lock_of(CACHE.packages), CACHE, expires=(Expiry(None, "timeout"),)),
    Mutex(r"redis\.(asyncio\.)?lock\.Lock", REDIS, 1, (Expiry(2, "timeout"),)),
    Mutex(r"redis_lock\.Lock", REDIS, 1, (Expiry(2, "expire"),)),
    Mutex(r"filelock\.\w*FileLock|portalocker\.Lock|fasteners\.InterProcessLock", FILE),
    Mutex(r"django_pglocks\.advisory_lock|pglock\.advisory", SQL),
)
