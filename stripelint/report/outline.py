"""Where the statements and comments of a file lie."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from stripelint.project import Project, SourceError
from stripelint.syntax.lines import Line, logical_lines, tokens_of
from stripelint.syntax.tokens import Kind, Token

_COMPOUND = frozenset(
    {"async", "case", "class", "def", "elif", "else", "except", "finally", "for", "if", "match"}
    | {"try", "while", "with"}
)


class Statement:
    """A logical line: a simple statement, a decorator, or the header of a compound statement."""

    def __init__(self, text: str, line: Line) -> None:
        self._text = text
        self._line = line
        self.last = line.last

    @cached_property
    def tokens(self) -> tuple[Token, ...]:
        found = tokens_of(self._text, self._line.start, self._line.first)
        return tuple(each for each in found if each.kind not in (Kind.COMMENT, Kind.END))

    @property
    def first(self) -> int:
        return self.last if self._line.first == self.last else self.tokens[0].line

    @property
    def is_decorator(self) -> bool:
        return self.tokens[0][:2] == (Kind.SYMBOL, "@")

    @property
    def is_definition(self) -> bool:
        return any(token[:2] == (Kind.WORD, "def") for token in self.tokens[:2])

    @property
    def is_compound(self) -> bool:
        return self.tokens[0].kind is Kind.WORD and self.tokens[0].text in _COMPOUND

    def parts(self) -> Iterator[tuple[Token, ...]]:
        """Split `if a: b; c` where a formatter would."""
        in_header = self.is_compound
        start = 0
        for index, token in enumerate(self.tokens):
            separator = ":" if in_header else ";"
            if token[:2] == (Kind.SYMBOL, separator) and not token.depth:
                if index > start:
                    yield self.tokens[start:index]
                start, in_header = index + 1, False
        if start < len(self.tokens):
            yield self.tokens[start:]


class Outline:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        found = list(logical_lines(text))
        self.comments = [comment for each in found for comment in each.comments]
        self.statements = [Statement(text, each) for each in found if each.end > each.start]

    def at(self, line: int) -> Statement | None:
        """Return the statement that a line is part of."""
        statement = self.following(line)
        return statement if statement and statement.first <= line else None

    def following(self, line: int) -> Statement | None:
        """Return the first statement that ends on or after a line."""
        index = self._index(line)
        return self.statements[index] if index < len(self.statements) else None

    def preceding(self, line: int) -> Statement | None:
        """Return the last statement that ends before a line."""
        index = self._index(line)
        return self.statements[index - 1] if index else None

    def reach(self, statement: Statement) -> range:
        """Return a statement's lines. A definition and its decorators count as one statement."""
        first = last = statement
        while (above := self.preceding(first.first)) and above.is_decorator:
            first = above
        while last.is_decorator and (below := self.following(last.last + 1)):
            last = below
        return range(first.first, last.last + 1)

    def enclosing(self, statement: Statement) -> Iterator[Statement]:
        """Yield the headers of the blocks that hold a statement, from the inside out."""
        indent = self._indent(statement)
        above: Statement | None = statement
        while indent and above and (above := self.preceding(above.first)):
            if self._indent(above) < indent:
                indent = self._indent(above)
                yield above

    def defines(self, qualname: str) -> bool:
        """Whether a function of this name is here. The empty name stands for the module."""
        names = {name for name in qualname.split(".") if name.isidentifier()}
        defined = (
            name.text
            for statement in self.statements
            for word, name in pairwise(statement.tokens[:3])
            if word.text in ("def", "class")
        )
        return bool(self.statements) and names.issubset(defined)

    def code(self, line: int) -> str:
        """Return a line without its comment."""
        index = bisect_left(self.comments, line, key=lambda comment: comment.line)
        ends = [each.column - 1 for each in self.comments[index : index + 1] if each.line == line]
        return self.lines[line - 1][: ends[0]].rstrip() if ends else self.lines[line - 1]

    def _indent(self, statement: Statement) -> int:
        line = self.lines[statement.first - 1]
        return len(line) - len(line.lstrip())

    def _index(self, line: int) -> int:
        return bisect_left(self.statements, line, key=lambda statement: statement.last)


class Outlines(dict[str, Outline]):
    """A project's outlines by file, made on first use. Only readable Python has any content."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def __missing__(self, file: str) -> Outline:
        try:
            text = self._project.text(file) if self._project.is_python(file) else ""
        except SourceError:
            text = ""
        return self.setdefault(file, Outline(text))
