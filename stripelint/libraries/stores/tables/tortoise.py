"""Tortoise ORM, whose querysets are modelled on Django's."""

from dataclasses import replace

from stripelint.libraries.stores.description import (
    DELETE,
    KEYWORDS,
    ROW,
    SAME,
    Advice,
    Gives,
    Op,
    Store,
    each,
)
from stripelint.libraries.stores.tables.django import BULK_UPSERT, QUERYSET

_ADVICE = Advice(
    claim=(
        "In the same `async with in_transaction()` block as the work, first call `get_or_create()` "
        "on a model whose `unique=True` column holds {key}, and return if nothing was created."
    ),
)

_BULK = QUERYSET["bulk_create"]

TORTOISE = Store(
    "tortoise",
    {
        **{name: op for name, op in QUERYSET.items() if name not in ("aggregate", "create_user")},
        **each("limit offset using_db group_by", SAME),
        **each("latest earliest", ROW),
        "get_or_none": Op(gives=Gives.ROW, where=KEYWORDS),
        "exists": Op(gives=Gives.COUNT, where=KEYWORDS),
        "bulk_create": replace(
            _BULK,
            variants={
                "ignore_conflicts": _BULK.variants["ignore_conflicts"],
                "update_fields": BULK_UPSERT,
            },
        ),
        "delete": DELETE,
    },
    is_async=True,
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
