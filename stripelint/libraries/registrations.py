"""Calls that hand the project's code to a library, such as `app.add_middleware(Auth)`.

Nothing leads from an application to them, so they are found by name, and only what they are given
is evaluated: running all of the start-up code would load the whole project.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from stripelint.graph.values import (
    Const,
    Func,
    Object,
    Ref,
    Setting,
    Site,
    Unknown,
    Value,
    join,
    sources,
    term,
)
from stripelint.interpreter import classes, functions, scopes, startup, wiring
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import (
    Definition,
    Program,
    code_of,
    instructions,
    nodes,
    spellings,
)
from stripelint.interpreter.state import SHARED
from stripelint.syntax import ir

MAX_CALLERS = 8


@dataclass(frozen=True, eq=False, slots=True)
class Registration:
    """A call or a decorator, as it is written."""

    path: str
    name: str
    call: ir.Call
    """A bare decorator counts as a call with no arguments."""
    given: list[ir.Expr]
    """Its positional arguments, and those of a call on its result, as in `route("/")(view)`."""
    before: list[ir.Instruction]
    """The straight-line code that leads to it."""
    within: Definition | None
    decorated: ir.Function | ir.Class | None
    is_conditional: bool
    switch: ir.Condition | None = None
    """The condition of an `if` round it that has no other arm."""

    @property
    def site(self) -> Site:
        function = self.within.function.qualname if self.within else ""
        return Site(self.path, self.call.line, self.call.column, function)

    @property
    def arguments(self) -> list[ir.Expr]:
        return [*self.given, *(keyword.value for keyword in self.call.keywords)]


def pattern(names: Iterable[str]) -> re.Pattern[bytes]:
    """Matches where one of these is called, or used as a decorator."""
    return re.compile(rb"\b(?:%b)[ \t]*(?:[(\r\n#]|$)" % "|".join(sorted(names)).encode())


def find(m: Machine, names: frozenset[str]) -> list[Registration]:
    def search() -> list[Registration]:
        paths = m.project.matching(pattern(names)) if names else []
        m.program.expect(paths)
        return [each for path in paths for each in found_in(m, path, names)]

    return m.memo(("registrations", names), search, [])


def found_in(m: Machine, path: str, names: frozenset[str]) -> list[Registration]:
    return m.memo(("registrations", path, names), lambda: written(m.program, path, names), [])


def written(program: Program, path: str, names: frozenset[str]) -> list[Registration]:
    module = program.module(path)
    bodies: list[tuple[Definition | None, list[ir.Instruction]]] = [
        (each, each.function.body)
        for each in program.spelling(path, names)
        if not names.isdisjoint(each.function.words)
    ]
    bodies.insert(0, (None, code_of(module) if module else []))
    return [each for within, code in bodies for each in _in_body(path, within, code, names)]


def _in_body(
    path: str, within: Definition | None, code: list[ir.Instruction], names: frozenset[str]
) -> Iterator[Registration]:
    flat = list(_flattened(code, False))
    switches = {
        each: node.arms[0].condition
        for node in instructions(code)
        if isinstance(node, ir.If) and len(node.arms) == 1 and not node.otherwise
        for each in node.arms[0].body
    }
    listed = [node for node, _ in flat]
    may_have_left = False
    for place, (node, is_conditional) in enumerate(flat):
        is_conditional |= may_have_left
        may_have_left |= isinstance(node, ir.Return)
        if isinstance(node, ir.Call) and (name := _name(node.callee)) in names:
            end = _applied(listed, place)
            more = last.args if isinstance(last := listed[end], ir.Call) and end > place else []
            given = [*node.args, *more]
            yield Registration(
                path,
                name,
                node,
                given,
                listed[:end],
                within,
                None,
                is_conditional,
                switches.get(node),
            )
        elif isinstance(node, ir.Function | ir.Class):
            for each, call in _decorators(node):
                if (name := _name(call.callee)) in names:
                    before = [*listed[:place], *each.code[:-1]]
                    target = node
                    yield Registration(
                        path,
                        name,
                        call,
                        call.args,
                        before,
                        within,
                        target,
                        is_conditional,
                        switches.get(node),
                    )


def _decorators(node: ir.Function | ir.Class) -> Iterator[tuple[ir.Thunk, ir.Call]]:
    for each in node.decorators:
        last = each.code[-1] if each.code else None
        is_called = isinstance(last, ir.Call) and isinstance(each.value, ir.Name)
        bare = ir.Call(each.line, each.column, "$0", each.value, [], [])
        yield each, last if isinstance(last, ir.Call) and is_called else bare


def _applied(listed: list[ir.Instruction], place: int) -> int:
    """Where the result of a call is called in turn, if that comes next."""
    call, following = listed[place], listed[place + 1 : place + 2]
    assert isinstance(call, ir.Call)
    callees = (each.callee for each in following if isinstance(each, ir.Call))
    return place + any(isinstance(each, ir.Name) and each.id == call.target for each in callees)


def _name(callee: ir.Expr) -> str:
    return callee.name if isinstance(callee, ir.Attr) else getattr(callee, "id", "")


def _flattened(code: list[ir.Instruction], maybe: bool) -> Iterator[tuple[ir.Instruction, bool]]:
    """Each instruction, and whether it may be skipped. A loop's variable is all of its items."""
    for node in code:
        match node:
            case ir.If():
                for body in (*(arm.body for arm in node.arms), node.otherwise):
                    yield from _flattened(body, True)
            case ir.For():
                anywhere = ir.Unsupported("index", [])
                item = ir.Index(node.line, node.column, node.source, anywhere)
                yield ir.Assign(node.line, node.column, node.target, item), maybe
                yield from _flattened(node.body, maybe)
            case ir.With() | ir.Try():
                yield from _flattened(node.body, maybe)
            case ir.Class():
                yield node, maybe
                methods = (each for each in code_of(node) if isinstance(each, ir.Function))
                yield from ((each, maybe) for each in methods)
            case _:
                yield node, maybe


