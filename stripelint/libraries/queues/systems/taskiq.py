"""Taskiq."""

from stripelint.libraries.queues.description import TaskQueue

TASKIQ = TaskQueue(
    "taskiq",
    decorators=("task",),
    senders=("kiq",),
    options=("kicker", "with_labels", "with_task_id", "with_broker"),
    lookups=("find_task",),
)
