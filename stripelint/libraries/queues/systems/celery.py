"""Celery."""

from stripelint.libraries.queues.description import TaskQueue

CELERY = TaskQueue(
    "celery",
    decorators=("task", "shared_task", "periodic_task"),
    senders=("delay", "delay_on_commit"),
    packed_senders=("apply_async", "apply_async_on_commit"),
    options=("set", "on_error"),
    signatures=("s", "si"),
    chains=("chain", "group", "chord"),
    in_place=("run", "__wrapped__"),
    submitters={"send_task": 0},
    methods=("run",),
    lookups=("signature",),
)
