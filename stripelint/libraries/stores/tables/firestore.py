"""Firestore, and Firebase's Realtime Database."""

from dataclasses import replace

from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.description import (
    DELETE,
    FIRST,
    KEY,
    REPLACE,
    ROW,
    ROWS,
    SAME,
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
        "Do the work in a Firestore transaction that first reads a document named after {key}, "
        "returns if it exists, and otherwise creates it."
    ),
    lock="Read the document and do the work in one Firestore transaction.",
    transaction="Do both in one Firestore transaction.",
)

_GET = Op(gives=Gives.SNAPSHOT)
_SET = replace(REPLACE, gives=Gives.CHANGED, values=FIRST)
_ADD = Op(Kind.INSERT, Gives.CHANGED, values=FIRST)
_DELETE = replace(DELETE, is_sure=True)

FIRESTORE = Store(
    "firestore",
    {
        "collection": Op(names=True),
        "document": Op(where=(Arg(Shape.SINGLE, 0, "document_id"),), draws_key=True),
        "where": Op(where=(Arg(Shape.TRIPLE),)),
        "get": replace(_GET, variants={"transaction": replace(_GET, locks=True)}),
        **each(
            "order_by limit limit_to_last offset select start_at start_after end_at end_before "
            "count",
            SAME,
        ),
        "stream": replace(ROWS, variants={"transaction": replace(ROWS, locks=True)}),
        "set": _SET,
        "create": replace(_ADD, conflict=Conflict.REFUSE),
        "add": replace(
            _ADD,
            variants={
                "document_id": replace(
                    _ADD, where=(Arg(Shape.SINGLE, 1, "document_id"),), conflict=Conflict.REFUSE
                )
            },
        ),
        "update": Op(
            Kind.SET,
            Gives.RECEIPT,
            values=FIRST,
            missing="NotFound",
            variants={"option": Op(is_opaque=True)},
        ),
        "delete": _DELETE,
    },
    is_ambient=False,
    openers=("collection",),
    packages=("firebase_admin.firestore", "google.cloud.firestore"),
    key="id",
    advice=_ADVICE,
    increments=("Increment",),
    transactions=("transaction", "transactional"),
    errors=("GoogleAPICallError", "GoogleAPIError", "FirebaseError"),
    duplicates=("AlreadyExists", "Conflict"),
)

FIREBASE = Store(
    "firebase",
    {
        "reference": Op(names=True),
        "child": Op(where=KEY),
        "get": ROW,
        **each(
            "order_by_child order_by_key equal_to limit_to_first limit_to_last start_at end_at",
            SAME,
        ),
        "set": _SET,
        "push": _ADD,
        "update": Op(Kind.SET, Gives.CHANGED, values=FIRST, creates=True),
        "delete": _DELETE,
        **each("transaction set_if_unchanged", Op(is_opaque=True)),
    },
    is_ambient=False,
    packages=("firebase_admin.db",),
    key="id",
    advice=Advice(
        claim="Record {key} and do the work in one `transaction()` on their common node."
    ),
)
