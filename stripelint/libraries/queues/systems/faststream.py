"""FastStream, on any of its brokers."""

from stripelint.libraries.queues.description import Arg, Broker, Send, Trigger, decoded

FASTSTREAM = Broker(
    "FastStream",
    ("faststream.",),
    sends={"publish": Send(Arg(0, "message"), Arg(1, "queue"))},
    triggers=(Trigger("subscriber", None, decoded),),
)
