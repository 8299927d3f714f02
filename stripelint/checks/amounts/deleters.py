"""Finds the code that may delete a table's rows, by the names in it. Running it decides."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stripelint import guesses
from stripelint.interpreter.program import (
    Definition,
    Program,
    code_of,
    instructions,
    nodes,
    spellings,
)
from stripelint.libraries.stores import tables
from stripelint.syntax import ir

_VERB = r"(?:a|hard_|find_one_and_)?(?:delete|remove|destroy)"
_DELETE = _VERB + r"(?:_one|_many|_item|_instance|_user|_by_id)?"
_DELETING = re.compile(_DELETE)
_SUFFIX = r"(?:_?(?:table|collection|coll?|ref|doc|model|repo|repository|dep)|_(?:by|or|for)_\w+)?"
_ANY_DELETION = re.compile(rb"(?i)delete|\.(?:remove|destroy)\w*\(")
_GENERIC = re.compile(rb"DeleteView|DestroyAPIView|DestroyModelMixin|ModelViewSet")
_CHOOSING = ("model", "queryset", "get_object", "get_queryset")
_ON_THE_WAY = ("delete", "destroy", "perform_destroy", "form_valid", "post", "dispatch")
_REACH = 600
"""How far before a deletion the name of its table is looked for, in bytes."""


class GenericView(NamedTuple):
    """A view whose base class, in Django or DRF, deletes the row."""

    path: str
    cls: ir.Class
    overrides: list[Definition]


def _spelling(table: str) -> str:
    return "_?".join(map(re.escape, table.removesuffix("y"))) + r"(?:y|ies|s)?"


def _is_named(table: str, names: Iterable[str]) -> bool:
    """`user` is named by `current_user` and `users_table`, and not by `user_id` or `UserNote`."""
    named = re.compile(rf"(?i){_spelling(table)}{_SUFFIX}$")
    return any(map(named.search, names))


def _files(program: Program, pattern: re.Pattern[bytes]) -> Iterator[str]:
    for path in program.project.matching(pattern):
        if not (guesses.is_migration(path) or guesses.is_tooling(path)):
            yield path


def functions(program: Program, table: str) -> Iterator[Definition]:
    statement = re.compile(rf"""(?i)delete\s+from\s+[\w."`]*?{_spelling(table)}\b""")
    names = [table, *_aliases(program, table)]
    for path in _files(program, _ANY_DELETION):
        text = program.project.bare(path).decode(errors="replace")
        module = program.module(path) if statement.search(text) or _is_near(text, names) else None
        outer = _origins(code_of(module)) if module else {}
        for each in program.definitions(path) if module else ():
            spelled = " ".join((*each.function.words, *each.function.strings)).lower()
            is_run = any(word.startswith("exec") for word in each.function.words)
            if is_run or _DELETING.search(spelled):
                deleted = list(_deleted(each.function, outer))
                if any(_is_named(n, deleted) for n in names) or any(map(statement.search, deleted)):
                    yield each


def _aliases(program: Program, table: str) -> Iterator[str]:
    """As `Me` in `Me = Annotated[Account, Depends(signed_in)]`."""
    alias = re.compile(rf"(?im)^(\w+) *= *Annotated\[\s*{_spelling(table)}\b".encode())
    for path in program.project.matching(alias):
        yield from (each.decode() for each in alias.findall(program.project.bare(path)))


def _is_near(text: str, names: list[str]) -> bool:
    """Whether a table, or a row of it, is used whole shortly before a deletion: not `user.id`."""
    name = "|".join(map(_spelling, names))
    whole = re.compile(
        rf"""(?i)(?:{name}){_SUFFIX}(?:\.(?:objects|query|get|_get|{_DELETE})|["']?\s*[\](),]|\n)"""
    )
    for call in re.finditer(rf"\b{_DELETE}\(([\w.]*)[^\n]*", text):
        before = text[max(0, call.start() - _REACH) : call.end()]
        is_annotated = re.search(rf"(?i)\b{re.escape(call[1])} *: *(?:{name})\b", before)
        if whole.search(before) or (call[1] and is_annotated):
            return True
    return False


def _origins(code: list[ir.Instruction]) -> dict[str, list[object]]:
    """For each variable, the expressions that may say which table its value is from."""
    found: dict[str, list[object]] = {}
    for node in instructions(code):
        match node:
            case ir.Call():
                found.setdefault(node.target, []).extend((node.callee, *node.args[:2]))
            case ir.Assign(target=ir.Name(id=name)):
                found.setdefault(name, []).extend((node.value, node.annotation))
            case ir.Function():
                found[node.name] = [ir.Name(word) for word in node.words if word[:1].isupper()]
            case ir.For(target=ir.Name(id=name)):
                found.setdefault(name, []).append(node.source)
    return found


def _deleted(function: ir.Function, outer: dict[str, list[object]]) -> Iterator[str]:
    """The names that the receiver and the first argument of each deletion go back to."""
    origins = outer | _origins(function.body)
    origins.pop(function.name, None)
    origins |= {each.name: [each.annotation, each.default] for each in function.params}
    waiting: list[object] = []
    for call in (each for each in instructions(function.body) if isinstance(each, ir.Call)):
        method = next(spellings(call.callee), "")
        if _DELETING.fullmatch(method):
            waiting += (call.callee, *call.args[:1])
        elif method in tables.RUNS_STATEMENT:
            waiting += call.args[:1]
    seen = set()
    for node in waiting:
        # A filter such as `Note.user == user` says whose the row is, and not what it is.
        for name in () if isinstance(node, ir.Compare) else spellings(node):
            if name not in seen:
                seen.add(name)
                waiting += origins.get(name, ())
                yield name


def generic_views(program: Program, table: str) -> Iterator[GenericView]:
    for path in _files(program, _GENERIC):
        is_near = re.search(_spelling(table).encode(), program.project.bare(path), re.I)
        module = program.module(path) if is_near else None
        for cls in code_of(module) if module else ():
            if isinstance(cls, ir.Class) and _serves(program, cls, table):
                methods = [each for each in program.definitions(path) if each.within == (cls,)]
                overrides = [each for each in methods if each.function.name in _ON_THE_WAY]
                # A set of views may well be routed without its deletion.
                if overrides or "ModelViewSet" not in spellings(cls.bases):
                    yield GenericView(path, cls, overrides)


def _serves(program: Program, cls: ir.Class, table: str) -> bool:
    """Whether a class has only a library's bases, one of which deletes the table's rows."""
    bases = [next(spellings(each.value), "") for each in cls.bases]
    if not any(_GENERIC.search(each.encode()) and "ReadOnly" not in each for each in bases):
        return False
    if any(map(program.project.defining, bases)):
        return False
    for name in _CHOOSING:
        for node in code_of(cls):
            if isinstance(node, ir.Function) and node.name == name:
                returns = [e.value for e in instructions(node.body) if isinstance(e, ir.Return)]
                return _is_named(table, (next(spellings(each), "") for each in returns))
        if unit := next((each for each in cls.body if name in each.binds), None):
            return _is_named(table, (each.removeprefix("get_") for each in unit.words))
    return False


def filters(cls: ir.Class) -> Iterator[str]:
    """The columns by which a generic view narrows the rows that it may delete."""
    for node in code_of(cls):
        code = node.body if isinstance(node, ir.Function) and node.name in _CHOOSING else node
        for keyword in (each for each in nodes(code) if isinstance(each, ir.Keyword)):
            yield from (keyword.name or "").split("__")
