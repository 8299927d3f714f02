"""Containers that make the project's objects: dependency-injector, punq, dishka and their kin."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from stripelint.graph.values import LOST_CODE, Class, Object, Record, Ref, Seq, Site, Unknown, Value
from stripelint.interpreter import calls, containers, hints, scopes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import Definition, spellings
from stripelint.interpreter.state import State
from stripelint.syntax import ir

_PROVIDERS = "dependency_injector.providers"
_PACKAGES = (
    "dependency_injector",
    "punq",
    "dishka",
    "injector",
    "lagom",
    "svcs",
    "kink",
    "inject",
    "wireup",
    "rodi",
)
_RESOLVERS = ("resolve", "get", "aget", "instance", "get_abstract", "aget_abstract")


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    if callee.package not in _PACKAGES:
        return None
    if callee.name.startswith(_PROVIDERS) and callee.name.endswith("()"):
        return _provided(m, state, callee, site, arguments)
    wanted = arguments.get(0)
    if callee.last in _RESOLVERS and isinstance(wanted, Class):
        return hints.instance_of(m, wanted, Unknown(wanted.name))
    return None


def wired(m: Machine, state: State, definition: Definition) -> Iterator[tuple[str, Value]]:
    """What `@inject` passes for each parameter whose default is `Provide[Container.service]`."""
    for param in definition.function.params:
        default = param.default
        marker = default.value if default else None
        if default and isinstance(marker, ir.Index) and "Provide" in spellings(marker.value):
            scope, _ = scopes.enclosing_scope(m, definition)
            provider = scopes.evaluate_in(m, scope, replace(default, value=marker.index))
            if isinstance(made := _provided(m, state, provider, m.site(default)), Object):
                yield param.name, made


def _provided(
    m: Machine, state: State, provider: Value, site: Site, more: Arguments | None = None
) -> Value:
    """What calling a provider gives. Those among its arguments are called first."""
    if not (isinstance(provider, Ref) and provider.name.startswith(_PROVIDERS)):
        return provider
    if provider.name.endswith(".provider"):
        return provider.receiver
    if not provider.name.endswith("()") or provider.last == "Configuration":
        return Unknown(provider.last)
    given = [_provided(m, state, each, site) for each in provider.args]
    keywords = {name: _provided(m, state, each, site) for name, each in provider.keywords}
    if provider.last == "List":
        return containers.new_list(Seq(tuple(given)))
    if provider.last == "Dict":
        listed = containers.entries(state, given[0]).fields if given else ()
        fields = tuple((key, _provided(m, state, each, site)) for key, each in listed)
        return containers.new_dict(Record((*fields, *keywords.items())))
    if provider.last == "Object" and given:
        return given[0]
    if not given or provider.last in ("Selector", "Dependency", "Container"):
        return LOST_CODE
    arguments = Arguments(
        given[1:] + (more.positional if more else []), keywords | (more.keywords if more else {})
    )
    made = calls.in_place(m, state, given[0], arguments, site)
    return (
        containers.any_of(made) if provider.last == "Resource" and isinstance(made, Seq) else made
    )


def _item(
    m: Machine, state: State, container: Ref, key: Value, site: Site, default: Value | None
) -> Value | None:
    is_container = container.package in _PACKAGES and container.last in ("Container", "di")
    return hints.instance_of(m, key, Unknown()) if is_container and isinstance(key, Class) else None


def register(hooks: Hooks) -> None:
    hooks.item.add(_item, Ref)
