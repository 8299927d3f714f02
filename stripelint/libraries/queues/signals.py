"""Django's and blinker's signals, which call their receivers at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from stripelint.graph.steps import (
    Cause,
    Unresolved,
)
from stripelint.graph.values import (
    NONE,
    Class,
    Const,
    Func,
    PerType,
    Ref,
    Seq,
    Site,
    Value,
    derived,
    text_of,
)
from stripelint.interpreter import (
    calls,
    classes,
    containers,
    functions,
    operators,
    scopes,
    statements,
    unwinding,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Outcomes
from stripelint.interpreter.machine import Frame, Machine
from stripelint.interpreter.state import State
from stripelint.libraries import travel
from stripelint.libraries.queues import names
from stripelint.syntax import ir

_PACKAGES = ("django", "blinker", "flask")
_SENDERS = ("send", "send_robust", "asend", "asend_robust", "send_async")
_CONNECTIONS = Ref("$connections")
_POST_SAVE = "post_save"


class Connection(NamedTuple):
    signal: Value
    receiver: Value
    sender: Value


def _identity(signal: Value) -> Value | None:
    if not (isinstance(signal, Ref) and signal.package in _PACKAGES):
        return None
    if signal.last == _POST_SAVE:
        return Const(_POST_SAVE)
    if not (signal.name.endswith(("Signal()", "signal()")) and signal.args):
        return None
    return Const(label) if (label := text_of(signal.args[0])) else signal.args[0]


def may_equal(m: Machine, wanted: Value, given: Value) -> bool:
    """Whether a name that was subscribed to can be the one that is sent."""
    given = operators.event_type_among(given)
    if not isinstance(wanted, Const):
        return True
    if isinstance(given, PerType):
        if given.is_identity:
            m.run.scenarios.compared_with(wanted)
        return m.run.scenarios.decide(given, lambda each: each == wanted.value)
    return not isinstance(given, Const) or given.value == wanted.value


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    if callee.package in _PACKAGES and callee.name.endswith(".Signal"):
        # One line may make many, as in a comprehension, and each has its own receivers.
        return Ref(f"{callee.name}()", (containers.new_dict(),), site=site)
    signal = _identity(callee.receiver)
    if signal is None:
        return None
    if callee.last == "connect" and (receiver := arguments.get(0, "receiver")):
        made = Seq((signal, receiver, arguments.get(1, "sender") or NONE))
        state.store(_CONNECTIONS, hash(made), made)
        return (
            replace(receiver, marks=(*receiver.marks, callee))
            if isinstance(receiver, Func)
            else receiver
        )
    return _send(m, state, callee, signal, arguments, site) if callee.last in _SENDERS else None


def _send(
    m: Machine, state: State, method: Ref, signal: Value, arguments: Arguments, site: Site
) -> Outcomes:
    known_as = tuple(names.made_at(m, method.site)) if method.site else ()
    if isinstance(signal, Const | PerType) and method.package == "blinker":
        # A signal of the same name may be asked for anywhere.
        known_as = (*known_as, "signal")
    sender = arguments.get(0, "sender") or NONE
    receivers = _receivers(m, signal, sender, known_as, None)
    given = arguments.after(1, "sender").preceded_by(sender)
    frozen = given.frozen(state).all()
    if (
        not receivers
        and not _connections(m, known_as, None)
        and any(map(travel.carries_event, frozen))
    ):
        name = next(iter(known_as), "signal")
        m.emit(state, Unresolved(site=site, cause=Cause.READER, name=name, args=frozen))
    answers: list[tuple[State, tuple[Value, ...]]] = [(state, ())]
    for receiver in receivers:
        answers = [
            (after, (*earlier, Seq((receiver, value))))
            for each, earlier in answers
            for after, value in _deliver(m, each, method, receiver, given, site)
        ]
    return [(after, Seq(pairs) if pairs else derived()) for after, pairs in answers]


def _deliver(
    m: Machine, state: State, method: Ref, receiver: Value, given: Arguments, site: Site
) -> Outcomes:
    if not method.last.endswith("robust"):
        return calls.invoke(m, state, receiver, given, site)
    return unwinding.as_results(m, site, lambda: calls.invoke(m, state, receiver, given, site))


def is_heard(m: Machine, model: Class) -> bool:
    return bool(_receivers(m, Const(_POST_SAVE), model, (_POST_SAVE,), model.name))


def saved(m: Machine, state: State, model: Class, row: Value, created: Value, site: Site) -> None:
    """Call what receives Django's `post_save` for a model."""
    given = Arguments([model], {"instance": row, "created": created})
    for receiver in _receivers(m, Const(_POST_SAVE), model, (_POST_SAVE,), model.name):
        calls.in_place(m, state, receiver, given, site)


