"""Redis's lists and streams."""

from stripelint.graph.values import UNKNOWN, Seq
from stripelint.libraries.queues.description import Arg, Broker, Receive, Send, itself, several

_KEY = Arg(0, "name")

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
    receives=dict.fromkeys(
        ("xread", "xreadgroup"),
        Receive(lambda body: several(Seq((UNKNOWN, several(Seq((UNKNOWN, body))))))),
    ),
    acknowledges=("xack",),
    distinctive=("xadd",),
)
