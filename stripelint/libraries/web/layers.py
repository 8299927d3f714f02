"""What stands round a view. Each layer is given the paths so far, and a way to go on inwards."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from stripelint.graph.steps import Catch, Context, Unresolved
from stripelint.graph.values import (
    ANY_EXCEPTION,
    NONE,
    TRUE,
    Body,
    Bound,
    Caught,
    Class,
    Const,
    Func,
    Object,
    Record,
    Ref,
    Request,
    Result,
    Seq,
    Site,
    Unknown,
    Value,
    is_none,
    is_true,
    join,
    options,
    text_of,
)
from stripelint.interpreter import branches, calls, classes, containers, unwinding
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks, Outcomes
from stripelint.interpreter.machine import Exit, Frame, Machine
from stripelint.interpreter.state import State, merge_alike
from stripelint.libraries.web import exchange
from stripelint.libraries.web.exchange import RESPONSE
from stripelint.libraries.web.framework import Passing, Stage
from stripelint.libraries.web.frameworks import django

Onward: TypeAlias = Callable[[list[State]], Outcomes]
Layer: TypeAlias = Callable[[list[State], Onward], Outcomes]

_ROUTE_HANDLER = "get_route_handler"
"""The method in which a route class of FastAPI's wraps its view."""
_NEXT = "$next"
_ANSWERED = Ref("$answered")


class Gate(NamedTuple):
    """Code of the project that its framework runs for every request of some views."""

    stage: Stage
    callee: Value
    site: Site
    is_certain: bool = True
    """Whether it is registered whatever the settings say."""
    keywords: tuple[tuple[str, Value], ...] = ()
    """For the class of a middleware."""
    error: Value | None = None
    """The class of exceptions that it handles, if not all."""
    switch: tuple[Value, Site] | None = None
    """The test of a setting under which it is registered."""


class _Given(Value, frozen=True, eq=False):
    """A function that the framework hands to a middleware."""

    run: Callable[[State, Arguments], Outcomes]


def through(layers: Sequence[Layer], view: Onward, states: list[State]) -> Outcomes:
    if not states:
        return []
    return layers[0](states, partial(through, layers[1:], view)) if layers else view(states)


def inwards(
    m: Machine, onward: Onward, state: State, context: Context, frame: Frame
) -> tuple[Outcomes, list[Exit]]:
    """Go on from the middle of a layer's function, as if the framework had made the call."""
    variables, active, m.active = state.variables, m.active, []
    state.variables = {}
    try:
        with m.collecting() as exits, m.within(context._replace(atomic=m.context.atomic), frame):
            outcomes = onward([state])
    finally:
        m.active = active
    for each in (*(after for after, _ in outcomes), *(each.state for each in exits)):
        each.variables = variables.copy()
    return outcomes, exits


def catching(m: Machine, context: Context) -> Context:
    """`context`, within the clauses that are open now."""
    return context._replace(catches=m.context.catches, tries=m.context.tries)


def of(m: Machine, gate: Gate, request: Request, view: Value) -> Layer:
    if gate.stage is Stage.ERROR:
        return partial(handling, m, [gate], request)
    if gate.stage is Stage.AROUND:
        return partial(_around, m, gate, request)
    if gate.stage is Stage.AUTHENTICATE:
        return partial(_authenticated, m, gate, request)
    if request.framework.passing is Passing.WITH_RESPONSE:
        resource = (view.receiver if isinstance(view, Func) else None) or Unknown("resource")
        return partial(_before, m, gate, Arguments([request, RESPONSE, resource, Record(())]))
    return partial(_before, m, gate, Arguments([request, view, Seq(()), Record(())]))


def _before(
    m: Machine, gate: Gate, given: Arguments, states: list[State], onward: Onward
) -> Outcomes:
    passed: list[State] = []
    answered: Outcomes = []
    for state in states:
        for after, value in calls.invoke(m, state, gate.callee, given, gate.site):
            if is_true(after.load(RESPONSE, exchange.FINISHED)):
                answered.append((after, NONE))
                continue
            answers = [each for each in options(value) if not is_none(each)]
            # A call that was not followed may have given nothing.
            if len(answers) < len(options(value)) or any(map(_is_opaque, answers)):
                passed.append(after.fork())
            answered += [(after, join(answers))] if answers else []
    return answered + onward(merge_alike(passed))


def _authenticated(
    m: Machine, gate: Gate, request: Request, states: list[State], onward: Onward
) -> Outcomes:
    """Ninja gives a class's `authenticate` the header that the class names."""
    callee, given = gate.callee, Arguments([request])
    if isinstance(callee, Object) and callee.cls and classes.method(m, callee.cls, "authenticate"):
        name = text_of(classes.member(m, callee.cls, "param_name")) or "authorization"
        callee, given = (
            Bound(callee, "authenticate"),
            Arguments([request, exchange.header(m, name)]),
        )
    known: list[State] = []
    for after, value in (
        each for s in states for each in calls.invoke(m, s, callee, given, gate.site)
    ):
        after.store(request, "auth", value)
        known += branches.on_value(m, after, value, gate.site)[0]
    return onward(merge_alike(known))


def _is_opaque(value: Value) -> bool:
    return isinstance(value, Unknown) or (
        isinstance(value, Result) and isinstance(value.step, Unresolved)
    )


