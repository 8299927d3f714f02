"""Whether the framework lets Stripe's request get as far as the handler."""

import re
from dataclasses import dataclass
from enum import Enum

from stripelint.checks.forgery import credentials
from stripelint.delivery.integration import Integration
from stripelint.graph import logic
from stripelint.graph.entries import Entry
from stripelint.graph.steps import Verify
from stripelint.graph.values import (
    NONE,
    TRUE,
    Func,
    Ref,
    Seq,
    Site,
    Value,
    is_true,
    options,
    text_of,
)
from stripelint.interpreter import classes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import spellings
from stripelint.interpreter.state import NOWHERE
from stripelint.libraries import registrations
from stripelint.libraries.web import gates, policies, routing, views
from stripelint.libraries.web.frameworks import (
    django,
    drf,
    flask,
    litestar,
    ninja,
    pyramid,
    tornado,
)
from stripelint.libraries.web.views import View

_LOGIN_DECORATORS = frozenset(
    "login_required jwt_required permission_required staff_member_required auth_required".split()
)
_LOGIN_MARKS = (
    "starlette.authentication.requires",
    "tornado.web.authenticated",
    "sanic_jwt.protected",
)
_LOGIN_MIXINS = ("LoginRequiredMixin", "PermissionRequiredMixin")
_LITESTAR_AUTH = ("on_app_init", "middleware")
_DJANGO_LOGIN = rb"""(?m)^[^#\n]*["']django\.contrib\.auth\.middleware\.LoginRequiredMiddleware"""
_DJANGO_CSRF = rb"""(?m)^[^#\n]*["']django\.middleware\.csrf\.CsrfViewMiddleware"""
_FLASK_CSRF = rb"(?m)^[^#\n]*CSRFProtect\("
_FLASK_OFF = rb"""WTF_CSRF_CHECK_DEFAULT["']?\]?\s*=\s*False"""
_TORNADO_CSRF = rb"""(?m)^[^#\n]*xsrf_cookies["']?\s*[=:]\s*True"""


class Demand(Enum):
    CSRF = "a CSRF token"
    LOGIN = "a logged-in user"
    CREDENTIAL = "a credential that Stripe does not send"


@dataclass(frozen=True, slots=True)
class Barrier:
    kind: Demand
    site: Site
    files: tuple[str, ...] = ()
    fix: str = ""
    """Where the framework has a spelling of its own for it."""
    gate: Site | None = None
    """The test in the project's own code that Stripe fails."""


def barrier(integration: Integration, entry: Entry) -> Barrier | None:
    for view in entry.views:
        if found := _of_framework(integration, entry, view):
            return found
    gate = credentials.demanded(integration, entry)
    return Barrier(Demand.CREDENTIAL, entry.site, (gate.path,), gate=gate) if gate else None


def _of_framework(integration: Integration, entry: Entry, view: View) -> Barrier | None:
    m = integration.machine
    for mark in getattr(views.callee(m, view)[0], "marks", ()) + entry.marks:
        is_login = mark.last in _LOGIN_DECORATORS or mark.name.startswith(_LOGIN_MARKS)
        if is_login and mark.argument(None, "optional") is None:
            return Barrier(Demand.LOGIN, (mark in entry.marks and mark.site) or entry.site)
    for name in view.framework.login_options:
        if logic.truth(view.option(name) or NONE) is not False:
            return Barrier(Demand.CREDENTIAL, entry.site, fix=f"Take `{name}` off the route.")
    if view.framework is pyramid.FRAMEWORK and (
        files := _pyramid_default(integration, entry, view)
    ):
        fix = "Give the view `permission=NO_PERMISSION_REQUIRED`."
        return Barrier(Demand.LOGIN, entry.site, tuple(files), fix)
    if view.framework is litestar.FRAMEWORK:
        return _of_litestar(m, entry, view)
    if entry.login or (view.cls and classes.derives_from(m, view.cls, *_LOGIN_MIXINS)):
        return Barrier(Demand.LOGIN, entry.site)
    if view.framework is ninja.FRAMEWORK:
        given = [each.get("auth") for _, each, _ in gates.levels(m, view)]
        auth = next(filter(None, reversed(given)), None)
        fix = "Give the route `auth=None`."
        return Barrier(Demand.LOGIN, entry.site, fix=fix) if isinstance(auth, Ref) else None
    if view.framework is drf.FRAMEWORK:
        return _drf_permission(integration, entry, view)
    if view.framework is django.FRAMEWORK:
        return _django_csrf(integration, entry, view) or _django_login(integration, entry, view)
    asking = (ask(integration, entry, view) for each, ask in _CSRF.items() if entry.runs_on(each))
    files = next(asking, [])
    return Barrier(Demand.CSRF, entry.site, tuple(files)) if files else None


