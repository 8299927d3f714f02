"""What start-up code keeps on the application object, for routes to find."""

from __future__ import annotations

from stripelint.graph.steps import path_of
from stripelint.graph.values import Ref, Site, Unknown, Value
from stripelint.interpreter import containers, wiring
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import inert, known
from stripelint.libraries.queues import names
from stripelint.libraries.web import frameworks

_HOLDERS = frozenset(
    "state extensions app application current_app ctx registry config_dict".split()
)
_APPLICATIONS = frozenset("current_app Flask Quart FastAPI Starlette Litestar Application".split())
_SHELVES = frozenset("state extensions config settings g ctx registry".split())
_OWN_PARTS = frozenset("json logger jinja_env url_map router app_context test_client".split())


def _is_holder(subject: Value) -> bool:
    path = path_of(subject)
    if isinstance(subject, Unknown):
        return subject.name in ("request", "app", "self") and path[-1] in _HOLDERS
    return path[-1] in (*_HOLDERS, "Flask", "Quart", "FastAPI", "Application")


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    """What the project put on a holder is not the framework's, even if it was not found."""
    *owners, last = path_of(callee)
    is_harmless = last in known.PURE_METHODS or last in inert.LOG_METHODS or m.run.is_scratch
    if is_harmless or callee.package not in frameworks.BY_PACKAGE or not owners:
        return None
    if owners[-1] in _SHELVES:
        return m.hooks.unknown(m, state, callee, "", arguments, site)
    is_added = not _APPLICATIONS.isdisjoint(owners[:-1]) and _OWN_PARTS.isdisjoint(owners)
    if is_added or not _SHELVES.isdisjoint(owners):
        return m.hooks.unknown(m, state, callee.receiver, last, arguments, site)
    return None


def _attribute(
    m: Machine, state: State, subject: Value, name: str, site: Site, as_item: bool
) -> Value | None:
    is_own = name in _HOLDERS or name in ("config", "logger", "route", "get", "post")
    if is_own or not _is_holder(subject) or m.registering or m.run.assigned is not None:
        return None
    return wiring.of_attribute(m, name)


def _item(
    m: Machine, state: State, subject: Value, key: Value, site: Site, default: Value | None
) -> Value | None:
    name = containers.label(key)
    # Flask's configuration holds services as well as settings.
    is_config = path_of(subject)[-1:] == ("config",)
    if name is None or not (is_config or _is_holder(subject)) or m.run.assigned is not None:
        return None
    variables = names.made_at(m, key.site) if isinstance(key, Ref) and key.site else []
    found = wiring.of_attribute(m, name, spelled=next(iter(variables), ""))
    return found if found and not (is_config and isinstance(found, Ref)) else None


def register(hooks: Hooks) -> None:
    hooks.attribute.add(_attribute, Ref, Unknown)
    hooks.item.add(_item, Ref, Unknown)
