"""RabbitMQ, through pika."""

from stripelint.graph.values import UNKNOWN, Seq
from stripelint.libraries.queues.description import Arg, Broker, Receive, Send, Subscribe, itself

RABBITMQ = Broker(
    "RabbitMQ",
    ("pika.",),
    sends={"basic_publish": Send(Arg(2, "body"), Arg(1, "routing_key"))},
    receives={"basic_get": Receive(lambda body: Seq((UNKNOWN, UNKNOWN, body)))},
    subscribes={"basic_consume": Subscribe(Arg(1, "on_message_callback"), itself, position=3)},
    acknowledges=("basic_ack",),
    distinctive=("basic_publish",),
)
