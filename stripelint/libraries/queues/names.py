"""Finds a task by the name that it is sent under, and the names that an object goes by."""

from __future__ import annotations

import re

from stripelint.graph.values import (
    Func,
    PerType,
    Site,
    Value,
    text_of,
)
from stripelint.interpreter import (
    functions,
    scopes,
)
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import Definition, code_of, instructions, spellings
from stripelint.syntax import ir

_MIN_PREFIX = 4
MAX_FILES = 40


def task_named(m: Machine, name: Value) -> Func | None:
    if isinstance(name, PerType):
        found = _of_every_type(m, name)
        return m.run.scenarios.decide(name, lambda each: found.get(str(each)))
    label = text_of(name)
    return m.memo(("task", label), lambda: _task(m, label), None) if label else None


def is_dispatched(m: Machine, name: Value) -> bool:
    """Whether a name is built from the event's type, and some types have their task."""
    return isinstance(name, PerType) and bool(_of_every_type(m, name))


def _of_every_type(m: Machine, name: PerType) -> dict[str, Func]:
    labels = frozenset(map(str, name.table.values()))

    def find() -> dict[str, Func]:
        prefix = re.split("[.:_]", min(labels))[0]
        paths = {
            *m.project.containing("stripe", ignore_case=True),
            *(
                m.project.containing(prefix)[:MAX_FILES]
                if len(prefix) >= _MIN_PREFIX and max(labels).startswith(prefix)
                else ()
            ),
        }
        defined = [each for path in sorted(paths) for each in m.program.definitions(path)]
        return {
            label: functions.resolve(m, each)
            for each in defined
            for label in sorted(labels.intersection(_labels(m, each)))
        }

    return m.memo(("tasks", labels), find, {})


def _labels(m: Machine, definition: Definition) -> set[str]:
    function = definition.function
    given = set(spellings(function.decorators)).intersection(function.strings)
    return given | {function.qualname, f"{m.project.dotted(definition.path)}.{function.qualname}"}


def _task(m: Machine, label: str) -> Func | None:
    own = re.split(r"[.:]", label)[-1]
    paths = sorted({*m.project.containing(label)[:MAX_FILES], *m.project.defining(own)[:MAX_FILES]})
    defined = [each for path in paths for each in m.program.definitions(path)]
    found = [each for each in defined if label in _labels(m, each)]
    found = found or [each for each in defined if each.function.qualname == own]
    found = found or [
        each for each in defined if each.function.decorators and _is_method_of(each, own)
    ]
    if not found and (renamed := _renamed(m, paths, label)):
        return renamed
    if len(found) > 1:
        found = [each for each in found if each.function.decorators]
    return functions.resolve(m, found[0]) if len(found) == 1 else None


def _renamed(m: Machine, paths: list[str], label: str) -> Func | None:
    """As by arq's `func(process, name=label)`, or by `app.task(process, name=label)`."""
    for path in paths:
        module = m.program.module(path)
        top = code_of(module) if module else []
        inside = (node for each in top if isinstance(each, ir.Class) for node in code_of(each))
        for call in (each for each in (*top, *inside) if isinstance(each, ir.Call) and each.args):
            named = (each.value for each in call.keywords if each.name in ("name", "actor_name"))
            if any(getattr(each, "value", None) == label for each in named):
                given = ir.Thunk(call.line, call.column, [], call.args[0])
                found = scopes.evaluate_in(m, scopes.namespace_of(m, path), given)
                return found if isinstance(found, Func) else None
    return None


def _is_method_of(definition: Definition, name: str) -> bool:
    """A workflow goes by the name of its class, and an activity by that of its method."""
    owner, _, own = definition.function.qualname.rpartition(".")
    return bool(owner) and (own == name or (owner == name and own == "run"))


def made_at(m: Machine, site: Site) -> list[str]:
    """The variables and attributes that are given what a call makes, or a table that holds it."""
    names = [
        name
        for unit in scopes.namespace_of(m, site.path).units
        if any(
            isinstance(node, ir.Call) and node.line == site.line for node in instructions(unit.code)
        )
        for name in unit.binds
    ]
    return names or [
        next(spellings(node.target), "")
        for each in m.program.definitions(site.path)
        if each.function.qualname == site.function
        for node in instructions(each.function.body)
        if isinstance(node, ir.Assign) and node.line == site.line
    ]
