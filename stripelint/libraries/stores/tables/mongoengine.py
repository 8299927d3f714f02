"""MongoEngine, whose querysets are modelled on Django's."""

from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores.description import KEYWORDS, SAME, Gives, Op, Store, each
from stripelint.libraries.stores.tables.django import QUERYSET
from stripelint.libraries.stores.tables.mongodb import MONGO

MONGOENGINE = Store(
    "mongoengine",
    QUERYSET
    | each("limit skip no_cache", SAME)
    | {"__call__": Op(where=KEYWORDS)}
    | each("update_one modify", Op(Kind.SET, Gives.CHANGED, values=KEYWORDS)),
    bases=("mongoengine.", "flask_mongoengine."),
    managers=("objects",),
    advice=MONGO.advice,
    models=("Document",),
    fields=("Field",),
    saves=("save",),
    duplicates=("NotUniqueError",),
)
