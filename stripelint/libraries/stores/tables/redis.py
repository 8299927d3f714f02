"""Redis, and the caches that are used as it is."""

from dataclasses import replace

from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.description import (
    DELETE,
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

_KEY = (Arg(Shape.SINGLE, 0, "name key"),)
_VALUE = (Arg(Shape.SINGLE, 1, "value default", column="value"),)
_THIRD = (Arg(Shape.SINGLE, 2, "value", column="value"),)
_MEMBER = (Arg(Shape.SINGLE, 1, column="member"),)
_FIELD = (*_KEY, Arg(Shape.MEMBER, 1, "key", column="member"))
_PUT = Op(
    Kind.INSERT, Gives.CHANGED, _KEY, _VALUE, names=True, conflict=Conflict.UPDATE, overwrites=True
)
_SET = replace(_PUT, is_sure=True)
_PUT_IF_ABSENT = replace(_PUT, conflict=Conflict.IGNORE, overwrites=False)
_COUNTING = replace(_PUT_IF_ABSENT, gives=Gives.NUMBER)
_SCORE = replace(_PUT, where=_MEMBER, values=(Arg(Shape.SINGLE, 1, "mapping", column="value"),))
_PUT_FIELDS = replace(_PUT, values=(Arg(Shape.MAPPING, 1, "mapping"),))
_GET = Op(gives=Gives.ROW, where=_KEY, names=True)
_DELETE = replace(DELETE, where=_KEY, names=True)
_ADD = Op(Kind.SET, Gives.CHANGED, _KEY, (Arg(Shape.AMOUNT, column="value"),), names=True)
_EX = (Expiry(2, "ex"), Expiry(3, "px", 0.001), Expiry(None, "exat", is_moment=True))
_SWAP = replace(_PUT, gives=Gives.EARLIER, expires=_EX)
_TIMEOUT = (Expiry(2, "timeout"),)

REDIS = Store(
    "redis",
    {
        **each("get exists hgetall", _GET),
        "hget": replace(_GET, where=_FIELD),
        **each("hexists sismember", Op(gives=Gives.COUNT, where=_MEMBER, names=True)),
        "set": replace(
            _SET,
            expires=_EX,
            variants={
                "get": replace(_SWAP, variants={"nx": replace(_SWAP, overwrites=False)}),
                "nx": replace(_PUT_IF_ABSENT, expires=_EX),
                "keepttl": replace(_SET, variants={"xx": replace(_ADD, values=_VALUE)}),
                "xx": replace(_ADD, values=_VALUE, expires=_EX),
            },
        ),
        "getset": replace(_SWAP, expires=()),
        "setnx": _COUNTING,
        "setex": replace(_SET, values=_THIRD, expires=(Expiry(1, "time"),)),
        "psetex": replace(_SET, values=_THIRD, expires=(Expiry(1, "time_ms", 0.001),)),
        "getex": replace(_GET, expires=(Expiry(1, "ex"),)),
        "expire": replace(_GET, expires=(Expiry(1, "time"),)),
        "pexpire": replace(_GET, expires=(Expiry(1, "time", 0.001),)),
        "expireat": replace(_GET, expires=(Expiry(1, "when", is_moment=True),)),
        "persist": replace(_GET, expires=(Expiry(None, ""),)),
        **each("delete unlink getdel", _DELETE),
        **each(
            "incr incrby incrbyfloat decr decrby hincrby hincrbyfloat zincrby",
            replace(_ADD, creates=True),
        ),
        "hset": replace(
            _PUT,
            where=_FIELD,
            values=(*_THIRD, Arg(Shape.PAIR, 1)),
            variants={"mapping": _PUT_FIELDS},
        ),
        "hmset": replace(_PUT_FIELDS, is_sure=True),
        **each("sadd hsetnx", replace(_COUNTING, where=_MEMBER)),
        "zadd": replace(
            _SCORE, variants={"nx": replace(_SCORE, conflict=Conflict.IGNORE, overwrites=False)}
        ),
        "zscore": replace(_GET, where=_MEMBER),
        **each("hdel srem zrem", replace(_DELETE, where=_MEMBER)),
        # A watch does not make others wait, but the transaction of the one who loses fails.
        "watch": Op(Kind.LOCK, Gives.CHANGED, _KEY, locks=True),
        **each("eval evalsha fcall execute_command", Op(is_opaque=True)),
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
            **each("get has_key", _GET),
            "set": replace(
                _SET, expires=_TIMEOUT, variants={"nx": replace(_COUNTING, expires=_TIMEOUT)}
            ),
            "add": replace(_COUNTING, expires=_TIMEOUT),
            "get_or_set": replace(_PUT_IF_ABSENT, expires=_TIMEOUT, is_sure=True),
            **each("incr decr", replace(_ADD, missing="ValueError")),
            "delete": _DELETE,
            "touch": replace(_GET, expires=(Expiry(1, "timeout"),)),
        }
    )
    # These two are a `get` and a `set`, which starts the timeout afresh.
    | each("aincr adecr", replace(_ADD, missing="ValueError", expires=(Expiry(None, ""),))),
    is_ambient=False,
    packages=("django.core.cache.", "flask_caching."),
    key="id",
    advice=_ADVICE,
)
