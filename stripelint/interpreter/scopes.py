"""What a name means: in a closure, a class body or a module, and through imports."""

from __future__ import annotations

import builtins
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from stripelint import guesses
from stripelint.graph.values import (
    UNBOUND,
    Class,
    Const,
    Func,
    Module,
    Object,
    Ref,
    Seq,
    Unknown,
    Value,
)
from stripelint.interpreter import calls, expressions, functions, hints, statements, wiring
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Frame, Home, Machine
from stripelint.interpreter.program import Definition, instructions
from stripelint.interpreter.state import NOWHERE, merge
from stripelint.project import ModuleRef
from stripelint.syntax import ir


@dataclass(eq=False, slots=True)
class Closure:
    cells: dict[str, Value]
    parent: Scope
    path: str
    defaults: dict[str, Value] = field(default_factory=dict)
    """Those of the function's parameters that name a variable, as they were when it was made."""


@dataclass(eq=False, slots=True)
class Namespace:
    """A module or class body. A name is evaluated on first use, from the statements that set it."""

    path: str
    units: list[ir.Unit]
    parent: Scope | None = None
    owner: Class | None = None
    binders: dict[str, list[ir.Unit]] = field(init=False)
    classes: dict[ir.Class, Class] = field(default_factory=dict)
    """A statement that is run again gives the same class."""

    def __post_init__(self) -> None:
        self.binders = {}
        for unit in self.units:
            for name in unit.binds:
                self.binders.setdefault(name, []).append(unit)


Scope: TypeAlias = Closure | Namespace


def namespace_of(m: Machine, path: str) -> Namespace:
    def load() -> Namespace:
        m.run.files.add(path)
        module = m.program.module(path)
        return Namespace(path, module.body if module else [])

    return m.memo(("module", path), load, Namespace(path, []))


def lookup(m: Machine, scope: Scope | None, name: str) -> Value:
    while scope:
        found = scope.cells.get(name) if isinstance(scope, Closure) else member(m, scope, name)
        if found is not None:
            return found
        if scope.parent is None and isinstance(scope, Namespace):
            if found := _own_name(m, scope.path, name):
                return found
            if not hasattr(builtins, name) and (found := _from_stars(m, scope, name, False)):
                return found
        scope = scope.parent
    return Ref(f"builtins.{name}") if hasattr(builtins, name) else UNBOUND


def _own_name(m: Machine, path: str, name: str) -> Value | None:
    """What every module knows about itself."""
    if name == "__path__":
        return Seq((Const(posixpath.dirname(path)),))
    if name == "__package__":
        return Const(m.project.dotted(posixpath.join(posixpath.dirname(path), "__init__.py")))
    return Const(m.project.dotted(path)) if name == "__name__" else None


def member(m: Machine, namespace: Namespace, name: str) -> Value | None:
    if name not in namespace.binders:
        return None
    return m.memo((namespace, name), lambda: _evaluate(m, namespace, name), None)


def module_member(m: Machine, module: ModuleRef, name: str) -> Value:
    namespace = namespace_of(m, module.file) if module.file else None
    if namespace and (found := member(m, namespace, name)) is not None:
        return found
    if found := _own_name(m, module.file, name) if module.file else None:
        return found
    if submodule := m.project.submodule(module, name):
        return Module(submodule)
    if namespace and (
        found := _from_stars(m, namespace, name, True) or _lazily(m, namespace, name)
    ):
        return found
    return Unknown(name)


def _lazily(m: Machine, namespace: Namespace, name: str) -> Value | None:
    """What a module's own `__getattr__` gives."""
    hook = member(m, namespace, "__getattr__")

    def ask() -> Value:
        assert isinstance(hook, Func)
        with m.scratch(Frame(namespace.path, namespace)) as state:
            return calls.in_place(m, state, hook, Arguments([Const(name)]), functions.site_of(hook))

    return m.memo((namespace, "lazy", name), ask, None) if isinstance(hook, Func) else None


def imported(m: Machine, node: ir.Import) -> Value:
    module = m.project.resolve(m.frame.path, node.module, node.level)
    if module is None and node.level:
        return Unknown(node.target)
    if module is None:
        name = f"{node.module}.{node.name}" if node.name else node.module
        return m.hooks.reference(m, NOWHERE, Ref(name)) or Ref(name)
    return module_member(m, module, node.name) if node.name else Module(module)


