"""Tells from its signature and decorators what calls a function."""

from __future__ import annotations

import re

from stripelint.cache.memos import memoised
from stripelint.graph.entries import Entry, Role
from stripelint.interpreter.program import (
    Definition,
    Program,
    code_of,
    instructions,
    nodes,
    spellings,
)
from stripelint.libraries import registrations
from stripelint.libraries.queues import systems
from stripelint.libraries.stripe import djstripe
from stripelint.libraries.stripe.stripe_api import every_type, is_stripe_type
from stripelint.libraries.web import frameworks
from stripelint.libraries.web.framework import Framework, Passing, Signature
from stripelint.syntax import ir

_TABLES = re.compile(
    rb"urlpatterns|\b(?:%b)\("
    % "|".join(
        re.escape(name) for name in sorted(frameworks.TABLES) if name not in ("path", "url")
    ).encode()
)


def classify(program: Program, definition: Definition) -> Entry:
    function = definition.function
    decorators = {called(thunk) for thunk in function.decorators}
    spelled = djstripe.subscriptions(program, definition)
    params = [param.name for param in function.params if param.name not in ("self", "cls")]
    owner = definition.within[-1] if definition.within else None
    entry = Entry(
        definition.path, definition, Role.FUNCTION, framework_of(program, definition.path)
    )
    entry.event_types = tuple(sorted(each for text in spelled if (each := event_type_in(text))))
    is_view = (
        isinstance(owner, ir.Class)
        and bool(owner.bases)
        and function.name in frameworks.VIEW_METHODS
    )
    is_subscribed = not djstripe.SIGNALS.isdisjoint(spelled) or (
        entry.event_types and "djstripe" in packages(program, definition.path)
    )
    # Where the library itself is among the sources, its view is the handler.
    if is_subscribed and not program.project.dotted(definition.path).startswith("djstripe."):
        entry.role, entry.is_certain = Role.RECEIVER, True
        # A misspelt type subscribes it to nothing.
        entry.event_types = entry.event_types or tuple(
            sorted(text for text in spelled if _is_misspelt(text))
        )
    elif entry.event_types:
        entry.role = Role.WORKER
    elif decorators & frameworks.ROUTE_DECORATORS or (
        is_view
        and (
            set(params) & frameworks.REQUEST_NAMES
            or "request" in function.words
            or function.name.startswith("do_")
            or (function.name == "post" and (bool(entry.framework) or not params))
        )
    ):
        entry.role, entry.is_certain = Role.ROUTE, True
    elif decorators & frameworks.STAGES:
        pass  # A hook is run as a part of each route that it covers.
    elif caller := _caller(program, definition, params):
        entry.role, entry.framework = Role.ROUTE, caller
    elif decorators & systems.DECORATORS:
        entry.role = Role.TASK
    elif set(params[:1]) & frameworks.REQUEST_NAMES or (
        entry.framework
        and entry.framework.passing is Passing.PROXY
        and not params
        and _itself_reads_request(function)
    ):
        entry.role = Role.ROUTE
    elif router := _router(program, definition):
        entry.role, entry.is_certain, entry.framework = Role.ROUTE, True, router
    return entry


def _itself_reads_request(function: ir.Function) -> bool:
    """Not so an application's factory, in which only the views and hooks do."""
    return "request" in function.words and (
        not function.has_closures
        or any(isinstance(each, ir.Name) and each.id == "request" for each in nodes(function.body))
    )


def _router(program: Program, definition: Definition) -> Framework | None:
    """The framework whose routing table names a function, or the class of a view's method."""
    function, owner = definition.function, definition.within[-1] if definition.within else None
    names = {function.name}
    if isinstance(owner, ir.Class) and function.name in frameworks.VIEW_METHODS:
        names = {owner.name}
    for path in program.project.matching(_TABLES):
        is_named = any(name.encode() in program.project.data(path) for name in names)
        imported = packages(program, path) if is_named and sees(program, path, definition) else ()
        for framework in (each for name, each in frameworks.BY_PACKAGE.items() if name in imported):
            rows = registrations.written(program, path, framework.table_names)
            if any(names & routed(row) for row in rows):
                return framework
    return None


def routed(row: registrations.Registration) -> set[str]:
    """The names that a row of a table is given, by themselves or through wrappers."""
    if row.decorated:
        return set()
    calls = [
        each for each in registrations.needed(row, row.arguments)[0] if isinstance(each, ir.Call)
    ]
    given = [*row.arguments, *(arg for each in calls for arg in each.args)]
    named = {next(spellings(each), "") for each in given if isinstance(each, ir.Name | ir.Attr)}
    return named.union(
        *(spellings(each.callee) for each in calls if "as_view" in spellings(each.callee))
    )


def sees(program: Program, path: str, definition: Definition) -> bool:
    """Whether a file may import a function's module, which another of the same name is not in."""
    parts = program.project.dotted(definition.path).split(".")[-2:]
    return path == definition.path or any(
        not set(parts).isdisjoint((*each.module.split("."), each.name))
        for each in program.imports(path)
    )


def _caller(program: Program, definition: Definition, params: list[str]) -> Framework | None:
    owner = definition.within[-1] if definition.within else None
    bases = list(spellings(owner.bases)) if isinstance(owner, ir.Class) else None
    seen = Signature(definition.function, params, bases, packages(program, definition.path))
    return next((each for each in frameworks.ALL if each.calls and each.calls(seen)), None)


def called(thunk: ir.Thunk) -> str:
    """The name that a decorator goes by."""
    calls = [node for node in thunk.code if isinstance(node, ir.Call)]
    return next(spellings(calls[-1].callee if calls else thunk.value), "")


def event_type_in(text: str) -> str | None:
    """The event type that a string is, or ends with, as a task's name may."""
    parts = text.split(".")
    return next(
        (t for n in range(len(parts) - 1) if is_stripe_type(t := ".".join(parts[n:]))), None
    )


def _is_misspelt(text: str) -> bool:
    return "." in text and not any(each.startswith(f"{text}.") for each in every_type())


def packages(program: Program, path: str) -> set[str]:
    module = program.module(path)
    return _packages(module) if module else set()


@memoised
def _packages(module: ir.Module) -> set[str]:
    found = instructions(code_of(module))
    return {node.module.partition(".")[0] for node in found if isinstance(node, ir.Import)}


def framework_of(program: Program, path: str) -> Framework | None:
    return frameworks.among(packages(program, path))