def _around(
    m: Machine, gate: Gate, request: Request, states: list[State], onward: Onward
) -> Outcomes:
    context, frame = m.context, m.frame
    is_django = request.framework.is_a(django.FRAMEWORK)
    past: list[Exit] = []
    sent: Outcomes = []
    is_reached = False

    def call_next(state: State, arguments: Arguments) -> Outcomes:
        nonlocal is_reached
        is_reached = True
        outcomes, exits = inwards(
            m, onward, state, context if is_django else catching(m, context), frame
        )
        # These are responses by the time that a middleware sees them.
        for each in exits:
            (past if is_django or _is_http(m, each) else m.exits).append(each)
        if len(arguments.positional) < 3:
            return outcomes
        # An ASGI application has sent its response when it returns.
        sent.extend((after.fork(), value) for after, value in outcomes)
        for after, _ in outcomes:
            after.store(_ANSWERED, gate.site.line, TRUE)
        return [(after, NONE) for after, _ in outcomes]

    outcomes = [
        each for s in states for each in _middleware(m, s, gate, request, _Given(call_next))
    ]
    m.exits += past
    if not is_reached:
        # It left the rest to something that was not followed.
        lost = [after.fork() for after, value in outcomes if _is_opaque(value)]
        outcomes += onward(merge_alike(lost))
    own = ((s, v) for s, v in outcomes if not s.load(_ANSWERED, gate.site.line))
    return [*sent, *((after, Unknown() if is_none(value) else value) for after, value in own)]


def _is_http(m: Machine, raised: Exit) -> bool:
    return not isinstance(raised.value, Caught) and "HTTPException" in unwinding.lineage(
        m, raised.value
    )


def _middleware(
    m: Machine, state: State, gate: Gate, request: Request, call_next: _Given
) -> Outcomes:
    callee, site = gate.callee, gate.site
    if isinstance(callee, Class) and classes.method(m, callee, _ROUTE_HANDLER):
        state.store(route := classes.unbuilt(callee), _NEXT, call_next)
        handler = calls.in_place(m, state, Bound(route, _ROUTE_HANDLER), Arguments(), site)
        return calls.invoke(m, state, handler, Arguments([request]), site)
    is_factory = isinstance(callee, Class) or request.framework.makes_middleware
    if not is_factory:
        return calls.invoke(m, state, callee, Arguments([request, call_next]), site)
    outcomes: Outcomes = []
    for after, made in calls.invoke(
        m, state, callee, Arguments([call_next], dict(gate.keywords)), site
    ):
        given: list[Value] = [request]
        if isinstance(made, Object) and made.cls:
            after.store(made, "get_response", call_next)
            method = classes.method(m, made.cls, "dispatch", "__call__")
            if method and method.function.name == "dispatch":
                made, given = Bound(made, "dispatch"), [request, call_next]
            elif method and method.function.params[-1].name == "start_response":
                given = [replace(request, path=("headers",)), exchange.START_RESPONSE]
            elif method and len(method.function.params) > 3:
                given += [_Given(_receive), Ref("builtins.print")]
            after.store(made, "app", after.load(made, "app") or call_next)
        elif isinstance(made, Func) and len(made.function.params) == 3:
            given += [_Given(_receive), Ref("builtins.print")]
        outcomes += calls.invoke(m, after, made, Arguments(given), site)
    return outcomes


def _receive(state: State, arguments: Arguments) -> Outcomes:
    message = Record((("type", Const("http.request")), ("body", Body())))
    return [(state, containers.new_dict(message))]


def handling(
    m: Machine, gates: list[Gate], request: Request, states: list[State], onward: Onward
) -> Outcomes:
    """Give each exception to the handler of its nearest class."""
    # A class of the project is raised only by the project, whatever it is called.
    names = {_error(gate) for gate in gates if not isinstance(gate.error, Class)}
    context = m.context
    tries = (*context.tries, *(gate.site for gate in gates))
    with (
        m.collecting() as exits,
        m.within(context._replace(catches=context.catches | names, tries=tries)),
    ):
        outcomes = onward(states)
    caught: dict[tuple[Gate, Value], list[State]] = {}
    for each in exits:
        if gate := _handler(m, gates, request, each):
            caught.setdefault((gate, each.value), []).append(each.state)
        else:
            m.exits.append(each)
    for (gate, error), alike in caught.items():
        for state in merge_alike(alike):
            m.emit(state, Catch(site=gate.site, names=(_error(gate),), statement=gate.site))
            for after, value in calls.invoke(
                m, state, gate.callee, Arguments([error, Record(())]), gate.site
            ):
                if is_none(value) and request.framework.passing is not Passing.WITH_RESPONSE:
                    m.throw(after, error)
                else:
                    outcomes.append((after, value))
    return outcomes


def _error(gate: Gate) -> str:
    kind = gate.error
    return (
        kind.name
        if isinstance(kind, Class)
        else kind.last
        if isinstance(kind, Ref)
        else "Exception"
    )


def _handler(m: Machine, gates: list[Gate], request: Request, raised: Exit) -> Gate | None:
    lineage = unwinding.lineage(m, raised.value)
    # Only Flask has no handler of its own for these.
    if _is_http(m, raised) and request.framework.passing is not Passing.PROXY:
        lineage = tuple(name for name in lineage if name not in ANY_EXCEPTION)
    usable = [
        g for g in gates if not (isinstance(g.error, Class) and isinstance(raised.value, Caught))
    ]
    return next(
        (gate for name in lineage for gate in reversed(usable) if _error(gate) == name), None
    )


def _call(m: Machine, state: State, given: _Given, arguments: Arguments, site: Site) -> Outcomes:
    return given.run(state, arguments)


def _inherited(
    m: Machine, state: State, cls: Class, route: Value, name: str, arguments: Arguments, site: Site
) -> Value | None:
    return state.load(route, _NEXT) if name == _ROUTE_HANDLER else None


def register(hooks: Hooks) -> None:
    hooks.inherited.add(_inherited)
    hooks.call.add(_call, _Given)
