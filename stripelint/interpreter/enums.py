"""Enums. A member is held as its value, so that it compares and keys tables as a constant does."""

from __future__ import annotations

import re
from collections import defaultdict

from msgspec.structs import replace

from stripelint.cache.trail import Lookup, Topic
from stripelint.graph.steps import Effect
from stripelint.graph.values import (
    Class,
    Const,
    Func,
    Object,
    PerType,
    Ref,
    Result,
    Seq,
    Site,
    Value,
    derived,
    literals,
)
from stripelint.interpreter import calls, classes, functions, operators
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import spellings
from stripelint.interpreter.state import State

BASES = ("Enum", "StrEnum", "IntEnum", "TextChoices", "IntegerChoices")
_DEFINES_ONE = re.compile(rb"class \w+\([^)]*(?:Enum|Choices)\)")


def named(m: Machine, cls: Class) -> dict[str, Value]:
    def compute() -> dict[str, Value]:
        names = cls.members.binders if classes.derives_from(m, cls, *BASES) else ()
        found = ((name, classes.member(m, cls, name)) for name in names if name[:1] != "_")
        return {name: _value(v, name) for name, v in found if v and not isinstance(v, Func)}

    found = m.memo(("enum", cls), compute, {})
    if found:
        if cls not in m.enums:
            lookup = Lookup(Topic.ENUM, cls.members.path, text=cls.definition.qualname)
            m.enums[cls] = m.trail.bit(lookup)
        m.trail.used |= m.enums[cls]
    return found


def _value(written: Value, name: str) -> Value:
    if isinstance(written, Seq) and written.items:
        return written.items[0]
    return Const(name.lower()) if isinstance(written, Ref) else written


def members(m: Machine, cls: Class) -> Seq | None:
    found = named(m, cls)
    return Seq(tuple(found.values())) if found else None


def _names(m: Machine, cls: Class) -> dict[object, str]:
    return {v.value: name for name, v in named(m, cls).items() if isinstance(v, Const)}


def by_name(m: Machine, cls: Class, key: Value) -> Value | None:
    values = {name: value for value, name in _names(m, cls).items()}
    return (operators.fold(values.__getitem__, key) or derived(key)) if values else None


def look_up(m: Machine, state: State, cls: Class, value: Value, site: Site) -> Outcomes:
    """`Kind(value)`. Only of the event's type is it known whether it names a member."""
    names, scenarios = _names(m, cls), m.run.scenarios
    if not isinstance(value, PerType):
        return [(state, value)]
    for each in literals(members(m, cls)) if value.is_identity else ():
        scenarios.compared_with(each)
    if scenarios.decide(value, names.__contains__):
        return [(state, value)]
    if missing := classes.method(m, cls, "_missing_"):
        return calls.invoke(m, state, replace(missing, receiver=cls), Arguments([value]), site)
    m.throw(state, Ref("builtins.ValueError"))
    return []


def attribute(
    m: Machine, state: State, subject: Const | PerType, name: str, site: Site
) -> Value | None:
    """The name, a method or a field of the member that a constant stands for."""
    if hasattr(str, name):
        return None
    # Only those that this work has used, so that it does not matter what else has been run.
    used = [cls for cls, bit in m.enums.items() if bit & m.trail.used]
    for cls in sorted(used, key=lambda each: (each.members.path, each.definition.line)):
        names = _names(m, cls)
        if isinstance(subject, PerType):
            is_member = all(subject.table.get(each) in names for each in m.run.scenarios.types)
        else:
            is_member = subject.value in names
        if not is_member:
            continue
        if name == "name":
            return operators.fold(defaultdict(str, names).__getitem__, subject)
        if method := classes.method(m, cls, name):
            return classes.bind(
                m, state, method, cls if method.mark("classmethod") else subject, site
            )
        initialiser = classes.method(m, cls, "__init__")
        if initialiser and name in initialiser.function.words:
            key = (
                subject.value
                if isinstance(subject, Const)
                else m.run.scenarios.decide(subject, str)
            )
            written, made = (
                classes.member(m, cls, names[key]) or subject,
                Object("instance", {}, cls),
            )
            given = Arguments(list(written.items) if isinstance(written, Seq) else [written])
            calls.in_place(m, state, replace(initialiser, receiver=made), given, site)
            return state.load(made, name)
    return None


def of_column(m: Machine, state: State, subject: Result, name: str, site: Site) -> Value | None:
    """A method of an enum, on a stored value such as `order.status`."""
    is_column = isinstance(subject.step, Effect) and any(part[:1] != "$" for part in subject.path)

    def search() -> list[Func]:
        paths = set(m.project.defining(name)).intersection(m.project.matching(_DEFINES_ONE))
        found = (each for path in sorted(paths) for each in m.program.definitions(path))
        return [
            functions.resolve(m, each)
            for each in found
            if each.function.name == name
            and any(set(spellings(getattr(o, "bases", ()))) & set(BASES) for o in each.within[-1:])
        ]

    methods = (
        m.memo(("of an enum", name), search, []) if is_column and not hasattr(str, name) else []
    )
    return classes.bind(m, state, methods[0], subject, site) if len(methods) == 1 else None