def evaluate_in(m: Machine, scope: Scope, thunk: ir.Thunk) -> Value:
    """The value of a default, annotation, base class or decorator."""

    def compute() -> Value:
        with m.scratch(Frame(scope.path, scope)) as state:
            return expressions.force(m, state, thunk)

    return m.memo((scope, thunk), compute, Unknown())


def enclosing_scope(m: Machine, definition: Definition) -> tuple[Scope, Class | None]:
    """The scope that a function is defined in, and its class if it is a method."""
    scope: Scope = namespace_of(m, definition.path)
    owner: Class | None = None
    for node in definition.within:
        if isinstance(node, ir.Function):
            scope, owner = functions.closure_of(m, node, scope, owner), None
            continue
        found = lookup(m, owner.members if owner else scope, node.name)
        if not (isinstance(found, Class) and found.definition is node):
            found = define_class(node, scope)
        owner = found
    return scope, owner


def define_class(node: ir.Class, scope: Scope) -> Class:
    made = scope.classes if isinstance(scope, Namespace) else {}
    if node not in made:
        made[node] = Class(node, Namespace(scope.path, node.body, scope))
        made[node].members.owner = made[node]
    return made[node]


def _evaluate(m: Machine, namespace: Namespace, name: str) -> Value | None:
    m.run.files.add(namespace.path)
    with m.scratch(Frame(namespace.path, namespace)) as result:
        state = result.fork()
        for unit in namespace.units:
            binds = name in unit.binds
            # `app.include_router(...)` would load half the project to no purpose.
            if binds or (name in unit.mutates and isinstance(state.variables.get(name), Object)):
                code = [each for each in unit.code if not _imports_other(each, name)]
                if done := statements.block(m, code, [state.fork()]):
                    state = merge(done)
        result.become(state)
    value = state.variables.get(name)
    if value is None or value is UNBOUND:
        return None
    owner = (namespace.owner.name,) if namespace.owner else ()
    m.share(value, name, Home(namespace.path, (name, *owner), namespace.owner or value))
    is_blank = isinstance(value, Const) and not value.value and namespace.owner is None
    if is_blank and _is_reassigned(m, namespace, name):
        return _set_elsewhere(m, namespace, name)
    return value


def _is_reassigned(m: Machine, namespace: Namespace, name: str) -> bool:
    """Whether a function declares the name `global`, or another module assigns to it."""
    if any(name in each.function.outer_names for each in m.program.definitions(namespace.path)):
        return True
    module = m.project.dotted(namespace.path).rpartition(".")[2]
    return bool(m.project.containing(f"{module}.{name} = "))


def _set_elsewhere(m: Machine, namespace: Namespace, name: str) -> Value:
    """A global that starts blank and is filled in by some function, such as at start-up."""
    if found := wiring.of_global(m, namespace.path, name):
        return found
    for unit in namespace.binders[name]:
        for node in unit.code:
            if isinstance(node, ir.Assign) and node.annotation:
                declared = evaluate_in(m, namespace, node.annotation)
                return hints.instance_of(m, declared, Unknown(name))
    return Unknown(name)


def _imports_other(instruction: ir.Instruction, name: str) -> bool:
    return isinstance(instruction, ir.Import) and instruction.target != name


def _from_stars(m: Machine, namespace: Namespace, name: str, project_only: bool) -> Value | None:
    def search() -> Value | None:
        library: Value | None = None
        # A package may pick between its real module and a stand-in for tests.
        for node in sorted(
            _star_imports(namespace), key=lambda e: guesses.is_test_double(e.module)
        ):
            module = m.project.resolve(namespace.path, node.module, node.level)
            if module is None:
                library = library or Ref(f"{node.module}.{name}")
            elif module.file:
                source = namespace_of(m, module.file)
                if found := member(m, source, name) or _from_stars(m, source, name, True):
                    return found
        return None if project_only else library

    if "*" not in namespace.binders:
        return None
    return m.memo((namespace, "*", name, project_only), search, None)


def _star_imports(namespace: Namespace) -> Iterator[ir.Import]:
    for unit in reversed(namespace.binders["*"]):
        for node in instructions(unit.code):
            if isinstance(node, ir.Import) and node.name == "*":
                yield node
