"""Azure's Service Bus and storage queues, and the functions that they trigger."""

from stripelint.graph.values import Partial, Ref, Value
from stripelint.libraries.queues.description import (
    Arg,
    Broker,
    Send,
    Trigger,
    message,
    returning,
)


def _message(body: Value) -> Value:
    return message(get_body=returning(body), get_json=Partial(Ref("json.loads"), (body,), ()))


AZURE = Broker(
    "Azure queue",
    ("azure.servicebus.", "azure.storage.queue.", "azure.functions.Out"),
    sends=dict.fromkeys(("send_messages", "send_message", "set"), Send(Arg(0, "content"))),
    triggers=tuple(
        Trigger(f"{kind}_trigger", None, _message)
        for kind in ("queue", "service_bus_queue", "service_bus_topic")
    ),
)
