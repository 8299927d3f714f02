"""Which event types a run stands for.

A handler is run once for each class of event types that it treats alike. A run starts with every
type, and whenever the code would treat some of them differently, it goes on with the largest group
and leaves the others for later runs. Within a run the type is then as good as a constant, so dict
tables, `startswith` and `getattr` with a built name need no special handling.
"""

from collections.abc import Callable, Hashable
from typing import TypeVar

from stripelint.graph.values import OTHER, Const, PerType, Site

T = TypeVar("T", bound=Hashable)


class Scenarios:
    """The classes of event types of one entry point."""

    def __init__(self, types: tuple[str, ...]) -> None:
        self.types = types
        self.event_type = _identity(types)
        self.waiting: list[tuple[str, ...]] = []
        self.named: dict[str, Site | None] = {}
        """Each string that the type was compared with, and where it is written."""
        self._listed = frozenset(types) if OTHER in types else None

    def advance(self) -> bool:
        if not self.waiting:
            return False
        self.types = self.waiting.pop(0)
        self.event_type = _identity(self.types)
        return True

    def compared_with(self, literal: Const) -> None:
        text = literal.value
        if not isinstance(text, str) or not text or text in self.named:
            return
        self.named[text] = literal.site
        if self._listed is not None and text not in self._listed:
            self.waiting.append((text,))

    def decide(self, value: PerType, question: Callable[[object], T]) -> T:
        """Answer a question about a value, dropping the types for which the answer differs."""
        groups: dict[T, list[str]] = {}
        for name in self.types:
            groups.setdefault(question(value.table[name]), []).append(name)
        answer = max(groups, key=lambda key: (OTHER in groups[key], len(groups[key])))
        self.types = tuple(groups.pop(answer))
        self.waiting.extend(tuple(group) for group in groups.values())
        return answer


def _identity(types: tuple[str, ...]) -> PerType:
    return PerType({name: name for name in types}, is_identity=True)
