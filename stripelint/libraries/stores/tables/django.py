"""Django's ORM."""

from dataclasses import replace

from stripelint.graph.vocabulary import Caveat, Conflict, Kind
from stripelint.libraries.stores.description import (
    COUNT,
    FIRST,
    GET_OR_CREATE,
    KEYWORDS,
    NOT_ON_SQLITE,
    REPLACE,
    ROW,
    ROWS,
    SAME,
    UPDATE_OR_CREATE,
    Advice,
    Arg,
    Gives,
    Op,
    Shape,
    Store,
    each,
    with_async,
)

_ADVICE = Advice(
    claim=(
        "In the same `transaction.atomic()` block as the work, first call `get_or_create()` on a "
        "model whose `unique=True` column holds {key}, and return if nothing was created."
    ),
    lock=(
        "Read the row with `select_for_update()` before the test, in the same "
        f"`transaction.atomic()` block as the work. {NOT_ON_SQLITE}"
    ),
    transaction="Wrap both in one `transaction.atomic()` block.",
)

_LISTED = (Arg(Shape.PROPOSED, None, "update_fields"),)
BULK_UPSERT = replace(REPLACE, gives=Gives.ROWS, values=FIRST, updates=_LISTED, overwrites=False)
QUERYSET = {
    **each(
        "all none order_by reverse distinct values annotate alias only defer "
        "select_related prefetch_related extra union intersection difference "
        "iterator aiterator dates datetimes get_queryset",
        SAME,
    ),
    "filter": Op(where=KEYWORDS),
    "exclude": Op(where=(Arg(Shape.KEYWORDS, op="!="),)),
    "select_for_update": Op(locks=True),
    "values_list": Op(selects=True),
    "get": Op(gives=Gives.ROW, where=KEYWORDS, missing="DoesNotExist"),
    **each("first last", ROW),
    **each("latest earliest", replace(ROW, missing="DoesNotExist")),
    "exists": COUNT,
    # These two drop the `FOR UPDATE`.
    "count": replace(COUNT, locks=False),
    "aggregate": replace(ROWS, locks=False),
    "in_bulk": ROWS,
    **each("create create_user", Op(Kind.INSERT, Gives.ROW, values=KEYWORDS)),
    "bulk_create": Op(
        Kind.INSERT,
        Gives.ROWS,
        values=FIRST,
        variants={
            "ignore_conflicts": Op(
                Kind.INSERT, Gives.ROWS, values=FIRST, conflict=Conflict.IGNORE, is_sure=True
            ),
            "update_conflicts": BULK_UPSERT,
        },
    ),
    "bulk_update": Op(Kind.FLUSH, Gives.CHANGED),
    "get_or_create": GET_OR_CREATE,
    "update_or_create": UPDATE_OR_CREATE,
    "update": Op(Kind.SET, Gives.NUMBER, values=KEYWORDS),
    "delete": Op(Kind.DELETE, Gives.CHANGED_AND_DETAILS),
}
_ELSEWHERE = Op(caveat=Caveat.OTHER_DATABASE, variants={"DEFAULT": SAME})

DJANGO = Store(
    "django",
    with_async(QUERYSET) | each("using db_manager", _ELSEWHERE),
    bases=("django.db.models", "django.contrib.auth", "django.contrib.gis.db", "model_utils"),
    managers=("objects", "_default_manager", "all_objects"),
    handles=("django.db.",),
    advice=_ADVICE,
    models=("Model", "Base", "User"),
    fields=("Field", "ForeignKey"),
    saves=("save", "asave"),
    keyed_save=Conflict.UPDATE,
    constraints=("UniqueConstraint",),
    transactions=("atomic",),
    errors=("DatabaseError", "Error"),
    outages=("OperationalError", "InterfaceError"),
    duplicates=("IntegrityError",),
)
