"""From places in the text that was analysed to places in the text that the editor has now."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from functools import cached_property
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from pygls.workspace import PositionCodec

from stripelint.findings import Finding
from stripelint.server.buffers import BOM, LINE_END
from stripelint.server.workspace import Texts


class Document(NamedTuple):
    uri: str
    text: str
    version: int | None = None


class Editor(NamedTuple):
    """What the client has open, and how it counts and names things."""

    documents: Mapping[Path, Document]
    """By real path."""
    folders: Mapping[Path, Path]
    """From a real path to the client's name for it, which may lead through a link."""
    codec: PositionCodec

    def uri(self, file: Path) -> str:
        if file in self.documents:
            return self.documents[file].uri
        for real, named in self.folders.items():
            if file.is_relative_to(real):
                return (named / file.relative_to(real)).as_uri()
        return file.as_uri()


class Page:
    """One file, then and now. Lines count from 1 and offsets, in characters, from 0."""

    def __init__(self, uri: str, analysed: str, current: str, codec: PositionCodec) -> None:
        self.uri = uri
        self.analysed = analysed
        self._codec = codec
        self._mark = BOM if current.startswith(BOM) else ""
        self._line_end = found[0] if (found := LINE_END.search(current)) else "\n"
        self._then = analysed.split("\n")
        self._now = LINE_END.split(current.removeprefix(BOM))

    @property
    def is_current(self) -> bool:
        return self._then == self._now

    def is_intact(self, line: int) -> bool:
        index = self._clamp(line)
        return self._now[self._moved[index]] == self._then[index]

    def position(self, line: int, offset: int | None) -> types.Position:
        """Without an offset, the end of the line."""
        index = self._moved[self._clamp(line)]
        text = self._now[index]
        before = text.rstrip() if offset is None else text[:offset]
        mark = self._mark if index == 0 else ""
        return types.Position(index, self._codec.client_num_units(mark + before))

    def rest_of_line(self, line: int, column: int) -> types.Range:
        start = self.position(line, max(column - 1, 0))
        return types.Range(start, max(start, self.position(line, None)))

    def span(self, finding: Finding) -> types.Range:
        """The code that the command underlines."""
        marked = [each for each in finding.excerpt if each.end]
        if not marked:
            return self.rest_of_line(finding.line, finding.column)
        first, last = marked[0], marked[-1]
        start = self.position(first.number, first.start)
        end = self.position(last.number, last.end if self.is_intact(last.number) else None)
        return types.Range(start, max(start, end))

    def insertion(self, line: int, text: str) -> types.TextEdit:
        """Put a line of text above a line, indented alike."""
        below = self._then[self._clamp(line)]
        indent = below[: len(below) - len(below.lstrip())]
        start = self.position(line, 0)
        return types.TextEdit(types.Range(start, start), indent + text + self._line_end)

    def replacement(self, before: str, after: str) -> types.TextEdit:
        """The shortest edit from one text to another. The first has the analysed text's lines."""
        start = _shared(before, after)
        kept = _shared(before[start:][::-1], after[start:][::-1])

        def at(offset: int) -> types.Position:
            line_start = before.rfind("\n", 0, offset) + 1
            return self.position(before.count("\n", 0, offset) + 1, offset - line_start)

        text = after[start : len(after) - kept].replace("\n", self._line_end)
        return types.TextEdit(types.Range(at(start), at(len(before) - kept)), text)

    def _clamp(self, line: int) -> int:
        return min(max(line, 1), len(self._then)) - 1

    @cached_property
    def _moved(self) -> list[int]:
        """For each line's index then, its index now, or that of what took its place."""
        if self.is_current:
            return list(range(len(self._then)))
        changes = SequenceMatcher(None, self._then, self._now).get_opcodes()
        return [
            min(start + step, max(start, end - 1), len(self._now) - 1)
            for _, old_start, old_end, start, end in changes
            for step in range(old_end - old_start)
        ]


class Pages(dict[str, Page]):
    """The pages that some results point into, by the path that they spell, made on first use."""

    def __init__(self, texts: Texts, editor: Editor) -> None:
        self._texts = texts
        self._editor = editor

    def __missing__(self, path: str) -> Page:
        file = self._texts.files[path]
        analysed = self._texts.by_file[file]
        document = self._editor.documents.get(file)
        current = document.text if document else analysed
        page = Page(self._editor.uri(file), analysed, current, self._editor.codec)
        return self.setdefault(path, page)


def _shared(one: str, other: str) -> int:
    """The length of the start that two texts have in common."""
    return sum(takewhile(bool, map(eq, one, other)))
