"""The SDK's notification handlers, which check a thin event and call what is registered for it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from stripelint.graph.values import (
    NONE,
    Body,
    Const,
    Record,
    Ref,
    Site,
    Unknown,
    Value,
    options,
)
from stripelint.interpreter import attributes, branches, calls, containers
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import registrations
from stripelint.libraries.stripe import thin, verification
from stripelint.libraries.web import exchange

_HANDLER = re.compile(
    r"stripe\..*(notification_handler|NotificationHandler)([\w.]*)\(\)\.handle(_async)?"
)
_FIRST = "pre_handle"
_REGISTERS = re.compile(rb"\.(on_v[12]_\w+|pre_handle)\b")
_CLIENT = Ref("stripe.StripeClient()")


def _handle(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Outcomes | None:
    if callee.package != "stripe" or not (match := _HANDLER.fullmatch(callee.name)):
        return None
    # A class is given the client first, where a method of the client is not.
    made = Arguments(list(callee.args[match[1][0].isupper() :]), dict(callee.keywords))
    body = arguments.get(0, "webhook_body") or Unknown("body")
    event: Value
    if "without" in match[2].lower():
        event = exchange.parse(m, state, site) if isinstance(body, Body) else m.run.event or body
        fallback = made.get(0, "fallback_callback")
        m.run.reads_signature = True
        m.run.parsers.setdefault("handle", site)
    else:
        secret = made.get(0, "webhook_secret") or Unknown("secret")
        given = Arguments([body, arguments.get(1, "sig_header") or NONE, secret])
        event = verification.with_sdk(m, state, "handle", given, site)
        fallback = made.get(1, "fallback_callback")
    key = registrations.identity(callee)
    callbacks = dict(m.memo(("callbacks", key), lambda: list(_registered(m, callee)), []))
    given = Arguments([event, _CLIENT])
    states: list[State] = [state]
    outcomes: Outcomes = []
    if first := callbacks.pop(_FIRST, None):
        splits = [
            branches.on_value(m, s, v, site) for s, v in calls.invoke(m, state, first, given, site)
        ]
        states = m.reduce([each for holds, _ in splits for each in holds], 0)
        outcomes = [(each, NONE) for _, fails in splits for each in fails]
    for each in states:
        kind = attributes.get(m, each, event, "type", site)
        table = Record(tuple(callbacks.items()))
        callback = containers.item(
            m, each, table, kind, site, fallback or Unknown("fallback_callback")
        )
        more = Arguments([*given.positional, Unknown("details")])
        outcomes += [(after, NONE) for after, _ in calls.invoke(m, each, callback, more, site)]
    return outcomes


def _registered(m: Machine, handler: Ref) -> Iterator[tuple[str, Value]]:
    """Those on this handler and, since it may be the same, those on one that is not known."""
    wanted = registrations.identity(handler)
    for path in m.project.matching(_REGISTERS):
        names = frozenset(name.decode() for name in _REGISTERS.findall(m.project.data(path)))
        for at in registrations.found_in(m, path, names):
            owners = {
                registrations.identity(each)
                for each in options(registrations.receiver(m, at) or NONE)
            }
            if wanted is None or not owners.isdisjoint((wanted, None)):
                yield (
                    thin.type_named(at.name) or at.name,
                    registrations.function(m, at) or Unknown(at.name),
                )


def _registering(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Value | None:
    """These calls are found by name when the handler is used, so running one does nothing."""
    if callee.package == "stripe" and (callee.last == _FIRST or _is_for_type(callee.last)):
        return arguments.get(0, "func")
    if callee.package == "stripe" and _HANDLER.fullmatch(f"{callee.name}().handle"):
        given = arguments.frozen(state)
        return Ref(f"{callee.name}()", tuple(given.positional), tuple(given.keywords.items()), site)
    return None


def _is_for_type(method: str) -> bool:
    return method.startswith("on_") and thin.type_named(method) is not None


def _lookup_type(m: Machine, state: State, name: Ref) -> Value | None:
    """Each class of event holds its type as a constant."""
    if name.package != "stripe" or name.last != "LOOKUP_TYPE":
        return None
    found = thin.type_named(name.receiver.last)
    return Const(found) if found else None


def register(hooks: Hooks) -> None:
    hooks.reference.add(_lookup_type, Ref)
    hooks.call.add(_handle, Ref)
    hooks.call.add(_registering, Ref)
