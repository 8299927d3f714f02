"""One Python file as a tree that keeps its comments, and remembers where each clause stood."""

import ast
import io
import re
import tokenize
import warnings
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from benchmarks.rewrites import nodes

_ENCODING = re.compile(r"#.*coding[:=]")


class Place(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class Origin(NamedTuple):
    """The clause of the original project that a clause is, or stands for."""

    place: Place
    callee: str = ""
    """For a generated layer, the name of the function behind it."""


@dataclass
class Note:
    """What a clause carries with it wherever it goes."""

    origin: Origin | None = None
    above: list[str] = field(default_factory=list)
    beside: list[str] = field(default_factory=list)


Notes = defaultdict[ast.AST, Note]


def parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return None


@dataclass(eq=False)
class Source:
    path: str
    tree: ast.Module
    text: str = ""
    """What the tree was parsed from. A generated file has none."""

    @cached_property
    def starts(self) -> dict[int, int]:
        """For each line of the text, the line of the clause that it belongs to."""
        return {
            n: nodes.line(each) for each in nodes.clauses(self.tree) for n in nodes.header(each)
        }

    def take_notes(self, notes: Notes) -> None:
        owners = {n: each for each in nodes.clauses(self.tree) for n in nodes.header(each)}
        for clause in nodes.clauses(self.tree):
            notes[clause].origin = Origin(Place(self.path, nodes.line(clause)))
        lines = sorted(owners)
        for token in tokenize.generate_tokens(io.StringIO(self.text).readline):
            number, comment = token.start[0], token.string
            # The file is written as UTF-8, whatever it was read as.
            if token.type != tokenize.COMMENT or (number <= 2 and _ENCODING.match(comment)):
                continue
            index = bisect_left(lines, number)
            note = notes[owners[lines[index]] if index < len(lines) else self.tree]
            (note.beside if number in owners else note.above).append(comment)

    def render(self, notes: Notes) -> tuple[str, dict[int, Origin]]:
        """The text of the tree as it is now, and the origin of each line that has one."""
        bare = ast.unparse(ast.fix_missing_locations(self.tree))
        lines = bare.split("\n")
        written = nodes.clauses(parse(bare) or ast.parse(bare))
        above: dict[int, list[str]] = {}
        origins: dict[int, Origin] = {}
        for clause, twin in zip(nodes.clauses(self.tree), written, strict=True):
            note, header = notes[clause], nodes.header(twin)
            above[header[0]] = note.above
            lines[header[-1] - 1] += "".join(f"  {comment}" for comment in note.beside)
            if note.origin:
                origins |= dict.fromkeys(header, note.origin)
        result: list[str] = []
        shifted = {}
        for number, text in enumerate(lines, 1):
            indent = text.removesuffix(text.lstrip())
            result += [*(indent + comment for comment in above.get(number, ())), text]
            if number in origins:
                shifted[len(result)] = origins[number]
        return "\n".join([*result, *notes[self.tree].above, ""]), shifted
