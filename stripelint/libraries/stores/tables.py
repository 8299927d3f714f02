"""What the methods of each store do, from its own reference documentation.

A method that is not listed, such as `order_by`, leaves the statement as it is.
"""

from dataclasses import replace

from stripelint.graph.vocabulary import Arg, Conflict, Gives, Kind, Op, Shape, Store


def _each(names: str, op: Op) -> dict[str, Op]:
    return dict.fromkeys(names.split(), op)


def _with_async(ops: dict[str, Op]) -> dict[str, Op]:
    return ops | {f"a{name}": op for name, op in ops.items() if op.gives}


KEYWORDS = (Arg(Shape.KEYWORDS),)
EXPRESSIONS = (Arg(Shape.EXPRESSIONS),)
FIRST = (Arg(Shape.MAPPING),)
SECOND = (Arg(Shape.MAPPING, 1, "update"),)
DEFAULTS = (Arg(Shape.MAPPING, None, "defaults"),)
KEY = (Arg(Shape.SINGLE),)

ROW, ROWS, COUNT = Op(gives=Gives.ROW), Op(gives=Gives.ROWS), Op(gives=Gives.COUNT)
DELETE = Op(Kind.DELETE, Gives.CHANGED)
GET_OR_CREATE = Op(
    Kind.INSERT, Gives.ROW_AND_CREATED, KEYWORDS, KEYWORDS + DEFAULTS, conflict=Conflict.FETCH
)
UPDATE_OR_CREATE = replace(GET_OR_CREATE, updates=DEFAULTS, conflict=Conflict.UPDATE)

_DJANGO_OPS = {
    "filter": Op(where=KEYWORDS),
    "exclude": Op(where=(Arg(Shape.KEYWORDS, op="!="),)),
    "select_for_update": Op(locks=True),
    "values_list": Op(selects=True),
    "get": Op(gives=Gives.ROW, where=KEYWORDS, missing="DoesNotExist"),
    **_each("first last", ROW),
    **_each("latest earliest", replace(ROW, missing="DoesNotExist")),
    **_each("exists count", COUNT),
    **_each("aggregate in_bulk", ROWS),
    **_each("create create_user", Op(Kind.INSERT, Gives.ROW, values=KEYWORDS)),
    "bulk_create": Op(
        Kind.INSERT,
        Gives.ROWS,
        values=FIRST,
        variants=_each(
            "ignore_conflicts update_conflicts",
            Op(Kind.INSERT, Gives.ROWS, values=FIRST, conflict=Conflict.IGNORE),
        ),
    ),
    "bulk_update": Op(Kind.FLUSH, Gives.CHANGED),
    "get_or_create": GET_OR_CREATE,
    "update_or_create": UPDATE_OR_CREATE,
    "update": Op(Kind.SET, Gives.CHANGED, values=KEYWORDS),
    "delete": DELETE,
}

DJANGO = Store(
    "django",
    _with_async(_DJANGO_OPS),
    bases=("django.db.models", "django.contrib.auth", "django.contrib.gis.db", "model_utils"),
    managers=("objects", "_default_manager", "all_objects"),
    advice="django",
)

TORTOISE = Store(
    "tortoise",
    _DJANGO_OPS | {"get_or_none": Op(gives=Gives.ROW, where=KEYWORDS)},
    bases=("tortoise.",),
    advice="tortoise",
)

_STATEMENT_OPS = {
    **_each("filter where", Op(where=EXPRESSIONS)),
    "filter_by": Op(where=KEYWORDS),
    "with_for_update": Op(locks=True),
    "select_from": Op(names=True),
    "values": Op(values=KEYWORDS + FIRST),
    "on_conflict_do_nothing": Op(conflict=Conflict.IGNORE),
    "on_conflict_do_update": Op(
        conflict=Conflict.UPDATE,
        updates=(Arg(Shape.MAPPING, None, "set_"),),
        where=(Arg(Shape.EXPRESSIONS, None, "where"),),
    ),
    "on_duplicate_key_update": Op(conflict=Conflict.UPDATE, updates=KEYWORDS),
    "prefix_with": Op(conflict=Conflict.IGNORE),
}

SQLALCHEMY = Store(
    "sqlalchemy",
    {
        **_STATEMENT_OPS,
        **_each("first one_or_none", ROW),
        "one": replace(ROW, missing="NoResultFound"),
        "first_or_404": replace(ROW, missing="NotFound"),
        "get": Op(gives=Gives.ROW, where=KEY),
        "get_or_404": Op(gives=Gives.ROW, where=KEY, missing="NotFound"),
        "scalar": Op(gives=Gives.VALUE),
        "all": ROWS,
        "count": COUNT,
        "update": Op(Kind.SET, Gives.CHANGED, values=FIRST),
        "delete": DELETE,
    },
    autocommit=False,
    bases=("sqlalchemy.", "flask_sqlalchemy.", "sqlmodel.", "advanced_alchemy."),
    managers=("query",),
    advice="sqlalchemy",
)

