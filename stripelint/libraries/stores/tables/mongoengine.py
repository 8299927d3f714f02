"""MongoEngine."""

from dataclasses import replace

from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.description import (
    KEY,
    KEYWORDS,
    SAME,
    Arg,
    Gives,
    Op,
    Shape,
    Store,
    each,
)
from stripelint.libraries.stores.tables.django import QUERYSET
from stripelint.libraries.stores.tables.mongodb import MONGO

_OPTIONS = "upsert|new|multi|full_result|write_concern"
_WRITTEN = (Arg(Shape.KEYWORDS, without=_OPTIONS),)
_ON_MATCH = (Arg(Shape.KEYWORDS, without=f"{_OPTIONS}|set_on_insert__.*"),)
_UPDATE = Op(Kind.SET, Gives.CHANGED, values=_WRITTEN)
_UPSERT = Op(
    Kind.INSERT, Gives.CHANGED, (), _WRITTEN, _ON_MATCH, conflict=Conflict.UPDATE, is_sure=True
)
_MODIFY = replace(_UPSERT, gives=Gives.EARLIER, is_sure=False, variants={"new": _UPSERT})

MONGOENGINE = Store(
    "mongoengine",
    {
        **{name: QUERYSET[name] for name in "filter get first count in_bulk create".split()},
        **each(
            "all none order_by distinct only exclude using values_list select_related limit skip "
            "no_cache",
            SAME,
        ),
        "__call__": Op(where=KEYWORDS),
        "with_id": Op(gives=Gives.ROW, where=KEY),
        **each("update update_one", replace(_UPDATE, variants={"upsert": _UPSERT})),
        "modify": replace(_UPDATE, variants={"upsert": _MODIFY}),
        "delete": Op(Kind.DELETE, Gives.CHANGED),
    },
    bases=("mongoengine.", "flask_mongoengine."),
    managers=("objects",),
    advice=MONGO.advice,
    models=("Document",),
    fields=("Field",),
    saves=("save",),
    keyed_save=Conflict.UPDATE,
    duplicates=("NotUniqueError",),
)
