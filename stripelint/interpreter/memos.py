"""What has been worked out once for all entry points, and what each answer took."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Memo:
    value: Any
    files: frozenset[str]
    used: int
    """Its look-ups."""
    added_to: set[str] | None = None
    """The set that was last given the files. A run asks for the same thing many times."""
    head: int | None = None
    """The depth of the outermost computation that it asked for, while that is under way."""


class Cycles:
    """Answers that ask for one another each take what all of them took, whichever came first."""

    def __init__(self, mark: int) -> None:
        self.is_any = False
        self._mark = mark
        self._open: list[Memo] = []
        self._frames: list[list[int]] = []
        """For each computation under way: its head so far, and where its part of `_open` starts."""

    def enter(self) -> int:
        """Gives the depth of the computation."""
        self._frames.append([len(self._frames), len(self._open)])
        return len(self._frames) - 1

    def meet(self, depth: int) -> None:
        """The innermost computation has asked for one that is under way."""
        self._frames[-1][0] = min(self._frames[-1][0], depth)

    def leave(self, memo: Memo) -> None:
        head, start = self._frames.pop()
        if head < len(self._frames):
            self._open.append(memo)
            for each in self._open[start:]:
                each.head = head
            self.meet(head)
            return
        if len(self._open) > start:
            self.is_any = True
            memo.used |= self._mark
        for each in self._open[start:]:
            each.files, each.used, each.added_to, each.head = memo.files, memo.used, None, None
        del self._open[start:]
