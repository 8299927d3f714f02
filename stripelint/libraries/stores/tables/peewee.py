"""peewee."""

from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.description import (
    COUNT,
    EXPRESSIONS,
    FIRST,
    GET_OR_CREATE,
    KEY,
    KEYWORDS,
    ROWS,
    SAME,
    Gives,
    Op,
    Store,
    each,
)
from stripelint.libraries.stores.tables.sql import SQL

PEEWEE = Store(
    "peewee",
    {
        "where": Op(where=EXPRESSIONS),
        **each(
            "order_by group_by having limit offset paginate distinct join switch returning "
            "dicts tuples namedtuples objects iterator",
            SAME,
        ),
        "for_update": Op(locks=True),
        "get": Op(gives=Gives.ROW, where=EXPRESSIONS + KEYWORDS, missing="DoesNotExist"),
        "get_by_id": Op(gives=Gives.ROW, where=KEY, missing="DoesNotExist"),
        **each("get_or_none first", Op(gives=Gives.ROW, where=EXPRESSIONS + KEYWORDS)),
        **each("exists count", COUNT),
        "select": Op(Kind.READ),
        "create": Op(Kind.INSERT, Gives.ROW, values=KEYWORDS),
        "get_or_create": GET_OR_CREATE,
        "insert": Op(Kind.INSERT, values=KEYWORDS + FIRST),
        "on_conflict_ignore": Op(conflict=Conflict.IGNORE),
        **each("on_conflict on_conflict_replace", Op(conflict=Conflict.UPDATE)),
        "update": Op(Kind.SET, values=KEYWORDS + FIRST),
        "delete": Op(Kind.DELETE),
        "execute": ROWS,
    },
    bases=("peewee.",),
    handles=("peewee.", "playhouse."),
    advice=SQL.advice,
    models=("Model",),
    fields=("Field",),
    saves=("save",),
    constraints=("CompositeKey",),
    transactions=("atomic", "transaction"),
    errors=("PeeweeException", "DatabaseError"),
    outages=("OperationalError", "InterfaceError"),
    duplicates=("IntegrityError",),
)
