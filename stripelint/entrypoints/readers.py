"""Finds the code that may read a table or a queue, from the names that it would have to spell."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeAlias

from stripelint import guesses
from stripelint.entrypoints import callers
from stripelint.entrypoints.entries import classify
from stripelint.graph.entries import Role
from stripelint.graph.values import Record, Ref, Value
from stripelint.interpreter.program import Definition, Program, code_of, instructions, spellings
from stripelint.libraries import urls
from stripelint.project import SourceError
from stripelint.syntax import ir

MAX_FILES = 40
MAX_READERS = 40

Reader: TypeAlias = Definition | str
"""A function, or the path of a script."""


def spelling_one_of(
    program: Program, words: Iterable[str], spared: set[ir.Function]
) -> list[Reader]:
    """Those that spell a word, and what calls them: the outermost first, and routes last."""
    # It takes as long to import as the interpreter does, and few projects get here.
    import networkx as nx

    found: dict[ir.Function, Definition] = {}
    scripts: dict[str, None] = {}
    for word in words:
        for each in _spelling(program, word, is_alias=False):
            if isinstance(each, str):
                scripts[each] = None
            elif each.function not in spared:
                found.setdefault(each.function, each)
    graph: nx.DiGraph[ir.Function] = nx.DiGraph()
    waiting = list(found.values())[:MAX_READERS]
    for definition in waiting:
        graph.add_node(definition.function)
        is_called = not classify(program, definition).is_certain and len(waiting) < 2 * MAX_READERS
        for caller in callers.of(program, definition) if is_called else ():
            if caller.function not in spared:
                graph.add_edge(caller.function, definition.function)
                if caller.function not in found:
                    found[caller.function] = caller
                    waiting.append(caller)
    waiting.sort(
        key=lambda each: (is_route(program, each), len(nx.ancestors(graph, each.function)))
    )
    return [*waiting, *scripts]


def at_address(program: Program, request: Value, spared: set[ir.Function]) -> list[Reader]:
    """The routes of the files that spell the last part of a URL in a request."""
    ends = re.findall(r"/([\w-]+)/?(?:$|[ ?])", " ".join(_texts(request)))
    paths = sorted({path for end in ends for path in program.project.containing(f"/{end}")})
    found = (each for path in paths[:MAX_FILES] for each in program.definitions(path))
    return [each for each in found if each.function not in spared and is_route(program, each)]


def _texts(value: Value) -> Iterator[str]:
    if isinstance(value, Record | Ref):
        for _, each in value.fields if isinstance(value, Record) else value.keywords:
            yield from _texts(each)
    else:
        yield urls.outline(value)


def is_route(program: Program, reader: Reader) -> bool:
    entry = classify(program, reader) if isinstance(reader, Definition) else None
    return entry is not None and entry.role is Role.ROUTE and entry.is_certain


def _spelling(program: Program, word: str, *, is_alias: bool) -> Iterator[Reader]:
    pattern = re.compile(rf"\b{re.escape(word)}\b".encode())
    paths = [path for path in program.project.containing(word) if not guesses.is_migration(path)]
    for path in paths[:MAX_FILES]:
        module = program.module(path)
        lines = _lines(program, path, pattern)
        for each in program.definitions(path):
            function = each.function
            # A long string, such as a query, is not among a function's own.
            is_spelled = any(function.line <= line <= function.end_line for line in lines) and (
                word in function.words
                or any(pattern.search(text.encode()) for text in spellings(function.body))
            )
            is_spelled = is_spelled or (
                word in function.words and word in spellings(function.decorators)
            )
            if is_spelled or any(_is_about(owner, word) for owner in each.within):
                yield each
        for unit in module.body if module else ():
            if not unit.code or isinstance(unit.code[-1], ir.Import | ir.Function | ir.Class):
                continue
            if word not in unit.words and not any(
                pattern.search(text.encode()) for text in spellings(unit.code)
            ):
                continue
            if any(isinstance(node, ir.For | ir.While) for node in instructions(unit.code)):
                yield path
            elif not is_alias:
                for alias in unit.binds:
                    yield from _spelling(program, alias, is_alias=True)


def _lines(program: Program, path: str, pattern: re.Pattern[bytes]) -> list[int]:
    with suppress(SourceError):
        lines = program.project.data(path).splitlines()
        return [number for number, line in enumerate(lines, 1) if pattern.search(line)]
    return []


def _is_about(owner: ir.Function | ir.Class, word: str) -> bool:
    """Whether a class is the model itself, or keeps the name as a repository does."""
    if not isinstance(owner, ir.Class):
        return False
    initialisers = [
        node for node in code_of(owner) if isinstance(node, ir.Function) and node.name == "__init__"
    ]
    fields = [unit for unit in owner.body if unit.code and isinstance(unit.code[-1], ir.Assign)]
    return (
        owner.name == word
        or word in spellings(owner.bases)
        or any(word in (*each.words, *each.strings) for each in initialisers)
        or any(
            re.search(rf"\b{re.escape(word)}\b", text)
            for unit in fields
            for text in spellings(unit.code)
        )
    )