def needed(
    at: Registration, parts: Sequence[ir.Node], is_own: Callable[[str], object] | None = None
) -> tuple[list[ir.Instruction], set[str]]:
    """The instructions that some expressions depend on, and all that is spelled in either.

    `is_own` tells the project's functions, which may fill what they are given.
    """
    spelled = set(spellings(parts))
    pending, kept = set(spelled), []
    for node in reversed(at.before):
        bound = _bound(node)
        fills = at.within and is_own and _fills(node, pending - wiring.APPLICATIONS, is_own)
        # What a module binds is looked up there, so that it is evaluated only once.
        if fills or (not pending.isdisjoint(bound) and (at.within or not _is_global(node))):
            kept.append(node)
            pending -= bound
            if isinstance(node, ir.Call | ir.Assign):
                read = set(spellings(node.value if isinstance(node, ir.Assign) else node))
                pending |= read
                spelled |= read
    return kept[::-1], spelled


def _fills(node: ir.Instruction, names: set[str], is_own: Callable[[str], object]) -> bool:
    """As `bus.subscribe(...)`, `wire(bus)` and `table[key] = ...` do."""
    if isinstance(node, ir.Assign) and isinstance(node.target, ir.Index | ir.Attr):
        return getattr(node.target.value, "id", "") in names
    if not isinstance(node, ir.Call) or _name(node.callee)[:1].isupper():
        return False
    given = (getattr(node.callee, "value", None), *node.args)
    is_given = any(isinstance(e, ir.Name) and e.id in names and "$" not in e.id for e in given)
    return is_given and bool(is_own(_name(node.callee)))


def _bound(node: ir.Instruction) -> set[str]:
    if isinstance(node, ir.Call | ir.Import):
        return {node.target}
    if isinstance(node, ir.Function | ir.Class):
        return {node.name}
    is_plain = isinstance(node, ir.Assign) and isinstance(node.target, ir.Name | ir.Seq)
    return set(spellings(node.target)) if isinstance(node, ir.Assign) and is_plain else set()


def _is_global(node: ir.Instruction) -> bool:
    is_item = isinstance(node, ir.Assign) and isinstance(node.value, ir.Index)
    return not (is_item or any("$" in name for name in _bound(node)))


def evaluate(m: Machine, at: Registration, part: ir.Expr) -> Value:
    def compute() -> Value:
        code, spelled = needed(at, [part], m.project.defining)
        thunk = ir.Thunk(at.call.line, at.call.column, code, part)
        return _in_its_closure(m, at, scopes.evaluate_in(m, _scope(m, at, spelled), thunk))

    return m.memo((at, part), compute, Unknown())


def switched_by(m: Machine, at: Registration) -> Value | None:
    """The settings on which it depends whether the call is made, as a value that is then true."""

    def value(condition: ir.Condition) -> Value:
        if isinstance(condition, ir.Negation):
            return term("not", value(condition.operand))
        if isinstance(condition, ir.Junction):
            return term(condition.op, *map(value, condition.operands))
        return evaluate(
            m, dataclasses.replace(at, before=[*at.before, *condition.code]), condition.value
        )

    found = value(at.switch) if at.switch else None
    return found if any(isinstance(each, Setting) for each in sources(found)) else None


