"""PostgREST, through Supabase's client or over HTTP."""

from dataclasses import replace

from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.description import (
    FIRST,
    SAME,
    Advice,
    Arg,
    Gives,
    Op,
    Shape,
    Store,
    each,
)

_ADVICE = Advice(
    claim=(
        "Move the work into a Postgres function, called with `rpc()`, that first inserts {key} "
        "into a unique column and does nothing if it is already there."
    ),
)

_COMPARISONS = {"eq": "==", "is_": "==", "neq": "!=", "in_": "in", "lt": "<", "lte": "<="}
_COMPARISONS |= {"gt": ">", "gte": ">=", "ilike": "=="}
_UPSERT = Op(Kind.INSERT, values=FIRST, updates=FIRST, conflict=Conflict.UPDATE, is_sure=True)

SUPABASE = Store(
    "supabase",
    {
        **each("table from_", Op(names=True)),
        **{name: Op(where=(Arg(Shape.PAIR, op=op),)) for name, op in _COMPARISONS.items()},
        "or_": Op(where=(Arg(Shape.POSTGREST_OR, 0, "filters"),)),
        "filter": Op(where=(Arg(Shape.POSTGREST_FILTER),)),
        **each("like contains", Op(where=(Arg(Shape.UNREAD),))),
        **each("select order limit offset range maybe_single", SAME),
        "single": Op(missing="PostgrestAPIError"),
        "rpc": Op(is_opaque=True, names=True),
        "match": Op(where=FIRST),
        "insert": Op(
            Kind.INSERT, values=FIRST, variants={"upsert": replace(_UPSERT, names_no_key=True)}
        ),
        "upsert": replace(
            _UPSERT,
            names_no_key=True,
            variants={
                "ignore_duplicates": Op(Kind.INSERT, values=FIRST, conflict=Conflict.IGNORE),
                "on_conflict": _UPSERT,
            },
        ),
        "update": Op(Kind.SET, values=FIRST),
        "delete": Op(Kind.DELETE),
        "execute": Op(gives=Gives.RECEIPT),
    },
    openers=("table", "from_", "rpc"),
    advice=_ADVICE,
    errors=("APIError", "PostgrestAPIError"),
)


POSTGREST = Store("supabase-http", {}, advice=_ADVICE)
