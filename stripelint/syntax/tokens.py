"""Python source as tokens.

`tokenize` knows only the syntax of the running interpreter, and gives up on a broken file. This
scanner reads nested f-strings and t-strings on any version, and never fails.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import NamedTuple


class Kind(Enum):
    WORD = auto()
    """A name, a keyword or digits."""
    SYMBOL = auto()
    STRING = auto()
    """The text between the quotes; in an f-string, each stretch between fields."""
    COMMENT = auto()
    END = auto()
    """The end of a logical line."""


class Token(NamedTuple):
    kind: Kind
    text: str
    line: int
    column: int
    depth: int
    """How many brackets and f-string fields are open around it."""


@dataclass(frozen=True, slots=True)
class _Literal:
    """An open string, or the format specification of one of its fields."""

    quote: str
    has_fields: bool
    is_specification: bool = False


_FIELD = "field"
_CODE = re.compile(
    r"""
      (?P<space>[^\S\n]+|\\\n)
    | (?P<comment>\#.*)
    | (?P<prefix>(?i:[ftb]r?|r[ftb]?|u)?)(?P<quote>'{3}|"{3}|'|")
    | (?P<word>\w+)
    | (?P<symbol>[\s\S])
    """,
    re.VERBOSE,
)


def tokenise(text: str, start: int = 0, line: int = 1) -> Iterator[Token]:
    """Yield the tokens of text whose lines end in LF. Lines and columns count from 1.

    `start` is the offset of a logical line to begin with, and `line` its number.
    """
    opened: list[_Literal | str] = []
    position = line_start = start
    kind: Kind | None
    while position < len(text):
        depth = len(opened)
        if opened and isinstance(literal := opened[-1], _Literal):
            kind, value, end = _read_literal(text, position, literal, opened)
        else:
            kind, value, end = _read_code(text, position, opened)
        if kind:
            depth = min(depth, len(opened))
            yield Token(kind, value, line, position - line_start + 1, depth)
        if breaks := text.count("\n", position, end):
            line += breaks
            line_start = text.rindex("\n", position, end) + 1
        position = end
    yield Token(Kind.END, "", line, position - line_start + 1, 0)


def _read_code(
    text: str, position: int, opened: list[_Literal | str]
) -> tuple[Kind | None, str, int]:
    match = _CODE.match(text, position)
    assert match  # The last alternative takes any character.
    value, kind = match[0], None
    if match["quote"]:
        opened.append(_Literal(match["quote"], not set("fFtT").isdisjoint(match["prefix"])))
    elif match["comment"]:
        kind = Kind.COMMENT
    elif match["word"]:
        kind = Kind.WORD
    elif value == "\n":
        kind = None if opened else Kind.END
    elif match["symbol"]:
        kind = Kind.SYMBOL
        if value in "([{":
            opened.append(value)
        elif value in ")]}" and opened:
            opened.pop()
        elif value == ":" and opened and opened[-1] == _FIELD:
            opened.pop()
            outer = opened[-1]
            assert isinstance(outer, _Literal)  # Only a literal opens a field.
            opened.append(_Literal(outer.quote, has_fields=True, is_specification=True))
    return kind, value, match.end()


def _read_literal(
    text: str, position: int, literal: _Literal, opened: list[_Literal | str]
) -> tuple[Kind, str, int]:
    match = _body(literal).match(text, position)
    assert match  # The pattern also matches nothing.
    end = match.end()
    if text.startswith("{", end):
        opened.append(_FIELD)
        return Kind.STRING, match[0], end + 1
    opened.pop()
    closer = "}" if literal.is_specification else literal.quote
    return Kind.STRING, match[0], end + len(closer) if text.startswith(closer, end) else end


@cache
def _body(literal: _Literal) -> re.Pattern[str]:
    """Match up to a literal's end or its next field. One that is left open ends with its line."""
    stops = [literal.quote, *(["\n"] if len(literal.quote) == 1 else [])]
    escapes = [r"\\[^{}]"]
    if literal.is_specification:
        stops.append("[{}]")
    elif literal.has_fields:
        stops.append(r"\{")
        escapes.append(r"\{\{")
    return re.compile(f"(?:{'|'.join(escapes)}|(?!{'|'.join(stops)}).)*+", re.DOTALL)
