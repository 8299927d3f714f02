"""Redis, and the caches that are used as it is."""

from dataclasses import replace

from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.description import (
    DELETE,
    KEY,
    Advice,
    Arg,
    Expiry,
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
_SET = replace(_PUT, is_sure=True)
_PUT_IF_ABSENT = Op(Kind.INSERT, Gives.CHANGED, KEY, _VALUE, names=True, conflict=Conflict.IGNORE)
_GET = Op(gives=Gives.ROW, where=KEY, names=True)
_EX = (Expiry(2, "ex"), Expiry(3, "px", 0.001))
_TIMEOUT = (Expiry(2, "timeout"),)
_KEY_VALUE_OPS = {
    "get": _GET,
    "delete": replace(DELETE, where=KEY, names=True),
    **each(
        "incr incrby incrbyfloat decr decrby hincrby hincrbyfloat zincrby",
        Op(Kind.SET, Gives.CHANGED, KEY, (Arg(Shape.AMOUNT, column="value"),), names=True),
    ),
}

REDIS = Store(
    "redis",
    {
        **_KEY_VALUE_OPS,
        **each("exists hget hgetall", _GET),
        "hexists": Op(gives=Gives.COUNT, where=_MEMBER, names=True),
        "sismember": Op(gives=Gives.COUNT, where=_MEMBER, names=True),
        "set": replace(
            _SET,
            expires=_EX,
            variants={
                "nx": replace(_PUT_IF_ABSENT, expires=_EX),
                "get": replace(_PUT, gives=Gives.EARLIER, expires=_EX),
            },
        ),
        "getset": replace(_PUT, gives=Gives.EARLIER),
        "setex": replace(_SET, values=_THIRD, updates=_THIRD, expires=(Expiry(1, "time"),)),
        "expire": replace(_GET, expires=(Expiry(1, "time"),)),
        "pexpire": replace(_GET, expires=(Expiry(1, "time", 0.001),)),
        "persist": replace(_GET, expires=(Expiry(None, ""),)),
        "getdel": replace(DELETE, where=KEY, names=True),
        # A watch does not make others wait, but the transaction of the one who loses fails.
        "watch": Op(Kind.LOCK, Gives.CHANGED, KEY, locks=True),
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
    is_ambient=False,
    openers=("setnx", "setex", "sismember", "sadd", "hincrby", "incrby"),
    packages=("redis.", "aioredis.", "upstash_redis.", "django_redis.", "flask_redis.", "valkey."),
    key="id",
    advice=_ADVICE,
    errors=("RedisError",),
)

CACHE = Store(
    "cache",
    with_async(
        {
            **_KEY_VALUE_OPS,
            "has_key": _GET,
            "set": replace(
                _SET, expires=_TIMEOUT, variants={"nx": replace(_PUT_IF_ABSENT, expires=_TIMEOUT)}
            ),
            "add": replace(_PUT_IF_ABSENT, expires=_TIMEOUT),
            "touch": replace(_GET, expires=(Expiry(1, "timeout"),)),
        }
    ),
    is_ambient=False,
    packages=("django.core.cache.", "flask_caching."),
    key="id",
    advice=_ADVICE,
)
