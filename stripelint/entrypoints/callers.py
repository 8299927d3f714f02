"""Finds the functions that may call a given one, from the bytes of the files that name it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from stripelint import guesses
from stripelint.entrypoints.entries import classify
from stripelint.interpreter.program import Definition, Program, spellings
from stripelint.libraries.web import frameworks
from stripelint.syntax import ir

MAX_CLIMBED = 200
MAX_CALLER_FILES = 12
MAX_CALLERS = 24
_TEMPLATE = re.compile(rb"\A\{%|^(?:from|import|class|def) [^\n'\"#]*\{\{", re.MULTILINE)
_IMPLICIT = (
    "__init__",
    "__call__",
    "__iter__",
    "__aiter__",
    "dispatch_request",
    "has_permission",
    "authenticate",
    *frameworks.PRELUDES,
)


def climb(program: Program, definition: Definition) -> list[Definition]:
    """What may lead to a function, at any distance, the nearest first."""
    found = [definition]
    for each in found:
        if len(found) < MAX_CLIMBED and not classify(program, each).is_certain:
            seen = {other.function for other in found}
            found += {c.function: c for c in of(program, each) if c.function not in seen}.values()
    return found[1:]


def of(program: Program, definition: Definition, *, every: bool = False) -> list[Definition]:
    """The functions that mention this one by name. Running them shows which really call it."""
    function, owner = definition.function, definition.within[-1] if definition.within else None
    by_owner = owner and (function.name in _IMPLICIT or isinstance(owner, ir.Function))
    name = owner.name if owner and by_owner else function.name
    found = _mentioning(program, definition, name, 0, every)
    others = [each for each in found if each.function is not function]
    return others if every else others[:MAX_CALLERS]


def _mentioning(
    program: Program, definition: Definition, name: str, depth: int, every: bool
) -> Iterator[Definition]:
    project = program.project
    paths = [path for path in project.containing(name) if not guesses.is_migration(path)]
    if len(paths) > MAX_CALLER_FILES:
        stem = posixpath.splitext(posixpath.basename(definition.path))[0]
        hints = [each.name for each in definition.within] or [stem]
        near = {definition.path, *(path for hint in hints for path in project.containing(hint))}
        paths = [path for path in paths if path in near][: None if every else MAX_CALLER_FILES]
    # What a generator fills in is not Python yet.
    templates = set(project.matching(_TEMPLATE))
    paths = [path for path in paths if path not in templates]
    program.expect(paths)
    for path in paths:
        module = program.module(path)
        aliases = {node.target for node in program.imports(path) if node.name == name} | {name}
        spelling = {each.function for each in program.spelling(path, aliases)}
        for each in program.definitions(path):
            function = each.function
            if (function in spelling and not aliases.isdisjoint(function.words)) or (
                function.name in frameworks.VIEW_METHODS and _is_in_class(each, name)
            ):
                yield each
        # A dispatch table, an instance or an `Annotated` alias stands between it and its users.
        for unit in module.body if module and depth < 2 else ():
            if name in unit.words and unit.code and isinstance(unit.code[-1], ir.Assign):
                for alias in unit.binds:
                    yield from _mentioning(
                        program, Definition(path, definition.function, ()), alias, depth + 1, every
                    )


def _is_in_class(definition: Definition, name: str) -> bool:
    return any(
        any(name in unit.words for unit in owner.body) or name in spellings(owner.bases)
        for owner in definition.within
        if isinstance(owner, ir.Class)
    )
