"""Small questions about Python's syntax trees."""

import ast
from collections.abc import Callable, Iterator
from typing import TypeAlias, TypeVar

Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef
Definition: TypeAlias = Function | ast.ClassDef
Clause: TypeAlias = ast.stmt | ast.ExceptHandler | ast.match_case
"""What begins a line."""

_Node = TypeVar("_Node", bound=ast.AST)
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


def statement(source: str) -> ast.stmt:
    return ast.parse(source).body[0]


def expression(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body


def find(root: ast.AST, kind: type[_Node]) -> list[_Node]:
    return [node for node in ast.walk(root) if isinstance(node, kind)]


def replace(root: ast.AST, swap: Callable[[ast.AST], ast.AST]) -> None:
    """Put `swap(node)` in the place of every node below the root, innermost first."""

    class Transformer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            return swap(self.generic_visit(node))

    Transformer().generic_visit(root)


def children(node: ast.AST) -> list[Clause]:
    return [child for block in _BLOCKS for child in getattr(node, block, ())]


def clauses(root: ast.AST) -> Iterator[Clause]:
    """Every clause below the root, in the order of the source."""
    for child in children(root):
        yield child
        yield from clauses(child)


def line(node: Clause) -> int:
    return node.pattern.lineno if isinstance(node, ast.match_case) else node.lineno


def header(node: Clause) -> range:
    """The lines of a clause, with its decorators and without the clauses inside it."""
    start = min([line(node), *(each.lineno for each in getattr(node, "decorator_list", ()))])
    parts = [node] if not children(node) else _outside_blocks(node)
    ends = [getattr(each, "end_lineno", 0) for part in parts for each in ast.walk(part)]
    return range(start, max([line(node), *ends]) + 1)


def _outside_blocks(node: Clause) -> list[ast.AST]:
    return [child for child in ast.iter_child_nodes(node) if not isinstance(child, Clause)]


def functions(root: ast.AST) -> Iterator[Function]:
    """Functions and methods, without those that are inside another function."""
    for child in children(root):
        if isinstance(child, Function):
            yield child
        else:
            yield from functions(child)


def bound(root: ast.AST) -> Iterator[str]:
    """A name for each time that one is bound, in any scope at or below the root."""
    for node in ast.walk(root):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
                yield name
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name
            case ast.alias():
                yield imported_as(node)
            case ast.ExceptHandler(name=str(name)) | ast.MatchMapping(rest=str(name)):
                yield name
            case ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)):
                yield name


def inner_names(function: Function) -> set[str]:
    """The names of a function's scope, and of every scope inside it."""
    return {name for part in (function.args, *function.body) for name in bound(part)}


def own_names(scope: Function | ast.Module) -> set[str]:
    """The names of one scope, without those of the scopes inside it."""
    names = set(bound(scope.args)) if isinstance(scope, Function) else set()
    pending: list[ast.AST] = [*scope.body]
    while pending:
        node = pending.pop()
        if isinstance(node, Definition):
            names.add(node.name)
        elif isinstance(node, ast.Name | ast.alias | ast.pattern):
            names.update(bound(node))
        elif not isinstance(node, ast.Lambda | ast.comprehension):
            if isinstance(node, ast.ExceptHandler) and node.name:
                names.add(node.name)
            pending += ast.iter_child_nodes(node)
    return names


def imported_as(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def spelled(root: ast.AST) -> set[str]:
    """The names and attributes that appear at or below the root."""
    return {
        node.id if isinstance(node, ast.Name) else node.attr
        for node in ast.walk(root)
        if isinstance(node, ast.Name | ast.Attribute)
    }


def last_name(node: ast.AST) -> str:
    """`c` for `a.b.c` and for `a.b.c()`."""
    match node:
        case ast.Call(function):
            return last_name(function)
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
    return ""


def first_name(node: ast.AST) -> str:
    """`a` for `a.b.c`, and nothing for what is more than a dotted name."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def has_docstring(node: Definition | ast.Module) -> bool:
    return ast.get_docstring(node, clean=False) is not None


def futures(tree: ast.Module) -> list[ast.stmt]:
    return [s for s in tree.body if isinstance(s, ast.ImportFrom) and s.module == "__future__"]


def prepend(tree: ast.Module, new: ast.stmt) -> None:
    """Put a statement as early in a module as it can stand."""
    tree.body.insert(has_docstring(tree) + len(futures(tree)), new)
