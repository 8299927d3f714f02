"""Redis, and the caches that are used as it is."""

from dataclasses import replace

from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.description import (
    DELETE,
    KEY,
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
        "Record {key} in the same atomic step as the work, and do nothing if it is already there: "
        "in a Lua script for data in Redis, or else in a unique column of your database. Keep it "
        "for 30 days, as long as an event can be sent again."
    ),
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
    **each(
        "incr incrby incrbyfloat decr decrby hincrby hincrbyfloat zincrby",
        Op(Kind.SET, Gives.CHANGED, KEY, (Arg(Shape.AMOUNT, column="value"),), names=True),
    ),
    "lock": Op(Kind.LOCK, Gives.CHANGED),
}

REDIS = Store(
    "redis",
    {
        **_KEY_VALUE_OPS,
        **each("exists hget hgetall", _KEY_VALUE_OPS["get"]),
        "hexists": Op(gives=Gives.COUNT, where=_MEMBER, names=True),
        "sismember": Op(gives=Gives.COUNT, where=_MEMBER, names=True),
        "setex": replace(_PUT, values=_THIRD, updates=_THIRD),
        "hdel": replace(DELETE, where=_MEMBER, names=True),
        **each(
            "hset hmset",
            replace(_PUT, updates=(Arg(Shape.MAPPING, 1, "mapping"), Arg(Shape.PAIR, 1))),
        ),
        **each("eval evalsha fcall execute_command", Op(is_opaque=True)),
        "setnx": _PUT_IF_ABSENT,
        **each("sadd hsetnx", replace(_PUT_IF_ABSENT, where=_MEMBER)),
        "srem": replace(DELETE, where=_MEMBER, names=True),
    },
    openers=("setnx", "setex", "sismember", "sadd", "hincrby", "incrby"),
    packages=("redis.", "aioredis.", "upstash_redis.", "django_redis.", "flask_redis.", "valkey."),
    key="id",
    advice=_ADVICE,
    errors=("RedisError",),
)

CACHE = Store(
    "cache",
    with_async(_KEY_VALUE_OPS | {"add": _PUT_IF_ABSENT}),
    packages=("django.core.cache.", "flask_caching."),
    key="id",
    advice=_ADVICE,
)
