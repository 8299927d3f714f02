"""Beanie, an ODM for MongoDB."""

from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.description import (
    COUNT,
    DELETE,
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
        **each("update set", Op(Kind.SET, Gives.CHANGED, values=FIRST)),
        "inc": Op(Kind.SET, Gives.CHANGED, values=(Arg(Shape.MAPPING, op="+"),)),
        "upsert": Op(Kind.INSERT, Gives.CHANGED, updates=FIRST, conflict=Conflict.UPDATE),
        "delete": DELETE,
    },
    bases=("beanie.",),
    key="id",
    advice=MONGO.advice,
    models=("Document",),
    fields=("Field",),
    saves=("save", "save_changes", "insert", "create", "replace"),
    increments=("Inc",),
)
