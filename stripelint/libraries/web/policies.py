"""The authentication, permission and parser classes of Django REST framework."""

from __future__ import annotations

import re

from stripelint import guesses
from stripelint.graph.steps import spelling
from stripelint.graph.values import (
    NONE,
    UNKNOWN,
    Body,
    Bound,
    Class,
    Const,
    Partial,
    Record,
    Ref,
    Request,
    Seq,
    Site,
    Term,
    Unknown,
    Value,
    is_none,
    options,
)
from stripelint.interpreter import branches, calls, classes, containers, functions
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Frame, Machine
from stripelint.interpreter.state import NOWHERE, State, merge_alike
from stripelint.libraries.web import exchange, gates
from stripelint.libraries.web.layers import Onward
from stripelint.libraries.web.views import View

_DEFAULT_PERMISSIONS = re.compile(rb"""DEFAULT_PERMISSION_CLASSES["']\s*:\s*[\[(]([^\])]*)""")
NEEDS_USER = frozenset(("IsAuthenticated", "IsAdminUser", "IsAuthenticatedOrReadOnly"))


def declared(m: Machine, view: View, name: str) -> list[Value]:
    """The classes that a decorator lists or, failing that, the view's class."""
    marks = view.func.marks
    given = (mark.argument(0) if mark.last == name else mark.argument(None, name) for mark in marks)
    listed = next(filter(None, given), None)
    if view.cls and name == "permission_classes" and classes.method(m, view.cls, "get_permissions"):
        listed = m.memo(("permissions", view), lambda: _computed(m, view), NONE) or listed
    if listed is None and view.instance and view.cls:
        listed = view.instance.fields.get(name) or classes.member(m, view.cls, name)
    if listed is None and name == "permission_classes":
        return _default_permissions(m, view)
    held = NOWHERE.freeze(listed or NONE)
    return [each for one in held.items for each in _required(one)] if isinstance(held, Seq) else []


def _computed(m: Machine, view: View) -> Value | None:
    """What `get_permissions` gives for this action; `None` if it leaves that to its base."""
    assert view.instance
    with m.scratch(Frame(view.definition.path, view.func.scope)) as result:
        state, site = result.fork(), functions.site_of(view.func)
        state.store(view.instance, "action", Const(view.definition.function.name))
        method = Bound(view.instance, "get_permissions")
        found = state.freeze(calls.in_place(m, state, method, Arguments(), site))
    return None if spelling(found).endswith("get_permissions") else found


def _required(permission: Value) -> list[Value]:
    """`A & B` needs both. Of `A | B`, only the project's own could let Stripe in."""
    if isinstance(permission, Term) and permission.op == "&":
        return [each for part in permission.args for each in _required(part)]
    either = permission.args if isinstance(permission, Term) else options(permission)
    if len(either) == 1:
        return [classes.class_of(permission) or permission]
    is_open = any(getattr(each, "last", "") == "AllowAny" for each in either)
    own: list[Value] = [each for each in either if isinstance(each, Class)]
    return [] if is_open else own[:1]


def settings(m: Machine, view: View) -> list[str]:
    """The files that say who may call a view which does not say so itself."""
    paths = m.project.matching(_DEFAULT_PERMISSIONS)
    live = [path for path in paths if not guesses.is_development_settings(path)]
    return gates.nearest(live, view.definition.path)


def _default_permissions(m: Machine, view: View) -> list[Value]:
    return [
        gates.named(m, path, name.decode()) or Ref(name.decode())
        for path in settings(m, view)
        for listed in _DEFAULT_PERMISSIONS.findall(m.project.bare(path))
        for name in re.findall(rb"[\w.]+", listed)
    ]


def _is_nobody(user: Value) -> bool:
    return is_none(user) or (isinstance(user, Ref) and user.last == "AnonymousUser")


def needs_user(m: Machine, view: View) -> bool:
    permissions = declared(m, view, "permission_classes")
    return any(isinstance(each, Ref) and each.last in NEEDS_USER for each in permissions)


def _own(m: Machine, view: View, name: str, method: str) -> list[Value]:
    listed = (each for each in declared(m, view, name) if isinstance(each, Class))
    return [
        Bound(classes.unbuilt(each), method) for each in listed if classes.method(m, each, method)
    ]


def apply(
    m: Machine, view: View, request: Request, site: Site, states: list[State], onward: Onward
) -> Outcomes:
    for parser in _own(m, view, "parser_classes", "parse")[:1]:
        given = (Body(), Const("application/json"), Record((("request", request),)))
        for state in states:
            state.store(request, exchange.PARSER, Partial(parser, given, ()))
    known: list[State] = []
    authenticators = _own(m, view, "authentication_classes", "authenticate")
    for each in authenticators:
        asked = [
            outcome
            for s in states
            for outcome in calls.invoke(m, s, each, Arguments([request]), site)
        ]
        states = [after.fork() for after, value in asked if any(map(is_none, options(value)))]
        for after, value in asked:
            if not is_none(value):
                for place, name in enumerate(("user", "auth")):
                    after.store(request, name, containers.item(m, after, value, Const(place), site))
                known.append(after)
    view.is_anonymous |= any(_is_nobody(each.load(request, "user") or UNKNOWN) for each in known)
    for state in states if authenticators else ():
        state.store(request, "auth", NONE)
    states = known if known and needs_user(m, view) else known + states
    for each in _own(m, view, "permission_classes", "has_permission"):
        arguments = Arguments([request, view.instance or NONE])
        for state in states if view.instance else ():
            _keywords(state, view)
        asked = [
            outcome
            for s in merge_alike(states)
            for outcome in calls.invoke(m, s, each, arguments, site)
        ]
        states = [s for after, value in asked for s in branches.on_value(m, after, value, site)[0]]
    return onward(merge_alike(states))


def _keywords(state: State, view: View) -> None:
    if view.instance and not state.load(view.instance, "kwargs"):
        from_url = Record((), (Unknown("kwargs"),))
        state.store(view.instance, "kwargs", containers.new_dict(from_url))


def passed_on(state: State, view: View) -> dict[str, Value]:
    """What a permission has put into `view.kwargs`, which the view's method is then given."""
    kept = state.load(view.instance, "kwargs") if view.instance else None
    return {str(key): value for key, value in containers.entries(state, kept or NONE).fields}
