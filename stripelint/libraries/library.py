"""Calls that leave the project, by qualified name."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.steps import Cause, spelling
from stripelint.graph.values import (
    MAX_SOURCES,
    NONE,
    UNKNOWN,
    Body,
    Column,
    Digest,
    Fresh,
    Func,
    Header,
    Partial,
    Payload,
    Ref,
    Request,
    Result,
    Seq,
    Setting,
    Site,
    Value,
    sources,
    sources_of,
    text_of,
)
from stripelint.interpreter import containers, operators
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import (
    declared,
    exceptions,
    http,
    json_text,
    known,
    mail,
    settings,
    unresolved,
)
from stripelint.libraries.queues import tasks
from stripelint.libraries.stdlib import builtin_calls
from stripelint.libraries.stores import files, sessions
from stripelint.libraries.stripe import stripe_calls
from stripelint.libraries.web import frameworks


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


def _builtin(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Answer | None:
    if callee.package != "builtins" or callee.name.count(".") > 1:
        return None
    return builtin_calls.call(m, state, callee.name.removeprefix("builtins."), arguments, site)


def _stripe(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Value | None:
    if callee.package == "djstripe":
        return stripe_calls.djstripe_call(m, state, callee.name, arguments, site)
    if callee.package != "stripe":
        return None
    return stripe_calls.sdk_call(m, state, callee.name, arguments, site)


def _value(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Value | None:
    """Calls that only compute or wrap a value."""
    name, first = callee.name, arguments.get(0)
    if name in known.IDENTITIES:
        return arguments.get(known.IDENTITIES[name])
    if known.FRESH.fullmatch(name):
        return Fresh(name, site, m.context)
    if known.SETTING_READERS.fullmatch(name):
        default = arguments.get(1, "default") or (
            NONE if name.startswith(("os.", "streamlit")) else None
        )
        return Setting(text_of(first) or "", default, site)
    if name.endswith(".config.get") and first:
        return settings.from_mapping(
            m, callee.receiver, first, arguments.get(1, "default") or NONE, site
        )
    if name == "functools.partial" and first:
        return Partial(first, tuple(arguments.positional[1:]), tuple(arguments.keywords.items()))
    if name in ("hmac.new", "hmac.digest", "hmac.HMAC"):
        return Digest(arguments.get(0, "key") or UNKNOWN, arguments.get(1, "msg") or UNKNOWN, site)
    if (
        callee.last in ("compare_digest", "constant_time_compare")
        and len(arguments.positional) == 2
    ):
        return operators.signature_match(
            arguments.positional[0], arguments.positional[1], site, True
        )
    if name == "django.db.models.F" and (column := text_of(first)):
        return Column(column)
    if callee.last in known.CONTAINERS and not name.endswith("()"):
        is_dict = known.CONTAINERS[callee.last] == "dict"
        return containers.new_dict() if is_dict else containers.new_list(Seq(()))
    # `wraps(f)(wrapper)`, `app.task(...)(f)`: a decorator applied by hand.
    if isinstance(first, Func) and len(arguments.all()) == 1 and name.endswith("()"):
        return replace(first, marks=(*first.marks, callee))
    return None


_MODELS = (
    _builtin,
    _stripe,
    _value,
    files.call,
    json_text.call,
    sessions.call,
    mail.call,
    http.call,
    tasks.call,
)


def _opaque(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Value:
    """A call with no model. It is a gap only if it is given something of the delivery."""
    arguments = arguments.frozen(state)
    atoms = sources_of((callee, *arguments.all()))
    is_response = frameworks.response(callee) is not None
    is_inert = is_response or (
        callee.package in known.INERT_PACKAGES
        or callee.last[:1].isupper()
        or callee.last in known.LOG_METHODS | known.PURE_METHODS - {"update"}
    )
    if not is_inert and any(
        isinstance(a, Payload | Body | Header | Request | Result) for a in atoms
    ):
        atoms = (
            unresolved.record(m, state, spelling(callee), arguments, site, cause=Cause.LIBRARY),
            *atoms,
        )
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
    )


def _client(m: Machine, state: State, kind: Ref, unknown: Value) -> Value | None:
    is_client = kind.name.startswith(known.CLIENT_TYPES)
    return Ref(f"{kind.name}()", sources=sources(unknown)) if is_client else None


def register(hooks: Hooks) -> None:
    hooks.call.add(call, Ref)
    hooks.typed.add(_client, Ref)
