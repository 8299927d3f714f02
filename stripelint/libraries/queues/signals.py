"""Django's and blinker's signals, which call their receivers at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from stripelint.graph.steps import (
    Catch,
    Cause,
    Unresolved,
)
from stripelint.graph.values import (
    NONE,
    Class,
    Const,
    Func,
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
    scopes,
    statements,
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
    outcomes: Outcomes = [(state, NONE)]
    for receiver in receivers:
        outcomes = [
            each for s, _ in outcomes for each in _deliver(m, s, method, receiver, given, site)
        ]
    return [(after, derived()) for after, _ in outcomes]


def _deliver(
    m: Machine, state: State, method: Ref, receiver: Value, given: Arguments, site: Site
) -> Outcomes:
    if not method.last.endswith("robust"):
        return calls.invoke(m, state, receiver, given, site)
    context = m.context._replace(
        catches=m.context.catches | {"Exception"}, tries=(*m.context.tries, site)
    )
    with m.collecting() as exits, m.within(context):
        outcomes = calls.invoke(m, state, receiver, given, site)
    for each in exits:
        m.emit(each.state, Catch(site=site, names=("Exception",), statement=site))
    return outcomes + [(each.state, NONE) for each in exits]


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
        # A model may be named as "app.Model". What listens to every model is not about payments.
        return beside is None or (text_of(wanted) or "").endswith(f".{beside}")

    found = _connections(m, known_as, beside)
    meant = (each.receiver for each in found if each.signal == signal and is_meant(each.sender))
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
    for definition in m.program.definitions(path):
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
        yield Connection(signal, func, mark.argument(None, "sender") or NONE)
