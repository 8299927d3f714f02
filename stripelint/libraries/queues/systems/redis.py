"""Redis's lists, streams and channels."""

from stripelint.graph.values import UNKNOWN, Const, Seq, Value
from stripelint.libraries.queues.description import (
    Arg,
    Broker,
    Receive,
    Send,
    itself,
    mapping,
    several,
)

_KEY = Arg(0, "name")


def _entries(body: Value) -> Value:
    return several(Seq((UNKNOWN, body)))


def _heard(body: Value) -> Value:
    return mapping(type=Const("message"), data=body)


LIST = Broker(
    "Redis list",
    (),
    sends=dict.fromkeys(("lpush", "rpush"), Send(Arg(1), _KEY)),
    receives={
        **dict.fromkeys(
            ("lpop", "rpop", "lmove", "blmove", "rpoplpush", "brpoplpush"), Receive(itself, _KEY)
        ),
        **dict.fromkeys(("blpop", "brpop"), Receive(lambda body: Seq((UNKNOWN, body)), _KEY)),
    },
    acknowledges=("lrem",),
    distinctive=("lpush", "rpush"),
)

STREAM = Broker(
    "Redis stream",
    (),
    sends={"xadd": Send(Arg(1, "fields"), _KEY)},
    receives={
        **dict.fromkeys(
            ("xread", "xreadgroup"), Receive(lambda body: several(Seq((UNKNOWN, _entries(body)))))
        ),
        **dict.fromkeys(("xclaim", "xrange"), Receive(_entries, _KEY)),
        "xautoclaim": Receive(lambda body: Seq((UNKNOWN, _entries(body), UNKNOWN)), _KEY),
    },
    acknowledges=("xack",),
    distinctive=("xadd",),
)


CHANNEL = Broker(
    "Redis channel",
    ("redis.",),
    sends={"publish": Send(Arg(1, "message"), Arg(0, "channel"))},
    receives={
        "listen": Receive(lambda body: several(_heard(body))),
        "get_message": Receive(_heard),
    },
    is_lossy=True,
)
