"""Notes what each piece of work looked up, so that it is known which changes can affect it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NamedTuple


class Topic(IntEnum):
    SEARCH = 0
    BYTES = 1
    """All of a file."""
    IMPORTS = 2
    """The names that a file imports."""
    OUTLINE = 3
    """A module, but for the bodies that are put off."""
    BODY = 4
    """One of those bodies, or the words in it."""
    SPELLING = 5
    """Which functions of a module spell some words."""
    ENUM = 6
    """An enum's members. This is noted for the interpreter's own use."""
    CYCLE = 7
    CODE = 8
    """A file's bytes, but for comments, docstrings and blank lines; or a pattern's matches."""


READS = (Topic.BYTES, Topic.IMPORTS, Topic.CODE)


class Lookup(NamedTuple):
    topic: Topic
    path: str
    """For a search, its kind."""
    number: int = 0
    text: str = ""


TANGLE = Lookup(Topic.CYCLE, "")
"""Marks start-up values that need one another, and so depend on which was asked for first."""


class Part:
    """What some of the work looked up, once that is done."""

    used = 0


class Trail:
    """A set of look-ups is an integer, with a bit for each. There are millions of unions."""

    def __init__(self, lookups: Iterable[Lookup | None] = ()) -> None:
        self.used = 0
        """What the work in hand has looked up so far."""
        self.lookups = list(lookups)
        """By the place of their bits."""
        self._places = {each: place for place, each in enumerate(self.lookups) if each}
        self._free = [place for place, each in enumerate(self.lookups) if not each][::-1]
        self._pools: dict[str, int] = {}

    def note(self, lookup: Lookup) -> None:
        self.used |= self.bit(lookup)

    def bit(self, lookup: Lookup) -> int:
        place = self._places.get(lookup)
        if place is None:
            place = self._places[lookup] = self._free.pop() if self._free else len(self.lookups)
            self.lookups[place : place + 1] = [lookup]
        return 1 << place

    def among(self, bits: int) -> list[Lookup]:
        places = zip(self.lookups, reversed(f"{bits:b}"), strict=False)
        return [each for each, digit in places if each and digit == "1"]

    @contextmanager
    def apart(self) -> Iterator[Part]:
        """What is looked up within counts for the work round it too."""
        part, outer, self.used = Part(), self.used, 0
        try:
            yield part
        finally:
            part.used = self.used
            self.used |= outer

    @contextmanager
    def pooled(self, owner: str) -> Iterator[None]:
        """For something that remembers its answers: each use rests on all that any has read."""
        outer, self.used = self.used, self._pools.get(owner, 0)
        try:
            yield
        finally:
            self._pools[owner] = self.used
            self.used |= outer
