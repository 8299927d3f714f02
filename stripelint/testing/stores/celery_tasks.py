"""Makes a Celery task that runs eagerly go wrong as it would behind a broker."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from celery.app.task import Task  # type: ignore[import-untyped]
from kombu.exceptions import OperationalError

from stripelint.testing.operations import Kind, Operation
from stripelint.testing.stores import sql

_EARLY = (
    "the task {} is queued before the commit of what it needs in {}. A worker may run it first, "
    "while an eager task shares the transaction. Queue it after the commit"
)


@contextmanager
def watching() -> Iterator[None]:
    apply_async, apply = Task.apply_async, Task.apply

    def enqueue(task: Any, *args: Any, **kwargs: Any) -> Any:
        stage = sql.stages[-1]
        if stage.reach(Operation(Kind.WRITE, f"queueing {task.name}")):
            raise OperationalError(sql.INJECTED)
        if (attempt := stage.attempt) is None:
            return apply_async(task, *args, **kwargs)
        _, held = attempt.transaction()
        unsaved = {table for o in held if o.kind is Kind.WRITE for table in o.tables}
        start = len(attempt.operations)
        result = apply_async(task, *args, **kwargs)
        used = {t for o in attempt.operations[start:] if not o.only_adds for t in o.tables}
        if unsaved & used:
            stage.doubts.append(_EARLY.format(task.name, min(unsaved & used)))
        return result

    def run(task: Any, *args: Any, **kwargs: Any) -> Any:
        # With `task_eager_propagates`, its failure would reach Stripe, as a worker's never does.
        attempt = sql.stages[-1].attempt
        if attempt and any(o.label == f"queueing {task.name}" for o in attempt.operations):
            kwargs["throw"] = False
        return apply(task, *args, **kwargs)

    with patch.object(Task, "apply_async", enqueue), patch.object(Task, "apply", run):
        yield
