"""Prisma's client."""

from dataclasses import replace

from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.description import (
    DELETE,
    Arg,
    Gives,
    Op,
    Shape,
    Store,
)
from stripelint.libraries.stores.tables.sql import SQL

_WHERE = (Arg(Shape.MAPPING, None, "where"),)
_UNIQUE = (Arg(Shape.MAPPING, 0, "where"),)
_DATA = (Arg(Shape.MAPPING, 0, "data"),)
_CREATE_MANY = Op(Kind.INSERT, Gives.NUMBER, values=_DATA)
_UPDATE = Op(Kind.SET, Gives.CHANGED, (Arg(Shape.MAPPING, 1, "where"),), _DATA)
_MISSING = "RecordNotFoundError"

PRISMA = Store(
    "prisma",
    {
        "find_unique": Op(gives=Gives.ROW, where=_UNIQUE),
        "find_unique_or_raise": Op(gives=Gives.ROW, where=_UNIQUE, missing=_MISSING),
        "find_first": Op(gives=Gives.ROW, where=_WHERE),
        "find_first_or_raise": Op(gives=Gives.ROW, where=_WHERE, missing=_MISSING),
        "find_many": Op(gives=Gives.ROWS, where=_WHERE),
        "count": Op(gives=Gives.COUNT, where=_WHERE),
        "create": Op(Kind.INSERT, Gives.ROW, values=_DATA),
        "create_many": replace(
            _CREATE_MANY,
            variants={"skip_duplicates": replace(_CREATE_MANY, conflict=Conflict.IGNORE)},
        ),
        "update": _UPDATE,
        "update_many": replace(_UPDATE, gives=Gives.NUMBER),
        "upsert": Op(
            Kind.INSERT,
            Gives.ROW,
            _UNIQUE,
            (Arg(Shape.NESTED, 1, "data", column="create"),),
            (Arg(Shape.NESTED, 1, "data", column="update"),),
            conflict=Conflict.UPDATE,
        ),
        "delete": replace(DELETE, where=_UNIQUE),
        "delete_many": replace(DELETE, gives=Gives.NUMBER, where=_UNIQUE),
    },
    openers=("find_unique", "find_first"),
    is_ambient=False,
    packages=("prisma.Prisma", "prisma.Client", "prisma.get_client", "prisma.models.", "?.tx()"),
    advice=SQL.advice,
    transactions=("tx", "batch_"),
    errors=("PrismaError",),
    duplicates=("UniqueViolationError",),
)