def _receivers(
    m: Machine, signal: Value, sender: Value, known_as: tuple[str, ...], beside: str | None
) -> list[Value]:
    def is_meant(wanted: Value) -> bool:
        if isinstance(wanted, Class) and isinstance(sender, Class):
            return wanted is sender
        if beside is None:
            return text_of(wanted) is None or may_equal(m, wanted, sender)
        # A model may be named as "app.Model". What listens to every model is not about payments.
        return (text_of(wanted) or "").endswith(f".{beside}")

    def is_same(other: Value) -> bool:
        is_named = isinstance(signal, PerType) and isinstance(other, Const)
        return may_equal(m, other, signal) if is_named else other == signal

    found = _connections(m, known_as, beside)
    meant = (each.receiver for each in found if is_same(each.signal) and is_meant(each.sender))
    return list({getattr(each, "function", each): each for each in meant}.values())


def _connections(m: Machine, known_as: tuple[str, ...], beside: str | None) -> list[Connection]:
    """What is connected in the files that spell one of a signal's names, and the other word."""

    def find() -> list[Connection]:
        paths = {path for name in known_as for path in m.project.containing(name)}
        if beside and paths:
            paths.intersection_update(m.project.containing(beside))
        return [each for path in sorted(paths) for each in _in_file(m, path, set(known_as))]

    return m.memo(("connections", known_as, beside), find, [])


def _in_file(m: Machine, path: str, known_as: set[str]) -> Iterator[Connection]:
    namespace = scopes.namespace_of(m, path)
    known_as |= {node.target for node in m.program.imports(path) if node.name in known_as}
    for unit in namespace.units:
        if "connect" in unit.words and not isinstance(unit.code[-1], ir.Function | ir.Class):
            with m.scratch(Frame(path, namespace)) as state:
                ends = statements.block(m, unit.code, [state.fork()])
            yield from _made(ends)
    for definition in m.program.spelling(path, known_as):
        function = definition.function
        if known_as.isdisjoint(function.words):
            continue
        func = functions.resolve(m, definition)
        yield from (each for mark in func.marks for each in _by_decorator(func, mark))
        if "connect" in function.words:
            bound = replace(func, receiver=classes.unbuilt(func.owner)) if func.owner else func
            with m.scratch(Frame(path, namespace)) as state:
                outcomes = calls.invoke(
                    m, state.fork(), bound, Arguments(), functions.site_of(func)
                )
            yield from _made(after for after, _ in outcomes)


def _made(states: Iterable[State]) -> Iterator[Connection]:
    for state in states:
        yield from (
            Connection(*each.items)
            for each in state.fields(_CONNECTIONS).values()
            if isinstance(each, Seq)
        )


def _by_decorator(func: Func, mark: Ref) -> Iterator[Connection]:
    """`@receiver(signal)`, `@receiver([one, other])`, `@signal.connect` and `connect_via()`."""
    given = mark.argument(0, "signal") or NONE
    listed = given.items if isinstance(given, Seq) else (given,)
    own = (mark.receiver if not mark.name.endswith("()") else mark.base) or NONE
    for signal in filter(None, map(_identity, listed if mark.last == "receiver" else (own,))):
        yield Connection(
            signal, func, mark.argument(0 if mark.last == "connect_via" else None, "sender") or NONE
        )
