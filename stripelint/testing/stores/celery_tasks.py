"""Stands in for Celery's broker and worker: a task runs when its delivery has been answered."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from importlib import import_module
from typing import Any
from uuid import uuid4

from celery import Celery, signature
from celery.app.task import Task
from kombu.exceptions import OperationalError

from stripelint.testing.errors import NotModelled
from stripelint.testing.operations import Kind, Message, Operation
from stripelint.testing.race import Attempt
from stripelint.testing.stores import staging
from stripelint.testing.stores.drivers import replaced

serialization: Any = import_module("kombu.serialization")
_EARLY = (
    "the task {} is queued before the commit of what it needs in {}, so a worker may run it "
    "first. Queue it after the commit"
)


class _Queued:
    """What `delay` returns. To ask for the result is to wait until the worker has run the task."""

    def __init__(self, task: Any, attempt: Attempt, body: Any, options: dict[str, Any]) -> None:
        self.id = self.task_id = options.get("task_id") or str(uuid4())
        self._task, self._attempt, self._options = task, attempt, options
        self._encoded = serialization.dumps(body, options.get("serializer") or task.serializer)
        _, held = attempt.transaction()
        self._unsaved = {table for o in held if o.kind is Kind.WRITE for table in o.tables}
        self.message = Message(task.name, self._run, bool(task.acks_late))
        self._latest: Any = None

    def _run(self) -> None:
        kind, encoding, data = self._encoded
        args, kwargs = serialization.loads(data, kind, encoding, accept=[kind])
        start = len(self._attempt.operations)
        links = {name: self._options.get(name) for name in ("link", "link_error", "headers")}
        self._latest = self._task.apply(args, kwargs, task_id=self.id, **links)
        used = {t for o in self._attempt.operations[start:] if not o.only_adds for t in o.tables}
        if needed := self._unsaved & used:
            staging.stages[-1].doubts.append(_EARLY.format(self._task.name, min(needed)))
        if (chain := self._options.get("chain")) and self._latest.successful():
            following = signature(chain[-1], app=self._task.app)
            following.apply_async((self._latest.result,), chain=chain[:-1])

    @cached_property
    def _result(self) -> Any:
        if self.message in self._attempt.waiting:
            self._attempt.waiting.remove(self.message)
            self._run()
        return self._latest

    def __getattr__(self, name: str) -> Any:
        return getattr(self._result, name)

    def __str__(self) -> str:
        return str(self.id)


def _enqueue(
    real: Callable[..., Any], task: Any, args: Any = None, kwargs: Any = None, **options: Any
) -> Any:
    stage = staging.stages[-1]
    if stage.reach(Operation(Kind.WRITE, f"queueing {task.name}")):
        raise OperationalError(staging.INJECTED)
    if (attempt := stage.attempt) is None:
        return real(task, args, kwargs, **options)
    queued = _Queued(task, attempt, (args or (), kwargs or {}), options)
    attempt.messages.append(queued.message)
    attempt.waiting.append(queued.message)
    return queued


def _send(real: Callable[..., Any], app: Any, name: str, *args: Any, **options: Any) -> Any:
    stage = staging.stages[-1]
    if stage.attempt is None:
        return real(app, name, *args, **options)
    if name not in app.tasks:
        stage.gaps.append(NotModelled(f"Import the task {name}, so that the kit can run it."))
        raise stage.gaps[-1]
    return app.tasks[name].apply_async(*args, **options)


def _apply(real: Callable[..., Any], task: Any, *args: Any, **kwargs: Any) -> Any:
    """A worker's failure never reaches Stripe. Each retry of a task comes through here too."""
    attempt = staging.stages[-1].attempt
    if attempt and any(message.name == task.name for message in attempt.messages):
        kwargs["throw"] = False
    return real(task, *args, **kwargs)


def watching() -> AbstractContextManager[None]:
    return replaced(
        [(Task, "apply_async", _enqueue), (Task, "apply", _apply), (Celery, "send_task", _send)]
    )
