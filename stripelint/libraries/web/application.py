"""What start-up code keeps on the application object, for routes to find."""

from __future__ import annotations

import re

from stripelint.graph.steps import path_of
from stripelint.graph.values import Object, Ref, Setting, Site, Unknown, Value, text_of
from stripelint.interpreter import calls, containers, scopes, wiring
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks
from stripelint.interpreter.machine import Frame, Machine
from stripelint.interpreter.state import State
from stripelint.libraries import inert, known, registrations
from stripelint.libraries.queues import names
from stripelint.libraries.web import frameworks

_HOLDERS = frozenset(
    "state extensions app application current_app ctx registry config_dict".split()
)
_APPLICATIONS = frozenset("current_app Flask Quart FastAPI Starlette Litestar Application".split())
_MADE = re.compile(rb"\b(?:Application|Litestar)[()]")
_CONFIGS = (("app", "config"), ("Sanic", "config"))
_SHELVES = frozenset("state extensions config settings g ctx registry".split())
_OWN_PARTS = frozenset("json logger jinja_env url_map router app_context test_client".split())


def _is_holder(subject: Value) -> bool:
    path = path_of(subject)
    if isinstance(subject, Unknown):
        return path in (("ctx",), ("state",)) or (
            subject.name in ("request", "app", "self") and path[-1] in _HOLDERS
        )
    return path[-1] in (*_HOLDERS, "Flask", "Quart", "FastAPI", "Application")


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    """What the project put on a holder is not the framework's, even if it was not found."""
    if callee.name == "django.apps.apps.get_app_config":
        return _app_config(m, text_of(arguments.get(0)) or "")
    if callee.name == "django.apps.apps.get_model" and (
        name := text_of(arguments.get(1, "model_name") or arguments.get(0))
    ):
        return m.memo(("model", name), lambda: _model(m, name.rpartition(".")[2]), None)
    *owners, last = path_of(callee)
    is_harmless = last in known.PURE_METHODS or last in inert.LOG_METHODS or m.run.is_scratch
    is_harmless |= owners[-1:] == ["config"] and last.startswith("from_")
    if is_harmless or callee.package not in frameworks.BY_PACKAGE or not owners:
        return None
    if owners[-1] in _SHELVES:
        return m.hooks.unknown(m, state, callee, "", arguments, site)
    is_added = not _APPLICATIONS.isdisjoint(owners[:-1]) and _OWN_PARTS.isdisjoint(owners)
    if is_added or not _SHELVES.isdisjoint(owners):
        return m.hooks.unknown(m, state, callee.receiver, last, arguments, site)
    return None


def _model(m: Machine, name: str) -> Value | None:
    paths = [path for path in m.project.containing(f"class {name}(") if "models" in path]
    return scopes.member(m, scopes.namespace_of(m, paths[0]), name) if len(paths) == 1 else None


def _app_config(m: Machine, label: str) -> Value | None:
    """An application's `AppConfig`, once its `ready` has run."""

    def make() -> Value | None:
        for path in m.project.containing("AppConfig"):
            for each in (
                m.program.definitions(path) if f"/{path}".endswith(f"/{label}/apps.py") else ()
            ):
                owner = scopes.enclosing_scope(m, each)[1]
                if owner and each.function.name == "ready":
                    made = Object("instance", {}, owner)
                    with m.scratch(Frame(path, owner.members)) as state:
                        calls.call_method(
                            m, state, made, "ready", Arguments(), m.site(each.function)
                        )
                    return made
        return None

    return m.memo(("app config", label), make, None)


def _attribute(
    m: Machine, state: State, subject: Value, name: str, site: Site, as_item: bool
) -> Value | None:
    if name.isupper() and path_of(subject)[-2:] in _CONFIGS and m.run.assigned is None:
        return wiring.of_attribute(m, name)
    is_own = name in _HOLDERS or name in ("config", "logger", "route", "get", "post")
    if is_own or not _is_holder(subject) or m.registering or m.run.assigned is not None:
        return None
    return wiring.of_attribute(m, name) or (
        _given(m, name) if path_of(subject)[-1] == "state" else None
    )


def _given(m: Machine, name: str) -> Value | None:
    """What the application was made with, as Tornado's settings and Litestar's `State`."""
    return registrations.given_as(m, m.project.matching(_MADE), name)


def _item(
    m: Machine, state: State, subject: Value, key: Value, site: Site, default: Value | None
) -> Value | None:
    name = containers.label(key)
    # Flask's configuration holds services as well as settings.
    is_config = path_of(subject)[-1:] == ("config",)
    if (
        name
        and isinstance(subject, Unknown)
        and subject.path[-1:] == ("settings",)
        and m.run.assigned is None
    ):
        return wiring.of_attribute(m, name) or _given(m, name)
    if name is None or not (is_config or _is_holder(subject)) or m.run.assigned is not None:
        return None
    variables = names.made_at(m, key.site) if isinstance(key, Ref) and key.site else []
    found = wiring.of_attribute(m, name, spelled=next(iter(variables), ""))
    return found if found and not (is_config and isinstance(found, Ref | Setting)) else None


def register(hooks: Hooks) -> None:
    hooks.attribute.add(_attribute, Ref, Unknown)
    hooks.item.add(_item, Ref, Unknown)