def given_as(m: Machine, paths: list[str], name: str) -> Value | None:
    """The project's object that these files pass under a name, as a keyword or in a dictionary."""

    def search() -> Iterator[Value]:
        for path in sorted(set(paths).intersection(m.project.containing(name))):
            for piece in startup.pieces(m, [path], name):
                within = None if isinstance(piece.node, ir.Unit) else piece.node
                code = (
                    piece.node.code if isinstance(piece.node, ir.Unit) else piece.node.function.body
                )
                flat = [node for node, _ in _flattened(code, False)]
                for place, node in enumerate(flat):
                    for part in _named(node, name):
                        call = ir.Call(node.line, node.column, "$0", part, [], [])
                        at = Registration(path, name, call, [], flat[:place], within, None, False)
                        yield evaluate(m, at, part)

    return m.memo(
        ("given", name, *paths), lambda: next(filter(wiring.is_a_part, search()), None), None
    )


def assignments(
    m: Machine, path: str, is_wanted: Callable[[ir.Expr], bool]
) -> Iterator[tuple[Registration, ir.Expr]]:
    """The values that a file gives to some targets, outside any branch."""
    module = m.program.module(path)
    for within in (None, *m.program.definitions(path)) if module else ():
        code = within.function.body if within else code_of(module) if module else []
        for place, node in enumerate(code):
            if isinstance(node, ir.Assign) and node.value and is_wanted(node.target):
                call = ir.Call(node.line, node.column, "$0", node.value, [], [])
                at = Registration(path, "", call, [], code[:place], within, None, False)
                yield at, node.value


def _named(node: ir.Instruction, name: str) -> Iterator[ir.Expr]:
    for each in nodes(node) if isinstance(node, ir.Call | ir.Assign | ir.Return) else ():
        if isinstance(each, ir.Keyword) and each.name == name:
            yield each.value
        elif isinstance(each, ir.Dict):
            pairs = zip(each.keys, each.values, strict=True)
            yield from (value for key, value in pairs if getattr(key, "value", None) == name)


def _scope(m: Machine, at: Registration, spelled: set[str]) -> scopes.Scope:
    if at.within is None:
        return scopes.namespace_of(m, at.path)
    scope, owner = scopes.enclosing_scope(m, at.within)
    names = [each.name for each in at.within.function.params]
    cells: dict[str, Value] = (
        {names.pop(0): classes.unbuilt(owner)} if owner and names[:1] in (["self"], ["cls"]) else {}
    )
    for place, name in enumerate(names):
        if name in spelled:
            passed = [evaluate(m, by, part) for by, part in _passed(m, at.within, place, name)]
            cells[name] = join(passed) if passed else Unknown(name)
    return scopes.Closure(cells, scope, at.path)


def callers(m: Machine, definition: Definition) -> list[Registration]:
    function = definition.function
    is_initialiser = function.name == "__init__" and definition.within
    name = definition.within[-1].name if is_initialiser else function.name
    return find(m, frozenset((name,)))[:MAX_CALLERS]


def _passed(
    m: Machine, definition: Definition, place: int, name: str
) -> Iterator[tuple[Registration, ir.Expr]]:
    for by in callers(m, definition):
        named = [each.value for each in by.call.keywords if each.name == name]
        yield from ((by, part) for part in named or by.call.args[place : place + 1])


def _in_its_closure(m: Machine, at: Registration, value: Value) -> Value:
    """A function that is defined beside the call sees the variables there."""
    if isinstance(value, Func) and value.function in at.before and at.within:
        return _resolved(m, at.path, value.function) or value
    return value


def _resolved(m: Machine, path: str, node: ir.Function | ir.Class | None) -> Func | None:
    found = (each for each in m.program.definitions(path) if each.function is node)
    return next((functions.resolve(m, each) for each in found), None)


def receiver(m: Machine, at: Registration) -> Value | None:
    callee = at.call.callee
    return evaluate(m, at, callee.value) if isinstance(callee, ir.Attr) else None


def arguments(m: Machine, at: Registration) -> Arguments:
    return Arguments(
        [evaluate(m, at, each) for each in at.given],
        {each.name: evaluate(m, at, each.value) for each in at.call.keywords if each.name},
    )


def function(m: Machine, at: Registration) -> Value | None:
    """What it decorates, or else the last thing that it is given."""
    if at.decorated:
        return _resolved(m, at.path, at.decorated)
    return evaluate(m, at, at.arguments[-1]) if at.arguments else None


def is_certain(m: Machine, at: Registration, depth: int = 3) -> bool:
    """Whether no `if` stands between the start of the program and this call."""
    if at.is_conditional:
        return False
    above = callers(m, at.within) if at.within and at.within.function.params and depth else []
    return not above or any(is_certain(m, each, depth - 1) for each in above)


def identity(value: Value | None) -> Hashable:
    """The same for each evaluation of what makes one object; `None` if it is not an object."""
    if isinstance(value, Ref) and value.site:
        given = (*value.args, *(held for _, held in value.keywords))
        return value.site[:3], tuple(each.value for each in given if isinstance(each, Const))
    if isinstance(value, Object) and value.cls:
        return value if SHARED in value.fields else value.cls
    return None
