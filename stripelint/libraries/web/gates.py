"""Finds the hooks, middleware and error handlers that apply to a view."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from itertools import chain

from msgspec.structs import replace

from stripelint.graph.values import (
    NONE,
    Class,
    Const,
    Func,
    Object,
    Partial,
    Record,
    Ref,
    Request,
    Seq,
    Term,
    Value,
    is_code,
    options,
    text_of,
    value_of,
)
from stripelint.interpreter import classes, functions, scopes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import NOWHERE
from stripelint.libraries import registrations
from stripelint.libraries.registrations import Registration
from stripelint.libraries.stdlib import reflection
from stripelint.libraries.stripe import payments
from stripelint.libraries.web import exchange, routing
from stripelint.libraries.web.framework import Framework, Passing, Stage
from stripelint.libraries.web.frameworks import django, drf
from stripelint.libraries.web.layers import Gate
from stripelint.libraries.web.views import View
from stripelint.syntax import ir

_MIDDLEWARE = re.compile(rb"\bMIDDLEWARE\b\s*(?::[^=\n]*)?(?:\+?=|\.(?:append|insert|extend))")
_EXCEPTION_HANDLER = re.compile(rb"""EXCEPTION_HANDLER["']\s*:\s*["']([\w.]+)""")
_ENTRANCES = ("dispatch", "__call__", "get_route_handler", "authenticate")
_DJANGO_HOOKS = {
    "process_request": Stage.BEFORE,
    "process_view": Stage.BEFORE,
    "process_exception": Stage.ERROR,
}


def of(m: Machine, view: View) -> list[Gate]:
    """From the outside in."""
    found = chain(_gates(m, view), _hooks(m, view))
    return m.memo(("gates", view), lambda: list(dict.fromkeys(found)), [])


def _hooks(m: Machine, view: View) -> Iterator[Gate]:
    for mark in reversed(view.func.marks):
        if mark.name.removesuffix("()") in view.framework.hooks:
            yield from _gate(m, view.framework, Stage.BEFORE, mark.argument(0), {})


def _gates(m: Machine, view: View) -> Iterator[Gate]:
    framework, path = view.framework, view.definition.path
    yield from m.memo(("wsgi", framework), lambda: list(_of_wsgi(m, framework)), [])
    if framework.is_a(django.FRAMEWORK):
        for file in nearest(m.project.matching(_MIDDLEWARE), path):
            yield from m.memo(
                ("middleware", file, framework), partial(_listed, m, framework, file), []
            )
    if framework is drf.FRAMEWORK:
        yield from _of_drf(m, view)
    if not framework.stages:
        return
    route = view.route(m)
    registered = by_owner(m, framework)
    listed = list(levels(m, view))
    for place, (owner, keywords, is_certain) in enumerate(listed):
        inner = {name for _, each, _ in listed[place + 1 :] for name in each}
        # The innermost authentication takes the place of those above it.
        replaced = {name for name in inner if framework.stages.get(name) is Stage.AUTHENTICATE}
        found = [
            *_given(m, framework, {k: v for k, v in keywords.items() if k not in replaced}),
            *registered.get(registrations.identity(owner), ()),
        ]
        yield from (each._replace(is_certain=each.is_certain and is_certain) for each in found)
    yield from registered.get(None, ()) if route.links or not framework.routers else ()


def levels(
    m: Machine, view: View, *, through_mounts: bool = True
) -> Iterator[tuple[Value | None, Mapping[str, Value], bool]]:
    """Each application, router and call above a view, with its keywords, from the outside in."""
    route = view.route(m)
    if not route.is_rooted and (only := _only_application(m, view.framework)):
        yield only, routing.options_of(only), False
    # Of what stands above a mounted application, only middleware reaches into it.
    mounted = next(
        (n for n, link in enumerate(route.links) if link.at.name.lower() == "mount"), None
    )
    for place, link in reversed(list(enumerate(route.links))):
        if view.cls and place == 0:
            names = (*view.framework.stages, "dependencies")
            members = {
                name: found for name in names if (found := classes.member(m, view.cls, name))
            }
            yield None, members, True
        is_inside = mounted is None or place < mounted
        if not (is_inside or through_mounts):
            continue
        is_certain = route.is_certain and is_inside
        own = routing.options_of(link.parent)
        yield link.parent, own, is_certain
        if own != link.options:
            yield None, link.options, is_certain


def _only_application(m: Machine, framework: Framework) -> Value | None:
    """Routers that are put in by a loop or by name can only be in the one application."""
    made = registrations.find(m, frozenset(framework.applications))
    return routing.made_by(m, made[0]) if len(made) == 1 else None


def by_owner(m: Machine, framework: Framework) -> dict[Hashable, list[Gate]]:
    """By the identity of what they are registered on. `None` is for every view."""
    return m.memo(("registered", framework), lambda: _registered(m, framework), {})


def _registered(m: Machine, framework: Framework) -> dict[Hashable, list[Gate]]:
    found: dict[Hashable, list[Gate]] = {}
    for at in registrations.find(m, frozenset(framework.stages)):
        owner = registrations.receiver(m, at)
        keys = list(filter(None, map(registrations.identity, options(owner or NONE))))
        # Without routers, whatever is registered is the application's.
        for key in keys if framework.routers or framework.applications else [None]:
            made = [_as_registered(m, gate, at) for gate in _by(m, framework, at)]
            listed = found.setdefault(None if "app_" in at.name else key, [])
            # Starlette puts each middleware round those that were added before it.
            listed[:] = (
                made + listed if framework.stages[at.name] is Stage.AROUND else listed + made
            )
    return found


def _by(m: Machine, framework: Framework, at: Registration) -> Iterator[Gate]:
    stage = framework.stages[at.name]
    first = registrations.evaluate(m, at, at.given[0]) if at.given else None
    first = named(m, at.path, text_of(first) or "") or first
    if text_of(first) == "response":
        return
    if stage is Stage.AROUND and not isinstance(first, Const) and not at.decorated:
        # A library's middleware is often given settings, which would have to be loaded.
        is_own = isinstance(first, Class) or "dispatch" in (each.name for each in at.call.keywords)
        keywords = _keywords(m, at) if is_own else {}
        yield from _gate(m, framework, stage, first, keywords)
    else:
        callee = (
            first
            if stage is Stage.BEFORE and first and is_code(first)
            else registrations.function(m, at)
        )
        yield from _gate(m, framework, stage, callee, {}, first)


def _given(m: Machine, framework: Framework, keywords: Mapping[str, Value]) -> Iterator[Gate]:
    for name, stage in framework.stages.items():
        given = NOWHERE.freeze(keywords.get(name, NONE))
        if isinstance(given, Record):
            entries = (
                each.args for rest in given.rest for each in options(rest) if isinstance(each, Term)
            )
            pairs = [
                *((value_of(key), held) for key, held in given.fields),
                *(each for each in entries if len(each) == 2),
            ]
            for error, handler in pairs:
                yield from _gate(m, framework, stage, handler, {}, error)
            continue
        for each in given.items if isinstance(given, Seq) else (given,):
            # As in `Middleware(Auth, exempt=[...])`.
            if isinstance(each, Ref) and each.args:
                yield from _gate(m, framework, stage, each.args[0], dict(each.keywords))
            else:
                yield from _gate(m, framework, stage, each, {})


def _gate(
    m: Machine,
    framework: Framework,
    stage: Stage,
    callee: Value | None,
    keywords: Mapping[str, Value],
    error: Value | None = None,
) -> Iterator[Gate]:
    callee = keywords.get("dispatch", callee)
    inner = callee.callee if isinstance(callee, Partial) else callee
    cls = inner.cls if isinstance(inner, Object) else inner
    if stage is Stage.BEFORE and isinstance(inner, Object) and inner.cls:
        for name in ("process_request", "process_resource"):
            if method := classes.method(m, inner.cls, name):
                yield from _gate(m, framework, stage, replace(method, receiver=inner), {})
    func = classes.method(m, cls, *_ENTRANCES) if isinstance(cls, Class) else inner
    if callee is None or not isinstance(func, Func):
        return
    site = functions.site_of(routing.innermost(func))
    if stage is not Stage.ERROR:
        yield Gate(stage, callee, site, keywords=tuple(keywords.items()))
    # A handler for another status is given no failure.
    elif error is None or isinstance(error, Class | Ref) or error == Const(500):
        if framework.passing is Passing.WITH_RESPONSE:
            callee = Partial(callee, (Request(framework), exchange.RESPONSE), ())
        elif framework.passing is not Passing.PROXY:
            callee = Partial(callee, (Request(framework),), ())
        yield Gate(stage, callee, site, error=error)


def nearest(paths: list[str], path: str) -> list[str]:
    """The settings that share most folders with a view, as those of its own service do."""
    shared = {each: len(posixpath.commonpath((each, path))) for each in paths}
    return [each for each in paths if shared[each] == max(shared.values())]


def _listed(m: Machine, framework: Framework, path: str) -> list[Gate]:
    """Django's middleware. One that another file names too may be taken out there."""
    found: list[Gate] = []
    for unit in scopes.namespace_of(m, path).units:
        if "MIDDLEWARE" not in (*unit.binds, *unit.mutates) or "remove" in unit.words:
            continue
        is_plain = (
            len(unit.code) == 1
            and isinstance(node := unit.code[0], ir.Assign)
            and isinstance(node.value, ir.Seq)
        )
        for name in unit.strings:
            is_certain = is_plain and len(m.project.containing(name)) == 1
            gates = _of_django(m, framework, named(m, path, name))
            found += [each._replace(is_certain=is_certain) for each in gates]
    return found


def _of_wsgi(m: Machine, framework: Framework) -> Iterator[Gate]:
    """What is put round a whole application, and checks signatures."""
    checking = {path for name in payments.VERIFIERS for path in m.project.containing(name)}
    for path in sorted(checking.intersection(m.project.containing("start_response"))):
        for each in m.program.definitions(path):
            names = [param.name for param in each.function.params]
            is_wsgi = each.function.name == "__call__" and names[-1:] == ["start_response"]
            cls = scopes.enclosing_scope(m, each)[1] if is_wsgi else None
            for at in registrations.find(m, frozenset((cls.name,)))[:1] if cls else ():
                if at.given:
                    made = _gate(m, framework, Stage.AROUND, cls, _keywords(m, at))
                    yield from (_as_registered(m, gate, at) for gate in made)


def _keywords(m: Machine, at: Registration) -> dict[str, Value]:
    return {e.name: registrations.evaluate(m, at, e.value) for e in at.call.keywords if e.name}


def _as_registered(m: Machine, gate: Gate, at: Registration) -> Gate:
    value = registrations.switched_by(m, at)
    return gate._replace(
        is_certain=registrations.is_certain(m, at), switch=(value, at.site) if value else None
    )


def _of_django(m: Machine, framework: Framework, middleware: Value | None) -> Iterator[Gate]:
    yield from _gate(m, framework, Stage.AROUND, middleware, {})
    if isinstance(middleware, Class):
        instance = classes.unbuilt(middleware)
        for name, stage in _DJANGO_HOOKS.items():
            if method := classes.method(m, middleware, name):
                yield from _gate(m, framework, stage, replace(method, receiver=instance), {})


def _of_drf(m: Machine, view: View) -> Iterator[Gate]:
    handlers = [
        named(m, file, name.decode())
        for file in nearest(m.project.matching(_EXCEPTION_HANDLER), view.definition.path)
        for name in _EXCEPTION_HANDLER.findall(m.project.data(file))
    ]
    if view.cls and (own := classes.method(m, view.cls, "handle_exception")):
        handlers.append(replace(own, receiver=view.instance))
    yield from (
        Gate(Stage.ERROR, each, functions.site_of(each))
        for each in handlers
        if isinstance(each, Func)
    )


def named(m: Machine, importer: str, dotted: str) -> Value | None:
    return reflection.locate(m, importer, dotted, True) if "." in dotted else None