def _of_litestar(m: Machine, entry: Entry, view: View) -> Barrier | None:
    levels = [given for _, given, is_certain in gates.levels(m, view) if is_certain]
    held = (NOWHERE.freeze(value) for given in levels for value in given.values())
    for each in (e for one in held for e in (one.items if isinstance(one, Seq) else (one,))):
        if not (isinstance(each, Ref) and each.site):
            continue
        if each.last == "CSRFConfig":
            kind, option = Demand.CSRF, "exclude_from_csrf"
        elif each.name.startswith("litestar.security.") and each.last in _LITESTAR_AUTH:
            kind, option = Demand.LOGIN, "exclude_from_auth"
        else:
            continue
        is_marked = (
            any({option, "opt"} & given.keys() for given in levels)
            or any(name.startswith("exclude_") for name, _ in each.keywords)
            or (view.cls and classes.member(m, view.cls, "opt"))
        )
        if not (is_marked or _may_match(each.argument(None, "exclude"), view.route(m).address)):
            return Barrier(kind, entry.site, (each.site.path,), f"Give the route `{option}=True`.")
    return None


def _may_match(patterns: Value | None, address: str | None) -> bool:
    """Only patterns that are plain paths are read, so none of the project's is ever run."""
    held = NOWHERE.freeze(patterns or Seq(()))
    for text in map(text_of, held.items if isinstance(held, Seq) else (held,)):
        plain = re.fullmatch(r"\^?([\w/-]*)(?:\.?\*)?\$?", text or "?")
        if plain is None or address is None or plain[1].rstrip("/") in address:
            return True
    return False


def _drf_permission(integration: Integration, entry: Entry, view: View) -> Barrier | None:
    checks = (step for flow in integration.flows_of[entry] for step in flow.of(Verify))
    signs_in = any(call.name == "authenticate" for step in checks for call in step.context.calls)
    m = integration.machine
    if (signs_in and not view.is_anonymous) or not policies.needs_user(m, view):
        return None
    fix = "Give the view `permission_classes = [AllowAny]`."
    return Barrier(Demand.LOGIN, entry.site, tuple(policies.settings(m, view)), fix)


def _flask_csrf(integration: Integration, entry: Entry, view: View) -> list[str]:
    m, files = integration.machine, integration.mentions(_FLASK_CSRF)
    if (
        not files
        or "exempt" in _spelled(integration, entry, view)
        or integration.mentions(_FLASK_OFF)
    ):
        return []
    calls = (at for at in registrations.find(m, frozenset(("exempt",))) if at.given)
    given = (registrations.evaluate(m, at, at.given[0]) for at in calls)
    return [] if any(_may_cover(m, e, view) for one in given for e in options(one)) else files


def _may_cover(m: Machine, exempted: Value, view: View) -> bool:
    """Whether what is given to `csrf.exempt` may be the view, or a blueprint that holds it."""
    if isinstance(exempted, Func):
        return view.cls is not None or routing.innermost(exempted).function.name == view.name
    links = view.route(m).links
    if not (
        isinstance(exempted, Ref) and exempted.last == "Blueprint" and links and links[0].parent
    ):
        return True
    return registrations.identity(exempted) in (registrations.identity(e.parent) for e in links)


def _pyramid_default(integration: Integration, entry: Entry, view: View) -> list[str]:
    """A default permission, unless the project may grant it to everyone."""
    is_own = view.option("permission") or "permission" in _spelled(integration, entry, view)
    if is_own or integration.mentions(rb"\bEveryone\b"):
        return []
    return integration.mentions(rb"(?m)^[^#\n]*\.set_default_permission\(")


