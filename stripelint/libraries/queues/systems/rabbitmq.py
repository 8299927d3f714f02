"""RabbitMQ, through pika, aio-pika or Kombu."""

from stripelint.graph.values import UNKNOWN, Seq, Value
from stripelint.libraries.queues.description import (
    PROCESSING,
    Arg,
    Broker,
    Receive,
    Send,
    Subscribe,
    decoded,
    itself,
    message,
    returning,
    several,
)

RABBITMQ = Broker(
    "RabbitMQ",
    ("pika.",),
    sends={"basic_publish": Send(Arg(2, "body"), Arg(1, "routing_key"))},
    receives={
        "basic_get": Receive(lambda body: Seq((UNKNOWN, UNKNOWN, body))),
        "consume": Receive(lambda body: several(Seq((UNKNOWN, UNKNOWN, body)))),
    },
    subscribes={"basic_consume": Subscribe(Arg(1, "on_message_callback"), itself, position=3)},
    acknowledges=("basic_ack",),
    distinctive=("basic_publish",),
)


def _incoming(body: Value) -> Value:
    return message(body=body, process=returning(PROCESSING))


AMQP = Broker(
    "AMQP",
    ("aio_pika.", "kombu."),
    sends={"publish": Send(Arg(0, "message"), Arg(None, "routing_key"))},
    subscribes={
        "consume": Subscribe(Arg(0, "callback"), _incoming),
        "Consumer": Subscribe(Arg(None, "callbacks"), decoded),
    },
    streams={"iterator": Receive(_incoming)},
    acknowledges=("ack",),
    distinctive=("routing_key",),
)
