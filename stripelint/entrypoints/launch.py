"""Runs an entry point as its framework would, once for each class of event types."""

from __future__ import annotations

import re

from msgspec.structs import replace

from stripelint import guesses
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import Effect, Respond, Start
from stripelint.graph.values import (
    NONE,
    Body,
    Class,
    Const,
    Func,
    Object,
    Request,
    Seq,
    Unknown,
    Value,
    options,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import branches, calls, classes, functions, scopes, statements
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Frame, Machine, Run
from stripelint.interpreter.program import code_of, spellings
from stripelint.interpreter.scenario import Scenarios
from stripelint.interpreter.state import State
from stripelint.libraries.stores import models, rows
from stripelint.libraries.stripe import stripe_objects, verification
from stripelint.libraries.stripe.stripe_api import every_type
from stripelint.libraries.web import exchange, frameworks, injection

# Fuel counts instructions, once for each state that runs them.
FUEL = 2_000
RESERVE = 1_500
WEBHOOK_FUEL = 8_000
ENTRY_FUEL = 120_000
"""Once the runs of one entry point have spent this much, the rest get only `FUEL`."""
REACH = 2

_ATOMIC_REQUESTS = re.compile(rb"""ATOMIC_REQUESTS["']?\]?\s*[:=]\s*True""")


def launch(m: Machine, entry: Entry) -> None:
    scenarios = Scenarios(entry.event_types or every_type())
    spent = 0
    while True:
        run = Run(scenarios, FUEL, REACH, RESERVE, WEBHOOK_FUEL if spent < ENTRY_FUEL else 0)
        with m.running(run, Frame(entry.path, scopes.namespace_of(m, entry.path))):
            run.files.add(entry.path)
            _run(m, entry)
        entry.runs.append((scenarios.types, run))
        spent += FUEL + run.is_webhook * run.allowance - run.fuel
        if not scenarios.advance():
            break
    entry.named_types = dict.fromkeys(entry.event_types) | scenarios.named


def _run(m: Machine, entry: Entry) -> None:
    state = State(())
    site = entry.site
    m.emit(state, Start(site=site))
    if entry.definition is None:
        module = m.program.module(entry.path)
        assert module
        statements.block(m, code_of(module), [state])
        return
    if entry.role is Role.ROUTE and guesses.is_webhook(f"{entry.path} {site.function}"):
        m.notice_webhook()
    func = functions.resolve(m, entry.definition)
    entry.marks = func.marks
    m.run.layers = frozenset(functions.layers(func))
    _, owner = scopes.enclosing_scope(m, entry.definition)
    if entry.role is Role.ROUTE:
        outcomes = _serve(m, state, entry, func, owner)
    else:
        bound = (
            classes.bind(m, state, func, _instance(m, owner), site)
            if owner and not func.mark("property")
            else func
        )
        outcomes = _start(m, state, entry, bound)
    for after, value in outcomes:
        entry.returns_fetched |= any(
            map(stripe_objects.is_whole_response, options(after.freeze(value, 2)))
        )
        for status in (
            exchange.statuses(after, value, entry.framework) if entry.role is Role.ROUTE else [None]
        ):
            m.emit(after.fork(), Respond(site=site, status=status))


def _instance(m: Machine, owner: Class) -> Value:
    if store := models.store_of(m, owner):
        return rows.somewhere(
            store.name, models.resource_of(m, owner), Unknown("self", is_parameter=True)
        )
    return classes.unbuilt(owner)


def _start(m: Machine, state: State, entry: Entry, func: Value) -> Outcomes:
    site, arguments = entry.site, Arguments()
    assert entry.definition
    if entry.role is Role.TASK:
        m.context = m.context._replace(attempt=site)
    if entry.role in (Role.RECEIVER, Role.WORKER):
        m.run.event = event = verification.trust(m, state, site)
        params = [
            p.name
            for p in entry.definition.function.params
            if p.name not in ("self", "cls", "sender")
        ]
        name = next((each for each in params if each.endswith("event")), None)
        if entry.role is Role.RECEIVER:
            m.emit(state, Effect(site=site, kind=Kind.CLAIM))
            m.context = m.context._replace(atomic=True)
            name = "event"
        if name:
            arguments.keywords[name] = event
    return calls.invoke(m, state, func, arguments, site)


def _serve(m: Machine, state: State, entry: Entry, func: Func, owner: Class | None) -> Outcomes:
    site = entry.site
    entry.framework = _framework(m, entry, func, owner)
    request = Request(entry.framework)
    if entry.framework in frameworks.ON_DJANGO and m.memo("atomic", lambda: _is_atomic(m), False):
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


def _framework(m: Machine, entry: Entry, func: Func, owner: Class | None) -> str:
    if entry.framework in ("lambda", "grpc"):
        return entry.framework
    libraries = [mark for mark in func.marks if mark.last in frameworks.ROUTE_DECORATORS]
    libraries += classes.library_bases(m, owner) if owner else ()
    packages = {each.package for each in libraries}
    found = (name for package, name in frameworks.BY_PACKAGE.items() if package in packages)
    return next(found, entry.framework)


def _view(entry: Entry, owner: Class, request: Request) -> Object:
    view = classes.unbuilt(owner)
    assert entry.definition
    view.fields.update(
        {"request": request, exchange.VIEW_METHOD: Const(entry.definition.function.name)}
    )
    if entry.framework == "http.server":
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
