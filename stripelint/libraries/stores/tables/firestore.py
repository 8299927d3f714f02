"""Firestore, and Firebase's Realtime Database."""

from dataclasses import replace

from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.description import (
    DELETE,
    FIRST,
    KEY,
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

FIRESTORE = Store(
    "firestore",
    {
        **each("collection reference", Op(names=True)),
        "document": Op(where=(Arg(Shape.SINGLE, 0, "document_id"),), draws_key=True),
        "child": Op(where=KEY),
        "where": Op(where=(Arg(Shape.TRIPLE),)),
        "get": replace(ROW, variants={"transaction": replace(ROW, locks=True)}),
        **each(
            "order_by order_by_child equal_to limit limit_to_first limit_to_last offset "
            "select start_at start_after end_at end_before count",
            SAME,
        ),
        "stream": ROWS,
        "set": Op(
            Kind.INSERT,
            Gives.CHANGED,
            values=FIRST,
            updates=FIRST,
            conflict=Conflict.UPDATE,
            is_sure=True,
        ),
        "create": Op(Kind.INSERT, Gives.CHANGED, values=FIRST, conflict=Conflict.REFUSE),
        **each("add push", Op(Kind.INSERT, Gives.CHANGED, values=FIRST)),
        "update": Op(Kind.SET, Gives.CHANGED, values=FIRST),
        "delete": DELETE,
    },
    is_ambient=False,
    openers=("collection",),
    packages=("firebase_admin.db", "firebase_admin.firestore.", "google.cloud.firestore"),
    key="id",
    advice=_ADVICE,
    increments=("Increment",),
    transactions=("transaction", "transactional"),
    errors=("GoogleAPICallError", "GoogleAPIError", "FirebaseError"),
    duplicates=("AlreadyExists", "Conflict"),
)
