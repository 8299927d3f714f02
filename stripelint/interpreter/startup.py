"""Runs pieces of the code that a program runs once, before it serves anything."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from stripelint.graph.values import UNKNOWN, Func, Object, Value
from stripelint.interpreter import (
    classes,
    containers,
    functions,
    hierarchy,
    registries,
    scopes,
    statements,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Activation, Assignment, Exit, Frame, Home, Machine
from stripelint.interpreter.program import Definition, instructions, spellings
from stripelint.interpreter.state import State, merge
from stripelint.syntax import ir

MAX_FILES = 60
"""A name that more files spell than this is too common to search for."""


class Piece(NamedTuple):
    """A module-level statement, or a function, that spells a name."""

    path: str
    node: ir.Unit | Definition


def using(m: Machine, name: str, home: str) -> Iterator[Piece]:
    """The code that may use a name which the file `home` defines."""
    paths = m.project.containing(name)
    if len(paths) > MAX_FILES // 6:
        # It may be re-exported by its package, so importers name the one or the other.
        parts = home.removesuffix(".py").removesuffix("/__init__").split("/")
        near = {path for part in parts[-2:] for path in m.project.containing(part)}
        folder = posixpath.dirname(home)
        paths = [path for path in paths if path in near or posixpath.dirname(path) == folder]
        importing = {home, *_importing(m, name, parts[-1])}
        paths = [path for path in paths if path in importing]
    yield from pieces(m, paths[:MAX_FILES], name)


def _importing(m: Machine, name: str, module: str) -> list[str]:
    names = rf"(?:{re.escape(name)}|{re.escape(module)})".encode()
    return m.project.matching(re.compile(rb"import (?:\([^)]*|[^\n]*)\b" + names + rb"\b"))


def pieces(m: Machine, paths: list[str], name: str) -> Iterator[Piece]:
    m.program.expect(paths)
    for path in paths:
        names = {name, *(node.target for node in m.program.imports(path) if node.name == name)}
        module = m.program.module(path)
        for unit in module.body if module else ():
            is_spelled = name in unit.strings or not names.isdisjoint(unit.words)
            if is_spelled and unit.code and not isinstance(unit.code[-1], ir.Import):
                yield Piece(path, unit)
        for each in m.program.spelling(path, names):
            if name in each.function.strings or not names.isdisjoint(each.function.words):
                yield Piece(path, each)


def required(function: ir.Function) -> list[str]:
    """The parameters that only a caller can fill."""
    is_method = "." in function.qualname
    return [
        each.name
        for each in function.params
        if each.kind in ("positional", "keyword")
        and not each.default
        and not (is_method and each.name in ("self", "cls"))
    ]


def run(
    m: Machine,
    piece: Piece,
    name: str,
    *,
    skipped: Collection[str] = (),
    filling: Home | None = None,
) -> list[Assignment]:
    """Run as much of a piece as bears on `name`, and give the assignments that it made.

    What concerns only a variable in `skipped` is left out: an application object is handed half
    the project.
    """
    node = piece.node
    if isinstance(node, ir.Unit):
        frame, code = Frame(piece.path, scopes.namespace_of(m, piece.path)), node.code
    else:
        scope, owner = scopes.enclosing_scope(m, node)
        func = Func(node.function, scope, owner, classes.unbuilt(owner) if owner else None)
        frame = Frame(piece.path, scope, func, {}, _note_yielded(m))
        code = _bearing_on(node.function, name, skipped)
    assigned: list[Assignment] = []
    with m.scratch(frame, filling) as result:
        m.run.assigned = assigned
        state = result.fork()
        if frame.func and frame.cells is not None:
            m.active.append(Activation(frame.func, Arguments()))
            state.variables = functions.bind(m, state, frame.func, Arguments())
            frame.cells.update(state.variables)
        done = statements.block(m, code, [state])
        for each in code if isinstance(node, ir.Unit) else ():
            if isinstance(each, ir.Class):
                done = [_announced(m, after, each, frame.scope, name) for after in done]
        if ends := done or [each.state for each in m.exits if each.how == "return"]:
            result.become(merge(ends))
        if filling:
            result.heap = registries.registrations(m, result, filling, isinstance(node, ir.Unit))
    return assigned


def _announced(m: Machine, state: State, node: ir.Class, scope: scopes.Scope, name: str) -> State:
    cls = scopes.define_class(node, scope)
    with m.within(m.context, Frame(scope.path, cls.members)):
        for unit in node.body:
            if name in unit.words and (done := statements.block(m, unit.code, [state.fork()])):
                state.become(merge(done))
    hierarchy.announce(m, state, cls)
    return state


def _note_yielded(m: Machine) -> Callable[[State, Value], list[State]]:
    """A lifespan hands its state over as a dictionary. What follows is for shutting down."""

    def note(state: State, value: Value) -> list[State]:
        if isinstance(value, Object) and m.run.assigned is not None:
            fields = containers.entries(state, value).fields
            m.run.assigned += [Assignment(UNKNOWN, key, held) for key, held in fields]
        m.exits.append(Exit("return", state))
        return []

    return note


def _bearing_on(function: ir.Function, name: str, skipped: Collection[str]) -> list[ir.Instruction]:
    """The statements that spell a name, with those that share a variable with them, and so on."""
    body = function.body
    local = {each.name for each in function.params}.union(*map(_binds, instructions(body)))
    spelled = [{*spellings(each)}.union(*map(_binds, instructions([each]))) for each in body]
    needed, kept = {name}, set[int]()
    while more := {n for n, words in enumerate(spelled) if words & needed} - kept:
        kept |= more
        needed |= {word for n in more for word in spelled[n] & local if word not in skipped}
    return [body[n] for n in sorted(kept)]


def _binds(node: ir.Instruction) -> set[str]:
    if isinstance(node, ir.Call | ir.Import):
        return {node.target}
    if isinstance(node, ir.Function | ir.Class):
        return {node.name}
    target = node.target if isinstance(node, ir.Assign | ir.For | ir.With) else None
    return set(spellings(target)) if isinstance(target, ir.Name | ir.Seq) else set()
