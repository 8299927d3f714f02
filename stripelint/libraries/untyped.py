"""Calls on values of unknown type: recognised by shape, found by name, or recorded as a gap."""

from __future__ import annotations

from stripelint import guesses
from stripelint.graph.steps import Cause, Effect, path_of
from stripelint.graph.values import (
    LOST_CODE,
    NONE,
    UNKNOWN,
    Class,
    Func,
    Object,
    Path,
    PerType,
    Record,
    Seq,
    Setting,
    Site,
    Super,
    Unknown,
    Value,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import classes, containers, namesakes, strings
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import instructions, spellings
from stripelint.interpreter.state import State
from stripelint.libraries import declared, effects, inert, injectors, known, unresolved
from stripelint.libraries.queues import tasks
from stripelint.libraries.stores import files, queries, sessions, tables
from stripelint.libraries.stripe import stripe_calls
from stripelint.libraries.web import frameworks
from stripelint.syntax import ir

_STORING = frozenset("add append insert remove update".split())


def _call(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments, site: Site
) -> Answer:
    """`receiver.name(...)`, or `receiver(...)` when the name is empty."""
    path = (*path_of(receiver), name) if name else _as_written(m)
    result: Answer | None = declared.call(m, state, ".".join(path), arguments, site)
    if result is None and name and receiver is not LOST_CODE:
        result = _recognised(m, state, receiver, path, arguments, site)
    if result is not None:
        return result
    # A method that no class of the project has is some library's.
    is_own = not name or receiver is LOST_CODE or _may_be_own(m, receiver, name)
    gap = unresolved.record(
        m,
        state,
        ".".join(part for part in path[-2:] if part.isidentifier()),
        arguments,
        site,
        receiver=receiver,
        cause=Cause.CALLEE if is_own else Cause.LIBRARY,
    )
    outcomes = None if is_own else unresolved.calling_back(m, state, name, arguments, site)
    return gap if outcomes is None else outcomes


def _may_be_own(m: Machine, receiver: Value, name: str) -> bool:
    """An instance's own methods have been looked for, and so have those of its project's bases."""
    cls = classes.class_of(receiver.receiver if isinstance(receiver, Super) else receiver)
    if cls and classes.library_bases(m, cls) and not classes.method(m, cls, name):
        return False
    return bool(m.project.defining(name)) and not (isinstance(receiver, Super) and cls)


def _as_written(m: Machine) -> Path:
    """A callee that has no name of its own goes by its variable, within the calling function."""
    node = m.call
    code = list(instructions(m.frame.func.function.body)) if m.frame.func else []
    made = {each.target: each for each in code if isinstance(each, ir.Call)}
    callee = node.callee if node else None
    while isinstance(callee, ir.Index) or (isinstance(callee, ir.Name) and callee.id in made):
        callee = callee.value if isinstance(callee, ir.Index) else made[callee.id].callee
    word = next(spellings(callee), "call").partition("$")[0] or "call"
    owner = getattr(callee.value, "id", "") if isinstance(callee, ir.Attr) else ""
    is_named = owner.isidentifier() and owner not in ("self", "cls")
    return (owner, word) if is_named else (*m.frame.name.split("."), word)


def _recognised(
    m: Machine, state: State, receiver: Value, path: Path, arguments: Arguments, site: Site
) -> Answer | None:
    name = path[-1]
    if name in inert.LOG_METHODS or path[-2:] in (("stdout", "write"), ("stderr", "write")):
        m.show(state, "log", Seq(arguments.all()), name, site)
    if name in inert.LOG_METHODS or _is_plumbing(m, receiver, name):
        return NONE
    if isinstance(receiver, Super) and name == frameworks.TEMPLATE_CONTEXT:
        return containers.new_dict(Record((), (UNKNOWN,)), arguments.record())
    if result := (
        sessions.call_method(m, state, receiver, name, arguments, site)
        or files.call_method(m, state, receiver, name, arguments, site)
        or queries.of_unknown_model(m, state, path, arguments, site)
        or stripe_calls.call_by_shape(m, state, path, arguments, site)
        or tasks.hand_over(m, state, receiver, name, arguments, site)
    ):
        return result
    is_container = name != "get" or guesses.is_container(".".join(path))
    if is_container and (made := injectors.resolved(m, name, arguments)):
        return made
    if name == "get" and (key := arguments.get(0)) and (label := text_of(key)):
        if m.run.is_scratch and (default := arguments.get(1)):
            return Setting(label, default, site)
        return containers.item(m, state, receiver, key, site)
    if (outcomes := namesakes.by_name(m, state, receiver, name, arguments, site)) is not None:
        return outcomes
    if name in ("save", "asave") and not arguments.positional:
        effects.perform(m, state, Effect(site=site, kind=Kind.FLUSH, durable=not m.context.atomic))
        return NONE
    if name in ("delete", "adelete") and not arguments.all():
        table = queries.start(tables.DJANGO, "".join(path[-2:-1]))
        return queries.call_method(m, state, table, "delete", arguments, site)
    if name == "get" and isinstance(arguments.get(0), PerType | Class):
        return LOST_CODE
    if name in known.PURE_METHODS and not _may_store(receiver, name):
        return strings.call_method(m, state, receiver, name, arguments)
    return None


def _is_plumbing(m: Machine, receiver: Value, name: str) -> bool:
    """What a request handler or a message inherits to put itself together."""
    subject = receiver.receiver if isinstance(receiver, Super) else receiver
    cls = subject.cls if isinstance(subject, Object) else None
    bases = classes.library_bases(m, cls) if cls else ()
    is_output = path_of(receiver)[-1:] == ("wfile",) and name == "write"
    return is_output or any(
        each.name.startswith(("http.server", "django.core.mail")) for each in bases
    )


def _may_store(receiver: Value, name: str) -> bool:
    """A repository has the same methods as a list, but is not computed from data."""
    is_service = isinstance(receiver, Object) or (
        isinstance(receiver, Unknown) and not receiver.sources
    )
    return name in _STORING and (is_service or name == "update")


def _unfollowed(m: Machine, state: State, func: Func, arguments: Arguments, site: Site) -> Value:
    name, receiver = func.function.name, func.receiver or NONE
    return unresolved.record(m, state, name, arguments, site, receiver=receiver, cause=Cause.BUDGET)


def register(hooks: Hooks) -> None:
    hooks.unknown.add(_call)
    hooks.unfollowed.add(_unfollowed)
