"""Applies what the configuration declares about the project's own functions."""

from __future__ import annotations

from collections.abc import Iterator

from stripelint.graph.steps import Effect, spelling
from stripelint.graph.values import Func, Ref, Site, Unknown, derived
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import expressions
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Block, Hooks, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import effects
from stripelint.libraries.stripe import verification
from stripelint.syntax import ir

_VERIFIES = "$verifies"
_DEDUPLICATES = "$deduplicates"


def names_match(patterns: tuple[str, ...], dotted: str) -> bool:
    return any(f".{dotted.replace('()', '')}".endswith(f".{pattern}") for pattern in patterns)


def dotted_name(m: Machine, func: Func) -> str:
    return f"{m.project.dotted(func.scope.path)}.{func.function.qualname}"


def _decorator(m: Machine, state: State, thunk: ir.Thunk) -> Ref | None:
    """A mark to put in place of a decorator that is declared to verify or to de-duplicate."""
    declarations = m.declarations
    for mark, patterns in (
        (_VERIFIES, declarations.verifiers),
        (_DEDUPLICATES, declarations.deduplicators),
    ):
        if patterns and any(names_match(patterns, name) for name in _names_in(m, state, thunk)):
            return Ref(mark, site=m.site(thunk))
    return None


def _names_in(m: Machine, state: State, thunk: ir.Thunk) -> Iterator[str]:
    """The dotted name of `f` in `@f`, `@f(...)` and `@method_decorator(f)`."""
    calls = [node for node in thunk.code if isinstance(node, ir.Call)]
    for node in (thunk.value, *(each for call in calls for each in (call.callee, *call.args))):
        if isinstance(node, ir.Name | ir.Attr):
            value = expressions.evaluate(m, state.fork(), node)
            yield dotted_name(m, value) if isinstance(value, Func) else spelling(value)


def _guard(m: Machine, state: State, func: Func, body: Block) -> None:
    """Act on those marks, on the way into the function."""
    if (mark := func.mark(_VERIFIES)) and mark.site:
        event = verification.trust(m, state, mark.site)
        if isinstance(state.variables.get("event"), Unknown):
            state.variables["event"] = event
    if (mark := func.mark(_DEDUPLICATES)) and mark.site:
        m.emit(state, Effect(site=mark.site, kind=Kind.CLAIM))


def call(
    m: Machine, state: State, callee: Func | str, arguments: Arguments, site: Site
) -> Outcomes | None:
    declarations = m.declarations
    if not any(
        (
            declarations.verifiers,
            declarations.deduplicators,
            declarations.effects,
            declarations.harmless,
        )
    ):
        return None
    name = callee if isinstance(callee, str) else dotted_name(m, callee)
    given = arguments.frozen(state).all()
    if names_match(declarations.verifiers, name):
        return [(state, verification.trust(m, state, site))]
    if names_match(declarations.deduplicators, name):
        m.emit(state, Effect(site=site, kind=Kind.CLAIM))
    elif names_match(declarations.effects, name):
        effects.external(m, state, Kind.WORK, name.rpartition(".")[2], given, site)
    elif not names_match(declarations.harmless, name):
        return None
    return [(state, derived(*given))]


def _function(
    m: Machine, state: State, func: Func, arguments: Arguments, site: Site
) -> Outcomes | None:
    is_manager = func.mark("contextmanager", "asynccontextmanager")
    return None if is_manager else call(m, state, func, arguments, site)


def register(hooks: Hooks) -> None:
    hooks.call.add(_function, Func)
    hooks.decorator.add(_decorator)
    hooks.around.add(_guard)
