"""Google Cloud's Pub/Sub and Tasks, and the functions that Pub/Sub triggers."""

from stripelint.graph.values import Record, Ref, Value, term
from stripelint.interpreter.arguments import Arguments
from stripelint.libraries.queues.description import (
    LABELS,
    Arg,
    Broker,
    Receive,
    Send,
    Subscribe,
    Trigger,
    mapping,
    message,
    returning,
    several,
)


def _attributes(arguments: Arguments) -> Value:
    own = ("topic", "data", "ordering_key", "retry", "timeout")
    return Record(tuple(each for each in arguments.keywords.items() if each[0] not in own))


PUBSUB = Broker(
    "Pub/Sub",
    ("google.cloud.pubsub",),
    sends={"publish": Send(Arg(1, "data"), Arg(0, "topic"), labels=_attributes)},
    receives={
        "pull": Receive(
            lambda body: message(
                received_messages=several(message(message=message(data=body, attributes=LABELS)))
            )
        )
    },
    subscribes={
        "subscribe": Subscribe(
            Arg(1, "callback"), lambda body: message(data=body, attributes=LABELS)
        )
    },
    triggers=(
        Trigger(
            "b64decode",
            1,
            lambda body: message(data=mapping(message=mapping(data=body, attributes=LABELS))),
        ),
        Trigger("b64decode", 2, lambda body: mapping(data=body, attributes=LABELS)),
    ),
    acknowledges=("ack", "acknowledge"),
    pushes=lambda body: term("json", mapping(message=mapping(data=body, attributes=LABELS))),
    waits=("result", "exception", "wait", "wrap_future", "as_completed", "stop"),
)


def _request_body(task: Value) -> Value:
    """A task is put together from dictionaries, or from classes with the same fields."""
    for name in ("task", "http_request", "app_engine_http_request", "body"):
        fields = dict(task.keywords if isinstance(task, Ref) else getattr(task, "fields", ()))
        task = fields.get(name, task)
    return task


CLOUD_TASKS = Broker(
    "Cloud Tasks",
    ("google.cloud.tasks",),
    sends={"create_task": Send(Arg(0, "task"), Arg(None, "parent"))},
    pushes=_request_body,
)

FIRESTORE_TRIGGER = Broker(
    "Firestore trigger",
    (),
    sends={},
    watches="firestore",
    triggers=(
        Trigger(
            "on_document_created",
            None,
            lambda row: message(data=message(to_dict=returning(row))),
        ),
    ),
)
