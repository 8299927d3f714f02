"""Tortoise ORM, whose querysets are modelled on Django's."""

from stripelint.libraries.stores.description import KEYWORDS, SAME, Advice, Gives, Op, Store, each
from stripelint.libraries.stores.tables.django import QUERYSET

_ADVICE = Advice(
    claim=(
        "In the same `async with in_transaction()` block as the work, first call `get_or_create()` "
        "on a model whose `unique=True` column holds {key}, and return if nothing was created."
    ),
)

TORTOISE = Store(
    "tortoise",
    QUERYSET
    | each("limit offset using_db group_by", SAME)
    | {"get_or_none": Op(gives=Gives.ROW, where=KEYWORDS)},
    bases=("tortoise.",),
    handles=("tortoise.",),
    advice=_ADVICE,
    models=("Model",),
    fields=("Field",),
    saves=("save",),
    transactions=("atomic", "in_transaction"),
    outages=("OperationalError",),
    duplicates=("IntegrityError",),
)
