"""What lies below a class: its subclasses, and the classes that implement it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import partial

from msgspec.structs import replace

from stripelint import guesses
from stripelint.graph.values import (
    Class,
    Const,
    Func,
    Key,
    Object,
    Record,
    Seq,
    Site,
    Value,
    is_code,
    term,
)
from stripelint.interpreter import calls, classes, containers, expressions, scopes, startup
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Frame, Machine
from stripelint.interpreter.program import code_of, instructions, spellings
from stripelint.interpreter.state import UNBUILT, State
from stripelint.syntax import ir

MAX_IMPLEMENTATIONS = 6
MAX_FILES = 60


def children(m: Machine, cls: Class) -> list[Class]:
    """The classes that name this one as a base, wherever they are."""

    def search() -> list[Class]:
        header = rb"class \w+(?:\[[^\]]*\])?\([^:]*?\b%b\b" % re.escape(cls.name).encode()
        return [
            each
            for each in _classes_in(m, m.project.matching(re.compile(header)))
            if cls.name in spellings(each.definition.bases) and cls in classes.ancestry(m, each)[1:]
        ]

    return m.memo(("children", cls), search, [])


def subclasses(m: Machine, cls: Class) -> list[Class]:
    found = list(children(m, cls))
    for each in found:
        found += [child for child in children(m, each) if child not in found]
    return found


def _classes_in(m: Machine, paths: list[str]) -> Iterator[Class]:
    m.program.expect(paths[:MAX_FILES])
    for path in paths[:MAX_FILES]:
        namespace = scopes.namespace_of(m, path)
        for node in instructions(each for unit in namespace.units for each in unit.code):
            if isinstance(node, ir.Class):
                yield scopes.define_class(node, namespace)


def is_stub(function: ir.Function) -> bool:
    """Whether a method only declares an interface."""
    # Looking at a body means parsing it, so the names in it are asked first.
    raises = "NotImplementedError" in function.words
    if not raises:
        signature = {*spellings((function.params, function.returns, function.decorators))}
        if not signature.union(each.name for each in function.params).issuperset(function.words):
            return False
    return len(function.body) <= 2 * raises


def is_abstract(m: Machine, cls: Class, name: str) -> bool:
    """Whether a class leaves a member to those that implement it."""
    found = classes.member(m, cls, name)
    if isinstance(found, Func):
        return m.memo(found.function, lambda: is_stub(found.function), False)
    return is_protocol(cls) and found is None and classes.annotation(m, cls, name) is not None


def is_protocol(cls: Class) -> bool:
    return "Protocol" in spellings(cls.definition.bases)


def implementations(m: Machine, subject: Object, name: str) -> list[Object]:
    """What an instance that is known only by its annotation may be, if `name` is abstract there."""
    cls = subject.cls
    if cls is None or UNBUILT not in subject.fields or not is_abstract(m, cls, name):
        return []

    def search() -> list[Object]:
        found = [each for each in _candidates(m, cls) if not is_abstract(m, each, name)]
        for keeps in (_is_used, _is_no_double, _is_near_sdk):
            if len(found) > 1:
                found = [each for each in found if keeps(m, each)] or found
        return (
            [classes.unbuilt(each) for each in found] if len(found) <= MAX_IMPLEMENTATIONS else []
        )

    return m.memo(("implementations", cls, name), search, [])


def every_implementation(m: Machine, cls: Class) -> list[Object]:
    """What a container hands out for a list of an interface."""
    stubs = [e.name for e in code_of(cls.definition) if isinstance(e, ir.Function) and is_stub(e)]

    def search() -> list[Object]:
        found = (each for each in _candidates(m, cls) if _is_no_double(m, each))
        return [classes.unbuilt(each) for each in found if not is_abstract(m, each, stubs[0])]

    return m.memo(("every", cls), search, []) if stubs else []


def concrete(m: Machine, subject: Object) -> list[Object]:
    """What an instance that is known only by its annotation may be, if its class has subclasses."""
    cls = subject.cls
    if cls is None or UNBUILT not in subject.fields:
        return []

    def search() -> list[Object]:
        return [classes.unbuilt(each) for each in subclasses(m, cls) if not children(m, each)]

    return m.memo(("concrete", cls), search, [])


def _candidates(
    m: Machine,
    cls: Class,
) -> list[Class]:
    found = subclasses(m, cls) + _declared_for(m, cls)
    methods = {
        node.name
        for each in classes.ancestry(m, cls)
        for node in code_of(each.definition)
        if isinstance(node, ir.Function) and is_stub(node)
    }
    if is_protocol(cls) and methods:
        paths = min(map(m.project.defining, sorted(methods)), key=len)
        found += [
            each
            for each in _classes_in(m, paths)
            if each not in found
            and not methods.isdisjoint(each.members.binders)
            and not is_protocol(each)
            and all(_has_shape(m, each, cls, method) for method in methods)
        ]
    return found


def _declared_for(m: Machine, interface: Class) -> list[Class]:
    """The classes that say `@implementer(Interface)`, as with zope.interface."""
    if not classes.derives_from(m, interface, "Interface"):
        return []
    saying = re.compile(rb"@implementer\([^)]*\b%b\b" % re.escape(interface.name).encode())
    found = _classes_in(m, m.project.matching(saying))
    return [each for each in found if interface.name in spellings(each.definition.decorators)]


def _has_shape(m: Machine, cls: Class, protocol: Class, name: str) -> bool:
    own, wanted = classes.member(m, cls, name), classes.method(m, protocol, name)
    if not (isinstance(own, Func) and wanted) or own.function.name != name:
        return own is not None
    given = own.function.params
    takes_any = any(each.kind in ("*", "**") for each in given)
    needed = sum(each.default is None for each in given)
    return takes_any or needed <= len(wanted.function.params) <= len(given)


def _is_used(m: Machine, cls: Class) -> bool:
    """Whether anything but its own definition names a class. Tests are not searched."""
    return any(
        not (isinstance(piece.node, ir.Unit) and cls.definition in piece.node.code)
        for piece in startup.using(m, cls.name, cls.members.path)
    )


def _is_no_double(m: Machine, cls: Class) -> bool:
    return not guesses.is_test_double(cls.name)


def _is_near_sdk(m: Machine, cls: Class) -> bool:
    """Of a gateway's implementations, those for other providers are never given Stripe's events."""
    functions = (node for node in code_of(cls.definition) if isinstance(node, ir.Function))
    return any(map(m.hooks.is_of_interest, functions))


def announce(m: Machine, state: State, cls: Class) -> None:
    """Do what a `class` statement does besides making the class: run its hooks and decorators."""
    node, scope = cls.definition, cls.members.parent
    assert scope
    site = Site(scope.path, node.line, node.column, node.qualname)
    given = {name: scopes.evaluate_in(m, scope, thunk) for name, thunk in node.keywords.items()}
    given.pop("metaclass", None)
    m.registering += 1
    if isinstance(hook := classes.member(m, cls, "__init_subclass__", after=cls), Func):
        calls.in_place(m, state, replace(hook, receiver=cls), Arguments([], given), site)
    if meta := _metaclass(m, cls):
        parts = [Const(cls.name), Seq(classes.ancestry(m, cls)[1:2]), members(m, cls)]
        # `super().__new__` gives the class that it is called for.
        for method in filter(None, (classes.method(m, meta, n) for n in ("__new__", "__init__"))):
            calls.in_place(m, state, replace(method, receiver=cls), Arguments(parts, given), site)
    for thunk in reversed(node.decorators):
        if is_code(decorator := expressions.force(m, state, thunk)):
            calls.in_place(m, state, decorator, Arguments([cls]), site)
    m.registering -= 1


def added(m: Machine, cls: Class, name: str) -> Value | None:
    """What a decorator, `__init_subclass__` or a metaclass has put on a class."""
    for each in m.memo(("hooked", cls), lambda: _hooked(m, cls), []):
        if found := m.memo(("added", each), partial(_added, m, each), {}).get(name):
            return found
        if name in each.members.binders:
            break
    return None


def _hooked(m: Machine, cls: Class) -> list[Class]:
    def is_hooked(each: Class) -> bool:
        names = (
            next(spellings(thunk.code[-1:] or thunk.value), "")
            for thunk in each.definition.decorators
        )
        return (
            "__init_subclass__" in each.members.binders
            or _metaclass(m, each) is not None
            or any(map(m.project.defining, filter(None, names)))
        )

    chain = classes.ancestry(m, cls)
    return list(chain) if any(map(is_hooked, chain)) else []


def _added(m: Machine, cls: Class) -> Mapping[Key, Value]:
    assert cls.members.parent
    with m.scratch(Frame(cls.members.path, cls.members.parent)) as state:
        announce(m, state, cls)
    return state.fields(cls)


def written_bases(m: Machine, cls: Class) -> Seq:
    """Each base with what stands in its brackets, as a term of which `get_args` gives those."""
    scope = cls.members.parent
    assert scope
    found: list[Value] = []
    for thunk in cls.definition.bases:
        inside = thunk.value.index if isinstance(thunk.value, ir.Index) else ir.Seq("tuple", [])
        given = scopes.evaluate_in(m, scope, ir.Thunk(thunk.line, thunk.column, thunk.code, inside))
        found.append(term("Generic", *(given.items if isinstance(given, Seq) else (given,))))
    return Seq(tuple(found))


def _metaclass(m: Machine, cls: Class) -> Class | None:
    for each in classes.ancestry(m, cls):
        if (thunk := each.definition.keywords.get("metaclass")) and each.members.parent:
            found = scopes.evaluate_in(m, each.members.parent, thunk)
            return found if isinstance(found, Class) else None
    return None


def members(m: Machine, cls: Class) -> Object:
    """A class's own `__dict__`."""
    found = ((name, scopes.member(m, cls.members, name)) for name in cls.members.binders)
    return containers.new_dict(Record(tuple((name, v) for name, v in found if v)))
