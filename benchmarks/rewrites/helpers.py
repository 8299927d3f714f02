"""Helpers in other files, and more of them."""

import ast
import builtins
import copy
import re
from collections import Counter
from contextlib import suppress
from pathlib import PurePosixPath

from benchmarks.rewrites import nodes
from benchmarks.rewrites.imports import Import
from benchmarks.rewrites.program import PAYMENTS, Program
from benchmarks.rewrites.source import Origin, Source

LAYERS = 6

# These give another answer in another module, or one frame further down.
_REFLECTIVE = {"__name__", "__file__", "__package__", "globals", "eval", "exec", "_getframe"}
# A framework, or the package itself, loads every file in some folders.
_LOADED_WHOLE = {"commands", "migrations", "versions", "templatetags", "pages"}
_LOADS_ALL = re.compile(r"pkgutil|listdir|glob\(")
# A project may define these too, but a call of one is more likely a library's.
_COMMON = set(
    """add all append close commit create delete execute filter first get info insert list pop post
    put query refresh retrieve rollback run save send set update get_or_create""".split()
)


def move(program: Program) -> None:
    """Move each undecorated function on a path to a new module, and import it where it stood."""
    on_paths = program.on_paths()
    for source in program.sources():
        if home := _Home.of(program, source):
            for node in list(source.tree.body):
                if isinstance(node, nodes.Function) and node in on_paths:
                    home.move([node])


def add_layers(program: Program) -> None:
    """Send each call of a function or method on a path through layers that only pass it on."""
    on_paths = program.on_paths()
    callees = {function.name for function in on_paths}
    # The callers of code that speaks of payments may decide a key or an amount.
    paying = {function.name for function in on_paths if PAYMENTS.search(ast.unparse(function))}
    for source in program.sources():
        foreign = program.imports.foreign_names(source)
        home = _Home.of(program, source)
        for top in list(source.tree.body):
            chains = [
                chain
                for function in nodes.functions(ast.Module([top], []))
                for chain in _layer_calls(
                    program, function, callees if function in on_paths else paying, foreign
                )
            ]
            program.changed(source, len(chains))
            index = source.tree.body.index(top)
            source.tree.body[index:index] = [layer for chain in chains for layer in chain[::-1]]
            if home and chains:
                # The first stays. Those in the middle get a file that needs nothing but the last.
                home.move([chain[-1] for chain in chains])
                home.move([layer for chain in chains for layer in chain[1:-1]])


def _layer_calls(
    program: Program, function: nodes.Function, callees: set[str], foreign: set[str]
) -> list[list[nodes.Function]]:
    local = nodes.inner_names(function)
    awaited = {node.value for node in nodes.find(function, ast.Await)}
    # Outer clauses come first, so the innermost one that holds a call has the last word.
    owners = {call: each for each in nodes.clauses(function) for call in nodes.find(each, ast.Call)}
    chains = []
    for call, clause in owners.items():
        name, first = nodes.last_name(call.func), nodes.first_name(call.func)
        if name not in callees or name.startswith("__") or first in foreign:
            continue
        match call.func:
            case ast.Name() if name not in local:
                pass
            case ast.Attribute(ast.Call(ast.Name("super"))):
                continue
            case ast.Attribute() if name not in _COMMON or first in ("self", "cls"):
                pass
            case _:
                continue
        chain = _chain(
            program, call, is_global=bool(first) and first not in local, awaits=call in awaited
        )
        if origin := program.notes[clause].origin:
            for node in (each for layer in chain for each in (layer, *layer.body)):
                program.notes[node].origin = Origin(origin.place, name)
        chains.append(chain)
    return chains


def _chain(
    program: Program, call: ast.Call, *, is_global: bool, awaits: bool
) -> list[nodes.Function]:
    """Point a call at the first of some new functions, the last of which makes the call."""
    passed: dict[str, ast.expr] = {}

    def parameter(value: ast.expr) -> ast.expr:
        if isinstance(value, ast.Starred):
            return ast.Starred(parameter(value.value))
        passed[name := program.fresh()] = value
        return ast.Name(name, ast.Load())

    callee = call.func
    if isinstance(callee, ast.Attribute) and not is_global:
        callee = ast.Attribute(parameter(callee.value), callee.attr)
    arguments = [parameter(each) for each in call.args]
    keywords = [ast.keyword(each.arg, parameter(each.value)) for each in call.keywords]
    names = [program.fresh() for _ in range(LAYERS)]
    calls = [f"{name}({', '.join(passed)})" for name in names]
    calls.append(ast.unparse(ast.Call(callee, arguments, keywords)))
    call.func, call.args, call.keywords = ast.Name(names[0], ast.Load()), [*passed.values()], []
    form = "async def {}: return await {}" if awaits else "def {}: return {}"
    return list(nodes.functions(ast.parse("\n".join(map(form.format, calls, calls[1:])))))