SQLALCHEMY_CORE = Store(
    "sqlalchemy-core",
    {
        **_STATEMENT_OPS,
        **_each("select exists", Op(Kind.READ, names=True, selects=True)),
        "insert": Op(Kind.INSERT, names=True),
        "update": Op(Kind.SET, names=True),
        "delete": Op(Kind.DELETE, names=True),
    },
    autocommit=False,
    managers=("__table__",),
    advice="sqlalchemy",
)

PEEWEE = Store(
    "peewee",
    {
        "where": Op(where=EXPRESSIONS),
        "for_update": Op(locks=True),
        "get": Op(gives=Gives.ROW, where=EXPRESSIONS + KEYWORDS, missing="DoesNotExist"),
        "get_by_id": Op(gives=Gives.ROW, where=KEY, missing="DoesNotExist"),
        **_each("get_or_none first", Op(gives=Gives.ROW, where=EXPRESSIONS + KEYWORDS)),
        **_each("exists count", COUNT),
        "select": Op(Kind.READ),
        "create": Op(Kind.INSERT, Gives.ROW, values=KEYWORDS),
        "get_or_create": GET_OR_CREATE,
        "insert": Op(Kind.INSERT, values=KEYWORDS + FIRST),
        "on_conflict_ignore": Op(conflict=Conflict.IGNORE),
        **_each("on_conflict on_conflict_replace", Op(conflict=Conflict.UPDATE)),
        "update": Op(Kind.SET, values=KEYWORDS + FIRST),
        "delete": Op(Kind.DELETE),
        "execute": ROWS,
    },
    bases=("peewee.",),
)

SQL = Store("sql", {}, autocommit=False)

_COMPARISONS = {"eq": "==", "is_": "==", "neq": "!=", "in_": "in", "lt": "<", "lte": "<="}
_COMPARISONS |= {"gt": ">", "gte": ">=", "ilike": "=="}

SUPABASE = Store(
    "supabase",
    {
        **_each("table from_", Op(names=True)),
        **{name: Op(where=(Arg(Shape.PAIR, op=op),)) for name, op in _COMPARISONS.items()},
        "or_": Op(where=(Arg(Shape.SINGLE, op="?", column=""),)),
        "match": Op(where=FIRST),
        "insert": Op(Kind.INSERT, values=FIRST),
        "upsert": Op(
            Kind.INSERT,
            values=FIRST,
            updates=FIRST,
            conflict=Conflict.UPDATE,
            variants={"ignore_duplicates": Op(Kind.INSERT, values=FIRST, conflict=Conflict.IGNORE)},
        ),
        "update": Op(Kind.SET, values=FIRST),
        "delete": Op(Kind.DELETE),
        "execute": ROWS,
    },
    openers=("table", "from_"),
    advice="supabase",
)

_FILTER = (Arg(Shape.MAPPING, 0, "filter"),)
_MONGO_UPSERT = Op(
    Kind.INSERT, Gives.CHANGED, _FILTER, _FILTER + SECOND, SECOND, conflict=Conflict.UPDATE
)
_MONGO_OPS = {
    "find_one": Op(gives=Gives.ROW, where=_FILTER),
    "count_documents": Op(gives=Gives.COUNT, where=_FILTER),
    **_each("insert_one insert_many", Op(Kind.INSERT, Gives.CHANGED, values=FIRST)),
    **_each(
        "update_one update_many replace_one find_one_and_update find_one_and_replace",
        Op(Kind.SET, Gives.CHANGED, _FILTER, SECOND, variants={"upsert": _MONGO_UPSERT}),
    ),
    **_each("delete_one delete_many find_one_and_delete", replace(DELETE, where=_FILTER)),
}

MONGO = Store(
    "mongodb",
    _MONGO_OPS | {"find": Op(where=_FILTER), "to_list": ROWS},
    openers=tuple(_MONGO_OPS),
    packages=("pymongo.MongoClient", "pymongo.AsyncMongoClient", "motor.", "flask_pymongo."),
    key="_id",
    advice="mongodb",
)

