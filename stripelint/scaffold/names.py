"""How a test names what the application's code uses on some line, in order to replace it."""

import ast
import re
from typing import NamedTuple

from stripelint.graph.values import Site
from stripelint.project import Project
from stripelint.project.paths import join, parent
from stripelint.scaffold import code


class Surroundings(NamedTuple):
    calls: list[ast.Call]
    """Those that span the line, outermost first."""
    inside: list[ast.AST]
    """All of the functions that hold it."""

    @property
    def local(self) -> set[str]:
        inside = self.inside
        names = {node.arg for node in inside if isinstance(node, ast.arg)}
        names |= {n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        return names | {node.asname or node.name for node in inside if isinstance(node, ast.alias)}


def statements(project: Project, site: Site) -> list[ast.stmt]:
    """Those at the top level that span a line."""
    try:
        tree = ast.parse(project.text(site.path))
    except (SyntaxError, RecursionError):
        # The analysis reads newer syntax than this Python does.
        return []
    return [node for node in tree.body if _spans(node, site.line)]


def around(project: Project, site: Site) -> Surroundings:
    nodes = [n for top in statements(project, site) for n in ast.walk(top) if _spans(n, site.line)]
    functions = [n for n in nodes if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    return Surroundings(calls, [node for function in functions for node in ast.walk(function)])


def _spans(node: ast.AST, line: int) -> bool:
    return bool(getattr(node, "lineno", 0) <= line <= getattr(node, "end_lineno", 0))


def callee(project: Project, site: Site) -> str | None:
    """The dotted name by which `mock.patch` replaces what is called at a place."""
    found = around(project, site)
    there = (call for call in found.calls if (call.lineno, call.col_offset + 1) == site[1:3])
    spelled = next((ast.unparse(call.func) for call in there), "")
    root, dot, rest = spelled.partition(".")
    imported = {
        alias.asname or alias.name: f"{node.module}.{alias.name}{dot}{rest}"
        for node in found.inside
        if isinstance(node, ast.ImportFrom) and not node.level
        for alias in node.names
    }
    name = (
        imported.get(root, "") if root in found.local else f"{project.dotted(site.path)}.{spelled}"
    )
    return name if code.is_importable(name) else None


def is_shadowed(project: Project, path: str) -> bool:
    """Whether a module's package has something else under its name, as `from .app import app`."""
    name = re.escape(project.dotted(path).rpartition(".")[2]).encode()
    pattern = re.compile(rb"from \S*\b%b import [^\n]*\b%b\b" % (name, name))
    return join(parent(path), "__init__.py") in project.matching(pattern)
