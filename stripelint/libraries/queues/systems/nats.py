"""NATS, with JetStream."""

from stripelint.libraries.queues.description import (
    Arg,
    Broker,
    Receive,
    Send,
    Subscribe,
    message,
    several,
)

NATS = Broker(
    "NATS",
    ("nats.",),
    sends={"publish": Send(Arg(1, "payload"), Arg(0, "subject"))},
    receives={
        "fetch": Receive(lambda body: several(message(data=body))),
        "next_msg": Receive(lambda body: message(data=body)),
    },
    subscribes={"subscribe": Subscribe(Arg(None, "cb"), lambda body: message(data=body))},
    streams={"messages": Receive(lambda body: message(data=body))},
    acknowledges=("ack", "ack_sync"),
)