BEANIE = Store(
    "beanie",
    {
        **_each("find find_many find_one find_all", Op(where=EXPRESSIONS + FIRST)),
        "get": Op(gives=Gives.ROW, where=KEY),
        "first_or_none": ROW,
        "to_list": ROWS,
        **_each("count exists", COUNT),
        **_each("insert_one insert_many", Op(Kind.INSERT, Gives.CHANGED, values=FIRST)),
        **_each("update set", Op(Kind.SET, Gives.CHANGED, values=FIRST)),
        "inc": Op(Kind.SET, Gives.CHANGED, values=(Arg(Shape.MAPPING, op="+"),)),
        "upsert": Op(Kind.INSERT, Gives.CHANGED, updates=FIRST, conflict=Conflict.UPDATE),
        "delete": DELETE,
    },
    bases=("beanie.",),
    key="id",
    advice="mongodb",
)

MONGOENGINE = Store(
    "mongoengine",
    _DJANGO_OPS
    | {"__call__": Op(where=KEYWORDS)}
    | _each("update_one modify", Op(Kind.SET, Gives.CHANGED, values=KEYWORDS)),
    bases=("mongoengine.", "flask_mongoengine."),
    managers=("objects",),
    advice="mongodb",
)

PRISMA_WHERE = (Arg(Shape.MAPPING, None, "where"),)
PRISMA_DATA = (Arg(Shape.MAPPING, 0, "data"),)

PRISMA = Store(
    "prisma",
    {
        **_each("find_unique find_first", Op(gives=Gives.ROW, where=PRISMA_WHERE)),
        "find_many": Op(gives=Gives.ROWS, where=PRISMA_WHERE),
        "count": Op(gives=Gives.COUNT, where=PRISMA_WHERE),
        "create": Op(Kind.INSERT, Gives.ROW, values=PRISMA_DATA),
        **_each("update update_many", Op(Kind.SET, Gives.CHANGED, PRISMA_WHERE, PRISMA_DATA)),
        "upsert": Op(Kind.INSERT, Gives.ROW, PRISMA_WHERE, conflict=Conflict.UPDATE),
        **_each("delete delete_many", replace(DELETE, where=PRISMA_WHERE)),
    },
    openers=("find_unique", "find_first"),
    packages=("prisma.Prisma",),
)

_ITEM = (Arg(Shape.MAPPING, None, "Item"),)
_ITEM_KEY = (Arg(Shape.MAPPING, None, "Key"),)
_CONDITION = (Arg(Shape.DYNAMO_CONDITION, None, "ConditionExpression"),)
_DYNAMO_OPS = {
    "get_item": Op(gives=Gives.ROW, where=_ITEM_KEY),
    "put_item": Op(
        Kind.INSERT,
        Gives.CHANGED,
        values=_ITEM,
        updates=_ITEM,
        conflict=Conflict.UPDATE,
        variants={
            "ConditionExpression": Op(
                Kind.INSERT, Gives.CHANGED, values=_ITEM, conflict=Conflict.REFUSE
            )
        },
    ),
    "update_item": Op(
        Kind.SET,
        Gives.CHANGED,
        _ITEM_KEY,
        (Arg(Shape.DYNAMO_UPDATE, None, "UpdateExpression"),),
        variants={
            "ConditionExpression": Op(
                Kind.SET,
                Gives.CHANGED,
                _ITEM_KEY + _CONDITION,
                (Arg(Shape.DYNAMO_UPDATE, None, "UpdateExpression"),),
                missing="ConditionalCheckFailedException",
            )
        },
    ),
    "delete_item": replace(DELETE, where=_ITEM_KEY),
}

DYNAMODB = Store(
    "dynamodb",
    _DYNAMO_OPS | _each("query scan", ROWS),
    openers=tuple(_DYNAMO_OPS),
    packages=("boto3.resource().Table()",),
    advice="dynamodb",
)

FIRESTORE = Store(
    "firestore",
    {
        **_each("collection reference", Op(names=True)),
        **_each("document child", Op(where=KEY)),
        "where": Op(where=(Arg(Shape.TRIPLE),)),
        "get": replace(ROW, variants={"transaction": replace(ROW, locks=True)}),
        "stream": ROWS,
        "set": Op(
            Kind.INSERT, Gives.CHANGED, values=FIRST, updates=FIRST, conflict=Conflict.UPDATE
        ),
        "create": Op(Kind.INSERT, Gives.CHANGED, values=FIRST, conflict=Conflict.REFUSE),
        **_each("add push", Op(Kind.INSERT, Gives.CHANGED, values=FIRST)),
        "update": Op(Kind.SET, Gives.CHANGED, values=FIRST),
        "delete": DELETE,
    },
    openers=("collection",),
    packages=("firebase_admin.db",),
    key="id",
    advice="firestore",
)

