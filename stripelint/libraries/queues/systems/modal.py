"""Modal."""

from stripelint.libraries.queues.description import TaskQueue

MODAL = TaskQueue(
    "modal", senders=("spawn",), options=("with_options",), in_place=("remote", "local")
)
