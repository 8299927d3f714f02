"""The project's code as IR, loaded only when the analysis asks for it."""

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec.structs import astuple

from stripelint.cache import digest
from stripelint.project import Project, SourceError
from stripelint.syntax import ir
from stripelint.syntax.jobs import Failure, Urgency
from stripelint.syntax.loader import Loader, Source, deferred


class Problem(NamedTuple):
    reason: str
    line: int = 1
    column: int = 1


class Definition(NamedTuple):
    """A function, and the classes and functions that it stands in, outermost first."""

    path: str
    function: ir.Function
    within: tuple[ir.Function | ir.Class, ...]


class Program:
    def __init__(
        self,
        project: Project,
        loader: Loader,
        checkpoint: Callable[["Program"], None] | None = None,
    ) -> None:
        self.project = project
        self.modules: dict[str, ir.Module | None] = {}
        self.failures: dict[str, Failure] = {}
        self.bodies: dict[str, list[tuple[int, int]]] = {}
        """For each file ever loaded, the first and last lines of the bodies that were put off
        and then read."""
        self.sources: dict[str, Source] = {}
        self._loader = loader
        self._checkpoint = checkpoint
        self._first: frozenset[str] = frozenset()
        self._definitions: dict[str, list[Definition]] = {}
        self._imports: dict[str, list[ir.Import]] = {}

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
        if path not in self.modules:
            self.modules[path] = self._load(path)
        return self.modules[path]

    def forget_broken(self) -> bool:
        """Take the files in which a body could not be lowered as unreadable. Were there any?"""
        broken = [path for path in self.failures if self.modules.get(path)]
        for path in broken:
            self.modules[path] = None
            self._definitions.pop(path, None)
            self._imports.pop(path, None)
        return bool(broken)

    def fingerprint(self, path: str, bodies: Iterable[tuple[int, int]]) -> str:
        """A digest of the outline of a file and of some of its bodies; empty if it has none."""
        for source in self._readable([path]):
            if isinstance(outline := self._loader.outline(source), bytes):
                return digest(outline, *(source.lines(*lines) for lines in bodies))
        return ""

    def imports(self, path: str) -> list[ir.Import]:
        if path not in self._imports:
            module = self.module(path)
            found = instructions(code_of(module)) if module else ()
            self._imports[path] = [node for node in found if isinstance(node, ir.Import)]
        return self._imports[path]

    def definitions(self, path: str) -> list[Definition]:
        if path not in self._definitions:
            module = self.module(path)
            self._definitions[path] = (
                list(_definitions(path, code_of(module), ())) if module else []
            )
        return self._definitions[path]

    def _source(self, path: str) -> Source:
        if path not in self.sources:
            self.sources[path] = self._loader.source(self.project.code(path))
        return self.sources[path]

    def _readable(self, paths: Iterable[str]) -> Iterator[Source]:
        for path in paths:
            with suppress(SourceError):
                yield self._source(path)

    def _load(self, path: str) -> ir.Module | None:
        self.bodies.setdefault(path, [])
        try:
            source = self._source(path)
        except SourceError as error:
            self.failures[path] = Failure("source", error.reason)
            return None
        module = self._loader.module(source, partial(self._note_body, path))
        if isinstance(module, Failure):
            self.failures[path] = module
            return None
        if self._loader.works_ahead and path in self._first:
            self._look_ahead(path, source, module)
        return module

    def _note_body(self, path: str, function: ir.Function, failure: Failure | None) -> None:
        assert isinstance(function.inside, ir.Deferred)
        self.checkpoint()
        self.bodies[path].append((function.inside.first_line, function.end_line))
        if failure:
            self.failures.setdefault(path, failure)
        elif self._loader.works_ahead and (module := self.modules[path]):
            self.expect(self._imported(path, module, set(function.words)))

    def _look_ahead(self, path: str, source: Source, module: ir.Module) -> None:
        """The interpreter starts in the first files, and goes on into what they import."""
        for each in self._readable(self._imported(path, module, None)):
            self._loader.expect(each, Urgency.LIKELY)
        self._loader.expect_bodies(source, [function for function, _ in deferred(module.body)])

    def _imported(self, path: str, module: ir.Module, names: Container[str] | None) -> list[str]:
        """The files behind a module's top-level imports, or behind those of some names."""
        files = []
        for node in code_of(module):
            if isinstance(node, ir.Import) and (names is None or node.target in names):
                found = self.project.resolve(path, node.module, node.level)
                if found and node.name:
                    found = self.project.submodule(found, node.name) or found
                if found and found.file and found.file not in self.modules:
                    files.append(found.file)
        return list(dict.fromkeys(files))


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
                yield from _definitions(path, node.body, (*within, node))
