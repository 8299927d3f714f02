"""Kafka, through kafka-python, aiokafka or confluent-kafka."""

from stripelint.graph.values import Record
from stripelint.libraries.queues.description import (
    CHANNEL,
    LABELS,
    Arg,
    Broker,
    Receive,
    Send,
    message,
    returning,
    several,
)

_SEND = Send(Arg(1, "value"), Arg(0, "topic"))

KAFKA = Broker(
    "Kafka",
    ("kafka.", "aiokafka."),
    sends={"send": _SEND, "send_and_wait": _SEND},
    streams=dict.fromkeys(
        ("KafkaConsumer", "AIOKafkaConsumer"),
        Receive(lambda body: message(value=body, topic=CHANNEL, headers=LABELS), Arg(0)),
    ),
    receives={
        **dict.fromkeys(
            ("poll", "getmany"),
            Receive(
                lambda body: Record(
                    ((0, several(message(value=body, topic=CHANNEL, headers=LABELS))),)
                )
            ),
        ),
        "getone": Receive(lambda body: message(value=body, topic=CHANNEL, headers=LABELS)),
    },
    commits=("commit", "commit_async"),
    distinctive=("send_and_wait",),
)

CONFLUENT = Broker(
    "Confluent Kafka",
    ("confluent_kafka.",),
    sends={"produce": _SEND},
    receives={
        "poll": Receive(lambda body: message(value=returning(body))),
        "consume": Receive(lambda body: several(message(value=returning(body)))),
    },
    commits=("commit", "store_offsets"),
    waits=("flush",),
)
