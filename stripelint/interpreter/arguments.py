"""The arguments of one call."""

from __future__ import annotations

from dataclasses import dataclass, field

from stripelint.graph.values import Record, Value
from stripelint.interpreter.state import State


@dataclass(slots=True)
class Arguments:
    positional: list[Value] = field(default_factory=list)
    keywords: dict[str, Value] = field(default_factory=dict)
    more_positional: Value | None = None
    """A `*value` whose length is not known."""
    more_keywords: tuple[Value, ...] = ()
    """Each `**value` whose keys are not known."""

    def get(self, position: int | None, *names: str) -> Value | None:
        for name in names:
            if name in self.keywords:
                return self.keywords[name]
        if position is not None and position < len(self.positional):
            return self.positional[position]
        return None

    def all(self) -> tuple[Value, ...]:
        more = (self.more_positional,) if self.more_positional else ()
        return (*self.positional, *self.keywords.values(), *more, *self.more_keywords)

    def after(self, count: int, *dropped: str) -> Arguments:
        keywords = {name: value for name, value in self.keywords.items() if name not in dropped}
        return Arguments(
            self.positional[count:], keywords, self.more_positional, self.more_keywords
        )

    def preceded_by(self, *values: Value) -> Arguments:
        return Arguments(
            [*values, *self.positional], self.keywords, self.more_positional, self.more_keywords
        )

    def frozen(self, state: State) -> Arguments:
        return Arguments(
            [state.freeze(value) for value in self.positional],
            {name: state.freeze(value) for name, value in self.keywords.items()},
            self.more_positional,
            self.more_keywords,
        )

    def record(self) -> Record:
        return Record(tuple(self.keywords.items()), self.more_keywords)
