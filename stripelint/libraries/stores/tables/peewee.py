"""peewee."""

from dataclasses import replace

from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.description import (
    COUNT,
    DELETE,
    EXPRESSIONS,
    FIRST,
    GET_OR_CREATE,
    KEY,
    KEYWORDS,
    REPLACE,
    ROWS,
    SAME,
    Arg,
    Gives,
    Op,
    Shape,
    Store,
    each,
)
from stripelint.libraries.stores.tables.sql import SQL

_UPDATES = (Arg(Shape.PROPOSED, None, "preserve"), Arg(Shape.MAPPING, None, "update"))
_UPSERT = Op(conflict=Conflict.UPDATE, updates=_UPDATES)

PEEWEE = Store(
    "peewee",
    {
        "where": Op(where=EXPRESSIONS),
        **each(
            "order_by group_by having limit offset paginate distinct join switch returning "
            "dicts tuples namedtuples objects iterator as_rowcount",
            SAME,
        ),
        "filter": Op(where=KEYWORDS),
        "for_update": Op(locks=True),
        "get": Op(gives=Gives.ROW, where=EXPRESSIONS + KEYWORDS, missing="DoesNotExist"),
        "get_by_id": Op(gives=Gives.ROW, where=KEY, missing="DoesNotExist"),
        **each("get_or_none first", Op(gives=Gives.ROW, where=EXPRESSIONS + KEYWORDS)),
        **each("exists count", COUNT),
        "select": Op(Kind.READ),
        "scalar": Op(gives=Gives.VALUE),
        "create": Op(Kind.INSERT, Gives.ROW, values=KEYWORDS),
        "get_or_create": GET_OR_CREATE,
        **each("insert insert_many", Op(Kind.INSERT, values=KEYWORDS + FIRST)),
        "replace": replace(REPLACE, values=KEYWORDS + FIRST),
        "on_conflict_ignore": Op(conflict=Conflict.IGNORE),
        "on_conflict_replace": REPLACE,
        "on_conflict": replace(
            REPLACE,
            variants={
                **each("IGNORE NOTHING", Op(conflict=Conflict.IGNORE)),
                "where": replace(_UPSERT, where=(Arg(Shape.EXPRESSIONS, None, "where"),)),
                **each("update preserve", replace(_UPSERT, is_sure=True)),
            },
        ),
        "update": Op(Kind.SET, values=KEYWORDS + FIRST),
        "set_by_id": Op(Kind.SET, Gives.CHANGED, KEY, (Arg(Shape.MAPPING, 1),)),
        "delete": Op(Kind.DELETE),
        "delete_by_id": replace(DELETE, where=KEY),
        "delete_instance": DELETE,
        "execute": ROWS,
    },
    bases=("peewee.",),
    handles=("peewee.", "playhouse."),
    advice=SQL.advice,
    models=("Model",),
    fields=("Field",),
    saves=("save",),
    keyed_save=None,
    constraints=("CompositeKey",),
    transactions=("atomic", "transaction"),
    errors=("PeeweeException", "DatabaseError"),
    outages=("OperationalError", "InterfaceError"),
    duplicates=("IntegrityError",),
)
