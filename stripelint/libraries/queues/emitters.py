"""Libraries that call whatever has subscribed to a name, or to a class of events."""

from __future__ import annotations

import re
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from stripelint.graph.values import NONE, Class, Const, Partial, Ref, Seq, Value, options
from stripelint.interpreter import classes, containers, functions
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import NOWHERE, State
from stripelint.libraries import registrations
from stripelint.libraries.queues import signals


class Emitter(NamedTuple):
    package: str
    emits: tuple[str, ...]
    subscribes: tuple[str, ...]
    """Decorators that are given the key, and calls that are given the key and the listener."""
    passes_key: bool = False
    """Whether the key is the event itself, which listeners ask for by its class."""
    is_awaited: bool = True


_EMITTERS = (
    Emitter("pyee", ("emit",), ("on", "once", "add_listener", "listens_to")),
    Emitter("pubsub", ("sendMessage",), ("subscribe",)),
    Emitter("pyramid", ("notify",), ("subscriber", "add_subscriber"), passes_key=True),
    Emitter("zope", ("notify",), ("adapter",), passes_key=True),
    Emitter("litestar", ("emit",), ("listener",), is_awaited=False),
    Emitter("sanic", ("dispatch",), ("signal", "add_signal"), is_awaited=False),
)
_EMITS = frozenset(name for each in _EMITTERS for name in each.emits)


class Emission(NamedTuple):
    listeners: list[Value]
    arguments: Arguments
    is_awaited: bool


def emitted(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments
) -> Emission | None:
    """What a call sets off, if it is one of these libraries' and something has subscribed."""
    if isinstance(receiver, Ref) and receiver.package == "pluggy" and receiver.last == "hook":
        return Emission(_implementations(m, name, arguments), Arguments(), True)
    key = arguments.get(0) if name in _EMITS else None
    for emitter in (each for each in _EMITTERS if name in each.emits) if key else ():
        is_other = isinstance(receiver, Ref) and receiver.package != emitter.package
        found = [] if is_other else m.memo(emitter, partial(_subscriptions, m, emitter), [])
        if key and found:
            listeners = [listener for wanted, listener in found if _is_meant(m, wanted, key)]
            given = arguments if emitter.passes_key else arguments.after(1, "context")
            context = containers.entries(state, arguments.get(None, "context") or NONE)
            given.keywords |= {str(each): value for each, value in context.fields}
            return Emission(listeners, given, emitter.is_awaited)
    return None


def _is_meant(m: Machine, wanted: Value, key: Value) -> bool:
    if isinstance(wanted, Class):
        kinds = [classes.class_of(each) for each in options(key)]
        return any(kind is None or wanted in classes.ancestry(m, kind) for kind in kinds)
    return signals.may_equal(m, wanted, key)


def _subscriptions(m: Machine, emitter: Emitter) -> list[tuple[Value, Value]]:
    """Each key, with a listener."""
    if not m.project.matching(re.compile(rb"(?:from|import) %b\b" % emitter.package.encode())):
        return []
    found: list[tuple[Value, Value]] = []
    for at in registrations.find(m, frozenset(emitter.subscribes)):
        given = [NOWHERE.freeze(each) for each in registrations.arguments(m, at).all()]
        own = registrations.function(m, at) if at.decorated else None
        listener = own or next((each for each in given if classes.is_callable(m, each)), None)
        keys = (key for each in given for key in (each.items if isinstance(each, Seq) else (each,)))
        found += [(key, listener) for key in keys if listener and isinstance(key, Class | Const)]
    return found


def _implementations(m: Machine, name: str, arguments: Arguments) -> list[Value]:
    """pluggy gives each plugin's function of the hook's name the keywords that it asks for."""
    found: list[Value] = []
    for each in (d for path in m.project.defining(name) for d in m.program.definitions(path)):
        func = functions.resolve(m, each) if each.function.name == name else None
        if func and any("HookimplMarker" in mark.name for mark in func.marks):
            asked = {param.name for param in each.function.params}
            given = tuple(pair for pair in arguments.keywords.items() if pair[0] in asked)
            found.append(
                Partial(
                    replace(func, receiver=func.owner and classes.unbuilt(func.owner)), (), given
                )
            )
    return found
