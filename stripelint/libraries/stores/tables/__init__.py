"""A file for each store, from its own reference documentation. Every `Store` in one is found.

Those that are imported here are the ones that some code singles out.
"""

from stripelint.libraries.discovery import described_in
from stripelint.libraries.stores.description import Gives, Store
from stripelint.libraries.stores.tables.django import DJANGO
from stripelint.libraries.stores.tables.dynamodb import DYNAMODB
from stripelint.libraries.stores.tables.firestore import FIRESTORE
from stripelint.libraries.stores.tables.local import FILE, MEMORY
from stripelint.libraries.stores.tables.mongodb import MONGO
from stripelint.libraries.stores.tables.mutexes import MUTEXES
from stripelint.libraries.stores.tables.prisma import PRISMA
from stripelint.libraries.stores.tables.redis import CACHE, REDIS
from stripelint.libraries.stores.tables.sql import (
    ADVISORY,
    ADVISORY_LOCKS,
    AUTOCOMMIT_DRIVERS,
    CONNECTION_DRIVERS,
    DRIVERS,
    POOLS,
    RECEIPT_DRIVERS,
    SQL,
)
from stripelint.libraries.stores.tables.sqlalchemy import SQLALCHEMY, SQLALCHEMY_CORE
from stripelint.libraries.stores.tables.supabase import POSTGREST

__all__ = [
    "ADVISORY",
    "ADVISORY_LOCKS",
    "AUTOCOMMIT_DRIVERS",
    "CACHE",
    "CONNECTION_DRIVERS",
    "DJANGO",
    "DRIVERS",
    "DYNAMODB",
    "FILE",
    "FIRESTORE",
    "MEMORY",
    "MONGO",
    "MUTEXES",
    "POOLS",
    "POSTGREST",
    "PRISMA",
    "RECEIPT_DRIVERS",
    "REDIS",
    "SQL",
    "SQLALCHEMY",
    "SQLALCHEMY_CORE",
]

STORES = {store.name: store for store in described_in(__name__, Store)}

# The type of a session or an exception is seldom known, so any store's name for one will do.
TRANSACTIONS = frozenset(name for store in STORES.values() for name in store.transactions)
INCREMENTS = frozenset(name for store in STORES.values() for name in store.increments)
KEY_CONSTRAINTS = frozenset(name for store in STORES.values() for name in store.constraints)
FIELDS = tuple(name for store in STORES.values() for name in store.fields)
OUTAGES = frozenset(name for store in STORES.values() for name in store.outages + store.errors)
DUPLICATES = frozenset(
    name for store in STORES.values() for name in store.duplicates + store.errors
)

RESULT_ACCESSORS = {
    **dict.fromkeys(("first", "fetchone", "one_or_none", "one", "Item"), Gives.ROW),
    **dict.fromkeys(("fetchall", "fetchmany", "all", "Items", "to_list"), Gives.ROWS),
    **dict.fromkeys(("scalar", "scalar_one", "scalar_one_or_none"), Gives.VALUE),
    **dict.fromkeys(("exists", "Count", "rowcount"), Gives.COUNT),
}
"""Ways to take rows out of what a read returned."""

SAME_ROWS = frozenset(
    "scalars unique mappings to_dict dict model_dump copy _asdict _mapping val".split()
)
"""Methods that give the same rows in another wrapping."""

ASSIGNS = ("sqlmodel_update", "update_from_dict")
"""Methods of a row that assign to the columns which a mapping names."""

RUNS_STATEMENT = {
    **dict.fromkeys(
        "execute exec executemany executescript exec_driver_sql scalars stream fetch fetch_all "
        "execute_fetchall execute_query execute_sql execute_raw query_raw query sql raw".split(),
        Gives.ROWS,
    ),
    **dict.fromkeys(("fetchrow", "fetch_one", "fetchone"), Gives.ROW),
    **dict.fromkeys(("scalar", "fetchval", "fetch_val"), Gives.VALUE),
}
"""Methods of sessions, connections and cursors that take a statement."""

KEY_NAMES = ("id", "_id", "pk", "sk")
"""What the key of an item is called, where the store leaves that to its user."""
