"""SQS, SNS and EventBridge, through boto3, and the Lambda functions that they trigger."""

from stripelint.graph.values import Record, Term, Value, term
from stripelint.libraries.queues.description import (
    Arg,
    Broker,
    Receive,
    Send,
    Trigger,
    Wrap,
    itself,
    mapping,
    message,
    several,
)

_CLIENTS = ("boto3.", "aioboto3.", "aiobotocore.")


def _records(**record: Value) -> Value:
    return mapping(Records=several(mapping(**record)))


def _polls(wrap: Wrap) -> dict[str, Receive]:
    return {
        "receive_message": Receive(
            lambda body: mapping(Messages=several(mapping(Body=wrap(body))))
        ),
        "receive_messages": Receive(lambda body: several(message(body=wrap(body)))),
    }


def _data(text: Value) -> Value:
    return text.args[0] if isinstance(text, Term) and text.op == "json" else text


def _notification(body: Value) -> Value:
    """What a subscribed queue gets: an envelope or, with raw delivery, the message itself."""
    return term("json", Record((("Message", body),), (_data(body),)))


SQS = Broker(
    "SQS",
    _CLIENTS,
    sends={
        "send_message": Send(Arg(None, "MessageBody"), Arg(None, "QueueUrl")),
        **dict.fromkeys(
            ("send_message_batch", "send_messages"),
            Send(Arg(None, "Entries"), Arg(None, "QueueUrl"), "MessageBody"),
        ),
    },
    receives={
        name: each._replace(channel=Arg(None, "QueueUrl")) for name, each in _polls(itself).items()
    },
    triggers=(Trigger("Records", 2, lambda body: _records(body=body), "batchItemFailures"),),
    acknowledges=("delete_message", "delete_message_batch"),
    distinctive=("MessageBody", "QueueUrl"),
)

SNS = Broker(
    "SNS",
    _CLIENTS,
    sends={
        "publish": Send(Arg(None, "Message"), Arg(None, "TopicArn")),
        "publish_batch": Send(
            Arg(None, "PublishBatchRequestEntries"), Arg(None, "TopicArn"), "Message"
        ),
    },
    receives=_polls(_notification),
    triggers=(
        Trigger(
            "Records",
            2,
            lambda body: _records(Sns=mapping(Message=body), body=_notification(body)),
            "batchItemFailures",
        ),
    ),
    acknowledges=SQS.acknowledges,
    distinctive=("TopicArn",),
)

EVENTBRIDGE = Broker(
    "EventBridge",
    _CLIENTS,
    sends={"put_events": Send(Arg(None, "Entries"), entry="Detail")},
    triggers=(Trigger("detail", 2, lambda body: mapping(detail=_data(body))),),
    distinctive=("put_events",),
)

LAMBDA = Broker(
    "Lambda",
    _CLIENTS,
    sends={
        "invoke": Send(Arg(None, "Payload"), Arg(None, "FunctionName")),
        "start_execution": Send(Arg(None, "input"), Arg(None, "stateMachineArn")),
        "put_record": Send(Arg(None, "Data"), Arg(None, "StreamName")),
    },
    distinctive=("FunctionName", "stateMachineArn", "StreamName"),
)
