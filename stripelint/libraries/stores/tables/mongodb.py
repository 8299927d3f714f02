"""MongoDB, through PyMongo or Motor."""

from dataclasses import replace

from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.description import (
    DELETE,
    FIRST,
    ROWS,
    SAME,
    SECOND,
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
        "Make the write conditional: filter on {key} not being in the document's list of applied "
        "ids (`$ne`), and `$push` it in the same update, with no `upsert`. For a new document, "
        "use {key} as `_id`, and return on `DuplicateKeyError`."
    ),
)

_FILTER = (Arg(Shape.MAPPING, 0, "filter"),)
_ON_MATCH = (Arg(Shape.MAPPING, 1, "update", without=r"\$setOnInsert"),)
_MONGO_UPSERT = Op(
    Kind.INSERT, Gives.RECEIPT, _FILTER, _FILTER + SECOND, _ON_MATCH, conflict=Conflict.UPDATE
)
_FIND_AND_UPSERT = replace(
    _MONGO_UPSERT,
    gives=Gives.EARLIER,
    variants={"return_document": replace(_MONGO_UPSERT, gives=Gives.ROW)},
)
_FIND_AND_SET = Op(Kind.SET, Gives.CHANGED, _FILTER, SECOND)
_MONGO_OPS = {
    "find_one": Op(gives=Gives.ROW, where=_FILTER),
    "count_documents": Op(gives=Gives.COUNT, where=_FILTER),
    **each("insert_one insert_many", Op(Kind.INSERT, Gives.CHANGED, values=FIRST)),
    **each(
        "update_one update_many replace_one",
        Op(Kind.SET, Gives.RECEIPT, _FILTER, SECOND, variants={"upsert": _MONGO_UPSERT}),
    ),
    **each(
        "find_one_and_update find_one_and_replace",
        replace(
            _FIND_AND_SET,
            gives=Gives.EARLIER,
            variants={"upsert": _FIND_AND_UPSERT, "return_document": _FIND_AND_SET},
        ),
    ),
    **each("delete_one delete_many", Op(Kind.DELETE, Gives.RECEIPT, _FILTER)),
    "find_one_and_delete": replace(DELETE, where=_FILTER),
}

MONGO = Store(
    "mongodb",
    _MONGO_OPS
    | each("sort limit skip batch_size", SAME)
    | {"distinct": replace(ROWS, where=(Arg(Shape.MAPPING, 1, "filter"),))}
    | {"aggregate": replace(ROWS, where=(Arg(Shape.UNREAD),))}
    | {"bulk_write": Op(is_opaque=True), "find": Op(where=_FILTER), "to_list": ROWS},
    is_ambient=False,
    openers=tuple(_MONGO_OPS),
    packages=("pymongo.MongoClient", "pymongo.AsyncMongoClient", "motor.", "flask_pymongo."),
    key="_id",
    advice=_ADVICE,
    transactions=("start_transaction",),
    errors=("PyMongoError",),
    duplicates=("DuplicateKeyError", "BulkWriteError"),
)
