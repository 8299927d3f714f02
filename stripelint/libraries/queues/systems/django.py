"""Django's own tasks, Django Q and django-background-tasks."""

from stripelint.libraries.queues.description import TaskQueue

TASKS = TaskQueue(
    "django",
    decorators=("task",),
    senders=("enqueue", "aenqueue"),
    options=("using",),
    in_place=("call", "acall"),
    context="context",
)
DJANGO_Q = TaskQueue("django_q", submitters={"async_task": 0})
BACKGROUND_TASKS = TaskQueue(
    "background_task", decorators=("background",), in_place=("now",), queues_on_call=True
)
