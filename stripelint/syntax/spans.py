"""Finds the function bodies that can be lowered later, without parsing the file.

Most functions are never entered, and their bodies are most of what libcst would have to parse. A
file or a function that is in any way unusual is left to be lowered at once.
"""

from __future__ import annotations

import re
import symtable
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from stripelint.syntax.builder import Span
from stripelint.syntax.lexicon import CODE, COMMENT, STRING
from stripelint.syntax.limits import MAX_ELIFS, check_limits
from stripelint.syntax.skim import IrregularError, skim

# No valid statement this short, with brackets as shallow as `CODE` takes, can pass a limit.
_SURELY_SHALLOW = 500
_STATEMENT = re.compile(
    rf"(?:[ \t]*+(?:{COMMENT})?\n)*+(?P<indent>[ \t]*+)(?P<code>{CODE})(?:{COMMENT})?(?:\n|\Z)"
)
_DEFINITION = re.compile(r"(?P<function>(?:async[ \t]+)?def\b)|class\b")
_BARE_STRING = re.compile(rf"[rRbBuU]{{0,2}}(?:{STRING})[ \t]*")
# libcst refuses `(a): int`, and the string of a quoted annotation is read as code.
_UNUSUAL = re.compile(r"""[(\f\\]|type[ \t]+\w|[\w.]+[ \t]*:[ \t]*["']""")
_WILDCARD = re.compile(rf"({STRING})|\b_\b(?!\()")
_SOFT_KEYWORD = re.compile(r"(?:match|case)\b(?=.*:[ \t]*\Z)", re.DOTALL)


@dataclass(slots=True)
class _Candidate:
    header: int
    start: int
    indent: int
    statements: list[re.Match[str]] = field(default_factory=list)


def find_spans(text: str) -> list[Span]:
    """Gives the bodies to put off, in order. All of them are valid Python.

    Raises `LoweringError` or `IrregularError` if the file has to be lowered whole.
    """
    if text.count("elif") > MAX_ELIFS:
        raise IrregularError
    spans = [span for each in _candidates(text) if (span := _span(each))]
    if _are_valid(text, spans):
        return spans
    return [span for span in spans if _are_valid(text, [span])]


def _statements(text: str) -> Iterator[re.Match[str]]:
    offset = 0
    while offset < len(text):
        statement = _STATEMENT.match(text, offset)
        if statement is None or statement["code"].startswith(("\f", "\\")):
            raise IrregularError
        offset = statement.end()
        if statement["code"]:
            yield statement


def _candidates(text: str) -> Iterator[_Candidate]:
    """The functions that stand in nothing but classes, with their bodies on lines of their own."""
    # The indentation of the statements around this one, and whether all up to each are classes.
    around: list[tuple[int, bool]] = []
    current: _Candidate | None = None
    for statement in _statements(text):
        indent = len(statement["indent"].expandtabs())
        if current and indent > current.indent:
            current.statements.append(statement)
            continue
        if current:
            yield current
            current = None
        while around and around[-1][0] >= indent:
            around.pop()
        code = statement["code"]
        definition = _DEFINITION.match(code) if not around or around[-1][1] else None
        if definition and definition["function"] and code.rstrip().endswith(":"):
            current = _Candidate(statement.start("code"), statement.end(), indent)
        else:
            around.append((indent, definition is not None and not definition["function"]))
    if current:
        yield current


def _span(candidate: _Candidate) -> Span | None:
    pieces = []
    for statement in candidate.statements:
        code = statement["code"]
        if _BARE_STRING.fullmatch(code):
            continue
        if _UNUSUAL.match(code):
            return None
        if len(code) > _SURELY_SHALLOW:
            check_limits(code)
        if keyword := _SOFT_KEYWORD.match(code):
            rest = code[keyword.end() :]
            code = _WILDCARD.sub(r"\1", rest) if keyword[0] == "case" else rest
        pieces.append(code)
    if not pieces:
        return None
    try:
        vocabulary, keywords = skim(";".join(pieces))
    except IrregularError:
        return None
    # These say something about the function that is needed before it is entered.
    if not keywords.isdisjoint(("class", "def", "global", "nonlocal", "yield")):
        return None
    indent, end = candidate.statements[0]["indent"], candidate.statements[-1].end("code")
    return Span(candidate.header, candidate.start, end, indent, vocabulary, "lambda" in keywords)


def _are_valid(text: str, spans: list[Span]) -> bool:
    """A syntax error is reported even where the analysis never goes.

    Python's own parser is ten times as fast as libcst. What it refuses may just be newer than it
    is, so libcst has the last word on that.
    """
    bodies = "".join(f"async def _():\n{text[span.start : span.end]}\n" for span in spans)
    try:
        with warnings.catch_warnings(action="ignore"):
            symtable.symtable(bodies, "<bodies>", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
