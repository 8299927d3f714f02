"""Python source as logical lines, many times faster than reading all its tokens."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from stripelint.syntax.lexicon import STRING
from stripelint.syntax.tokens import Kind, Token, tokenise

_MAX_BRACKETS = 4


class Line(NamedTuple):
    """It may hold nothing but a comment."""

    start: int
    """The offset of its indentation."""
    end: int
    """The offset at which its code ends, before a last comment. Without code, `start`."""
    first: int
    """The number of the line that `start` is in."""
    last: int
    comments: tuple[Token, ...]


def logical_lines(text: str) -> Iterator[Line]:
    """Divide text whose lines end in LF as `tokenise` does, and leave out the blank lines."""
    match, start, number = _plain_line().match, 0, 1
    while start < len(text):
        if plain := match(text, start):
            code, comment = plain.groups()
            last, stop = number + code.count("\n"), plain.end()
            comments: tuple[Token, ...] = ()
            if comment:
                column = plain.start(2) - text.rfind("\n", 0, plain.start(2))
                comments = (Token(Kind.COMMENT, comment, last, column, 0),)
            if code or comment:
                yield Line(start, plain.end(1) if code else start, number, last, comments)
        else:
            line, stop = _scanned(text, start, number)
            last = line.last
            yield line
        start, number = stop, last + 1


def tokens_of(text: str, start: int, number: int) -> Iterator[Token]:
    """The tokens of one logical line, up to and with its end."""
    for token in tokenise(text, start, number):
        yield token
        if token.kind is Kind.END:
            return


def _scanned(text: str, start: int, number: int) -> tuple[Line, int]:
    *tokens, end = tokens_of(text, start, number)
    stop = start
    for _ in range(end.line - number):
        stop = text.index("\n", stop) + 1
    stop += end.column
    comments = tuple(each for each in tokens if each.kind is Kind.COMMENT)
    code_end = stop - 1 if len(comments) < len(tokens) else start
    return Line(start, code_end, number, end.line, comments), stop


@cache
def _plain_line() -> re.Pattern[str]:
    """One with no f-string, no comment between brackets, and nothing that is left open."""
    part = string = rf"(?<![fFtT])(?<![fFtT][rR])(?:{STRING})"
    for _ in range(_MAX_BRACKETS):
        part = rf"""{string}|[(\[{{](?:[^"'#()\[\]{{}}]++|{part})*+[)\]}}]"""
    code = rf"""(?:[^"'#()\[\]{{}}\\\n]++|{part})*+"""
    return re.compile(rf"[^\S\n]*+({code})(#[^\n]*+)?(?:\n|\Z)", re.DOTALL)
