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
_DATA = (Arg(Shape.MAPPING, 0, "data"),)

PRISMA = Store(
    "prisma",
    {
        **each("find_unique find_first", Op(gives=Gives.ROW, where=_WHERE)),
        "find_many": Op(gives=Gives.ROWS, where=_WHERE),
        "count": Op(gives=Gives.COUNT, where=_WHERE),
        "create": Op(Kind.INSERT, Gives.ROW, values=_DATA),
        **each("update update_many", Op(Kind.SET, Gives.CHANGED, _WHERE, _DATA)),
        "upsert": Op(Kind.INSERT, Gives.ROW, _WHERE, conflict=Conflict.UPDATE),
        **each("delete delete_many", replace(DELETE, where=_WHERE)),
    },
    openers=("find_unique", "find_first"),
    packages=("prisma.Prisma",),
    advice=SQL.advice,
    errors=("PrismaError",),
    duplicates=("UniqueViolationError",),
)
