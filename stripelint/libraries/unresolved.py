"""Calls on values of unknown type: recognised by shape, found by name, or recorded as a gap."""

from __future__ import annotations

from stripelint import guesses
from stripelint.graph.steps import Cause, Effect, Query, Unresolved, path_of, spelling
from stripelint.graph.values import (
    CHANGED,
    NONE,
    Func,
    Path,
    Result,
    Setting,
    Site,
    Unknown,
    Value,
    sources,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import classes, containers, functions, strings
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import Definition, spellings
from stripelint.interpreter.state import State
from stripelint.libraries import declared, effects, exceptions, known
from stripelint.libraries.queues import tasks
from stripelint.libraries.stores import models, sessions
from stripelint.libraries.stripe import stripe_calls
from stripelint.syntax import ir

MAX_NAMESAKES = 8
_NOT_TELLING = frozenset("self cls service services svc repo repository manager client get".split())


def call(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments, site: Site
) -> Outcomes:
    """`receiver.name(...)`, or `receiver(...)` when the name is empty."""
    path = (*path_of(receiver), name) if name else path_of(receiver) or ("?",)
    result: Answer | None = declared.call(m, state, ".".join(path), arguments, site)
    if result is None and name:
        result = _recognised(m, state, receiver, path, arguments, site)

    if result is None:
        result = record(m, state, ".".join(path[-2:]), arguments, site, receiver=receiver)
    return result if isinstance(result, list) else [(state, result)]


def _recognised(
    m: Machine, state: State, receiver: Value, path: Path, arguments: Arguments, site: Site
) -> Answer | None:
    name = path[-1]
    if name in known.LOG_METHODS:
        return NONE
    if result := (
        sessions.call_method(m, state, receiver, name, arguments, site)
        or stripe_calls.call_by_shape(m, state, path, arguments, site)
        or tasks.hand_over(m, state, spelling(receiver), name, arguments, site)
    ):
        return result
    if name == "get" and (key := arguments.get(0)) and (label := text_of(key)):
        if m.run.is_scratch and (default := arguments.get(1)):
            return Setting(label, default, site)
        return containers.item(m, state, receiver, key, site)
    if (outcomes := by_name(m, state, receiver, name, arguments, site)) is not None:
        return outcomes
    if name in ("save", "asave") and not arguments.positional:
        effects.perform(m, state, Effect(site=site, kind=Kind.FLUSH, durable=not m.context.atomic))
        return NONE
    if name in known.PURE_METHODS and name != "update":
        return strings.call_method(m, state, receiver, name, arguments)
    return None


def record(
    m: Machine,
    state: State,
    name: str,
    arguments: Arguments,
    site: Site,
    *,
    receiver: Value = NONE,
    cause: Cause = Cause.CALLEE,
) -> Result:
    given = (*arguments.frozen(state).all(), receiver)
    if guesses.sends_mail(label := name.rpartition(".")[2]):
        return Result(
            effects.external(m, state, Kind.MAIL, label, given, site, guessed=True), (CHANGED,)
        )
    step = Unresolved(site=site, name=name, args=given, cause=cause)
    if any(sources(each) for each in given[:-1]):
        m.may_fail(state, step, "fault", exceptions.STORE_FAULT)
    return Result(m.emit(state, step))


def implementation(
    m: Machine, state: State, func: Func, arguments: Arguments, site: Site
) -> Outcomes:
    """Call a function or, if it only declares an interface, the method that implements it."""
    if (
        func.owner
        and func.receiver
        and m.memo(func.function, lambda: _is_stub(func.function), False)
    ):
        outcomes = by_name(m, state, func.receiver, func.function.name, arguments, site)
        if outcomes is not None:
            return outcomes
        if func.mark("abstractmethod") or func.function.body:
            return [(state, record(m, state, func.function.qualname, arguments, site))]
    return _follow(m, state, func, arguments, site)


def _follow(m: Machine, state: State, func: Func, arguments: Arguments, site: Site) -> Outcomes:
    is_manager = func.mark("contextmanager", "asynccontextmanager")
    if not is_manager and (outcomes := declared.call(m, state, func, arguments, site)) is not None:
        return outcomes
    return functions.call(m, state, func, arguments, site)


def _is_stub(function: ir.Function) -> bool:
    # Looking at a body means parsing it, so the names in it are asked first.
    is_bare = "NotImplementedError" in function.words or _mentions_only_signature(function)
    return is_bare and len(function.body) <= 2 * ("NotImplementedError" in function.words)


def _mentions_only_signature(function: ir.Function) -> bool:
    signature = {*spellings((function.params, function.returns, function.decorators))}
    return signature.union(each.name for each in function.params).issuperset(function.words)


def by_name(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments, site: Site
) -> Outcomes | None:
    """Follow the one method of the project that the call can mean."""
    hint = guesses.words(spelling(receiver)) - _NOT_TELLING
    if isinstance(receiver, Query):
        hint = guesses.words(receiver.resource.label)
    func = m.memo(("method", name, hint), lambda: _only_method(m, name, hint), None)
    if func is None or func.owner is None:
        return None
    is_manager = classes.derives_from(m, func.owner, "Manager", "QuerySet", "BaseUserManager")
    if isinstance(receiver, Query) != is_manager and not isinstance(receiver, Result | Unknown):
        return None
    if not (isinstance(receiver, Query) or models.store_of(m, func.owner)):
        owner = func.owner
        receiver = m.memo(("instance", owner), lambda: classes.unbuilt(owner), receiver)
    bound = classes.bind(m, state, func, receiver, site)
    return _follow(m, state, bound, arguments, site) if isinstance(bound, Func) else None


def _only_method(m: Machine, name: str, hint: frozenset[str]) -> Func | None:
    paths = m.project.defining(name)
    is_distinctive = "_" in name.strip("_") and name not in known.PURE_METHODS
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
    if len(found) > 1 or not is_distinctive:
        named = [each for each in found if hint & guesses.words(each.within[-1].name)]
        found = named if named or not is_distinctive else found
    if len(found) > 1:
        found = [each for each in found if each.path in m.program.stripe_files]
    return functions.resolve(m, found[0]) if len(found) == 1 else None


def _is_real_method(definition: Definition) -> bool:
    owner = definition.within[-1] if definition.within else None
    return (
        isinstance(owner, ir.Class)
        and not _is_stub(definition.function)
        and not guesses.words(owner.name) & {"mock", "fake", "stub", "dummy"}
    )


def function_named(m: Machine, name: str) -> Func | None:
    found = [
        each
        for path in m.project.defining(name)[:MAX_NAMESAKES]
        for each in m.program.definitions(path)
        if each.function.qualname == name
    ]
    return functions.resolve(m, found[0]) if len(found) == 1 else None


def _unfollowed(m: Machine, state: State, func: Func, arguments: Arguments, site: Site) -> Value:
    return record(m, state, func.function.name, arguments, site, cause=Cause.BUDGET)


def register(hooks: Hooks) -> None:
    hooks.call.add(implementation, Func)
    hooks.unknown.add(call)
    hooks.unfollowed.add(_unfollowed)
