"""What a module says, apart from where it says it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable

from msgspec import Struct, msgpack

from stripelint.cache import digest
from stripelint.syntax import ir
from stripelint.syntax.lines import Line, logical_lines, tokens_of
from stripelint.syntax.tokens import Kind

OUTLINE = 0


class Segment(Struct, array_like=True, frozen=True):
    """The outline, or one body that it put off."""

    digest: str
    """Of its statements, without the comments and blank lines between them."""
    lines: list[int]
    """Where each statement starts."""


Shape = list[Segment]
"""The outline, and then each body."""

NONE = msgpack.encode([])
"""That of a file which is not Python."""

decode = msgpack.Decoder(Shape).decode


def encoded(text: str, module: ir.Module) -> bytes:
    bodies = [(rest.first_line, each) for each, rest in ir.deferred(module.body)]
    starts = [first for first, _ in bodies]
    codes: list[list[str]] = [[] for _ in range(len(bodies) + 1)]
    lines: list[list[int]] = [[] for _ in codes]
    # What an outline knows of a body, besides its words.
    codes[OUTLINE] += (f"{each.qualname} {each.has_closures}" for _, each in bodies)
    for line in logical_lines(text):
        code = text[line.start : line.end].rstrip()
        if code and not _is_docstring(text, line, code):
            place = bisect_right(starts, line.first)
            segment = place if place and line.first <= bodies[place - 1][1].end_line else OUTLINE
            codes[segment].append(code)
            lines[segment].append(line.first)
    return msgpack.encode([Segment(digest(*c), n) for c, n in zip(codes, lines, strict=True)])


def _is_docstring(text: str, line: Line, code: str) -> bool:
    if not code.lstrip().startswith(('"', "'")):
        return False
    return all(t.kind not in (Kind.WORD, Kind.SYMBOL) for t in tokens_of(text, line.start, 1))


class Move:
    """Where the statements of a module stand after an edit."""

    def __init__(self, old: Shape, new: Shape) -> None:
        is_alike = bool(old and new) and old[OUTLINE].digest == new[OUTLINE].digest
        self.kept = {n for n, each in enumerate(old) if is_alike and each.digest == new[n].digest}
        """The segments that say what they said."""
        self._starts = sorted(line for each in old for line in each.lines)
        self._shifts = {
            before: after - before
            for segment in self.kept
            for before, after in zip(old[segment].lines, new[segment].lines, strict=True)
        }
        self._learnt: dict[int, int] = {}

    def line(self, old: int, column: int = 1) -> int | None:
        """The line's new number, if it is known."""
        if old in self._learnt:
            return self._learnt[old]
        place = bisect_right(self._starts, old)
        shift = self._shifts.get(self._starts[place - 1]) if place else None
        # The first place of a file also stands for all of it.
        if (old, column) == (1, 1):
            return 1 if shift == 0 or not place else None
        return None if shift is None else old + shift

    def learn(self, pairs: Iterable[tuple[int, int]]) -> bool:
        """Add what has become of lines in edited segments. Are all still in the same order?"""
        for old, new in pairs:
            if self._learnt.setdefault(old, new) != new:
                return False
        known = {old: old + shift for old, shift in self._shifts.items()} | self._learnt
        after = [new for _, new in sorted(known.items())]
        return after == sorted(set(after))
