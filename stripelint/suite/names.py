"""Finds what a name means: in a function, a class, a module, or at the far end of an import."""

from collections.abc import Callable, Iterable

from stripelint.interpreter.program import Program
from stripelint.project import ModuleRef
from stripelint.suite.values import Module, Origin, Outside, Scope, Value
from stripelint.syntax import ir


class Sources:
    """The files of a project, and what stays the same from one test to the next."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.project = program.project
        self.tests = frozenset(self.project.tests)
        self._binders: dict[str, dict[str, list[ir.Unit]]] = {}

    @property
    def opened(self) -> frozenset[str]:
        return frozenset(self._binders)

    def units(self, path: str) -> list[ir.Unit]:
        module = self.program.module(path)
        return module.body if module else []

    def binders(self, path: str) -> dict[str, list[ir.Unit]]:
        if path not in self._binders:
            self._binders[path] = binders(self.units(path))
        return self._binders[path]


def binders(units: Iterable[ir.Unit]) -> dict[str, list[ir.Unit]]:
    found: dict[str, list[ir.Unit]] = {}
    for unit in units:
        for name in dict.fromkeys((*unit.binds, *unit.mutates)):
            found.setdefault(name, []).append(unit)
    return found


def _is_nameless(value: Outside) -> bool:
    return not value.origin or ("." not in value.origin.name and value.origin.name == value.last)


class Names:
    """`run` is given each statement of a module or a class at the time when it is needed."""

    def __init__(self, sources: Sources, run: Callable[[ir.Unit, Scope], None]) -> None:
        self._sources = sources
        self._project = sources.project
        self._run = run
        self._modules: dict[str, Scope] = {}

    def module(self, path: str) -> Scope:
        if path not in self._modules:
            self._modules[path] = Scope(path, binders=self._sources.binders(path))
        return self._modules[path]

    def lookup(self, scope: Scope, name: str) -> Value:
        each: Scope | None = scope
        while each:
            if value := self.own(each, name):
                return value
            each = each.parent
        return Outside(name)

    def own(self, scope: Scope, name: str) -> Value | None:
        """What one scope binds to a name, through a star import too."""
        for unit in scope.binders.get(name, ()):
            self.run(unit, scope)
        if name in scope.names:
            return self._labelled(scope, name)
        for unit in scope.binders.get("*", ()):
            if unit not in scope.done and (value := self._starred(scope, unit, name)):
                return value
        return None

    def run(self, unit: ir.Unit, scope: Scope) -> None:
        """Run a statement once. It may interrupt another, whose temporaries have the same names."""
        if unit not in scope.done:
            scope.done.add(unit)
            temporaries = {name: v for name, v in scope.names.items() if not name.isidentifier()}
            self._run(unit, scope)
            scope.names.update(temporaries)

    def imported(self, path: str, node: ir.Import) -> Value:
        found = self._project.resolve(path, node.module, node.level)
        # The kit is known by its name, also where a project holds a copy of it.
        if found is None or node.module.partition(".")[0] == "stripelint":
            return Outside(".".join(filter(None, (node.module, node.name))))
        module = Module(node.module, found.file, found.folder)
        return self.member(module, node.name) if node.name else module

    def member(self, module: Module, name: str) -> Value:
        file, dotted = module.file, f"{module.name}.{name}"
        # Of the application, only constants and re-exports are worth parsing a file for.
        is_read = file and (file in self._sources.tests or name.isupper() or module.folder)
        inner = self._project.submodule(ModuleRef(file, module.folder), name)
        if inner and inner.file and not (file and file in self._sources.tests):
            return Module(dotted, inner.file, inner.folder)
        if file and is_read and (value := self.own(self.module(file), name)):
            return value
        if inner:
            return Module(dotted, inner.file, inner.folder)
        return Outside(dotted, origin=Origin(file, name) if file else None)

    def _labelled(self, scope: Scope, name: str) -> Value:
        value = scope.names[name]
        is_global = scope.parent is None and scope.path not in self._sources.tests
        is_global &= name.isidentifier()
        # An instance of one of the application's classes goes by its own name from now on.
        if is_global and isinstance(value, Outside) and value.arguments and _is_nameless(value):
            value.origin = Origin(scope.path, name)
        return value

    def _starred(self, scope: Scope, unit: ir.Unit, name: str) -> Value | None:
        node = unit.code[-1]
        if not isinstance(node, ir.Import):
            return None
        found = self._project.resolve(scope.path, node.module, node.level)
        if not found or not found.file:
            return None
        # Two modules may import everything from each other.
        scope.done.add(unit)
        value = self.own(self.module(found.file), name)
        scope.done.discard(unit)
        return value
