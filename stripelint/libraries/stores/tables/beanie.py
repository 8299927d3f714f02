"""Beanie, an ODM for MongoDB."""

from dataclasses import replace

from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.description import (
    COUNT,
    EXPRESSIONS,
    FIRST,
    KEY,
    ROW,
    ROWS,
    SAME,
    Arg,
    Gives,
    Op,
    Shape,
    Store,
    each,
)
from stripelint.libraries.stores.tables.mongodb import MONGO

_UPDATE = Op(Kind.SET, Gives.RECEIPT, values=FIRST)
_GIVING_DOCUMENT = replace(_UPDATE, gives=Gives.CHANGED)

BEANIE = Store(
    "beanie",
    {
        **each("find find_many find_one find_all", Op(where=EXPRESSIONS + FIRST)),
        "get": Op(gives=Gives.ROW, where=KEY),
        **each("sort limit skip project", SAME),
        "first_or_none": ROW,
        "to_list": ROWS,
        **each("count exists", COUNT),
        **each("insert_one insert_many", Op(Kind.INSERT, Gives.CHANGED, values=FIRST)),
        **each("update set", replace(_UPDATE, variants={"response_type": _GIVING_DOCUMENT})),
        "inc": Op(Kind.SET, Gives.RECEIPT, values=(Arg(Shape.MAPPING, op="+"),)),
        "upsert": Op(
            Kind.INSERT,
            Gives.RECEIPT,
            values=(Arg(Shape.MAPPING, None, "on_insert"),),
            updates=FIRST,
            conflict=Conflict.UPDATE,
        ),
        "delete": Op(Kind.DELETE, Gives.RECEIPT),
    },
    is_async=True,
    bases=("beanie.",),
    key="id",
    advice=MONGO.advice,
    models=("Document",),
    fields=("Field",),
    saves=("save", "save_changes", "insert", "create", "replace"),
    keyed_save=Conflict.UPDATE,
    increments=("Inc",),
)
