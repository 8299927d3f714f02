"""Calls that leave the project, by qualified name."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.steps import Cause, Effect, Query, Resource, spelling
from stripelint.graph.values import (
    MAX_SOURCES,
    NONE,
    UNKNOWN,
    Body,
    Class,
    Column,
    Const,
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
    Term,
    Value,
    join,
    options,
    sources,
    sources_of,
    term,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import classes, containers, operators
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import declared, effects, exceptions, http, known, settings, unresolved
from stripelint.libraries.queues import tasks
from stripelint.libraries.stdlib import builtin_calls
from stripelint.libraries.stores import queries, sessions
from stripelint.libraries.stores import tables as facts
from stripelint.libraries.stripe import stripe_calls
from stripelint.libraries.web import exchange, frameworks

_STATEMENT_PACKAGES = ("sqlalchemy", "sqlmodel", "flask_sqlalchemy")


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
            m, _receiver(callee), first, arguments.get(1, "default") or NONE, site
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


def _json(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Value | None:
    first = arguments.get(0)
    if first is None:
        return None
    if callee.name in known.JSON_DUMPERS:
        if "default" not in arguments.keywords:
            containers.used_as_dict(m, first, "json.dumps()", site)
        return term("json", state.freeze(first))
    if callee.name in known.JSON_LOADERS:
        return join(_loaded(m, state, each, site) for each in options(first))
    if callee.name in ("json.load", "json.dump"):
        handle = arguments.positional[-1]
        is_read = callee.last == "load"
        effect = Effect(
            site=site,
            kind=Kind.READ if is_read else Kind.FLUSH,
            store=facts.FILE.name,
            resource=_file(handle),
            durable=not is_read,
        )
        return Result(effects.perform(m, state, effect))
    return None


def _loaded(m: Machine, state: State, text: Value, site: Site) -> Value:
    if isinstance(text, Body):
        return exchange.parse(m, state, site)
    if isinstance(text, Ref) and text.last == "read_text":
        read = Effect(
            site=site, kind=Kind.READ, store=facts.FILE.name, resource=_file(text.base or text)
        )
        return Result(effects.perform(m, state, read))
    data = text.args[0] if isinstance(text, Term) and text.op == "json" else text
    return (
        replace(data, plain=True)
        if isinstance(data, Payload | Result)
        else data
        if isinstance(data, Term)
        else term("json", data)
    )


def _file(handle: Value) -> Resource:
    while isinstance(handle, Ref) and handle.name != "builtins.open()" and handle.base:
        handle = handle.base
    given = handle.argument(0) if isinstance(handle, Ref) else None
    return Resource(text_of(given) or "file")


def _store(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Answer | None:
    name, first = callee.last, arguments.get(0)
    if callee.name.endswith("()"):
        return None
    if name in ("get_object_or_404", "aget_object_or_404") and first:
        query = queries.manager(m, first, "objects") if isinstance(first, Class) else first
        if isinstance(query, Query):
            with m.collecting() as missing:
                found = queries.call_method(m, state, query, "get", arguments.after(1), site)
            m.exits += [
                e._replace(value=Ref("Http404")) if isinstance(e.value, Ref) else e for e in missing
            ]
            return found
    if name == "write_text" and isinstance(first, Term) and first.op == "json":
        saved = Effect(
            site=site, kind=Kind.FLUSH, store=facts.FILE.name, resource=_file(callee), durable=True
        )
        return Result(effects.perform(m, state, saved))
    if known.FILE_LOCKS.fullmatch(callee.name):
        m.emit(state, Effect(site=site, kind=Kind.LOCK, store=facts.FILE.name))
    if callee.name == "django.contrib.auth.get_user_model":
        return Ref("django.contrib.auth.models.User")

    if callee.package in _STATEMENT_PACKAGES:
        is_free = not callee.base or (
            callee.base.last == "SQLAlchemy" and ".session." not in callee.name
        )
        if name == "Table" and (table := text_of(first)):
            return queries.start(facts.SQLALCHEMY_CORE, table)
        if is_free and name in ("select", "insert", "update", "delete", "exists"):
            return queries.call_method(
                m, state, queries.start(facts.SQLALCHEMY_CORE), name, arguments, site
            )
    if "." not in callee.name or callee.package == "builtins":
        return None
    return sessions.call_method(m, state, _receiver(callee), name, arguments, site)


def _receiver(callee: Ref) -> Ref:
    return replace(callee, name=callee.name.rpartition(".")[0])


def _elsewhere(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Answer | None:
    """Calls that send something out, or start something."""
    name = callee.last
    if known.MAIL.fullmatch(callee.name):
        given = (*arguments.frozen(state).all(), callee)
        return Result(effects.external(m, state, Kind.MAIL, name, given, site))
    if callee.package in known.HTTP_CLIENTS or callee.name == "urllib.request.urlopen":
        return http.call(m, state, callee, arguments.frozen(state), site)
    if name == "start" and callee.name.removesuffix("().start") in known.THREADS:
        return tasks.thread(m, state, callee, site)
    if callee.package in ("boto3", "google") and name in known.CLOUD_QUEUES:
        return tasks.detach(m, state, Kind.ENQUEUE, Const(name), arguments, site)
    if name in ("send", "send_robust") and callee.name.endswith(
        (f"Signal().{name}", f"signal().{name}")
    ):
        return tasks.send_signal(m, state, _receiver(callee), arguments, site)
    if callee.name == "celery.Task().retry":
        m.throw(state, Ref("Retry"))
        return []
    return tasks.hand_over(m, state, _receiver(callee).last, name, arguments, site)


_MODELS = (_builtin, _stripe, _value, _json, _store, _elsewhere)


def _opaque(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Value:
    """A call with no model. It is a gap only if it is given something of the delivery."""
    arguments = arguments.frozen(state)
    atoms = sources_of((callee, *arguments.all()))
    is_inert = (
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
        callee.last in frameworks.RESPONSES,
    )


def _inherited(
    m: Machine,
    state: State,
    cls: Class,
    subject: Value,
    name: str,
    arguments: Arguments,
    site: Site,
) -> Outcomes | None:
    for base in () if isinstance(subject, Class) else classes.library_bases(m, cls):
        if known.MAIL.fullmatch(inherited := f"{base.name}().{name}"):
            return call(m, state, Ref(inherited), arguments, site)
    return None


def _client(m: Machine, state: State, kind: Ref, unknown: Value) -> Value | None:
    is_client = kind.name.startswith(known.CLIENT_TYPES)
    return Ref(f"{kind.name}()", sources=sources(unknown)) if is_client else None


def register(hooks: Hooks) -> None:
    hooks.call.add(call, Ref)
    hooks.inherited.add(_inherited)
    hooks.typed.add(_client, Ref)
