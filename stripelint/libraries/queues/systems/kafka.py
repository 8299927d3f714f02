"""Kafka, through kafka-python, aiokafka or confluent-kafka."""

from stripelint.libraries.queues.description import Arg, Broker, Receive, Send, message, returning

_SEND = Send(Arg(1, "value"), Arg(0, "topic"))

KAFKA = Broker(
    "Kafka",
    ("kafka.", "aiokafka."),
    sends={"send": _SEND, "send_and_wait": _SEND},
    streams=dict.fromkeys(
        ("KafkaConsumer", "AIOKafkaConsumer"), Receive(lambda body: message(value=body), Arg(0))
    ),
    distinctive=("send_and_wait",),
)

CONFLUENT = Broker(
    "Confluent Kafka",
    ("confluent_kafka.",),
    sends={"produce": _SEND},
    receives={"poll": Receive(lambda body: message(value=returning(body)))},
)
