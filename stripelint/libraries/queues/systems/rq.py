"""RQ, and django-rq."""

from stripelint.libraries.queues.description import TaskQueue

RQ = TaskQueue(
    "rq",
    decorators=("job",),
    senders=("delay", "enqueue"),
    submitters={"enqueue": 0, "enqueue_call": 0, "enqueue_in": 1, "enqueue_at": 1},
)
