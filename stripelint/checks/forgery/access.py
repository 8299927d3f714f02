"""Whether the framework lets Stripe's request get as far as the handler."""

import re
from dataclasses import dataclass

from stripelint.delivery.integration import Integration
from stripelint.entrypoints import serving
from stripelint.graph.entries import Entry, Role
from stripelint.graph.values import Func, Ref, Site
from stripelint.interpreter import classes, scopes
from stripelint.interpreter.program import spellings
from stripelint.libraries.web.frameworks import django, drf, flask, ninja

_LOGIN_DECORATORS = frozenset(
    "login_required jwt_required permission_required staff_member_required auth_required".split()
)
_LOGIN_CLASSES = frozenset(
    "IsAuthenticated IsAdminUser IsAuthenticatedOrReadOnly LoginRequiredMixin "
    "PermissionRequiredMixin".split()
)
_DJANGO_CSRF = rb"""(?m)^[^#\n]*["']django\.middleware\.csrf\.CsrfViewMiddleware"""
_FLASK_CSRF = rb"(?m)^[^#\n]*CSRFProtect\("
_FLASK_OFF = rb"""WTF_CSRF_CHECK_DEFAULT["']?\]?\s*=\s*False|\.exempt\((?!\))"""
_DRF_DEFAULT = (
    rb"""DEFAULT_PERMISSION_CLASSES["']\s*:\s*[\[(]\s*["']rest_framework\.permissions\.Is"""
)


@dataclass(frozen=True, slots=True)
class Barrier:
    kind: str
    """`csrf`, `login`, or the `permission` of DRF or the `auth` of Django Ninja."""
    site: Site
    files: tuple[str, ...] = ()


def barrier(integration: Integration, entry: Entry) -> Barrier | None:
    if entry.role is not Role.ROUTE or entry.definition is None:
        return None
    m = integration.machine
    scope, owner = scopes.enclosing_scope(m, entry.definition)
    for mark in entry.marks:
        if mark.last in _LOGIN_DECORATORS and mark.argument(None, "optional") is None:
            return Barrier("login", mark.site or entry.site)
    if entry.login or (owner and classes.derives_from(m, owner, *_LOGIN_CLASSES)):
        return Barrier("login", entry.site)
    if entry.framework is ninja.FRAMEWORK:
        routes = (owner for mark in entry.marks for owner in (mark, mark.base) if owner)
        auth = next(filter(None, (each.argument(None, "auth") for each in routes)), None)
        return Barrier("auth", entry.site) if isinstance(auth, Ref) else None
    if entry.framework is drf.FRAMEWORK:
        func = Func(entry.definition.function, scope, owner, marks=entry.marks)
        gates = serving.permission_classes(m, func, owner)
        if any(isinstance(gate, Ref) and gate.last in _LOGIN_CLASSES for gate in gates):
            return Barrier("permission", entry.site)
        files = integration.mentions(_DRF_DEFAULT)
        overrides = not {"permission_classes", "get_permissions"}.isdisjoint(
            _spelled(integration, entry)
        )
        return Barrier("permission", entry.site, tuple(files)) if files and not overrides else None
    if entry.framework is django.FRAMEWORK:
        return _django_csrf(integration, entry)
    files = integration.mentions(_FLASK_CSRF) if entry.runs_on(flask.FRAMEWORK) else []
    if (
        files
        and "exempt" not in _spelled(integration, entry)
        and not integration.mentions(_FLASK_OFF)
    ):
        return Barrier("csrf", entry.site, tuple(files))
    return None


def _django_csrf(integration: Integration, entry: Entry) -> Barrier | None:
    assert entry.definition
    name = re.escape((entry.definition.within or [entry.definition.function])[0].name).encode()
    files = integration.mentions(_DJANGO_CSRF)
    if not files or "csrf_exempt" in _spelled(integration, entry):
        return None
    if integration.mentions(rb"csrf_exempt\([\w.(\s]*\b" + name + rb"\b"):
        return None
    # A function that no URL names is a helper of some view that was not found.
    tables = integration.project.containing("urlpatterns")
    urls = [path for path in integration.project.containing(name.decode()) if path in tables]
    is_routed = urls or not tables
    return Barrier("csrf", entry.site, (*files, *urls)) if is_routed else None


def _spelled(integration: Integration, entry: Entry) -> set[str]:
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
        if word == "csrf_exempt"
    }
    _, owner = scopes.enclosing_scope(m, entry.definition)
    for cls in classes.ancestry(m, owner) if owner else ():
        found.update(spellings(cls.definition.decorators), cls.members.binders)
        found.update(word for unit in cls.definition.body for word in unit.words)
        found.update(
            "csrf_exempt" for base in classes.library_bases(m, cls) if "Exempt" in base.last
        )
    return found
