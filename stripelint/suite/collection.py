"""Finds the tests in a file and sets each up, as pytest or unittest would."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from stripelint.graph.values import Site
from stripelint.interpreter.program import spellings
from stripelint.project.paths import ancestors, join
from stripelint.suite import operations
from stripelint.suite.interpreter import Interpreter
from stripelint.suite.names import Sources
from stripelint.suite.values import (
    Arguments,
    Bound,
    Class,
    Func,
    Instance,
    Items,
    Outside,
    Scope,
    Value,
    ancestry,
    derived,
    facts_of,
    said,
    text_of,
    truth,
)
from stripelint.syntax import ir

_MAX_ROWS = 32
_SET_UP = ("setUpClass", "setUpTestData", "setup_class", "setUp", "asyncSetUp", "setup_method")
_SKIPS_WHEN = {"skipif": True, "skipIf": True, "skipUnless": False}


class Test(NamedTuple):
    path: str
    owners: tuple[str, ...]
    """The classes that it is collected from, outermost first."""
    function: ir.Function
    site: Site


@dataclass(frozen=True, slots=True)
class Trial:
    """One run of a test, with one row of its parameters."""

    test: Test
    titles: list[str]
    """What its author called it: the function, the classes and the row."""
    interpreter: Interpreter
    start: int
    """How many of the calls were made by fixtures that every test gets."""


def tests_in(sources: Sources, path: str) -> Iterator[Test]:
    interpreter = Interpreter(sources)
    module = interpreter.names.module(path)
    for unit in sources.units(path):
        if isinstance(unit.code[-1], ir.Call) and "allow_module_level" in unit.words:
            interpreter.names.run(unit, module)
    if not interpreter.is_cut_short:
        yield from _collect(interpreter, path, [module], ())


def _collect(
    interpreter: Interpreter, path: str, scopes: list[Scope], owners: tuple[str, ...]
) -> Iterator[Test]:
    seen = set()
    for scope in scopes:
        for name, units in scope.binders.items():
            is_class = isinstance(units[-1].code[-1], ir.Class)
            if name in seen or name in owners or not (is_class or name.startswith("test")):
                continue
            seen.add(name)
            match interpreter.names.own(scope, name):
                case Func(function=function, scope=home) if not _is_fixture(function):
                    site = Site(home.path, function.line, function.column, function.qualname)
                    yield Test(path, owners, function, site)
                case Class() as cls if name.startswith("Test") or cls.bases:
                    members = [each.members for each in ancestry(cls)]
                    yield from _collect(interpreter, path, members, (*owners, name))


def trials(sources: Sources, test: Test) -> Iterator[Trial]:
    """Run a test once for each row of parameters. One that is skipped gives nothing."""
    row, rows = 0, 1
    while row < min(rows, _MAX_ROWS):
        session = _Session(sources, test, row)
        if trial := session.run():
            yield trial
        row, rows = row + 1, session.rows


class _Session:
    def __init__(self, sources: Sources, test: Test, row: int) -> None:
        self.rows = 1
        self._sources = sources
        self._test = test
        self._row = row
        self._interpreter = Interpreter(sources)
        self._names = self._interpreter.names
        self._titles = [test.function.name, *test.owners]
        self._given: dict[str, Value] = {}
        self._classes: list[Class] = []
        self._scopes = [self._names.module(test.path)]
        for name in test.owners:
            owner = self._own(name)
            self._classes = ancestry(owner) if isinstance(owner, Class) else []
            self._scopes[:0] = [each.members for each in self._classes]
        self._self: list[Value] = [Instance(self._classes[0])] if self._classes else []

    def run(self) -> Trial | None:
        interpreter, function = self._interpreter, self._test.function
        func = self._own(function.name)
        if not isinstance(func, Func):
            return None
        marks = self._marks(func)
        self._scopes += self._plugins()
        rows = [mark for each in marks if each.last == "parametrize" for mark in self._take(each)]
        if any(map(_skips, (*marks, *rows))):
            return None
        before = interpreter.calls[:]
        interpreter.calls.clear()
        for scope in self._scopes[::-1]:
            for name, units in scope.binders.items():
                if "autouse" in units[-1].words:
                    self._fixture(name)
        start = len(interpreter.calls)
        interpreter.calls += before
        for name in _SET_UP if self._self else ():
            interpreter.call(interpreter.expressions.attribute(self._self[0], name), Arguments())
        for mark in marks:
            for name in said(mark.facts, "text") if mark.last == "usefixtures" else ():
                self._fixture(name)
        mocks: list[Value] = [mark for mark in marks if _injects(mark)]
        self._call(func, mocks)
        is_run = not interpreter.is_cut_short
        return Trial(self._test, self._titles, interpreter, start) if is_run else None

    def _own(self, name: str) -> Value | None:
        return next(filter(None, (self._names.own(scope, name) for scope in self._scopes)), None)

    def _marks(self, func: Func) -> list[Outside]:
        """The decorators from the inside out, then `pytestmark`."""
        decorated = [(func.function.decorators, func.scope)]
        decorated += [(each.definition.decorators, each.members) for each in self._classes]
        thunk = self._interpreter.thunk
        marks = [thunk(each, scope) for thunks, scope in decorated for each in thunks[::-1]]
        for scope in self._scopes:
            found = self._names.own(scope, "pytestmark")
            marks += found.items if isinstance(found, Items) else [found] if found else []
        return [mark for mark in marks if isinstance(mark, Outside)]

    def _plugins(self) -> list[Scope]:
        files = [join(folder, "conftest.py") for folder in ancestors(self._test.path)]
        scopes = [self._names.module(file) for file in files if file in self._sources.tests]
        for scope in list(scopes):
            for name in said(facts_of(self._names.own(scope, "pytest_plugins")), "text"):
                found = self._sources.project.resolve(scope.path, name, 0)
                if found and found.file in self._sources.tests:
                    scopes.append(self._names.module(found.file))
        return scopes

    def _take(self, mark: Outside) -> list[Outside]:
        """Bind this run's row of a `parametrize`. Gives the marks of the row."""
        arguments = mark.arguments or Arguments()
        listed = arguments.get(0, "argnames") or derived()
        spelled = ",".join(text_of(each) or "" for each in operations.elements(listed))
        names = (text_of(listed) or spelled).replace(",", " ").split()
        row = self._pick(arguments.get(1, "argvalues"))
        marks: list[Value] = []
        self._titles += said(facts_of(self._pick(arguments.get(None, "ids"))), "text")
        if isinstance(row, Outside) and row.last == "param" and (inner := row.arguments):
            self._titles += said(facts_of(inner.get(None, "id")), "text")
            given = inner.get(None, "marks") or Items([])
            marks = given.items if isinstance(given, Items) else [given]
            row = inner.positional[0] if len(inner.positional) == 1 else Items(inner.positional)
        fits = isinstance(row, Items) and len(row.items) == len(names) > 1
        values = operations.elements(row) if fits else [row] * len(names)
        is_indirect = "indirect" in arguments.keywords
        for name, value in zip(names, values, strict=True):
            self._given[f"{name}.param" if is_indirect else name] = value
        return [each for each in marks if isinstance(each, Outside)]

    def _pick(self, rows: Value | None) -> Value:
        options = operations.elements(rows or derived()) or [derived()]
        self.rows = max(self.rows, len(options))
        return options[self._row % len(options)]

    def _call(self, func: Func, mocks: list[Value], request: Value | None = None) -> Value:
        params = [each for each in func.function.params if not each.default]
        names = [each.name for each in params if each.kind in ("positional", "keyword")]
        first = [*(self._self if names[:1] == ["self"] else ()), *mocks]
        keywords = {
            name: request if request and name == "request" else self._fixture(name)
            for name in names[len(first) :]
        }
        return self._interpreter.call(Bound(func, Arguments(first)), Arguments([], keywords))

    def _fixture(self, name: str) -> Value:
        if name not in self._given:
            # A fixture that overrides another asks for it by its own name.
            self._given[name] = Outside(name)
            if func := self._find_fixture(name):
                self._given[name] = self._call(func, [], self._request(name, func))
        return self._given[name]

    def _find_fixture(self, name: str) -> Func | None:
        for scope in self._scopes:
            renamed = (
                each
                for each, units in scope.binders.items()
                if name in units[-1].strings and {"fixture", "name"} <= set(units[-1].words)
            )
            found = self._names.own(scope, next(renamed, name))
            if isinstance(found, Func) and _is_fixture(found.function):
                return found
        return None

    def _request(self, name: str, func: Func) -> Value:
        param = self._given.get(f"{name}.param")
        for thunk in func.function.decorators if not param else ():
            mark = self._interpreter.thunk(thunk, func.scope)
            if isinstance(mark, Outside) and mark.arguments and "params" in mark.arguments.keywords:
                param = self._pick(mark.arguments.keywords["params"])
        nothing = Class(ir.Class(0, 0, "request", "", [], {}, [], []), Scope(func.scope.path), [])
        return Instance(nothing, {"param": param or derived()})


def _is_fixture(function: ir.Function) -> bool:
    return "fixture" in spellings(function.decorators)


def _skips(mark: Outside) -> bool:
    """A skip on a condition that cannot be decided is taken to be lifted where it matters."""
    arguments = mark.arguments or Arguments()
    if mark.last in _SKIPS_WHEN:
        condition = arguments.get(0, "condition")
        return text_of(condition) is None and truth(condition) is _SKIPS_WHEN[mark.last]
    is_never_run = mark.last == "xfail" and truth(arguments.get(None, "run")) is False
    return mark.last == "skip" or is_never_run


def _injects(mark: Outside) -> bool:
    """Whether a decorator passes its mock to the test."""
    place = {"patch": 1, "object": 2}.get(mark.last)
    return bool(place and mark.arguments and not mark.arguments.get(place, "new"))
