"""SQS, SNS and EventBridge, through boto3, and the Lambda functions that they trigger."""

from stripelint.graph.values import Const, Record, Seq, Value, term
from stripelint.interpreter.arguments import Arguments
from stripelint.libraries.queues.description import (
    LABELS,
    Arg,
    Broker,
    Receive,
    Send,
    Subscribe,
    Trigger,
    Wrap,
    decoded,
    itself,
    mapping,
    message,
    several,
)

_CLIENTS = ("boto3.", "aioboto3.", "aiobotocore.")


def _records(**record: Value) -> Value:
    return mapping(Records=several(mapping(**record)))


def _attributes(arguments: Arguments) -> Value | None:
    """Each kind of reader has its own name for the value of one."""
    given = arguments.get(None, "MessageAttributes")
    if not isinstance(given, Record):
        return None
    held = ((name, isinstance(e, Record) and e.get("StringValue")) for name, e in given.fields)
    return Record(tuple((n, mapping(StringValue=v, stringValue=v, Value=v)) for n, v in held if v))


def _polls(wrap: Wrap) -> dict[str, Receive]:
    return {
        "receive_message": Receive(
            lambda body: mapping(
                Messages=several(mapping(Body=wrap(body), MessageAttributes=LABELS))
            )
        ),
        "receive_messages": Receive(
            lambda body: several(message(body=wrap(body), message_attributes=LABELS))
        ),
    }


def _record(body: Value) -> Value:
    return message(body=body, json_body=decoded(body))


def _batches(wrap: Wrap) -> dict[str, Subscribe]:
    """Powertools gives a function each record, and reports those for which it raises."""

    how = Subscribe(Arg(1, "record_handler"), lambda body: _record(wrap(body)), acknowledges=True)
    names = ("process_partial_response", "async_process_partial_response")
    return dict.fromkeys(names, how)


def _entry(entries: Value) -> Value:
    """What a rule's target gets for an entry."""
    entry = entries.items[0] if isinstance(entries, Seq) and entries.items else entries
    if not isinstance(entry, Record):
        return mapping(detail=entry)
    named = {
        "detail": decoded(entry.get("Detail") or entry),
        "detail-type": entry.get("DetailType"),
    }
    return Record(tuple((key, value) for key, value in named.items() if value))


def _notification(body: Value) -> Value:
    """What a subscribed queue gets: an envelope or, with raw delivery, the message itself."""
    return term("json", Record((("Message", body),), (decoded(body),)))


SQS = Broker(
    "SQS",
    _CLIENTS,
    sends={
        "send_message": Send(Arg(None, "MessageBody"), Arg(None, "QueueUrl"), labels=_attributes),
        **dict.fromkeys(
            ("send_message_batch", "send_messages"),
            Send(Arg(None, "Entries"), Arg(None, "QueueUrl"), "MessageBody"),
        ),
    },
    receives={
        name: each._replace(channel=Arg(None, "QueueUrl")) for name, each in _polls(itself).items()
    },
    subscribes=_batches(itself),
    triggers=(
        Trigger(
            "Records",
            2,
            lambda body: _records(body=body, messageAttributes=LABELS),
            "batchItemFailures",
        ),
        Trigger("SQSEvent", None, lambda body: message(records=several(_record(body)))),
        Trigger("on_sqs_message", None, lambda body: several(message(body=body))),
    ),
    acknowledges=("delete_message", "delete_message_batch"),
    distinctive=("MessageBody", "QueueUrl"),
)

SNS = Broker(
    "SNS",
    _CLIENTS,
    sends={
        "publish": Send(Arg(None, "Message"), Arg(None, "TopicArn"), labels=_attributes),
        "publish_batch": Send(
            Arg(None, "PublishBatchRequestEntries"), Arg(None, "TopicArn"), "Message"
        ),
    },
    receives=_polls(_notification),
    subscribes=_batches(_notification),
    triggers=(
        Trigger(
            "Records",
            2,
            lambda body: _records(
                Sns=mapping(Message=body, MessageAttributes=LABELS), body=_notification(body)
            ),
            "batchItemFailures",
        ),
    ),
    acknowledges=SQS.acknowledges,
    distinctive=("TopicArn",),
)

EVENTBRIDGE = Broker(
    "EventBridge",
    _CLIENTS,
    sends={"put_events": Send(Arg(None, "Entries"))},
    triggers=(Trigger("detail", 2, _entry),),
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
    triggers=(Trigger("context", 2, decoded),),
    distinctive=("FunctionName", "stateMachineArn", "StreamName"),
)


def _change(row: Value) -> Value:
    columns = row.fields if isinstance(row, Record) else ()
    image = Record(tuple((name, mapping(S=value, N=value)) for name, value in columns))
    return _records(eventName=Const("INSERT"), dynamodb=mapping(NewImage=image, Keys=image))


DYNAMODB_STREAM = Broker(
    "DynamoDB stream",
    (),
    sends={},
    watches="dynamodb",
    triggers=(Trigger("NewImage", 2, _change, "batchItemFailures"),),
)
