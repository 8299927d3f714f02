"""Dramatiq."""

from stripelint.libraries.queues.description import TaskQueue

DRAMATIQ = TaskQueue(
    "dramatiq",
    decorators=("actor",),
    senders=("send",),
    packed_senders=("send_with_options",),
    signatures=("message",),
    chains=("pipeline", "group"),
    in_place=("fn",),
    methods=("perform",),
    lookups=("get_actor",),
)
