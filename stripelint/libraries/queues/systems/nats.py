"""NATS, with JetStream."""

from stripelint.graph.values import Value
from stripelint.libraries.queues.description import (
    CHANNEL,
    LABELS,
    Arg,
    Broker,
    Receive,
    Send,
    Subscribe,
    message,
    several,
)


def _message(body: Value) -> Value:
    return message(data=body, subject=CHANNEL, headers=LABELS)


NATS = Broker(
    "NATS",
    ("nats.",),
    sends={"publish": Send(Arg(1, "payload"), Arg(0, "subject"))},
    receives={
        "fetch": Receive(lambda body: several(_message(body))),
        "next_msg": Receive(_message),
    },
    subscribes={"subscribe": Subscribe(Arg(None, "cb"), _message)},
    streams={"messages": Receive(_message)},
    acknowledges=("ack", "ack_sync"),
)
