"""Calls that leave the project, by qualified name."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.steps import Cause, spelling
from stripelint.graph.values import (
    MAX_SOURCES,
    Body,
    Header,
    Payload,
    Ref,
    Request,
    Result,
    Seq,
    Site,
    Value,
    sources,
    sources_of,
)
from stripelint.interpreter import classes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State, carried
from stripelint.libraries import (
    declared,
    exceptions,
    http,
    inert,
    injectors,
    json_text,
    known,
    mail,
    schemas,
    settings,
    unresolved,
)
from stripelint.libraries.queues import tasks
from stripelint.libraries.stdlib import (
    builtin_calls,
    computed,
    context_vars,
    higher_order,
    reflection,
    tables,
)
from stripelint.libraries.stores import connections, files, sessions
from stripelint.libraries.stripe import stripe_api, stripe_calls
from stripelint.libraries.web import application, frameworks

_OF_DELIVERY = (Payload, Body, Header, Request, Result)


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Outcomes:
    if exception := exceptions.RAISING_CALLS.get(callee.name):
        m.throw(state, Ref(exception))
        return []
    result: Answer | None = declared.call(m, state, callee.name, arguments, site)
    for model in _MODELS:
        if result is not None:
            break
        result = model(m, state, callee, arguments, site)
    if result is None:
        result = _opaque(m, state, callee, arguments, site)
    return result if isinstance(result, list) else [(state, result)]


def _stripe(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Value | None:
    if callee.package == "djstripe":
        return stripe_calls.djstripe_call(m, state, callee.name, arguments, site)
    if callee.package != "stripe":
        return None
    return stripe_calls.sdk_call(m, state, callee, arguments, site)


_MODELS = (
    builtin_calls.call,
    reflection.call,
    tables.call,
    context_vars.call,
    higher_order.call,
    injectors.call,
    _stripe,
    settings.call,
    computed.call,
    files.call,
    json_text.call,
    schemas.call,
    sessions.call,
    mail.call,
    http.call,
    tasks.call,
    application.call,
)


def _opaque(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer:
    """A call with no model. It is a gap if it is given a function or something of the delivery."""
    arguments = arguments.frozen(state)
    atoms = sources_of((callee, *arguments.all()))
    is_response = frameworks.response(callee) is not None
    if callee.last in inert.LOG_METHODS or callee.name in inert.PRINTERS:
        m.show(state, "log", Seq(arguments.all()), callee.last, site)
    elif is_response or callee.last == "HTTPException":
        m.show(state, "response", Seq(arguments.all()), callee.last, site)
    if not (is_response or _is_inert(m, callee, arguments)) and (
        any(classes.is_callable(m, each) for each in arguments.all())
        or any(
            isinstance(atom, _OF_DELIVERY) for atom in (*atoms, *carried(state, arguments.all()))
        )
    ):
        name = spelling(callee)
        gap = unresolved.record(
            m, state, name, arguments, site, receiver=callee, cause=Cause.LIBRARY
        )
        if (
            outcomes := unresolved.calling_back(m, state, callee.last, arguments, site)
        ) is not None:
            return outcomes
        atoms = (gap, *atoms)
    return Ref(
        f"{callee.name[-200:]}()",
        tuple(arguments.positional),
        tuple(arguments.keywords.items()),
        site,
        replace(callee, name=callee.name.rpartition("()")[0] + "()", base=None)
        if callee.site
        else None,
        atoms[:MAX_SOURCES],
        is_response,
        connections.given_by(m, state, callee, arguments),
    )


def _is_inert(m: Machine, callee: Ref, arguments: Arguments) -> bool:
    is_given_work = any(classes.is_callable(m, each) for each in arguments.positional)
    if callee.last[:1].isupper():
        # Making an object does nothing yet, unless it is to call something by itself.
        return not is_given_work or callee.package in ("threading", "multiprocessing")
    if inert.is_inert(callee.name):
        return not is_given_work or callee.package in ("builtins", "functools", "inspect", "re")
    return callee.last in inert.LOG_METHODS or (
        callee.last in known.PURE_METHODS
        and callee.last not in ("update", "add", "insert", "remove")
    )


def _client(m: Machine, state: State, kind: Ref, unknown: Value) -> Value | None:
    if kind.package == "stripe" and (path := stripe_api.service_of(kind.name.partition(".")[2])):
        return Ref(f"stripe.StripeClient().{path}", sources=sources(unknown))
    is_client = kind.name.startswith(known.CLIENT_TYPES)
    return Ref(f"{kind.name}()", sources=sources(unknown)) if is_client else None


def register(hooks: Hooks) -> None:
    hooks.call.add(call, Ref)
    hooks.typed.add(_client, Ref)
