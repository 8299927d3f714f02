"""What start-up code puts in an attribute or a global, as in `app.state.billing = Billing()`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Set
from itertools import islice

from msgspec.structs import replace

from stripelint.graph.values import (
    Class,
    Func,
    Key,
    Module,
    Object,
    Record,
    Ref,
    Seq,
    Setting,
    Term,
    Unknown,
    Value,
    is_code,
    join,
    options,
)
from stripelint.interpreter import classes, registries, scopes, startup
from stripelint.interpreter.machine import Assignment, Home, Machine
from stripelint.interpreter.program import Definition, instructions, nodes, spellings
from stripelint.interpreter.state import NOWHERE, UNBUILT
from stripelint.syntax import ir

MAX_CLIMB = 3
MAX_CALLERS = 2
MAX_WRITERS = 4
"""What more places assign to is a field of ordinary objects."""


APPLICATIONS = frozenset(("app", "application"))
"""What is done to one of these is left out, since it is handed half the project."""
ARGUMENTS = "$arguments"
"""The name under which start-up code is noted to call a function that defines others."""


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
            is_options = (
                isinstance(subject, Object) and _is_handed_in(subject, 1) and not subject.cls
            )
            return is_options or isinstance(subject, Ref | Unknown | Term)
        return kind is not None and kind in classes.ancestry(m, owner)

    return m.memo(("attribute", name, owner), search, None)


def is_set_once(m: Machine, name: str) -> bool:
    """Whether the project assigns to an attribute in one place at most: its `__init__`."""
    target = rb"\.%b\s*(?::[^=\n]*|,[\w., ]*)?=[^=]" % re.escape(name).encode()
    paths = m.project.containing(f".{name}")
    return len(paths) <= MAX_WRITERS and sum(m.project.count(target, p) for p in paths) <= 1


def of_global(m: Machine, path: str, name: str) -> Value | None:
    module = m.project.dotted(path).rpartition(".")[2]

    def is_wanted(subject: Value | None) -> bool:
        return subject is None or (isinstance(subject, Module) and subject.ref.file == path)

    paths = [path, *m.project.containing(f"{module}.{name} = ")]
    return _assigned(m, paths, name, name, is_wanted)


def of_part(m: Machine, subject: Object, name: str, own: Value | None) -> Value | None:
    """A part of an instance that is known only by its class, where the project makes just one."""
    cls = subject.cls
    if cls is None or UNBUILT not in subject.fields:
        return None
    # An initialiser may take its settings out of an object that it is given.
    if not (m.run.is_webhook or (own is None and m.building and m.run.assigned is None)):
        return None
    if own is None and name not in classes.field_names(m, cls):
        return None
    if not (own is None or _is_handed_in(own, 1) or registries.is_unfilled(m, NOWHERE, own)):
        return None
    made = m.memo(("made", cls), lambda: _only_instance(m, cls), None)
    found = made.fields.get(name) if made else None
    return found if found and _says_more(m, found) else None


def _says_more(m: Machine, value: Value) -> bool:
    """What a constant or an empty list was at first says nothing about a later request."""
    if isinstance(value, Object | Seq) and not is_code(value):
        return value in m.homes or registries.leads_to_code(NOWHERE, value)
    return any(map(is_a_part, options(value)))


def _only_instance(m: Machine, cls: Class) -> Object | None:
    piece = None if m.hooks.is_model(m, NOWHERE, cls) else _only_caller(m, cls.name)
    if piece is None:
        return None
    if isinstance(piece.node, ir.Unit) and "__name__" in piece.node.words:
        piece = piece._replace(node=_as_script(piece.node, cls.name))
    elif isinstance(piece.node, ir.Unit):
        namespace = scopes.namespace_of(m, piece.path)
        for each in (scopes.member(m, namespace, name) for name in piece.node.binds):
            if isinstance(each, Object) and each.cls is cls:
                return each
    made = [each.value for each in _from_the_top(m, piece, cls.name, APPLICATIONS, cls, 0)]
    return made[0] if len(made) == 1 and isinstance(made[0], Object) else None


def _as_script(unit: ir.Unit, name: str) -> ir.Unit:
    """What stands under `if __name__ == "__main__":`, up to the call of a name."""
    last = unit.code[-1]
    body = last.arms[0].body if isinstance(last, ir.If) else unit.code
    ends = (n for n, each in enumerate(body, 1) if name in spellings(getattr(each, "callee", ())))
    return replace(unit, code=body[: next(ends, None)])


def passed_to(m: Machine, factory: Func) -> dict[str, Value]:
    """The parts that a function is given by its only caller."""
    function = factory.function
    is_open = not factory.owner and startup.required(function)
    piece = _only_caller(m, function.name) if is_open else None
    calls = _from_the_top(m, piece, function.name, APPLICATIONS, ARGUMENTS, 0) if piece else []
    given = [each.value for each in calls if getattr(each.subject, "function", None) is function]
    fields = given[0].fields if len(given) == 1 and isinstance(given[0], Record) else ()
    return {str(name): value for name, value in fields if _says_more(m, value)}


def _only_caller(m: Machine, name: str) -> startup.Piece | None:
    called = rb"(?<!class )(?<!def )\b%b\(" % re.escape(name).encode()
    paths = [path for path in m.project.containing(name) if m.project.count(called, path)]
    pieces = startup.pieces(m, paths if len(paths) <= MAX_WRITERS else [], name)
    found = [each for piece in pieces for each in _calling(piece, name)]
    # The web server and the worker may each put the same thing together.
    return found[0] if 0 < len(found) <= MAX_CALLERS else None


def _calling(piece: startup.Piece, name: str) -> Iterator[startup.Piece]:
    """A piece if it calls a name, and each lambda in it that does, as a container's factory."""
    node = piece.node
    code = node.code if isinstance(node, ir.Unit) else node.function.body
    within = () if isinstance(node, ir.Unit) else (*node.within, node.function)
    parts = list(nodes(code))
    if any(
        isinstance(each, ir.Call) and next(spellings(each.callee), "") == name for each in parts
    ):
        yield piece
    for each in parts:
        if isinstance(each, ir.Lambda) and name in each.function.words:
            yield startup.Piece(piece.path, Definition(piece.path, each.function, within))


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
    found = [each for value in found for each in options(value) if is_a_part(each)]
    # The same wiring may be reached through several callers.
    distinct = {classes.class_of(each) or getattr(each, "name", each): each for each in found[::-1]}
    for each in distinct.values():
        m.share(each, name, Home(paths[0], (name,), each))
    return join(reversed(distinct.values())) if found else None


def is_a_part(value: Value) -> bool:
    is_made = isinstance(value, Ref) and bool(value.site)
    return is_made or is_code(value) or isinstance(value, Object | Setting)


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
    m: Machine, piece: startup.Piece, spelled: str, holders: Set[str], name: Key, depth: int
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
    if isinstance(value, Record):
        return any(_is_handed_in(each, depth) for _, each in value.fields)
    if isinstance(value, Object) and depth:
        parts = value.fields.values()
        return UNBUILT in value.fields or any(_is_handed_in(e, depth - 1) for e in parts)
    return isinstance(value, Unknown) and value.is_parameter and not value.path


def _calls(piece: startup.Piece, function: ir.Function) -> bool:
    node = piece.node
    if isinstance(node, ir.Unit):
        return not isinstance(node.code[-1], ir.Function | ir.Class)
    return node.function.name != function.name
