"""Search the code of many files without parsing them. Comments and docstrings do not count."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from stripelint.project.comments import is_plainly_code, without_comments
from stripelint.project.literals import Literals
from stripelint.project.needles import candidates
from stripelint.project.reading import SourceError, TooLargeError, search_large_file, searchable
from stripelint.project.references import AFTER_NAME, references

# Each starts with a literal, which `re` finds several times faster than `^` or `\b`.
_DEFINITIONS = (
    re.compile(rb"def(?<!\wdef)[ \t]+([\w\x80-\xff]+)[ \t]*[(\[]"),
    re.compile(rb"class(?<!\wclass)[ \t]+([\w\x80-\xff]+)[ \t]*[(\[:]"),
)


class Query(NamedTuple):
    """A question that each file answers by itself, with yes or no."""

    kind: str
    """`word`, `pattern`, `definition`, `reference`, or `comment` for a pattern anywhere."""
    text: str
    """A pattern is held as its Latin-1 text."""
    flags: int = 0

    @classmethod
    def of(cls, pattern: re.Pattern[bytes]) -> "Query":
        return cls("pattern", pattern.pattern.decode("latin-1"), pattern.flags)

    @classmethod
    def word(cls, word: str, *, ignore_case: bool = False) -> "Query":
        return cls("word", word, int(re.IGNORECASE) if ignore_case else 0)

    @classmethod
    def referring(cls, names: Iterable[str]) -> "Query":
        """Ask for the files that name a module of which one part ends in one of these names."""
        usable = sorted(name for name in set(names) if name.isidentifier() and name.isascii())
        return cls("reference", "|".join(usable) or "(?!)")


class Haystack:
    def __init__(
        self, root: str, files: Iterable[str], load: Callable[[str], bytes | SourceError]
    ) -> None:
        self._root = root
        loaded = {file: load(file) for file in files}
        self._exact = {
            file: searchable(data) for file, data in loaded.items() if isinstance(data, bytes)
        }
        self._large = [file for file, data in loaded.items() if isinstance(data, TooLargeError)]
        self._literals = Literals(self._exact)
        self._bare: dict[str, bytes] = {}

    def search(self, query: Query) -> list[str]:
        if query.kind == "definition":
            name = query.text.encode(errors="replace")
            defining = self._definitions.get(name, ())
            return [file for file in defining if self._defines(file, name)]
        if query.kind == "reference":
            return self._referring(query.text)
        if query.kind == "word":
            word = query.text.encode(errors="replace")
            files = self._holding(word, bool(query.flags), self._exact)
            found = [file for file in files if self._is_in_code(file, word, query.flags)]
            source = re.escape(word)
        else:
            source = query.text.encode("latin-1")
            is_raw = query.kind == "comment"
            found = self._matching(source, query.flags, is_raw=is_raw) if self._exact else []
        return found + [
            file
            for file in self._large
            if search_large_file(f"{self._root}/{file}", re.compile(source, query.flags))
        ]

    def _holding(self, text: bytes, ignores_case: bool, among: Collection[str]) -> list[str]:
        if ignores_case:
            return self._lowered.holding(text.lower(), among)
        return self._literals.holding(text, among)

    def _matching(self, source: bytes, flags: int, *, is_raw: bool = False) -> list[str]:
        files = candidates(source, flags, self._exact, self._holding)
        if not files:
            return []
        pattern = re.compile(source, flags)
        return [
            file
            for file in files
            if (match := pattern.search(self._exact[file]))
            if is_raw or self._is_code(file, match) or pattern.search(self._code(file))
        ]

    def _is_code(self, file: str, match: re.Match[bytes]) -> bool:
        return b"#" not in match[0] and is_plainly_code(self._exact[file], match.start())

    def _is_in_code(self, file: str, word: bytes, flags: int) -> bool:
        data = self._lowered.data[file] if flags else self._exact[file]
        word = word.lower() if flags else word
        if is_plainly_code(data, data.find(word)):
            return True
        return word in (self._code(file).lower() if flags else self._code(file))

    def _defines(self, file: str, name: bytes) -> bool:
        header = re.compile(rb"(?:def|class)[ \t]+%b\b" % re.escape(name))
        match = header.search(self._exact[file])
        return match is None or self._is_code(file, match) or bool(header.search(self._code(file)))

    def _code(self, file: str) -> bytes:
        if file not in self._bare:
            self._bare[file] = without_comments(self._exact[file])
        return self._bare[file]

    def _referring(self, endings: str) -> list[str]:
        ending = re.compile(rf"(?:{endings})\b")
        return [
            file
            for file in self._matching(rb"(?:%b)%b" % (endings.encode(), AFTER_NAME), re.MULTILINE)
            if any(ending.search(each.name) for each in references(self._exact[file]))
        ]

    @cached_property
    def _lowered(self) -> Literals:
        return Literals({file: data.lower() for file, data in self._exact.items()})

    @cached_property
    def _definitions(self) -> dict[bytes, list[str]]:
        index = defaultdict(list)
        for file, data in self._exact.items():
            for name in {name for pattern in _DEFINITIONS for name in pattern.findall(data)}:
                index[name].append(file)
        return index
