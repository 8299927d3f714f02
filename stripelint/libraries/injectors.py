"""Containers that make the project's objects: dependency-injector, punq, dishka and their kin."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TypeGuard

from msgspec.structs import replace

from stripelint.graph.steps import spelling
from stripelint.graph.values import (
    NONE,
    Class,
    Func,
    Object,
    Record,
    Ref,
    Seq,
    Setting,
    Site,
    Term,
    Unknown,
    Value,
    is_true,
    term,
    text_of,
)
from stripelint.interpreter import attributes, calls, classes, containers, functions, hints, scopes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import nodes, spellings
from stripelint.interpreter.state import State
from stripelint.libraries import registrations
from stripelint.syntax import ir

_PROVIDERS = "dependency_injector.providers"
_PROVIDED = "().provided"
_PACKAGES = frozenset(
    "dependency_injector punq dishka injector lagom svcs kink inject wireup rodi".split()
)
_RESOLVERS = frozenset(
    "resolve get aget instance attr get_abstract aget_abstract find_service".split()
)
_DEPENDS = ("Depends", "TaskiqDepends")
"""Markers that are given a function, outside the web frameworks too."""
_MARKERS = frozenset((*_DEPENDS, "injectable", "Inject"))


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    if callee.package not in _PACKAGES:
        return None
    if callee.name.startswith(_PROVIDERS) and callee.name.endswith("()"):
        return provided(m, state, callee, site, arguments)
    return resolved(m, callee.last, arguments)


def resolved(m: Machine, method: str, arguments: Arguments) -> Value | None:
    """What a container gives when it is asked for classes."""
    wanted = arguments.positional
    if method == "resolve_all" and wanted:
        wanted = [term("list", wanted[0])]
    elif method not in _RESOLVERS or not wanted:
        return None
    made = [hints.instance_of(m, each, Unknown(spelling(each))) for each in wanted]
    if not any(
        isinstance(each, Object) or getattr(each, "name", "").endswith("()") for each in made
    ):
        return None
    return made[0] if len(made) == 1 else Seq(tuple(made))


def wired(m: Machine, state: State, func: Func) -> Iterator[tuple[str, Value]]:
    for param in func.function.params:
        if isinstance(made := _by_provider(m, state, func, param), Object):
            yield param.name, made


def _by_provider(m: Machine, state: State, func: Func, param: ir.Param) -> Value | None:
    """What `@inject` passes for a parameter that is marked `Provide[Container.service]`."""
    for thunk in filter(None, (param.default, param.annotation)):
        for node in nodes(thunk):
            if isinstance(node, ir.Index) and next(spellings(node.value), "") == "Provide":
                named = ir.Thunk(thunk.line, thunk.column, [], node.index)
                provider = m.memo(node, partial(scopes.evaluate_in, m, func.scope, named), NONE)
                made = provided(m, state, provider, functions.site_of(func))
                return made if made is not provider else Unknown(param.name)
    return None


def _supplied(m: Machine, state: State, func: Func, param: ir.Param) -> Value | None:
    if made := _by_provider(m, state, func, param):
        return made
    thunks = (each for each in (param.default, param.annotation) if each)
    for thunk in (each for each in thunks if not _MARKERS.isdisjoint(spellings(each))):
        value = scopes.evaluate_in(m, func.scope, thunk)
        for marker in value.args[1:] if isinstance(value, Term) else (value,):
            if isinstance(marker, Ref) and marker.last in _MARKERS:
                return _from_marker(m, state, marker, functions.site_of(func)) or Unknown(
                    param.name
                )
    return None


def _from_marker(m: Machine, state: State, marker: Ref, site: Site) -> Value | None:
    maker = marker.argument(0) if marker.last in _DEPENDS else None
    if not isinstance(maker, Func):
        return None
    made = calls.in_place(m, state, replace(maker, marks=(*maker.marks, marker)), Arguments(), site)
    return (
        containers.any_of(made) if isinstance(made, Seq) and maker.function.is_generator else made
    )


def _is_provider(value: Value) -> TypeGuard[Ref]:
    return isinstance(value, Ref) and value.name.startswith(_PROVIDERS)


def provided(
    m: Machine, state: State, provider: Value, site: Site, more: Arguments | None = None
) -> Value:
    """What calling a provider gives. Those among its arguments are called first."""
    if not _is_provider(provider):
        return provider
    if provider.name.endswith(".provider"):
        return provider.receiver
    if (
        provider.last == "call"
        and provider.base
        and (path := provider.name.partition(_PROVIDED)[2])
    ):
        method = _part(m, state, provider.base, path.removesuffix(".call()"), site)
        return calls.in_place(m, state, method, Arguments(list(provider.args)), site)
    if _PROVIDED in provider.name:
        maker, _, path = provider.name.partition(_PROVIDED)
        return _part(m, state, replace(provider, name=f"{maker}()"), path, site)
    if not provider.name.endswith("()") or provider.last == "Configuration":
        return _from_environment(m, provider) or Unknown(provider.last)
    more = more or Arguments()
    if provider.last.endswith("Aggregate") and (key := more.get(0)):
        chosen = containers.item(m, state, _table(state, provider), key, site)
        return provided(m, state, chosen, site, more.after(1))
    if provider.last == "Dict":
        listed = _table(state, provider).fields
        return containers.new_dict(
            Record(tuple((k, provided(m, state, v, site)) for k, v in listed))
        )
    given = [provided(m, state, each, site) for each in provider.args]
    keywords = {name: provided(m, state, each, site) for name, each in provider.keywords}
    if provider.last == "List":
        return containers.new_list(Seq(tuple(given)))
    if provider.last == "Object" and given:
        return given[0]
    if not given or provider.last in ("Selector", "Dependency", "Container"):
        return Unknown(provider.last)
    arguments = Arguments(given[1:] + more.positional, keywords | more.keywords)
    made = calls.in_place(m, state, given[0], arguments, site)
    return (
        containers.any_of(made) if provider.last == "Resource" and isinstance(made, Seq) else made
    )


def _from_environment(m: Machine, option: Ref) -> Value | None:
    """An option of a `Configuration`, which `from_env` fills."""
    for at in registrations.find(m, frozenset(("from_env",))):
        filled = registrations.receiver(m, at)
        if isinstance(filled, Ref) and filled.name == option.name:
            given = registrations.arguments(m, at)
            default = None if is_true(given.get(None, "required")) else given.get(1, "default")
            return Setting(text_of(given.get(0, "name")) or "", default, at.site)
    return None


def _part(m: Machine, state: State, provider: Ref, path: str, site: Site) -> Value:
    value = provided(m, state, provider, site)
    for name in path.split(".")[1:]:
        value = attributes.get(m, state, value, name, site)
    return value


def _table(state: State, provider: Ref) -> Record:
    listed = containers.entries(state, provider.args[0]).fields if provider.args else ()
    return Record((*listed, *provider.keywords))


def _attribute(
    m: Machine, state: State, provider: Ref, name: str, site: Site, as_item: bool
) -> Value | None:
    if not (_is_provider(provider) and provider.name.endswith("()")):
        return None
    if name == "providers":
        return _table(state, provider)
    if provider.last == "Container" and isinstance(inner := provider.argument(0), Class):
        return classes.member(m, inner, name)
    if provider.last == "DependenciesContainer":
        return m.memo(("provider", name), lambda: _only_provider(m, name), None)
    return None


def _only_provider(m: Machine, name: str) -> Value | None:
    """A container that is handed to another is not named there, so its provider is searched for."""
    found = [
        provider
        for path in m.project.containing("DeclarativeContainer")
        for namespace in [scopes.namespace_of(m, path)]
        for node in (node for unit in namespace.units for node in unit.code)
        if isinstance(node, ir.Class)
        and (provider := scopes.member(m, scopes.define_class(node, namespace).members, name))
        and _is_provider(provider)
        and provider.last != "Dependency"
    ]
    return found[0] if len(found) == 1 else None


def _item(
    m: Machine, state: State, container: Ref, key: Value, site: Site, default: Value | None
) -> Value | None:
    is_container = container.package in _PACKAGES and container.last in ("Container", "di")
    return hints.instance_of(m, key, Unknown()) if is_container and isinstance(key, Class) else None


def register(hooks: Hooks) -> None:
    hooks.item.add(_item, Ref)
    hooks.attribute.add(_attribute, Ref)
    hooks.supplied.add(_supplied)
