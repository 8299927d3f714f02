"""Calls a route as its framework would."""

from __future__ import annotations

import re

from msgspec.structs import replace

from stripelint.graph.entries import Entry
from stripelint.graph.values import (
    NONE,
    Body,
    Class,
    Const,
    Func,
    Object,
    Request,
    Seq,
    Value,
)
from stripelint.interpreter import branches, calls, classes, functions
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import spellings
from stripelint.interpreter.state import State
from stripelint.libraries.web import exchange, frameworks, injection
from stripelint.libraries.web.framework import Framework
from stripelint.libraries.web.frameworks import django, http_server

_ATOMIC_REQUESTS = re.compile(rb"""ATOMIC_REQUESTS["']?\]?\s*[:=]\s*True""")


def serve(m: Machine, state: State, entry: Entry, func: Func, owner: Class | None) -> Outcomes:
    site = entry.site
    entry.framework = _framework(m, entry, func, owner)
    request = Request(entry.framework)
    if entry.runs_on(django.FRAMEWORK) and m.memo("atomic", lambda: _is_atomic(m), False):
        m.context = m.context._replace(atomic=not func.mark("non_atomic_requests"))
    view = _view(entry, owner, request) if owner else None
    if view:
        func = replace(func, receiver=view) if not func.mark("staticmethod") else func
    outcomes: Outcomes = []
    for admitted in _gatekeepers(m, state, entry, func, owner, request):
        if view and owner and classes.method(m, owner, "dispatch"):
            outcomes += calls.call_method(m, admitted, view, "dispatch", Arguments([request]), site)
            continue
        for ready, arguments in injection.arguments_for(m, admitted, entry, func, request):
            outcomes += calls.invoke(m, ready, func, arguments, site)
    return outcomes


def _is_atomic(m: Machine) -> bool:
    """Whether Django runs each request in one transaction."""
    m.run.files.update(m.project.containing("ATOMIC_REQUESTS"), m.project.containing("DATABASES"))
    return bool(m.project.matching(_ATOMIC_REQUESTS))


def _framework(m: Machine, entry: Entry, func: Func, owner: Class | None) -> Framework:
    if entry.framework and not entry.framework.packages:
        return entry.framework
    libraries = [mark for mark in func.marks if mark.last in frameworks.ROUTE_DECORATORS]
    libraries += classes.library_bases(m, owner) if owner else ()
    packages = {each.package for each in libraries}
    return frameworks.among(packages) or entry.framework or frameworks.UNKNOWN


def _view(entry: Entry, owner: Class, request: Request) -> Object:
    view = classes.unbuilt(owner)
    assert entry.definition
    view.fields.update(
        {"request": request, exchange.VIEW_METHOD: Const(entry.definition.function.name)}
    )
    if entry.framework is http_server.FRAMEWORK:
        view.fields.update({"headers": replace(request, path=("headers",)), "rfile": Body()})
    return view


def _gatekeepers(
    m: Machine, state: State, entry: Entry, func: Func, owner: Class | None, request: Request
) -> list[State]:
    """Run what the framework runs before the view: permission classes and `before_request`."""
    states, site = [state], entry.site
    for gate in permission_classes(m, func, owner):
        if isinstance(gate, Class) and (
            name := next(
                (n for n in ("has_permission", "authenticate") if classes.method(m, gate, n)), None
            )
        ):
            asked = [
                outcome
                for each in states
                for outcome in calls.call_method(
                    m, each, classes.unbuilt(gate), name, Arguments([request, NONE]), site
                )
            ]
            states = [
                s
                for after, value in asked
                for s in (
                    branches.on_value(m, after, value, site)[0]
                    if name == "has_permission"
                    else [after]
                )
            ]
    for definition in m.program.definitions(entry.path):
        if "before_request" in spellings(definition.function.decorators):
            hook = functions.resolve(m, definition)
            asked = [
                outcome
                for each in states
                for outcome in calls.invoke(m, each, hook, Arguments(), site)
            ]
            # A hook is usually limited to some paths, in a way that is not followed.
            passed = [after for after, value in asked if value == NONE]
            states = [each for each in passed if each.verified] or passed
    return m.reduce(states, 0)


def permission_classes(m: Machine, func: Func, owner: Class | None) -> list[Value]:
    declared: list[Value | None] = []
    for name in ("authentication_classes", "permission_classes"):
        marks = [
            mark.argument(0) if mark.last == name else mark.argument(None, name)
            for mark in func.marks
        ]
        declared += [*marks] if any(marks) else [classes.member(m, owner, name) if owner else None]
    frozen = (State(()).freeze(each) for each in declared if each)
    return [item for each in frozen if isinstance(each, Seq) for item in each.items]