_VALUE = (Arg(Shape.SINGLE, 1, "value", column="value"),)
_THIRD = (Arg(Shape.SINGLE, 2, "value", column="value"),)
_MEMBER = (Arg(Shape.SINGLE, 1, column="member"),)
_PUT = Op(Kind.INSERT, Gives.CHANGED, KEY, _VALUE, _VALUE, names=True, conflict=Conflict.UPDATE)
_PUT_IF_ABSENT = Op(Kind.INSERT, Gives.CHANGED, KEY, _VALUE, names=True, conflict=Conflict.IGNORE)
_KEY_VALUE_OPS = {
    "get": Op(gives=Gives.ROW, where=KEY, names=True),
    "set": replace(_PUT, variants={"nx": _PUT_IF_ABSENT}),
    "delete": replace(DELETE, where=KEY, names=True),
    **_each(
        "incr incrby incrbyfloat decr decrby hincrby hincrbyfloat zincrby",
        Op(Kind.SET, Gives.CHANGED, KEY, (Arg(Shape.AMOUNT, column="value"),), names=True),
    ),
    "lock": Op(Kind.LOCK, Gives.CHANGED),
}

REDIS = Store(
    "redis",
    {
        **_KEY_VALUE_OPS,
        **_each("exists hget hgetall", _KEY_VALUE_OPS["get"]),
        "hexists": Op(gives=Gives.COUNT, where=_MEMBER, names=True),
        "sismember": Op(gives=Gives.COUNT, where=_MEMBER, names=True),
        "setex": replace(_PUT, values=_THIRD, updates=_THIRD),
        "hdel": replace(DELETE, where=_MEMBER, names=True),
        **_each(
            "hset hmset",
            replace(_PUT, updates=(Arg(Shape.MAPPING, 1, "mapping"), Arg(Shape.PAIR, 1))),
        ),
        "setnx": _PUT_IF_ABSENT,
        **_each("sadd hsetnx", replace(_PUT_IF_ABSENT, where=_MEMBER)),
        "srem": replace(DELETE, where=_MEMBER, names=True),
        **_each("lpush rpush xadd", Op(Kind.ENQUEUE, Gives.CHANGED, values=_VALUE, names=True)),
    },
    openers=("setnx", "setex", "sismember", "sadd", "hincrby", "incrby"),
    packages=("redis.", "aioredis.", "upstash_redis.", "django_redis.", "flask_redis.", "valkey."),
    key="id",
    advice="redis",
)

CACHE = Store(
    "cache",
    _with_async(_KEY_VALUE_OPS | {"add": _PUT_IF_ABSENT}),
    packages=("django.core.cache.", "flask_caching."),
    key="id",
    advice="redis",
)

MEMORY = Store("memory", {})
FILE = Store("file", {}, autocommit=False, advice="file")

STORES = {
    store.name: store
    for store in (
        *(DJANGO, TORTOISE, SQLALCHEMY, SQLALCHEMY_CORE, PEEWEE, SQL, SUPABASE, MONGO, BEANIE),
        *(MONGOENGINE, PRISMA, DYNAMODB, FIRESTORE, REDIS, CACHE, MEMORY, FILE),
    )
}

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

RUNS_STATEMENT = {
    **dict.fromkeys(
        "execute exec executemany executescript exec_driver_sql scalars stream fetch fetch_all "
        "execute_query query sql".split(),
        Gives.ROWS,
    ),
    **dict.fromkeys(("fetchrow", "fetch_one", "fetchone"), Gives.ROW),
    **dict.fromkeys(("scalar", "fetchval", "fetch_val"), Gives.VALUE),
}
"""Methods of sessions, connections and cursors that take a statement."""

AUTOCOMMIT_DRIVERS = ("asyncpg", "databases", "django")
CONNECTION_DRIVERS = ("sqlite3", "psycopg", "psycopg2", "psycopg_pool")
"""Drivers whose connection commits at the end of a `with` block."""

TRANSACTIONS = frozenset(
    "atomic begin begin_nested transaction start_transaction in_transaction transactional".split()
)
SAVES = frozenset("save asave save_changes insert create put replace".split())
"""Methods of a model instance that write it."""

INCREMENTS = frozenset(("Increment", "Inc"))
KEY_CONSTRAINTS = frozenset(("UniqueConstraint", "PrimaryKeyConstraint", "CompositeKey"))
KEY_NAMES = ("id", "_id", "pk", "sk")
"""What the key of an item is called, where the store leaves that to its user."""