def _pyramid_csrf(integration: Integration, entry: Entry, view: View) -> list[str]:
    m = integration.machine
    if own := view.option("require_csrf"):
        return [entry.path] if is_true(own) else []
    if "require_csrf" in _spelled(integration, entry, view):
        return []
    found = registrations.find(m, frozenset(("set_default_csrf_options",)))
    given = [(at.path, registrations.arguments(m, at)) for at in found]
    # A callback may exempt any request.
    return [
        path
        for path, each in given
        if is_true(each.get(0, "require_csrf") or TRUE) and "callback" not in each.keywords
    ]


def _tornado_csrf(integration: Integration, entry: Entry, view: View) -> list[str]:
    is_own = "check_xsrf_cookie" in _spelled(integration, entry, view)
    return [] if is_own else integration.mentions(_TORNADO_CSRF)


_CSRF = {
    flask.FRAMEWORK: _flask_csrf,
    pyramid.FRAMEWORK: _pyramid_csrf,
    tornado.FRAMEWORK: _tornado_csrf,
}
"""Each gives the files that make its framework ask this view for a token."""


def _django_login(integration: Integration, entry: Entry, view: View) -> Barrier | None:
    files = integration.mentions(_DJANGO_LOGIN)
    if not (files and view.rows) or _is_marked(integration, entry, view, "login_not_required"):
        return None
    return Barrier(Demand.LOGIN, entry.site, tuple(files), "Add `@login_not_required`.")


def _is_marked(integration: Integration, entry: Entry, view: View, mark: str) -> bool:
    """By a decorator, or by a call in the URL table."""
    wrapped = rf"{mark}\([\w.(\s]*\b{re.escape(view.name)}\b".encode()
    is_spelled = mark in _spelled(integration, entry, view)
    is_misplaced = is_spelled and _is_only_on_method(integration.machine, view, mark)
    return (is_spelled and not is_misplaced) or bool(integration.mentions(wrapped))


def _is_only_on_method(m: Machine, view: View, mark: str) -> bool:
    """Django copies marks from `dispatch` alone, so one on `post` has no effect."""
    if view.cls is None or any(e.package != "django" for e in classes.library_bases(m, view.cls)):
        return False
    places = [
        name
        for cls in classes.ancestry(m, view.cls)
        for name in (
            *(unit.binds[0] for unit in cls.definition.body if mark in unit.words and unit.binds),
            *(
                "post" if "post" in spellings(thunk) else "dispatch"
                for thunk in cls.definition.decorators
            ),
        )
    ]
    return set(places) == {"post"}


def _django_csrf(integration: Integration, entry: Entry, view: View) -> Barrier | None:
    files = integration.mentions(_DJANGO_CSRF)
    if not files or _is_marked(integration, entry, view, "csrf_exempt"):
        return None
    # A function that no URL names is a helper of some view that was not found.
    tables = integration.project.containing("urlpatterns")
    urls = [path for path in integration.project.containing(view.name) if path in tables]
    is_routed = urls or not tables
    return Barrier(Demand.CSRF, entry.site, (*files, *urls)) if is_routed else None


def _spelled(integration: Integration, entry: Entry, view: View) -> set[str]:
    """The names in the decorators of a view, and in the bodies of its class and their bases."""
    assert entry.definition
    m = integration.machine
    found = {mark.last for mark in entry.marks} | set(
        spellings(entry.definition.function.decorators)
    )
    found |= {name for mark in entry.marks for name, _ in mark.keywords}
    found |= {
        word
        for _, run in entry.runs
        for f in run.entered
        if f.has_closures or f.decorators
        for word in f.words
        if word in ("csrf_exempt", "login_not_required")
    }
    found.update(map(str, view.instance.fields) if view.instance else ())
    for cls in classes.ancestry(m, view.cls) if view.cls else ():
        found.update(spellings(cls.definition.decorators), cls.members.binders)
        found.update(word for unit in cls.definition.body for word in unit.words)
        found.update(
            "csrf_exempt" for base in classes.library_bases(m, cls) if "Exempt" in base.last
        )
    return found
