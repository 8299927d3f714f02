"""Starts a consumer as its platform would: as a script, a triggered function or a route."""

from __future__ import annotations

from stripelint.entrypoints import readers, serving
from stripelint.entrypoints.entries import classify
from stripelint.entrypoints.readers import Reader
from stripelint.graph.values import Body, Func, Seq, Value
from stripelint.interpreter import calls, classes, containers, functions, scopes, statements
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Frame, Machine
from stripelint.interpreter.program import Definition, code_of, spellings
from stripelint.interpreter.state import State
from stripelint.libraries.queues import brokers
from stripelint.libraries.queues.brokers import Message
from stripelint.libraries.queues.description import Trigger
from stripelint.libraries.web import exchange, views
from stripelint.syntax import ir


def start(m: Machine, state: State, reader: Reader, message: Message | None) -> None:
    if isinstance(reader, str):
        module = m.program.module(reader)
        with m.within(m.context, Frame(reader, scopes.namespace_of(m, reader))):
            statements.block(m, code_of(module) if module else [], [state])
        return
    if message and message.broker.pushes and readers.is_route(m.program, reader):
        _pushed(m, state, reader, message, message.wrapped(message.broker.pushes))
        return
    func: Value = functions.resolve(m, reader)
    assert isinstance(func, Func)
    site, owner = functions.site_of(func), scopes.enclosing_scope(m, reader)[1]
    if owner:
        func = classes.bind(m, state, func, classes.unbuilt(owner), site)
    trigger = _trigger(reader.function, message) if message and not owner else None
    if not (message and trigger):
        calls.invoke(m, state, func, Arguments(), site)
        return
    for after, value in calls.invoke(
        m, state, func, Arguments([message.wrapped(trigger.passes)]), site
    ):
        answer = containers.entries(after, value)
        refused = containers.elements(m, after, answer.get(trigger.refusal) or Seq(()), None)
        if not (answer.rest or refused.items):
            brokers.acknowledge(m, after, message, site)


def _trigger(function: ir.Function, message: Message) -> Trigger | None:
    """One that takes any number of parameters is known by its decorator."""
    triggers = message.broker.triggers
    marked = (each for each in triggers if each.word in spellings(function.decorators))
    fitting = (each for each in triggers if each.parameters == len(function.params))
    return next(marked, None) or next(fitting, None)


def _pushed(m: Machine, state: State, route: Definition, message: Message, body: Value) -> None:
    entry = classify(m.program, route)
    state.store(Body(), exchange.PUSHED, body)
    for view in views.of(m, route, entry.framework)[:1]:
        for after, value in serving.serve(m, state, entry, view):
            if all(code and code < 300 for code in exchange.statuses(after, value, view.framework)):
                brokers.acknowledge(m, after, message, entry.site)
