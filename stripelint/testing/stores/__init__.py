"""Reports each read and write of the application's stores to the stage."""

import atexit
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib import import_module
from typing import Protocol, TypeAlias

from stripelint.testing.operations import Kind, Operation
from stripelint.testing.stage import Stage
from stripelint.testing.stores import drivers, sql, staging

# A library that the application has not imported is not imported on its behalf.
_WATCHERS = {
    "aiosqlite": "async_sqlite",
    "asyncpg": "async_postgres",
    "botocore": "dynamodb",
    "celery": "celery_tasks",
    "django.db": "django_orm",
    "google.cloud.firestore_v1": "firestore",
    "httpx": "supabase",
    "psycopg": "psycopg_three",
    "psycopg2": "psycopg_two",
    "pymongo": "mongo",
    "redis": "redis_commands",
    "sqlalchemy": "alchemy",
    "sqlite3": "sqlite",
}
_watchers: dict[str, ExitStack] = {}
_kept: set[str] = set()


class Before(Protocol):
    def __call__(self, label: str, *, write: bool = False) -> None: ...


StoreHook: TypeAlias = Callable[[Before], AbstractContextManager[object]]


@contextmanager
def watching(stage: Stage, hook: StoreHook | None) -> Iterator[None]:
    def before(label: str, *, write: bool = False) -> None:
        caller = sys._getframe(1)
        drivers.hooks.add(caller.f_code)
        if stage.reach(Operation(Kind.WRITE if write else Kind.READ, label), hook=caller):
            raise ConnectionError(staging.INJECTED)

    with ExitStack() as stack:
        staging.stages.append(stage)
        stack.callback(staging.stages.pop)
        stack.callback(drivers.hooks.clear)
        stack.callback(sql.forget_connections)
        for library, watcher in _WATCHERS.items():
            if library in sys.modules and library not in _watchers:
                _watchers[library] = ExitStack()
                stack.callback(_unwatch, library)
                _watchers[library].enter_context(import_module(f"{__name__}.{watcher}").watching())
        if hook is not None:
            manager = hook(before)
            if not isinstance(manager, AbstractContextManager):
                raise TypeError("`store` must return a context manager: use `@contextmanager`.")
            stack.enter_context(manager)
        yield


def keep_watching() -> None:
    """Leave the watchers in place, so that work which has been stopped cannot write later."""
    for library in _watchers.keys() - _kept:
        _kept.add(library)
        atexit.register(_watchers[library].close)


def _unwatch(library: str) -> None:
    if library not in _kept:
        _watchers.pop(library).close()