class _Home:
    """A module that functions can leave.

    They take along the imports that they need, and reach its other names as its attributes, so
    that each name is still looked up when and where it was.
    """

    def __init__(self, program: Program, source: Source, package: str) -> None:
        self._program = program
        self._source = source
        self._package = package
        self._path = PurePosixPath(source.path)
        self._is_script = "__main__" in source.text
        self._bindings = Counter(
            name for node in source.tree.body for name in nodes.own_names(ast.Module([node], []))
        )
        self._rebound = {n for node in nodes.find(source.tree, ast.Global) for n in node.names}

    @classmethod
    def of(cls, program: Program, source: Source) -> "_Home | None":
        """None where a new file could not be imported, or would be loaded for being there."""
        path, package = PurePosixPath(source.path), program.imports.package(source)
        init = program.original.files.get(str(path.with_stem("__init__")), "")
        if package is None or path.parent.name in _LOADED_WHOLE or _LOADS_ALL.search(init):
            return None
        if not path.stem.isidentifier() or path.stem.startswith("__"):
            return None
        return cls(program, source, package)

    def move(self, functions: list[nodes.Function]) -> None:
        if not all(map(self._can_move, functions)):
            return
        program, body = self._program, self._source.tree.body
        index = min(map(body.index, functions))
        moved = {function.name for function in functions}
        needed = {name for function in functions for name in self._globals(function)} - moved
        imports = self._imports(body[:index], needed)
        others = needed - {name for node in imports for name in nodes.bound(node)}
        if others:
            alias = program.fresh()
            imports.append(self._import_self(alias))
            for function in functions:
                _qualify(function, others - nodes.own_names(function), others, alias)
        name = program.fresh()
        futures = copy.deepcopy(nodes.futures(self._source.tree))
        program.create(str(self._path.with_stem(name)), [*futures, *imports, *functions])
        body[:] = [node for node in body if node not in functions]
        body.insert(
            index, nodes.statement(f"from {self._package}{name} import {', '.join(sorted(moved))}")
        )
        program.changed(self._source, len(functions))
        if others and self._is_script:
            self._register()

    def _can_move(self, function: nodes.Function) -> bool:
        nested = nodes.inner_names(function) - nodes.own_names(function)
        return not (
            function.decorator_list
            or self._bindings[function.name] > 1
            or function.name in self._rebound
            or _REFLECTIVE & nodes.spelled(function)
            or any(isinstance(node, ast.Global) for node in nodes.clauses(function))
            # A name that is a global here and an inner scope's there.
            or nested & self._bindings.keys()
        )

    def _globals(self, function: nodes.Function) -> set[str]:
        inside = {node.id for each in function.body for node in nodes.find(each, ast.Name)}
        names = inside - nodes.inner_names(function)
        for part in _signature(function):
            names |= {node.id for node in nodes.find(part, ast.Name)}
        for _, quoted in _quoted(function):
            names |= {node.id for node in nodes.find(quoted, ast.Name)}
        return {name for name in names if self._bindings[name] or not hasattr(builtins, name)}

    def _imports(self, earlier: list[ast.stmt], names: set[str]) -> list[ast.stmt]:
        """Copies of the imports that have run by now, and that alone bind one of the names."""
        copies: list[ast.stmt] = []
        for node in earlier:
            if isinstance(node, Import):
                twin = copy.copy(node)
                twin.names = [
                    copy.copy(alias)
                    for alias in node.names
                    if (name := nodes.imported_as(alias)) in names - self._rebound
                    if self._bindings[name] <= 1
                ]
                if twin.names:
                    self._program.stands_for(twin, node)
                    copies.append(twin)
        return copies

    def _import_self(self, alias: str) -> ast.stmt:
        if self._package == ".":
            return nodes.statement(f"from . import {self._path.stem} as {alias}")
        return nodes.statement(f"import {self._package}{self._path.stem} as {alias}")

    def _register(self) -> None:
        """A module that is run as a script would run a second time when it is imported back."""
        self._is_script = False
        package = "{__package__}." if self._package == "." else self._package
        system = self._program.fresh()
        nodes.prepend(
            self._source.tree,
            nodes.statement(
                f"if __name__ == '__main__':\n import sys as {system}\n"
                f" {system}.modules[f'{package}{self._path.stem}'] = {system}.modules[__name__]"
            ),
        )


def _signature(function: nodes.Function) -> list[ast.AST]:
    return [function.args, *filter(None, [function.returns])]


def _quoted(function: nodes.Function) -> list[tuple[ast.Constant, ast.expr]]:
    """The types in a signature that are written as strings."""
    found = []
    hints = [function.returns, *(each.annotation for each in nodes.find(function.args, ast.arg))]
    for hint in filter(None, hints):
        if not {"Literal", "Annotated"} & nodes.spelled(hint):
            for text in nodes.find(hint, ast.Constant):
                with suppress(SyntaxError):
                    if isinstance(text.value, str):
                        found.append((text, nodes.expression(text.value)))
    return found


def _qualify(function: nodes.Function, inside: set[str], outside: set[str], alias: str) -> None:
    """Prefix the globals. The body and the signature are in different scopes."""

    def prefix(root: ast.AST, names: set[str]) -> None:
        nodes.replace(
            root,
            lambda node: (
                nodes.expression(f"{alias}.{node.id}")
                if isinstance(node, ast.Name) and node.id in names
                else node
            ),
        )

    for text, quoted in _quoted(function):
        prefix(holder := ast.Expression(quoted), outside)
        text.value = ast.unparse(holder)
    body, function.body = function.body, []
    prefix(function, outside)
    function.body = body
    for node in body:
        prefix(node, inside)
