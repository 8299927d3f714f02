"""The project's code as IR, loaded only when the analysis asks for it."""

import weakref
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec import msgpack
from msgspec.structs import astuple

from stripelint.cache import digest
from stripelint.cache.board import Board
from stripelint.cache.trail import Lookup, Topic, Trail
from stripelint.project import Project, SourceError
from stripelint.syntax import ir, shapes
from stripelint.syntax.jobs import Failure, Urgency
from stripelint.syntax.loader import Definitions, Loader, Source

_MAX_NAMESAKES = 2
_ALL = -1
"""Stands for every segment of a module."""


class Problem(NamedTuple):
    reason: str
    line: int = 1
    column: int = 1


class Definition(NamedTuple):
    """A function, and the classes and functions that it stands in, outermost first."""

    path: str
    function: ir.Function
    within: tuple[ir.Function | ir.Class, ...]


class Address(NamedTuple):
    """Names a function or a class for as long as the segment that holds it says the same."""

    path: str
    segment: int
    place: int


class Program:
    """Whatever is read through it is noted on the trail, each time."""

    def __init__(
        self,
        project: Project,
        loader: Loader,
        checkpoint: Callable[["Program"], None] | None = None,
    ) -> None:
        self.project = project
        self._modules: dict[str, ir.Module | None] = {}
        self.failures: dict[str, Failure] = {}
        self.trail = Trail()
        self.sources: dict[str, Source] = {}
        self._loader = loader
        self._checkpoint = checkpoint
        self._first: frozenset[str] = frozenset()
        self._called: set[str] = set()
        self._uncalled: dict[str, list[tuple[Source, ir.Function]]] = {}
        self._definitions: dict[str, list[Definition]] = {}
        self._imports: dict[str, list[ir.Import]] = {}
        self._shapes: dict[str, bytes] = {}
        self._segments: dict[tuple[str, int], Definitions] = {}
        self._put_off: dict[str, list[ir.Function]] = {}
        self._addresses: dict[ir.Function | ir.Class, Address] = {}
        self._spelling: dict[tuple[str, str], list[int]] = {}

    def record(self, trail: Trail) -> None:
        self.trail = self.project.trail = trail

    @property
    def read(self) -> dict[str, list[int]]:
        """The modules that the work so far rests on, recalled work too, and which segments."""
        segments: dict[str, list[int]] = {}
        for each in self.trail.among(self.trail.used):
            if each.topic in (Topic.OUTLINE, Topic.BODY, Topic.SPELLING):
                number = _ALL if each.topic is Topic.SPELLING else each.number
                segments.setdefault(each.path, []).append(number)
        return dict(sorted(segments.items()))

    def may_rest_on(self, path: str) -> bool:
        return path in self._modules or path in self._shapes

    def know(self, shapes: Mapping[str, bytes]) -> None:
        """Take the shapes of some modules from an earlier run, which saves loading them."""
        self._shapes.update(shapes)

    def shape(self, path: str) -> bytes:
        if path not in self._shapes:
            found = map(self._loader.shape, self._readable([path]))
            self._shapes[path] = next(found, shapes.NONE)
        return self._shapes[path]

    def address(self, node: ir.Function | ir.Class) -> Address | None:
        if found := self._addresses.get(node):
            self.trail.note(_segment(found.path, found.segment))
        return found

    def at(self, address: Address) -> ir.Function | ir.Class:
        path, segment, place = address
        self.module(path)
        if (path, segment) not in self._segments:
            self._put_off[path][segment - 1].last_read  # noqa: B018 (this loads the body)
        return self._segments[path, segment][place]

    def pin(self, path: str) -> None:
        """Note that the work in hand would change if any line of a module moved."""
        if path in self._modules:
            self.project.data(path)

    def answer(self, lookup: Lookup) -> str:
        """What a look-up gives now. That of a segment is in its module's shape instead."""
        if lookup.topic is Topic.SPELLING:
            return repr(self._spellers(lookup.path, lookup.text))
        return self.project.answer(lookup)

    @property
    def problems(self) -> dict[str, Problem]:
        return {
            path: Problem(failure.reason, failure.line, failure.column)
            for path, failure in self.failures.items()
            if failure.kind != "bug"
        }

    def checkpoint(self) -> None:
        """Let whoever asked for the analysis end it here, by raising."""
        if self._checkpoint:
            self._checkpoint(self)

    def begin(self, paths: Iterable[str]) -> None:
        """Set the parser to work on files that are about to be asked for, in this order."""
        paths = list(paths)
        self._first = frozenset(paths)
        self._loader.begin(list(self._readable(paths)))

    def expect(self, paths: Iterable[str]) -> None:
        """Say that these files are likely to be asked for next. This changes no result."""
        for source in self._readable(paths) if self._loader.works_ahead else ():
            self._loader.expect(source, Urgency.SOON)

    def module(self, path: str) -> ir.Module | None:
        self.trail.note(_segment(path, shapes.OUTLINE))
        if path not in self._modules:
            self._modules[path] = self._load(path)
        return self._modules[path]

    @property
    def broken(self) -> list[str]:
        """The files in which a body could not be lowered."""
        return [path for path in self.failures if self._modules.get(path)]

    @property
    def is_sound(self) -> bool:
        """Whether each failure so far is of a whole file, and sure to happen again."""
        return not self.broken and all(each.kind == "source" for each in self.failures.values())

    def share(self, board: Board | None) -> None:
        self._loader.share(board, () if board else self._readable(self.read))

    def forget_broken(self) -> bool:
        """Take those as unreadable. Were there any?"""
        broken = self.broken
        for path in broken:
            self._modules[path] = None
            self._definitions.pop(path, None)
            self._imports.pop(path, None)
            self._spelling = {}
        return bool(broken)

    def fingerprint(self, path: str, segments: Collection[int]) -> str:
        """A digest of what some segments say, and where; empty if the file is not Python."""
        shape = shapes.decode(self.shape(path))
        kept = [each for n, each in enumerate(shape) if n in segments or _ALL in segments]
        return digest(msgpack.encode(kept)) if shape else ""

    def imports(self, path: str) -> list[ir.Import]:
        module = self.module(path)
        if path not in self._imports:
            found = instructions(code_of(module)) if module else ()
            self._imports[path] = [node for node in found if isinstance(node, ir.Import)]
        return self._imports[path]

    def definitions(self, path: str) -> list[Definition]:
        module = self.module(path)
        if path not in self._definitions:
            self._definitions[path] = (
                list(_definitions(path, code_of(module), ())) if module else []
            )
        return self._definitions[path]

    def spelling(self, path: str, names: Iterable[str]) -> list[Definition]:
        """The functions with one of these among their words or strings.

        Unlike a look at the words of each, this does not make the caller depend on all of them.
        """
        joined = "\0".join(sorted(names))
        self.trail.note(Lookup(Topic.SPELLING, path, 0, joined))
        definitions = self.definitions(path)
        return [definitions[place] for place in self._spellers(path, joined)]

    def _spellers(self, path: str, joined: str) -> list[int]:
        if (path, joined) not in self._spelling:
            lacks = frozenset(joined.split("\0")).isdisjoint
            self._spelling[path, joined] = [
                place
                for place, (_, function, _) in enumerate(self.definitions(path))
                if not (lacks(function.own_words) and lacks(function.own_strings))
            ]
        return self._spelling[path, joined]

    def _source(self, path: str) -> Source:
        if path not in self.sources:
            self.sources[path] = self._loader.source(self.project.code(path))
        return self.sources[path]

    def _readable(self, paths: Iterable[str]) -> Iterator[Source]:
        for path in paths:
            with suppress(SourceError):
                yield self._source(path)

    def _load(self, path: str) -> ir.Module | None:
        try:
            source = self._source(path)
        except SourceError as error:
            self.failures[path] = Failure("source", error.reason)
            return None
        loaded = self._loader.module(source)
        if isinstance(loaded, Failure):
            self.failures[path] = loaded
            return None
        module, definitions = loaded
        self._shapes[path] = module.shape
        self._list(path, shapes.OUTLINE, definitions)
        self._put_off[path] = []
        for segment, (function, rest) in enumerate(ir.deferred(module.body), 1):
            self._put_off[path].append(function)
            # The collector does not see into IR, so it could not free a cycle through this.
            rest.load = partial(Program._load_body, weakref.proxy(self), path, segment)
            function.note_read = partial(self.trail.note, _segment(path, segment))
            function.note_word = partial(_note_word, self.trail, path)
        if self._loader.works_ahead and path in self._first:
            self._look_ahead(path, source, module)
        elif self._loader.works_ahead:
            for function in self._put_off[path]:
                self._uncalled.setdefault(function.name, []).append((source, function))
            self._expect_callees(
                self._called.intersection(each.name for each in self._put_off[path])
            )
        return module

    def _load_body(self, path: str, segment: int, function: ir.Function) -> ir.Body:
        self.checkpoint()
        loaded = self._loader.body(self.sources[path], function)
        if isinstance(loaded, Failure):
            self.failures.setdefault(path, loaded)
            return ir.Body([], {})
        body, definitions = loaded
        self._list(path, segment, definitions)
        if self._loader.works_ahead and (module := self._modules.get(path)):
            self.expect(self._imported(path, module, set(function.own_words)))
            self._expect_callees(function.own_words)
        return body

    def _list(self, path: str, segment: int, definitions: Definitions) -> None:
        self._segments[path, segment] = definitions
        for place, each in enumerate(definitions):
            self._addresses[each] = Address(path, segment, place)

    def _look_ahead(self, path: str, source: Source, module: ir.Module) -> None:
        """The interpreter starts in the first files, and goes on into what they import."""
        for each in self._readable(self._imported(path, module, None)):
            self._loader.expect(each, Urgency.LIKELY)
        self._loader.expect_bodies(source, self._put_off[path], Urgency.PERHAPS)

    def _expect_callees(self, names: Collection[str]) -> None:
        """A function is likely to be entered once a body that is being run spells its name."""
        self._called.update(names)
        for name in names:
            if len(self._uncalled.get(name, ())) <= _MAX_NAMESAKES:
                for source, function in self._uncalled.pop(name, ()):
                    self._loader.expect_bodies(source, [function], Urgency.SOON)

    def _imported(self, path: str, module: ir.Module, names: Container[str] | None) -> list[str]:
        """The files behind a module's top-level imports, or behind those of some names."""
        files = []
        for node in code_of(module):
            if isinstance(node, ir.Import) and (names is None or node.target in names):
                found = self.project.resolve(path, node.module, node.level)
                if found and node.name:
                    found = self.project.submodule(found, node.name) or found
                if found and found.file and found.file not in self._modules:
                    files.append(found.file)
        return list(dict.fromkeys(files))


