"""RabbitMQ, through pika, aio-pika or Kombu."""

from stripelint.graph.values import UNKNOWN, Seq, Value
from stripelint.libraries.queues.description import (
    CHANNEL,
    LABELS,
    PROCESSING,
    Arg,
    Broker,
    Receive,
    Send,
    Subscribe,
    decoded,
    message,
    returning,
    several,
)


def _delivery(body: Value) -> Value:
    return Seq((UNKNOWN, message(routing_key=CHANNEL), UNKNOWN, body))


RABBITMQ = Broker(
    "RabbitMQ",
    ("pika.",),
    sends={"basic_publish": Send(Arg(2, "body"), Arg(1, "routing_key"))},
    receives={
        "basic_get": Receive(lambda body: Seq((UNKNOWN, UNKNOWN, body))),
        "consume": Receive(lambda body: several(Seq((UNKNOWN, UNKNOWN, body)))),
    },
    subscribes={
        "basic_consume": Subscribe(Arg(1, "on_message_callback"), _delivery, is_spread=True)
    },
    acknowledges=("basic_ack",),
    distinctive=("basic_publish",),
)


def _incoming(body: Value) -> Value:
    return message(body=body, routing_key=CHANNEL, headers=LABELS, process=returning(PROCESSING))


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
