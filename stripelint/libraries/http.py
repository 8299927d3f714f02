"""Outgoing HTTP requests: to Stripe, to a mail service, or to anything else."""

from __future__ import annotations

import re
from collections.abc import Iterator

from stripelint.graph import logic
from stripelint.graph.steps import Effect, Filter, Resource
from stripelint.graph.values import CHANGED, NONE, Ref, Result, Site, Term, Value, text_of
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import effects, urls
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
VERBS = frozenset(("get", "post", "put", "patch", "delete"))


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Value | None:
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
    if callee.package != "urllib" and (
        response := postgrest.request(m, state, verb, (host, target), arguments, site)
    ):
        return _quiet(callee, arguments, response)
    name = next(reversed(re.findall(r"[A-Za-z_]{3,}", url.partition("?")[0])), "")
    if verb == "get":
        where = (Filter("id", "==", target),)
        read = Effect(
            site=site, kind=Kind.READ, store=STORE, resource=Resource(name), condition=where
        )
        return Result(effects.perform(m, state, read))
    kind = Kind.MAIL if verb == "post" and _MESSAGE_URL.search(url) else Kind.HTTP
    sent = effects.external(m, state, kind, name, arguments.all(), site)
    return _quiet(callee, arguments, Result(sent, (CHANGED,)))


def _quiet(callee: Ref, arguments: Arguments, response: Value) -> Value:
    """Of the clients, only `urllib` raises for an error status without being asked to."""
    asked = (callee.argument(None, *_RAISING), arguments.get(None, *_RAISING))
    for each in _requests(response):
        each.is_quiet = callee.package != "urllib" and not any(asked)
    return response


def _requests(response: Value) -> Iterator[Effect]:
    """The write that a response answers, apart from those that its data came from."""
    rows = response.args[0] if isinstance(response, Term) and response.args else response
    if (
        isinstance(rows, Result)
        and isinstance(rows.step, Effect)
        and rows.step.kind is not Kind.READ
    ):
        yield rows.step


def _method(
    m: Machine, state: State, response: Value, name: str, arguments: Arguments, site: Site
) -> None:
    for each in _requests(response) if name == "raise_for_status" else ():
        each.is_quiet = False


def register(hooks: Hooks) -> None:
    hooks.method.add(_method, Result, Term)
