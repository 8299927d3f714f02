"""What start-up code puts in an attribute or a global, as in `app.state.billing = Billing()`."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import islice

from stripelint.graph.values import (
    Class,
    Module,
    Object,
    Ref,
    Term,
    Unknown,
    Value,
    is_code,
    join,
    options,
)
from stripelint.interpreter import classes, startup
from stripelint.interpreter.machine import Assignment, Home, Machine
from stripelint.interpreter.program import Definition, instructions, spellings
from stripelint.syntax import ir

MAX_CLIMB = 3
MAX_CALLERS = 2
MAX_WRITERS = 4
"""What more places assign to is a field of ordinary objects."""


def of_attribute(
    m: Machine, name: str, owner: Class | None = None, *, spelled: str = ""
) -> Value | None:
    """An attribute or item of `owner` and its instances, or else of a library's object.

    `spelled` is the variable that holds the key, if the code does not write `name` itself.
    """
    spelled = spelled or name

    def search() -> Value | None:
        word = re.escape(spelled).encode()
        target = rb"""(?:%b\.%b|\[(?:["']|\w+\.)?%b["']?\])\s*(?::[^=\n]*)?=[^=]""" % (
            b"" if owner else rb"(?<!self)",
            word,
            word,
        )
        yielded = rb"""|yield\s*(?:\w+\(|\{)[^})]*\b%b\b""" % word
        paths = m.project.matching(re.compile(target + (b"" if owner else yielded)))
        if owner:
            naming = {each.name for each in classes.ancestry(m, owner)}
            near = {path for each in naming for path in m.project.containing(each)}
            paths = [path for path in paths if path in near]
        return _assigned(m, paths, name, spelled, is_wanted) if len(paths) <= MAX_WRITERS else None

    def is_wanted(subject: Value | None) -> bool:
        kind = subject if isinstance(subject, Class) else subject and classes.class_of(subject)
        if owner is None:
            return isinstance(subject, Ref | Unknown | Term)
        return kind is not None and kind in classes.ancestry(m, owner)

    return m.memo(("attribute", name, owner), search, None)


def of_global(m: Machine, path: str, name: str) -> Value | None:
    module = m.project.dotted(path).rpartition(".")[2]

    def is_wanted(subject: Value | None) -> bool:
        return subject is None or (isinstance(subject, Module) and subject.ref.file == path)

    paths = [path, *m.project.containing(f"{module}.{name} = ")]
    return _assigned(m, paths, name, name, is_wanted)


def _assigned(
    m: Machine, paths: list[str], name: str, spelled: str, is_wanted: Callable[[Value | None], bool]
) -> Value | None:
    writers: list[tuple[startup.Piece, set[str]]] = []
    for piece in startup.pieces(m, paths, spelled):
        node = piece.node
        holders = _holders(node.code if isinstance(node, ir.Unit) else node.function.body, spelled)
        if isinstance(node, Definition) and name in node.function.outer_names:
            holders = holders or set()
        if holders is not None:
            writers.append((piece, holders))
    found = [
        each.value
        for piece, holders in (writers if len(writers) <= MAX_WRITERS else ())
        for each in _from_the_top(m, piece, spelled, holders, name, 0)
        if is_wanted(each.subject)
    ]
    # A flag, or a value that a caller supplies, says nothing about later requests.
    found = [each for value in found for each in options(value) if _is_a_part(each)]
    # The same wiring may be reached through several callers.
    distinct = {classes.class_of(each) or getattr(each, "name", each): each for each in found[::-1]}
    for each in distinct.values():
        m.share(each, name, Home(paths[0], (name,), each))
    return join(reversed(distinct.values())) if found else None


def _is_a_part(value: Value) -> bool:
    return (
        is_code(value) or isinstance(value, Object) or (isinstance(value, Ref) and bool(value.site))
    )


def _holders(code: list[ir.Instruction], name: str) -> set[str] | None:
    """The variables on which some code sets `name`; `None` if it does not."""
    found: set[str] | None = None
    for node in instructions(code):
        if isinstance(node, ir.Yield) and _is_state(node.value):
            found = found or set()
        elif isinstance(node, ir.Assign) and isinstance(node.target, ir.Attr | ir.Index):
            last = node.target.index if isinstance(node.target, ir.Index) else node.target
            if next(spellings(last), "") == name:
                found = (found or set()) | set(spellings(node.target.value))
    return found


def _is_state(yielded: ir.Expr | None) -> bool:
    """`yield {"x": ...}`, or `yield State(x=...)`."""
    return isinstance(yielded, ir.Dict) or (isinstance(yielded, ir.Name) and yielded.id[0] == "$")


def _from_the_top(
    m: Machine, piece: startup.Piece, spelled: str, holders: set[str], name: str, depth: int
) -> list[Assignment]:
    """Run a piece by itself or, if it is handed what it assigns, from a caller."""
    made = [each for each in startup.run(m, piece, spelled, skipped=holders) if each.name == name]
    node = piece.node
    if isinstance(node, ir.Unit) or depth == MAX_CLIMB or node.function.name.startswith("__"):
        return made
    function = node.function
    if set(startup.required(function)) - holders and any(_is_handed_in(e.value) for e in made):
        callers = (
            each for each in startup.using(m, function.name, piece.path) if _calls(each, function)
        )
        for caller in islice(callers, MAX_CALLERS):
            if found := _from_the_top(m, caller, function.name, holders, name, depth + 1):
                return found
    return made


def _is_handed_in(value: Value, depth: int = 2) -> bool:
    if isinstance(value, Object) and depth:
        parts = value.fields.values()
        return classes.UNBUILT in value.fields or any(_is_handed_in(e, depth - 1) for e in parts)
    return isinstance(value, Unknown) and value.is_parameter and not value.path


def _calls(piece: startup.Piece, function: ir.Function) -> bool:
    node = piece.node
    if isinstance(node, ir.Unit):
        return not isinstance(node.code[-1], ir.Function | ir.Class)
    return node.function.name != function.name
