"""Calls to Stripe's API, in each of the styles that the SDK and plain HTTP offer."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from stripelint.graph.steps import StripeCall, Style
from stripelint.graph.values import (
    UNKNOWN,
    Body,
    Const,
    Fresh,
    Path,
    Payload,
    Record,
    Ref,
    Result,
    Seq,
    Site,
    Value,
    join,
    options,
    sources,
    sources_of,
    text_of,
)
from stripelint.interpreter import containers
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import exceptions, urls
from stripelint.libraries.stripe import payments, stripe_api, verification
from stripelint.libraries.stripe.stripe_api import Method
from stripelint.libraries.web import exchange

_CLIENT = "StripeClient()"
_ID_KEYWORDS = ("id", "sid", "subscription_exposed_id")
_EVENT_FETCHES = ("Event.retrieve", "v2.core.events.retrieve")
UNSEEN = Record((), (UNKNOWN,))
"""The options of a client or an object, where they are not known."""


def sdk_call(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Value | None:
    """A call whose qualified name starts with `stripe.`"""
    parts = tuple(part for part in callee.name.split(".")[1:] if part and part != "api_resources")
    if not parts:
        return None
    if parts[-1] in payments.VERIFIERS:
        return verification.with_sdk(m, state, parts[-1], arguments, site)
    if parts[-1] in payments.UNVERIFIED_PARSERS and (
        data := arguments.get(0, "values", "payload", "raw")
    ):
        data = exchange.parse(m, state, site) if isinstance(data, Body) else data
        is_sent = isinstance(data, Payload) and not data.path and not m.context.detached
        is_event = any("event" in part.lower() for part in parts)
        m.run.parsers.setdefault(parts[-1], site)
        if is_sent and is_event:
            m.run.takes_event = True
            m.notice_webhook()
        # A worker that rebuilds an event reads it from an inbox, where the handler put it.
        if m.run.event and is_event and not isinstance(data, Payload):
            data = m.run.event
        if isinstance(data, Result):
            return Result(data.step, data.path)
        return Payload(data.origin, data.path, plain=False) if isinstance(data, Payload) else data
    if parts[-1] == "convert_to_dict" and (data := arguments.get(0)):
        return replace(data, plain=True) if isinstance(data, Payload | Result) else data
    if parts[-1].removesuffix("_async") == "raw_request":
        return _raw(m, state, arguments, site)
    if _CLIENT in parts:
        client = Record((*enumerate(callee.args), *callee.keywords)) if callee.site else UNSEEN
        return _service(m, state, parts[parts.index(_CLIENT) + 1 :], arguments, site, client)
    return _legacy(m, state, parts, arguments, site)


def call_by_shape(
    m: Machine, state: State, path: Path, arguments: Arguments, site: Site
) -> Value | None:
    """A call on something of unknown type, such as `self.api.Refund.create`."""
    if len(path) < 2:
        return None
    if path[-1] in payments.VERIFIERS and len(arguments.all()) >= 3:
        return verification.with_sdk(m, state, path[-1], arguments, site)
    if version := next((each for each in path if each in ("v1", "v2")), None):
        return _service(m, state, path[path.index(version) :], arguments, site)
    if len(path) > 2 and "stripe" in "".join(path[:-2]).lower():
        service = _service(m, state, path[-3:], arguments, site)
        if service := service or _service(m, state, path[-2:], arguments, site):
            return service
    return _legacy(m, state, path, arguments, site) if len(path) > 2 else None


def djstripe_call(
    m: Machine, state: State, name: str, arguments: Arguments, site: Site
) -> Value | None:
    own = payments.DJSTRIPE_CALLS.get(".".join(name.replace("()", "").split(".")[-2:]))
    method = stripe_api.legacy_method(own) if own else None
    return legacy(m, state, method, arguments, site, "djstripe") if method else None


def _raw(m: Machine, state: State, arguments: Arguments, site: Site) -> Value | None:
    verb, path = text_of(arguments.get(0, "method_")), urls.outline(arguments.get(1, "url_"))
    method = stripe_api.http_method(verb, path) if verb else None
    return legacy(m, state, method, arguments.after(2, "method_", "url_"), site) if method else None


def _legacy(
    m: Machine, state: State, parts: Path, arguments: Arguments, site: Site
) -> Value | None:
    found = (stripe_api.legacy_method(".".join(parts[-count:])) for count in (3, 2))
    method = next(filter(None, found), None)
    return legacy(m, state, method, arguments, site) if method else None


def legacy(
    m: Machine,
    state: State,
    method: Method,
    arguments: Arguments,
    site: Site,
    style: Style = "legacy",
    inherited: Record | None = None,
) -> Value:
    arguments = arguments.frozen(state)
    headers = as_record(state, arguments.get(None, "headers"))
    key = arguments.get(None, "idempotency_key") or _header(headers)
    hidden = (*arguments.more_keywords, *headers.rest)
    params = arguments.after(0, "idempotency_key").record()
    ids = tuple(arguments.positional) or _ids_by_keyword(method, arguments)
    return _record(m, state, method, style, ids, params, key, hidden, site, inherited or headers)


def _service(
    m: Machine,
    state: State,
    parts: Path,
    arguments: Arguments,
    site: Site,
    client: Record = UNSEEN,
) -> Value | None:
    method = stripe_api.service_method(".".join(parts))
    if method is None:
        return None
    arguments = arguments.frozen(state)
    params = as_record(state, arguments.get(method.ids, "params"))
    request = as_record(state, arguments.get(method.ids + 1, "options"))
    if misplaced := arguments.get(None, "idempotency_key"):
        params = Record((*params.fields, ("idempotency_key", misplaced)), params.rest)
    if version := request.get("stripe_version"):
        params = Record((*params.fields, ("stripe_version", version)), params.rest)
    key = request.get("idempotency_key") or _header(as_record(state, request.get("headers")))
    hidden = (*request.rest, *arguments.more_keywords, *filter(None, [arguments.more_positional]))
    ids = tuple(arguments.positional[: method.ids]) or _ids_by_keyword(method, arguments)
    request = Record((*request.fields, *client.fields), (*request.rest, *client.rest))
    return _record(m, state, method, "service", ids, params, key, hidden, site, request)


def _ids_by_keyword(method: Method, arguments: Arguments) -> tuple[Value, ...]:
    """The SDK calls the id in `/v1/payment_intents/{}` by the end of that name: `intent`."""
    resource = method.path.partition("/{}")[0].removesuffix("s") if method.ids else ""
    given = arguments.keywords.items()
    return tuple(v for name, v in given if name in _ID_KEYWORDS or resource.endswith(name))[:1]


def over_http(m: Machine, state: State, method: Method, arguments: Arguments, site: Site) -> Value:
    params = as_record(state, arguments.get(1, "data", "json", "params"))
    headers = as_record(state, arguments.get(None, "headers"))
    hidden = (*headers.rest, *arguments.more_keywords)
    ids = tuple(arguments.positional[:1])
    return _record(m, state, method, "http", ids, params, _header(headers), hidden, site, headers)


def as_record(state: State, value: Value | None) -> Record:
    if isinstance(value, Ref) and value.package == "stripe":
        return Record(value.keywords)
    return containers.entries(state, value) if value else Record(())


def _header(headers: Record) -> Value | None:
    return next((v for k, v in headers.fields if str(k).lower() == "idempotency-key"), None)


def _unless_blank(key: Value | None) -> Value | None:
    """The SDK treats `None` and the empty string as no key."""
    is_blank = key and all(isinstance(each, Const) and not each.value for each in options(key))
    return None if is_blank else key


def _identifier(params: Record) -> tuple[Value | None, tuple[Value, ...]]:
    """That of a meter event, or of each in a stream, and what may hold one out of sight."""
    listed = params.get("events") or params
    events = listed.items if isinstance(listed, Seq) else (listed,)
    unseen = tuple(v for e in events for v in (e.rest if isinstance(e, Record) else (e,)))
    given = [_unless_blank(each.get("identifier")) for each in events if isinstance(each, Record)]
    return (join(filter(None, given)) if given and all(given) else None), (*params.rest, *unseen)


def _behind(ids: tuple[Value, ...]) -> Iterator[StripeCall]:
    """The calls that an id comes from, as when an object is made, changed and fetched again."""
    for atom in sources_of(ids):
        if isinstance(atom, Result) and isinstance(atom.step, StripeCall):
            yield atom.step
            yield from _behind(atom.step.ids[:1])


def _record(
    m: Machine,
    state: State,
    method: Method,
    style: Style,
    ids: tuple[Value, ...],
    params: Record,
    key: Value | None,
    hidden: tuple[Value, ...],
    site: Site,
    request: Record,
) -> Value:
    asks_for_delivery = any(isinstance(a, Payload) and a.path == ("id",) for a in sources_of(ids))
    if method.name in _EVENT_FETCHES and asks_for_delivery:
        return verification.by_refetching(m, state, site)
    key = _unless_blank(key)
    if method.name in (*payments.HAS_IDENTIFIER, payments.METER_STREAM):
        identifier, unseen = _identifier(params)
        hidden += unseen
        # Either one keeps the usage from being counted twice.
        is_random = any(isinstance(each, Fresh) for each in sources(identifier))
        key = (key or identifier) if is_random else (identifier or key)
    step = StripeCall(
        site=site,
        method=method,
        style=style,
        ids=ids,
        params=params,
        key=key,
        hidden=hidden,
        options=request,
    )
    if method.name in (*payments.COLLECTS, *payments.ISSUES):
        for earlier in _behind(ids):
            earlier.collected_by.append(step)
    m.may_fail(
        state,
        step,
        "fault",
        exceptions.STRIPE_FAULT if style != "http" else exceptions.NETWORK_FAULT,
    )
    return Result(m.emit(state, step), plain=style == "http")
