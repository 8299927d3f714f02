"""Where the statements and comments of a file lie."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from stripelint.project import Project, SourceError
from stripelint.syntax.tokens import Kind, Token, tokenise

_COMPOUND = frozenset(
    {"async", "case", "class", "def", "elif", "else", "except", "finally", "for", "if", "match"}
    | {"try", "while", "with"}
)


@dataclass(frozen=True, slots=True)
class Statement:
    """A logical line: a simple statement, a decorator, or the header of a compound statement."""

    tokens: tuple[Token, ...]
    last: int

    @property
    def first(self) -> int:
        return self.tokens[0].line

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
        self.comments: list[Token] = []
        self.statements: list[Statement] = []
        tokens: list[Token] = []
        for token in tokenise(text):
            if token.kind is Kind.COMMENT:
                self.comments.append(token)
            elif token.kind is not Kind.END:
                tokens.append(token)
            elif tokens:
                self.statements.append(Statement(tuple(tokens), token.line))
                tokens.clear()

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
