"""Settings: environment variables, Django's and Flask's configuration, and settings classes."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import partial

from stripelint import guesses
from stripelint.graph.steps import path_of
from stripelint.graph.values import (
    NONE,
    Class,
    Const,
    Object,
    Ref,
    Seq,
    Setting,
    Site,
    Term,
    Union,
    Unknown,
    Value,
    join,
    term,
    text_of,
)
from stripelint.interpreter import classes, containers, scopes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import code_of
from stripelint.interpreter.state import State
from stripelint.libraries import registrations
from stripelint.syntax import ir

_READERS = re.compile(
    r"os\.(getenv|environ\.(get|setdefault))|decouple\.config|(environ|environs)\.Env\(\)(\.str)?"
    r"|starlette\.config\.Config\(\)(\.get)?|streamlit\.secrets\.get"
    r"|dynaconf\.Dynaconf\(\)\.get|firebase_functions\.params\.(String|Secret)Param"
)
_MAPPINGS = frozenset(("os.environ", "streamlit.secrets"))
_UPDATES = re.compile(rb"\.config\.(?:from_mapping|update|setdefault)\(")
_DJANGO = "django.conf.settings"
_FLASK_OWN = {"flask.current_app.debug": "DEBUG", "flask.current_app.testing": "TESTING"}


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Value | None:
    name, key, default = callee.name, arguments.get(0), arguments.get(1, "default")
    if _READERS.fullmatch(name):
        is_optional = name.startswith(("os.", "streamlit", "dynaconf"))
        # django-environ is told of variables beforehand, as `Env(NAME=(str, default))`.
        declared = callee.argument(None, text_of(key) or "")
        if default is None and isinstance(declared, Seq) and len(declared.items) == 2:
            default = declared.items[1]
        return Setting(text_of(key) or "", default or (NONE if is_optional else None), site)
    if name.endswith(".config.get") and key:
        return from_mapping(m, callee.receiver, key, default or NONE, site)
    return None


def from_object(
    m: Machine, subject: Ref, name: str, site: Site, default: Value | None = None
) -> Value | None:
    if subject.name == _DJANGO:
        return _configured(m, name, default, site)
    if flag := _FLASK_OWN.get(f"{subject.name}.{name}"):
        return Setting(flag, None, site)
    return None


def from_mapping(
    m: Machine, subject: Ref, key: Value, default: Value | None, site: Site
) -> Value | None:
    name = text_of(key)
    if subject.name in _MAPPINGS:
        return Setting(name or "", default, site)
    if name and subject.last == "config" and subject.package in ("flask", "quart"):
        return _configured(m, name, default, site)
    return None


def _from_class(
    m: Machine, state: State, cls: Class, name: str, found: Value | None, site: Site
) -> Value | None:
    """A field of a pydantic settings class, which the environment overrides."""
    return _field(m, cls, name, found, 2) if classes.derives_from(m, cls, "BaseSettings") else None


def _field(m: Machine, cls: Class, name: str, found: Value | None, depth: int) -> Value:
    kind = classes.annotation(m, cls, name)
    is_section = isinstance(kind, Class) and classes.derives_from(m, kind, "BaseModel")
    if isinstance(kind, Class) and is_section and depth and not isinstance(found, Object):
        names = classes.field_names(m, kind)
        fields = ((n, _field(m, kind, n, classes.member(m, kind, n), depth - 1)) for n in names)
        return m.memo(("section", kind), lambda: Object("instance", dict(fields), kind), NONE)
    extras = kind.args[1:] if isinstance(kind, Term) and kind.op == "Annotated" else ()
    for field in (e for e in (found, *extras) if isinstance(e, Ref) and e.last == "Field"):
        found = field.argument(0, "default") if found in (field, None) else found
        found = None if text_of(found) == "" and field.argument(None, "min_length") else found
    if found is not None and not isinstance(found, Const | Term):
        return found
    default = found if isinstance(found, Const) else None
    setting = Setting(
        name,
        default,
        (default and default.site) or Site(cls.members.path, cls.definition.line, 1, ""),
    )
    return term("float", setting) if kind == Ref("builtins.float") else setting


def _configured(m: Machine, name: str, default: Value | None, site: Site) -> Value:
    folder = posixpath.dirname(site.path)
    found = m.memo(("setting", name, folder), lambda: _search(m, name, folder), None)
    if found is None or guesses.is_debug_flag(name):
        return Setting(name, default, site)
    # A flag or a blank in a settings file is there to be overridden.
    if isinstance(found, Const) and found.value in (True, False, None, ""):
        return Setting(name, found, found.site or site)
    return found


def _search(m: Machine, name: str, folder: str) -> Value | None:
    configuring = {p for q in "\"'" for p in m.project.containing(f"config[{q}{name}{q}] =")}
    paths = [
        path
        for path in m.project.containing(name)
        if guesses.is_settings_file(path) or path in configuring
    ]
    m.run.files.update(paths)
    found = [each for path in paths for each in _definitions(m, path, name)]
    # Several services in one tree each have their own.
    nearest = max((_shared(folder, path) for path, _, _ in found), default=0)
    found = [each for each in found if _shared(folder, each[0]) == nearest]
    live = [
        (f"{posixpath.basename(path)} {cls}", value)
        for path, cls, value in found
        if not guesses.is_development_settings(path, cls)
    ]
    chosen = [value for label, value in live if guesses.is_production(label)]
    chosen = chosen or [value for _, value in live]
    return join(chosen) if chosen else _from_factory(m, name)


def _from_factory(m: Machine, name: str) -> Value | None:
    """What a Flask application is given in a call, where a literal is only a default."""
    paths = [p for p in m.project.matching(_UPDATES) if not guesses.is_development_settings(p)]
    if part := registrations.given_as(m, paths, name):
        return part
    for path in sorted(set(paths).intersection(m.project.containing(name))):
        for at in registrations.found_in(m, path, frozenset(("from_mapping", "setdefault"))):
            is_first = bool(at.given) and getattr(at.given[0], "value", None) == name
            named = [each.value for each in at.call.keywords if each.name == name]
            for each in () if at.is_conditional else at.given[1:2] if is_first else named:
                value = registrations.evaluate(m, at, each)
                return Setting(name, value, at.site) if isinstance(value, Const) else value
    return None


def _shared(folder: str, path: str) -> int:
    return len(posixpath.commonpath([folder, path]))


def _definitions(m: Machine, path: str, name: str) -> Iterator[tuple[str, str, Value]]:
    """Each value that a file gives the setting, with the name of the class that holds it."""
    namespace = scopes.namespace_of(m, path)
    module = m.program.module(path)
    if module is None:
        return
    if name in namespace.binders and (value := scopes.member(m, namespace, name)):
        yield path, "", value
    for node in code_of(module):
        if isinstance(node, ir.Class) and any(name in unit.binds for unit in node.body):
            cls = scopes.member(m, namespace, node.name)
            if isinstance(cls, Class) and (value := classes.member(m, cls, name)):
                yield path, cls.name, value
    for at, given in registrations.assignments(m, path, partial(_sets_item, name)):
        yield path, "", registrations.evaluate(m, at, given)


def _sets_item(name: str, target: ir.Expr) -> bool:
    return (
        isinstance(target, ir.Index)
        and isinstance(target.index, ir.Const)
        and target.index.value == name
    )


def _attribute(
    m: Machine, state: State, subject: Ref, name: str, site: Site, as_item: bool
) -> Value | None:
    return from_object(m, subject, name, site)


def _item(
    m: Machine, state: State, subject: Ref, key: Value, site: Site, default: Value | None
) -> Value | None:
    return from_mapping(m, subject, key, default, site)


def _with_fallback(
    m: Machine, state: State, holder: Value, name: str, arguments: Arguments, site: Site
) -> Value | None:
    """A secret that is looked up in anything that cannot be seen into, with a literal to spare."""
    fallback = arguments.get(None, "fallback") if name == "get" else None
    key = arguments.get(1 if fallback else 0) if name == "get" else None
    default, label = fallback or arguments.get(1, "default"), text_of(key)
    if not (key and label and text_of(default) is not None):
        return None
    is_library = isinstance(holder, Ref) and holder.package in ("os", "flask", "quart", "streamlit")
    if is_library or not guesses.holds_settings(" ".join((*path_of(holder)[-1:], label))):
        return None
    found = containers.item(m, state, holder, key, site)
    return found if isinstance(found, Setting | Const | Union) else Setting(label, default, site)


def register(hooks: Hooks) -> None:
    hooks.method.add(_with_fallback, Ref, Unknown, Term)
    hooks.attribute.add(_attribute, Ref)
    hooks.item.add(_item, Ref)
    hooks.default.add(_from_class)
