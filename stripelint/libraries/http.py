"""Outgoing HTTP requests: to Stripe, to a mail service, or to anything else."""

from __future__ import annotations

import re

from stripelint.graph import logic
from stripelint.graph.steps import Catch, Effect, Failure, Filter, Resource
from stripelint.graph.values import (
    CHANGED,
    FALSE,
    NONE,
    TRUE,
    UNKNOWN,
    Caught,
    Const,
    Ref,
    Result,
    Site,
    Term,
    Value,
    term,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import effects, exceptions, urls
from stripelint.libraries.stores import postgrest
from stripelint.libraries.stripe import stripe_api, stripe_calls

STORE = "http"
_MESSAGE_URL = re.compile(
    r"api\.(sendgrid|resend|postmarkapp|brevo|sendinblue|mailjet|twilio)\.com|mailgun\.net"
    r"|hooks\.slack\.com|discord(app)?\.com/api/webhooks|/sendMessage|/chat\.postMessage"
    r"|/(messages?|sms|e?mails?|notifications|push)(/(push|send|multicast|broadcast)|:send|\.json)?$"
)

_CLIENTS = ("requests.", "httpx.", "aiohttp.", "urllib3.", "urllib.request.", "http.client.")
_RAISING = ("raise_for_status", "event_hooks")
_ERROR = "error response"
"""The operator of an answer with a 5xx status, and of its body. It holds whether that is true."""
_STATUS = Const(503)
_OF_ERROR = {
    **dict.fromkeys(("status", "status_code"), _STATUS),
    **dict.fromkeys(("ok", "is_success", "is_client_error"), FALSE),
    **dict.fromkeys(("is_error", "is_server_error"), TRUE),
}
VERBS = frozenset(("get", "post", "put", "patch", "delete"))


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    if not callee.name.startswith(_CLIENTS) or callee.name.startswith("aiohttp.web."):
        return None
    verb, arguments = callee.last, arguments.frozen(state)
    if verb == "request":
        verb, arguments = (
            (text_of(arguments.get(0, "method")) or "post").lower(),
            arguments.after(1),
        )
    elif verb in ("urlopen", "open"):
        if isinstance(request := arguments.get(0), Ref) and request.last == "Request":
            arguments = Arguments(list(request.args), dict(request.keywords) | arguments.keywords)
        has_body = logic.truth(arguments.get(1, "data") or NONE) is not False
        verb = (text_of(arguments.get(None, "method")) or ("post" if has_body else "get")).lower()
    target = arguments.get(0, "url")
    if verb not in VERBS or target is None or not callee.name.endswith(callee.last):
        return None
    host = callee.argument(0 if callee.package == "http" else None, "base_url", "host")
    url = urls.outline(host) + urls.outline(target)
    if "api.stripe.com" in url and (method := stripe_api.http_method(verb, url.partition("?")[0])):
        return stripe_calls.over_http(m, state, method, arguments, site)
    m.run.leaves_path_to_caller |= "api.stripe.com" in url
    # Of the clients, only `urllib` raises for an error status without being asked to.
    asked = (callee.argument(None, *_RAISING), arguments.get(None, *_RAISING))
    is_quiet = verb != "get" and callee.package != "urllib" and not any(asked)
    before = state.fork() if is_quiet and m.run.is_webhook and not state.faulted else None
    if callee.package != "urllib" and (
        response := postgrest.request(m, state, verb, (host, target), arguments, site)
    ):
        return _or_error(m, state, callee, response, before)
    name = next(reversed(re.findall(r"[A-Za-z_]{3,}", url.partition("?")[0])), "")
    if verb == "get":
        where = (Filter("id", "==", target),)
        read = Effect(
            site=site, kind=Kind.READ, store=STORE, resource=Resource(name), condition=where
        )
        return Result(effects.perform(m, state, read))
    kind = Kind.MAIL if verb == "post" and _MESSAGE_URL.search(url) else Kind.HTTP
    sent = effects.external(m, state, kind, name, arguments.all(), site)
    return _or_error(m, state, callee, Result(sent, (CHANGED,)), before)


def _or_error(
    m: Machine, state: State, client: Ref, response: Value, before: State | None
) -> Answer:
    """Add the path on which the write is answered with a 5xx, as if the client caught a failure."""
    [write] = state.last
    is_write = isinstance(write, Effect) and write.kind is not Kind.MAIL
    if before is None or not is_write or m.context.detached:
        return response
    with m.within(m.context._replace(tries=(*m.context.tries, write.site))):
        m.emit(before, Failure(site=write.site, step=write, reason="fault"))
    before.faulted = True
    m.emit(before, Catch(site=write.site, names=(), statement=write.site))
    return [(state, response), (before, term(_ERROR, Const(client.package != "requests")))]


def _attribute(
    m: Machine, state: State, response: Term, name: str, site: Site, as_item: bool
) -> Value | None:
    return _OF_ERROR.get(name) if response.op == _ERROR else None


def _item(m: Machine, state: State, body: Term, key: Value, *_: object) -> Value | None:
    """Code that looks for data in the answer is taken to notice that it is not there."""
    if body.op != _ERROR:
        return None
    state.crashed = True
    return UNKNOWN


def _method(
    m: Machine, state: State, response: Term, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    if response.op != _ERROR or name not in ("raise_for_status", "json", "get"):
        return None
    if name == "json":
        return term(_ERROR, TRUE)
    m.throw(state, Caught(exceptions.NETWORK_FAULT))
    return []


def _compared(m: Machine, state: State, status: Const, op: str, other: Value) -> Value | None:
    """A code that goes by its name, such as `HTTPStatus.OK`, is taken to be a lower one."""
    if status is not _STATUS:
        return None
    known = logic.compare(op, status, state.freeze(other))
    return Const(op in ("!=", "is not", "not in", ">", ">=") if known is None else known)


def _tested(m: Machine, state: State, response: Term, site: Site) -> Value | None:
    return response.args[0] if response.op == _ERROR else None


def register(hooks: Hooks) -> None:
    hooks.attribute.add(_attribute, Term)
    hooks.method.add(_method, Term)
    hooks.compared.add(_compared, Const)
    hooks.item.add(_item, Term)
    hooks.contains.add(_item, Term)
    hooks.tested.add(_tested, Term)
