"""The standard library's queues, which end with their process."""

from stripelint.libraries.queues.description import Arg, Broker, Receive, Send, itself

IN_PROCESS = Broker(
    "queue",
    ("queue.", "asyncio.Queue(", "asyncio.queues.", "multiprocessing.Queue("),
    sends=dict.fromkeys(("put", "put_nowait"), Send(Arg(0, "item"))),
    receives=dict.fromkeys(("get", "get_nowait"), Receive(itself)),
    is_durable=False,
)
