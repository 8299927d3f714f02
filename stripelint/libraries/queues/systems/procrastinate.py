"""Procrastinate."""

from stripelint.libraries.queues.description import TaskQueue

PROCRASTINATE = TaskQueue(
    "procrastinate",
    decorators=("task",),
    senders=("defer", "defer_async"),
    options=("configure",),
    lookups=("configure_task",),
)
