"""The source that is quoted under a finding: its statement, and the blocks that hold it.

Mere neighbours and comments are never quoted. They explain less, and are where other secrets lie.
"""

import keyword
from bisect import bisect_left

from stripelint.findings import Analysis, Finding, QuotedLine
from stripelint.report.outline import Outline, Outlines, Statement
from stripelint.report.selection import UNANALYSED_FILE
from stripelint.syntax.secrets import conceal
from stripelint.syntax.tokens import Kind, Token

_AT_SECRET = "PAY103"
_INNER_BLOCKS = 2
_OWN_LINES = 7
_BARE = ("try", "else", "finally")
_VALUES = ("True", "False", "None", "await")


class Excerpts:
    """Quotes the files of one project, with secrets concealed."""

    def __init__(self, analysis: Analysis, outlines: Outlines) -> None:
        self._outlines = outlines
        self._secrets = analysis.secrets
        self._holding = {(f.path, f.line) for f in analysis.findings if f.code == _AT_SECRET}
        self._concealed: dict[tuple[str, int], list[str]] = {}

    def of(self, finding: Finding) -> tuple[QuotedLine, ...]:
        """Return the lines in order. A finding that is not on code has none."""
        # What lies in a file that does not parse is unknown, so none of it is quoted.
        if finding.code == UNANALYSED_FILE:
            return ()
        outline = self._outlines[finding.path]
        statement = outline.at(finding.line)
        if statement is None or finding.column > len(outline.code(finding.line)):
            return ()
        span = _span(outline, statement, finding)
        marked = sorted(span)
        marked[_OWN_LINES - 1 : -1] = []
        quoted = {each.first: each for each in _headers(outline, statement)}
        quoted |= dict.fromkeys((statement.first, *marked), statement)
        return tuple(
            QuotedLine(line, self._line(finding.path, each, line), *span.get(line, (0, 0)))
            for line, each in quoted.items()
        )

    def _line(self, path: str, statement: Statement, number: int) -> str:
        key = path, statement.first
        if key not in self._concealed:
            lines = range(statement.first, statement.last + 1)
            text = "\n".join(map(self._outlines[path].code, lines))
            holding = [n for n, line in enumerate(lines, start=1) if (path, line) in self._holding]
            self._concealed[key] = conceal(text, self._secrets, holding).split("\n")
        return self._concealed[key][number - statement.first]


def _headers(outline: Outline, statement: Statement) -> list[Statement]:
    """The function that holds a statement, and the innermost blocks in it that say something."""
    blocks: list[Statement] = []
    for block in outline.enclosing(statement):
        if block.is_definition:
            return [block, *blocks]
        if len(blocks) < _INNER_BLOCKS and block.tokens[0].text not in _BARE:
            blocks.insert(0, block)
    return blocks


def _span(outline: Outline, statement: Statement, finding: Finding) -> dict[int, tuple[int, int]]:
    """For each line of what starts at the finding, the offsets at which it starts and ends."""
    start = (finding.line, finding.column)
    tokens = statement.tokens
    tokens = tokens[bisect_left(tokens, start, key=lambda token: (token.line, token.column)) :]
    if not tokens:
        return {}
    is_whole = tokens[0] is statement.tokens[0]
    after = (each for each in tokens[1:] if _ends(each, tokens[0], statement, is_whole))
    stop = next(after, None)
    last = stop.line if stop else statement.last
    span = {}
    for number in range(finding.line, last + 1):
        text = outline.code(number)[: stop.column - 1 if stop and number == last else None]
        first = finding.column - 1 if number == finding.line else len(text) - len(text.lstrip())
        if first < (end := len(text.rstrip())):
            span[number] = (first, end)
    return span


def _ends(token: Token, first: Token, statement: Statement, is_whole: bool) -> bool:
    """Whether a token is past the statement, or the expression, that starts at another."""
    if token.kind is Kind.STRING or token.depth > first.depth:
        return False
    if is_whole:
        return token.text == ";" or (token.text == ":" and statement.is_compound)
    if token.kind is Kind.WORD:
        return keyword.iskeyword(token.text) and token.text not in _VALUES
    # A function is marked at its name.
    stops = ",:;(" if statement.is_definition and not first.depth else ",:;"
    return token.depth < first.depth or token.text in stops
