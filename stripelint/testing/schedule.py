"""A schedule is the clean run with twists in it. Any subset of its twists is a schedule too."""

import re
from typing import NamedTuple, TypeAlias

from stripelint.testing.adversary import Adversary


class Twist(NamedTuple):
    """Events and actions are called units, and are numbered as in the clean run, from 1.

    | Adversary | `other` | `point` |
    | FORGED | the `Lie` that it tells | which forgery comes just before `unit` |
    | DUPLICATED | the unit after which `unit` comes again | 1 if that is days later |
    | REORDERED | the unit for which `unit` waits | |
    | CONCURRENT | the last unit that runs while `unit` is held | where it is held |
    | the rest | | which operation of `unit` goes wrong |
    """

    adversary: Adversary
    unit: int
    other: int = 0
    point: int = 0


Schedule: TypeAlias = tuple[Twist, ...]


def encode(schedule: Schedule) -> str:
    return " ".join(f"{t.adversary.name.lower()}:{t.unit}.{t.other}.{t.point}" for t in schedule)


def decode(text: str) -> Schedule:
    twists = []
    for word in text.split() or [""]:
        match = re.fullmatch(r"(\w+):(\d+)\.(\d+)\.(\d+)", word)
        if not match or match[1].upper() not in Adversary.__members__:
            raise ValueError(f"`replay` takes the text that a failure printed, not {text!r}.")
        twists.append(Twist(Adversary[match[1].upper()], *map(int, match.groups()[1:])))
    return tuple(twists)
