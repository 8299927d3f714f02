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
    each,
)
from stripelint.libraries.stores.tables.sql import SQL

_WHERE = (Arg(Shape.MAPPING, None, "where"),)
_UNIQUE = (Arg(Shape.MAPPING, 0, "where"),)
_DATA = (Arg(Shape.MAPPING, 0, "data"),)
_CREATE_MANY = Op(Kind.INSERT, Gives.CHANGED, values=_DATA)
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
        **each(
            "update update_many",
            Op(Kind.SET, Gives.CHANGED, (Arg(Shape.MAPPING, 1, "where"),), _DATA),
        ),
        "upsert": Op(
            Kind.INSERT,
            Gives.ROW,
            _UNIQUE,
            (Arg(Shape.NESTED, 1, "data", column="create"),),
            (Arg(Shape.NESTED, 1, "data", column="update"),),
            conflict=Conflict.UPDATE,
        ),
        **each("delete delete_many", replace(DELETE, where=_UNIQUE)),
    },
    openers=("find_unique", "find_first"),
    packages=("prisma.Prisma",),
    advice=SQL.advice,
    transactions=("tx",),
    errors=("PrismaError",),
    duplicates=("UniqueViolationError",),
)