def _segment(path: str, number: int) -> Lookup:
    return Lookup(Topic.BODY if number else Topic.OUTLINE, path, number)


def _note_word(trail: Trail, path: str, word: str) -> None:
    trail.note(Lookup(Topic.SPELLING, path, 0, word))


def code_of(scope: ir.Module | ir.Class) -> list[ir.Instruction]:
    return [instruction for unit in scope.body for instruction in unit.code]


def instructions(code: Iterable[ir.Instruction]) -> Iterator[ir.Instruction]:
    """Every instruction of a body, nested blocks included but not nested definitions."""
    for instruction in code:
        yield instruction
        match instruction:
            case ir.If():
                for arm in instruction.arms:
                    yield from instructions(arm.body)
                yield from instructions(instruction.otherwise)
            case ir.For() | ir.While():
                yield from instructions((*instruction.body, *instruction.otherwise))
            case ir.With():
                yield from instructions(instruction.body)
            case ir.Try():
                handlers = (each for handler in instruction.handlers for each in handler.body)
                yield from instructions(
                    (*instruction.body, *handlers, *instruction.otherwise, *instruction.final)
                )


def nodes(node: object) -> Iterator[ir.Node]:
    """Every node of a piece of IR, but for the insides of the functions that it defines."""
    if isinstance(node, ir.Node) and not isinstance(node, ir.Function):
        yield node
        node = astuple(node)
    if isinstance(node, list | tuple):
        for each in node:
            yield from nodes(each)


def spellings(node: object) -> Iterator[str]:
    """The names, attributes and strings written anywhere in a piece of IR."""
    # Not `match`, and not recursive: this is asked of most decorators and callees, many times.
    pending = [node]
    while pending:
        node = pending.pop()
        if type(node) is ir.Name:
            yield node.id
        elif type(node) is ir.Attr:
            yield node.name
            pending.append(node.value)
        elif type(node) is ir.Const:
            if isinstance(node.value, str):
                yield node.value
        elif type(node) is ir.Function:
            pending += (node.body, node.decorators, node.returns, node.params)
        elif isinstance(node, ir.Node):
            pending += reversed(astuple(node))
        elif type(node) is list or type(node) is tuple:
            pending += reversed(node)


def _definitions(
    path: str, code: Iterable[ir.Instruction], within: tuple[ir.Function | ir.Class, ...]
) -> Iterator[Definition]:
    for node in instructions(code):
        if isinstance(node, ir.Class):
            yield from _definitions(path, code_of(node), (*within, node))
        elif isinstance(node, ir.Function):
            yield Definition(path, node, within)
            if node.has_closures and isinstance(node.inside, ir.Body):
                yield from _definitions(path, node.inside.code, (*within, node))
