"""Guesses from its name which method a call on a value of unknown type means."""

from __future__ import annotations

from stripelint import guesses
from stripelint.graph.steps import Query, spelling
from stripelint.graph.values import Func, Result, Site, Unknown, Value
from stripelint.interpreter import calls, classes, functions, hierarchy
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import Definition
from stripelint.interpreter.state import State
from stripelint.syntax import ir

MAX_NAMESAKES = 8
_NOT_TELLING = frozenset("self cls service services svc repo repository manager client get".split())


def by_name(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments, site: Site
) -> Outcomes | None:
    """Follow the one method of the project that the call can mean."""
    hint = guesses.words(spelling(receiver)) - _NOT_TELLING
    if isinstance(receiver, Query):
        hint = guesses.words(receiver.resource.label)
    # A method that calls its namesake on another object means another class's.
    caller = m.frame.func.function if m.frame.func and m.frame.func.function.name == name else None
    func = m.memo(("method", name, hint, caller), lambda: _only_method(m, name, hint, caller), None)
    if func is None or func.owner is None:
        return None
    is_manager = classes.derives_from(
        m, func.owner, "Manager", "QuerySet", "BaseUserManager", "Select"
    )
    if isinstance(receiver, Query) != is_manager and not isinstance(receiver, Result | Unknown):
        return None
    if not (isinstance(receiver, Query) or m.hooks.is_model(m, state, func.owner)):
        owner = func.owner
        receiver = m.memo(("instance", owner), lambda: classes.unbuilt(owner), receiver)
    bound = classes.bind(m, state, func, receiver, site)
    return calls.invoke(m, state, bound, arguments, site) if isinstance(bound, Func) else None


def _only_method(
    m: Machine, name: str, hint: frozenset[str], caller: ir.Function | None
) -> Func | None:
    paths = m.project.defining(name)
    is_distinctive = "_" in name.strip("_") and not hasattr(str, name)
    if len(paths) > MAX_NAMESAKES:
        paths = [path for path in paths if hint & guesses.words(path)][: MAX_NAMESAKES + 1]
        is_distinctive = False
    if len(paths) > MAX_NAMESAKES or not (is_distinctive or hint):
        return None
    m.program.expect(paths)
    found = [
        each
        for path in paths
        for each in m.program.definitions(path)
        if each.function.name == name and _is_real_method(each)
    ]
    found = [each for each in found if each.function is not caller] or found
    if len(found) > 1 or not is_distinctive:
        named = [each for each in found if hint & guesses.words(each.within[-1].name)]
        exact = [each for each in named if guesses.words(each.within[-1].name) <= hint]
        found = (exact or named) if named or not is_distinctive else found
    if len(found) > 1:
        found = [each for each in found if m.hooks.is_of_interest(each.function)]
    return functions.resolve(m, found[0]) if len(found) == 1 else None


def _is_real_method(definition: Definition) -> bool:
    owner = definition.within[-1] if definition.within else None
    return (
        isinstance(owner, ir.Class)
        and not hierarchy.is_stub(definition.function)
        and not guesses.is_test_double(owner.name)
    )
