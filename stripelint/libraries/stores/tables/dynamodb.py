"""DynamoDB, through boto3's resource or its client."""

from dataclasses import replace

from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.description import (
    Advice,
    Arg,
    Gives,
    Op,
    Shape,
    Store,
    each,
)

_ADVICE = Advice(
    claim=(
        'Write an item keyed by {key} with `ConditionExpression="attribute_not_exists(pk)"`, in '
        "one `transact_write_items` call with the work."
    ),
)

_ITEM = (Arg(Shape.MAPPING, None, "Item"),)
_ITEM_KEY = (Arg(Shape.MAPPING, None, "Key"),)
_CONDITION = (Arg(Shape.DYNAMO_CONDITION, None, "ConditionExpression"),)
_SEARCH = tuple(
    Arg(Shape.DYNAMO_CONDITION, None, f"{kind}Expression") for kind in ("KeyCondition", "Filter")
)
_REFUSED = "ConditionalCheckFailedException"
_CHANGES = (Arg(Shape.DYNAMO_UPDATE, None, "UpdateExpression"),)
_UPDATE = Op(Kind.SET, Gives.RECEIPT, _ITEM_KEY, _CHANGES, creates=True)
_DELETE = Op(Kind.DELETE, Gives.RECEIPT, _ITEM_KEY)


def _conditional(op: Op) -> Op:
    variant = replace(op, where=_ITEM_KEY + _CONDITION, missing=_REFUSED)
    return replace(op, variants={"ConditionExpression": variant})


_DYNAMO_OPS = {
    "get_item": Op(gives=Gives.SNAPSHOT, where=_ITEM_KEY),
    "put_item": Op(
        Kind.INSERT,
        Gives.RECEIPT,
        values=_ITEM,
        updates=_ITEM,
        conflict=Conflict.UPDATE,
        variants={
            "ConditionExpression": Op(
                Kind.INSERT, Gives.RECEIPT, _CONDITION, _ITEM, conflict=Conflict.REFUSE
            )
        },
    ),
    "update_item": _conditional(_UPDATE),
    "delete_item": _conditional(_DELETE),
    **each("batch_write_item execute_statement execute_transaction", Op(is_opaque=True)),
}

DYNAMODB = Store(
    "dynamodb",
    _DYNAMO_OPS | each("query scan", Op(gives=Gives.ROWS, where=_SEARCH)),
    is_ambient=False,
    openers=tuple(_DYNAMO_OPS),
    packages=("boto3.resource().Table()",),
    advice=_ADVICE,
    errors=("ClientError",),
    duplicates=(_REFUSED, "TransactionCanceledException"),
)
