"""The little of a language that a routine needs: branches, returns and guarded blocks.

A reader cuts the text into lines, and keeps its expressions as text. A routine with anything else,
such as a loop, is not run, and leaves a gap. All its steps stand at the line that calls it.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol

from stripelint.graph.steps import Catch, Connection
from stripelint.graph.values import NONE, Caught, Const, Record, Seq, Site, Value
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import branches
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State, merge_alike
from stripelint.libraries import exceptions
from stripelint.libraries.stores import transactions

_MAX_LINES = 300
_MAX_DEPTH = 20
_MAX_PATHS = 4


class Word(Enum):
    DO = auto()
    RETURN = auto()
    RAISE = auto()
    IF = auto()
    ELSE_IF = auto()
    ELSE = auto()
    BEGIN = auto()
    ON_DUPLICATE = auto()
    END = auto()
    UNKNOWN = auto()


@dataclass
class Line:
    word: Word
    text: str = ""
    body: list[Line] = field(default_factory=list)
    clauses: list[Line] = field(default_factory=list)
    """The other arms of an `IF`, or the handler of a `BEGIN`."""


class Language(Protocol):
    def do(self, state: State, text: str) -> None: ...
    def value(self, state: State, text: str) -> Value: ...
    def test(self, state: State, text: str) -> Value: ...


_OWNERS = {
    **dict.fromkeys((Word.ELSE_IF, Word.ELSE), Word.IF),
    Word.ON_DUPLICATE: Word.BEGIN,
}


def nested(lines: Iterable[Line]) -> list[Line] | None:
    """Put each line into its block. `None` if they are no program that can be run."""
    blocks = [Line(Word.DO)]
    for number, line in enumerate(lines):
        top = blocks[-1]
        if line.word is Word.UNKNOWN or number > _MAX_LINES or len(blocks) > _MAX_DEPTH:
            return None
        if line.word is Word.END and len(blocks) > 1:
            blocks.pop()
        elif _OWNERS.get(line.word) is top.word:
            top.clauses.append(line)
        elif line.word in (Word.END, *_OWNERS):
            return None
        else:
            (top.clauses[-1] if top.clauses else top).body.append(line)
            blocks += [line] if line.word in (Word.IF, Word.BEGIN) else []
    return blocks[0].body if len(blocks) == 1 else None


@dataclass
class Call:
    m: Machine
    language: Language
    site: Site
    connection: Connection
    _returned: Outcomes = field(default_factory=list)

    def run(self, state: State, program: list[Line]) -> Outcomes:
        ended = self._block(program, [state])
        for after, value in self._returned:
            # The caller may branch on it, wherever the driver keeps it meanwhile.
            if isinstance(value, Const | Record | Seq):
                after.flags |= {(self.site, value)}
        return [*self._returned, *((each, NONE) for each in ended)]

    def _block(self, lines: list[Line], states: list[State]) -> list[State]:
        for line in lines:
            states = [after for state in states for after in self._line(line, state)]
            states = merge_alike(states) if len(states) > _MAX_PATHS else states
        return states

    def _line(self, line: Line, state: State) -> list[State]:
        match line.word:
            case Word.DO:
                self.language.do(state, line.text)
                return [state]
            case Word.IF:
                return self._branch([line, *line.clauses], state)
            case Word.BEGIN:
                return self._guard(line, state) if line.clauses else self._block(line.body, [state])
            case Word.RETURN:
                self._returned.append((state, self.language.value(state, line.text)))
            case _:
                self.m.throw(state, Caught(exceptions.STORE_FAULT))
        return []

    def _branch(self, arms: list[Line], state: State) -> list[State]:
        if not arms or arms[0].word is Word.ELSE:
            return self._block(arms[0].body, [state]) if arms else [state]
        tested = self.language.test(state, arms[0].text)
        holds, fails = branches.on_value(self.m, state, tested, self.site)
        done = self._block(arms[0].body, holds)
        return done + [after for each in fails for after in self._branch(arms[1:], each)]

    def _guard(self, block: Line, state: State) -> list[State]:
        """A block with a handler is a savepoint."""
        m, site = self.m, self.site
        catches = m.context.catches | {"UniqueViolation"}
        inner = m.context._replace(catches=catches, atomic=(*m.context.atomic, site))
        with m.collecting() as exits, m.within(inner):
            done = self._block(block.body, [state])
            caught = [each for each in exits if each.value == Caught(exceptions.DUPLICATE_KEY)]
            for each in caught:
                transactions.end(m, each.state, Kind.ROLLBACK, site, self.connection)
        m.exits += [each for each in exits if all(each is not other for other in caught)]
        for each in caught:
            m.emit(each.state, Catch(site=site, names=("UniqueViolation",), statement=site))
        return done + self._block(block.clauses[0].body, [each.state for each in caught])
