"""dj-stripe's signals: which functions receive them, and what each is given."""

from __future__ import annotations

import re
from collections.abc import Iterator

from stripelint.graph.steps import Effect
from stripelint.graph.values import FALSE, TRUE, Payload, Ref, Site, Value, term
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import calls
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import Definition, Program, spellings
from stripelint.interpreter.state import State
from stripelint.libraries import registrations
from stripelint.libraries.stripe import verification
from stripelint.libraries.web import exchange

_BEFORE_CHECK, _AFTER_CHECK = "webhook_pre_validate", "webhook_post_validate"
_OF_REQUESTS = (_BEFORE_CHECK, _AFTER_CHECK, "webhook_pre_process", "webhook_post_process")
"""Sent for every request, and so for each repeat of an event, unlike those of event types."""
SIGNALS = frozenset((*_OF_REQUESTS, "djstripe_receiver", "WEBHOOK_SIGNALS"))
_CONNECTS = re.compile(rb"(?s)djstripe.*\.connect\(")


def subscriptions(program: Program, definition: Definition) -> set[str]:
    """What is spelled in a function's decorators, and in the calls that connect it to a signal."""
    name = definition.function.name
    found = _unaliased(program, definition.path, set(spellings(definition.function.decorators)))
    for path in program.project.matching(_CONNECTS):
        if name.encode() in program.project.data(path):
            for at in registrations.written(program, path, frozenset(("connect",))):
                if name in spellings(at.arguments):
                    signal = _unaliased(program, path, _spelled(program, at))
                    found |= signal if signal & SIGNALS else set()
    return found


def _spelled(program: Program, at: registrations.Registration) -> set[str]:
    """In the signal, and in the module's lists from which it may be picked."""
    spelled = registrations.needed(at, [at.call.callee])[1]
    module = program.module(at.path)
    lists = (unit for unit in (module.body if module else ()) if spelled.intersection(unit.binds))
    return spelled.union(*(unit.strings for unit in lists))


def _unaliased(program: Program, path: str, names: set[str]) -> set[str]:
    imports = (each for each in program.imports(path) if each.module.startswith("djstripe"))
    return names | {each.name for each in imports if each.name and each.target in names}


def send(m: Machine, state: State, definition: Definition, receiver: Value, site: Site) -> Outcomes:
    m.context = m.context._replace(atomic=(site,))
    deliveries = _deliveries(m, state, subscriptions(m.program, definition), site)
    return [
        outcome
        for each, given in list(deliveries)
        for outcome in calls.invoke(m, each, receiver, Arguments([], given), site)
    ]


def _deliveries(
    m: Machine, state: State, signals: set[str], site: Site
) -> Iterator[tuple[State, dict[str, Value]]]:
    if not signals.isdisjoint((_BEFORE_CHECK, _AFTER_CHECK)):
        forged = state.fork()
        m.notice_webhook()
        yield forged, _of_request(exchange.parse(m, forged, site), FALSE)
        if _AFTER_CHECK not in signals:
            return
    m.run.event = event = verification.trust(m, state, site)
    if signals.isdisjoint(_OF_REQUESTS):
        m.emit(state, Effect(site=site, kind=Kind.CLAIM))
        yield state, {"event": event}
    else:
        yield state, _of_request(event, TRUE)


def _of_request(event: Payload, valid: Value) -> dict[str, Value]:
    fields = {"json_body": event, "event": event, "body": term("json", event), "valid": valid}
    trigger = Ref(
        "djstripe.models.WebhookEventTrigger()", (), tuple(fields.items()), sources=(event,)
    )
    return {"instance": trigger, "valid": valid}
