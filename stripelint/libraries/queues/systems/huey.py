"""Huey."""

from stripelint.libraries.queues.description import TaskQueue

HUEY = TaskQueue(
    "huey",
    decorators=("task", "db_task", "on_commit_task", "periodic_task", "db_periodic_task"),
    packed_senders=("schedule",),
    signatures=("s",),
    in_place=("call_local",),
    queues_on_call=True,
)
