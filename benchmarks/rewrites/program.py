"""A project while it is being rewritten."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import TypeAlias

from benchmarks.rewrites import nodes
from benchmarks.rewrites.imports import Imports
from benchmarks.rewrites.source import Note, Notes, Origin, Place, Source, parse

PAYMENTS = re.compile(
    r"stripe|webhook|payment_intent|checkout\.session|customer\.subscription|[\"'](?:invoice|charge)\.",
    re.IGNORECASE,
)


class Original:
    """The texts of a project, by path, and the Python files among them that are to be rewritten."""

    def __init__(self, files: Mapping[str, str], focus: Collection[str] | None = None) -> None:
        self.files = files
        self.focus = sorted(p for p in (files if focus is None else focus) if p.endswith(".py"))
        self._sources: dict[str, Source] = {}

    def start(self, place: Place) -> Place:
        """Where the clause that holds a line begins."""
        return Place(place.path, self._source(place.path).starts.get(place.line, place.line))

    def functions_at(self, place: Place) -> set[str]:
        return {
            function.name
            for function in nodes.functions(self._source(place.path).tree)
            if function.lineno <= place.line <= (function.end_lineno or 0)
        }

    def _source(self, path: str) -> Source:
        if path not in self._sources:
            tree = parse(self.files.get(path, "")) if path.endswith(".py") else None
            self._sources[path] = Source(path, tree or ast.Module([], []))
        return self._sources[path]


@dataclass(frozen=True)
class Rewritten:
    original: Original
    places: int
    """How many places were changed."""
    folders: tuple[str, ...]
    """Each holds a copy of the original, and the first is the project. Empty, or ending in `/`."""
    texts: Mapping[str, str]
    """The files that differ from those copies."""
    origins: Mapping[str, Mapping[int, Origin]]
    """By path and line, for each of the project's files that was rewritten or generated."""

    def files(self) -> dict[str, str]:
        texts = self.original.files.items()
        return {f + path: text for f in self.folders for path, text in texts} | dict(self.texts)

    def origin(self, place: Place) -> Origin | None:
        """None in a neighbour. A generated line that stands for nothing is its own origin."""
        path = place.path.removeprefix(self.folders[0])
        if not place.path.startswith(self.folders[0]):
            return None
        if path in self.origins:
            return self.origins[path].get(place.line, Origin(place))
        if place.path in self.texts and path not in self.original.files:
            return None
        if place.path.startswith(self.folders[1:]):
            return None
        return Origin(self.original.start(Place(path, place.line)))


class Program:
    def __init__(self, original: Original, seed: int) -> None:
        self.original = original
        self.random = Random(seed)
        self.imports = Imports(original.files)
        self.notes: Notes = defaultdict(Note)
        self.folders = [""]
        self.texts: dict[str, str] = {}
        """Files that are given as text: those that are not Python, and the neighbours'."""
        self.places = 0
        self._sources: dict[str, Source | None] = {}
        self._focus = list(original.focus)
        self._changed: dict[str, Source] = {}
        self._names: set[str] = set()

    def source(self, path: str) -> Source | None:
        """None for a file that does not parse, which is kept as it is."""
        if path not in self._sources:
            text = self.original.files[path]
            tree = parse(text)
            self._sources[path] = source = Source(path, tree, text) if tree else None
            if source:
                source.take_notes(self.notes)
        return self._sources[path]

    def sources(self) -> list[Source]:
        """The files to rewrite, with those that earlier rewrites made."""
        return [source for path in self._focus if (source := self.source(path))]

    def create(self, path: str, body: list[ast.stmt]) -> Source:
        self._sources[path] = self._changed[path] = source = Source(path, ast.Module(body, []))
        self._focus.append(path)
        return source

    def changed(self, source: Source, places: int = 1) -> None:
        if places:
            self._changed[source.path] = source
            self.places += places

    def stands_for(self, new: ast.AST, old: ast.AST) -> None:
        self.notes[new].origin = self.notes[old].origin

    def fresh(self) -> str:
        """A meaningless name. It has no vowels, so that it cannot spell a word by chance."""
        while (name := "".join(self.random.choices("bcdfghjklmnpqrtvwxz", k=8))) in self._names:
            pass
        self._names.add(name)
        return name

    def on_paths(self) -> set[nodes.Function]:
        """The functions that speak of payments, and all that they may call, going by names."""
        by_name = defaultdict(list)
        for source in self.sources():
            for function in nodes.functions(source.tree):
                by_name[function.name].append(function)
        pending = [f for each in by_name.values() for f in each if PAYMENTS.search(ast.unparse(f))]
        found = set(pending)
        while pending:
            for name in nodes.spelled(pending.pop()):
                pending += by_name.get(name, ())
                found.update(by_name.pop(name, ()))
        return found

    @cached_property
    def words(self) -> dict[str, list[str]]:
        """For each word of the original, the files that hold it."""
        index = defaultdict(list)
        for path, text in self.original.files.items():
            for word in set(re.findall(r"\w+", text)):
                index[word].append(path)
        return dict(index)

    def finish(self) -> Rewritten:
        texts, origins = dict(self.texts), {}
        for path, source in self._changed.items():
            texts[self.folders[0] + path], origins[path] = source.render(self.notes)
        return Rewritten(self.original, self.places, tuple(self.folders), texts, origins)


Rewrite: TypeAlias = Callable[[Program], None]


def apply(rewrites: Iterable[Rewrite], original: Original, seed: int) -> Rewritten:
    program = Program(original, seed)
    for rewrite in rewrites:
        rewrite(program)
    return program.finish()
