"""Dependencies. Each is a layer, so that one which yields runs round those that follow it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import TypeAlias

from stripelint.graph.entries import Entry
from stripelint.graph.steps import Sent, Unresolved
from stripelint.graph.values import (
    NONE,
    Class,
    Const,
    Func,
    Header,
    Object,
    Partial,
    Record,
    Ref,
    Request,
    Result,
    Seq,
    Site,
    Term,
    Unknown,
    Value,
    join,
    options,
    term,
    text_of,
)
from stripelint.interpreter import calls, classes, functions, hierarchy, hints, scopes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import NOWHERE, RESUME, Resume, State, describe, merge
from stripelint.libraries.web import exchange, frameworks, gates, layers, parameters, routing
from stripelint.libraries.web.layers import Layer, Onward
from stripelint.libraries.web.views import View
from stripelint.syntax import ir

Source: TypeAlias = Callable[[State], Value]

_PROVIDED = Ref("$provided")
_DEPENDS = ("Depends", "Security", "Provide")
_INJECTED = frozenset(
    "FromDishka Inject Injected Injectable Provide Closing Dependency FromDI".split()
)
"""How containers mark what they supply, by a call or by a subscript."""
_SCHEMES = ("OAuth2PasswordBearer", "HTTPBearer", "HTTPBasic", "APIKeyHeader", "APIKeyCookie")
_RAISED = "raise"


class Plan:
    """What has to be called for one request, in order. Each dependency is called once."""

    def __init__(self, m: Machine, entry: Entry, view: View, request: Request) -> None:
        self.m, self.entry, self.request = m, entry, request
        self.layers: list[Layer] = []
        self._slots: dict[Hashable, int] = {}
        self._named: dict[object, Value] = {}
        levels = gates.levels(m, view, through_mounts=False)
        for listed in [NOWHERE.freeze(given.get("dependencies", NONE)) for _, given, _ in levels]:
            self._named.update(listed.fields if isinstance(listed, Record) else ())
            for marker in listed.items if isinstance(listed, Seq) else ():
                if isinstance(marker, Ref):
                    self._depend(marker, None, "")
        scope, _ = scopes.enclosing_scope(m, view.definition)
        self._sources = self._sources_of(scope, parameters.own(view.definition.function))

    def arguments(self, state: State) -> Arguments:
        return _arguments(self._sources, state)

    def _sources_of(self, scope: scopes.Scope, params: list[ir.Param]) -> dict[str, Source]:
        return {param.name: self._source(scope, param) for param in params}

    def _source(self, scope: scopes.Scope, param: ir.Param) -> Source:
        m, name = self.m, param.name
        declared = scopes.evaluate_in(m, scope, param.annotation) if param.annotation else None
        extras = [
            *_metadata(declared),
            *([scopes.evaluate_in(m, scope, param.default)] if param.default else []),
        ]
        markers = [each for each in extras if isinstance(each, Ref)]
        if provider := self._named.get(name):
            return self._depend(
                provider if isinstance(provider, Ref) else Ref("", (provider,)), declared, name
            )
        if marker := next((each for each in markers if each.last in _DEPENDS and each.site), None):
            return self._depend(marker, declared, name)
        # A default that was not followed may be a wrapper round `Depends`.
        if any(each.last in _INJECTED for each in markers) or any(map(_is_opaque, extras)):
            return lambda _: Unknown(name)
        place = param.annotation or self.entry.site
        site = Site(scope.path, place.line, place.column, self.entry.site.function)
        kind, marker = hints.named_type(declared), next(iter(markers), Ref(""))
        return partial(parameters.by_annotation, m, name, kind, marker, self.request, site)

    def _depend(self, marker: Ref, declared: Value | None, name: str) -> Source:
        m, kind = self.m, hints.named_type(declared)
        dependency = marker.argument(0, "dependency") or kind or Unknown(name)
        if isinstance(dependency, Ref) and dependency.last in _SCHEMES:
            name = text_of(dependency.argument(None, "name")) or ""
            if frameworks.SIGNATURE_HEADER.search(name):
                return lambda _: exchange.header(m, name)
            if dependency.argument(None, "auto_error") != Const(False):
                self.entry.login = self.entry.site
            return lambda _: Header("authorization")
        # A stub stands for what `dependency_overrides` puts in its place.
        is_stub = isinstance(dependency, Func) and hierarchy.is_stub(dependency.function)
        signature = None if is_stub else _signature(m, dependency)
        if signature is None and (
            isinstance(kind, Class) or getattr(dependency, "last", "") in _INJECTED
        ):
            return lambda _: hints.instance_of(m, declared, Unknown(name))
        key = object() if marker.argument(None, "use_cache") == Const(False) else dependency
        if key not in self._slots:
            self._slots[key] = slot = len(self._slots)
            # What cannot be seen into may want the request.
            sources: dict[str, Source] = (
                self._sources_of(*signature) if signature else {"request": lambda _: self.request}
            )
            if isinstance(dependency, Func) and dependency.function.is_generator:
                is_late = (
                    text_of(marker.argument(None, "scope")) != "function"
                    and marker.package == "fastapi"
                )
                self.layers.append(partial(self._round, dependency, sources, slot, is_late))
            else:
                self.layers.append(partial(self._before, dependency, sources, slot))
        slot = self._slots[key]

        def load(state: State) -> Value:
            value = state.load(_PROVIDED, slot) or Unknown(name)
            if declared and all(map(_is_opaque, options(value))):
                typed = hints.instance_of(m, declared, value)
                return typed if typed is not value or not isinstance(value, Term) else value
            return value

        return load

    def _before(
        self,
        dependency: Value,
        sources: dict[str, Source],
        slot: int,
        states: list[State],
        onward: Onward,
    ) -> Outcomes:
        m, site = self.m, self.entry.site
        outcomes = [
            each
            for s in states
            for each in calls.invoke(m, s, dependency, _arguments(sources, s), site)
        ]
        outcomes.sort(key=lambda each: each[0].faulted)
        merged = []
        # The view is run once for each of these, so only a signature check keeps paths apart.
        for verified in (True, False):
            if alike := [(after, value) for after, value in outcomes if after.verified == verified]:
                merged.append(state := merge(after for after, _ in alike))
                state.store(_PROVIDED, slot, join(_yielded(value) for _, value in alike))
        return onward(merged)

    def _round(
        self,
        func: Func,
        sources: dict[str, Source],
        slot: int,
        is_late: bool,
        states: list[State],
        onward: Onward,
    ) -> Outcomes:
        m, site, framework = self.m, self.entry.site, self.request.framework
        context, frame = m.context, m.frame
        seen: set[Hashable] = set()

        def on_yield(state: State, value: Value) -> list[State]:
            if (key := (state.facts, describe(value))) in seen:
                return []
            seen.add(key)
            state.store(_PROVIDED, slot, value)
            # It cannot stop an error, so only a commit there changes what a failure leaves behind.
            around = layers.catching(m, context) if "commit" in func.function.words else context
            outcomes, exits = layers.inwards(m, onward, state, around, frame)
            for each in exits:
                each.state.variables[RESUME] = Resume({}, _RAISED, each.value)
            m.exits += exits
            for after, result in outcomes:
                statuses = exchange.statuses(after, result, framework)
                after.variables[RESUME] = Resume({}, str(statuses), result)
                if is_late:
                    m.emit(after, Sent(site=functions.site_of(func)))
            return [after for after, _ in outcomes]

        outcomes: Outcomes = []
        for state in states:
            exits = functions.enter(
                m, state.fork(), func, _arguments(sources, state), site, on_yield
            )
            for each in exits or ():
                resume = each.state.variables.pop(RESUME, None)
                if each.how == "raise":
                    m.exits.append(each)
                elif isinstance(resume, Resume) and resume.how == _RAISED:
                    # With the exception swallowed there is no response, and the server sends 500.
                    m.throw(each.state, Ref("RuntimeError"))
                elif isinstance(resume, Resume):
                    outcomes.append((each.state, resume.value))
        return outcomes if seen else self._before(func, sources, slot, states, onward)


def _arguments(sources: dict[str, Source], state: State) -> Arguments:
    return Arguments([], {name: source(state) for name, source in sources.items()})


def _yielded(value: Value) -> Value:
    """A generator behind a wrapper, or behind `__call__`, gives all that it yields."""
    is_stream = isinstance(value, Seq) and not value.exact and bool(value.items)
    return value.items[0] if isinstance(value, Seq) and is_stream else value


def _is_opaque(value: Value) -> bool:
    return (
        isinstance(value, Unknown)
        or (isinstance(value, Term) and value.op in ("derived", "unknown"))
        or (isinstance(value, Result) and isinstance(value.step, Unresolved))
    )


def _metadata(declared: Value | None) -> Iterator[Value]:
    """What `Annotated` adds to a type. Where aliases are nested, the outermost comes first."""
    if isinstance(declared, Term) and declared.op == "Annotated":
        yield from reversed(declared.args[1:])
        yield from _metadata(declared.args[0])


def _signature(m: Machine, dependency: Value) -> tuple[scopes.Scope, list[ir.Param]] | None:
    """The parameters that the framework fills, if the dependency is the project's own code."""
    match dependency:
        case Func():
            func = routing.innermost(dependency)
            return func.owner.members if func.owner else func.scope, parameters.own(func.function)
        case Partial() if inner := _signature(m, dependency.callee):
            given = dict(dependency.keywords)
            return inner[0], [p for p in inner[1][len(dependency.args) :] if p.name not in given]
        case Object(cls=Class() as cls) if method := classes.method(m, cls, "__call__"):
            return _signature(m, method)
        case Class() if method := classes.method(m, dependency, "__init__"):
            return _signature(m, method)
        case Class():
            return dependency.members, m.memo(
                ("fields", dependency), lambda: _fields(dependency), []
            )
    return None


def _fields(cls: Class) -> list[ir.Param]:
    """The parameters of a dataclass."""
    return [
        ir.Param(
            node.target.id,
            "keyword",
            node.annotation,
            ir.Thunk(node.line, node.column, unit.code[:-1], node.value) if node.value else None,
        )
        for unit in cls.definition.body
        for node in unit.code[-1:]
        if isinstance(node, ir.Assign) and node.annotation and isinstance(node.target, ir.Name)
    ]


def _subscript(
    m: Machine, state: State, marker: Ref, key: Value, site: Site, default: Value | None
) -> Value | None:
    """`FromDishka[Billing]` is a type, and `Provide[Container.billing]` a marker."""
    if marker.last not in _INJECTED or marker.site:
        return None
    return marker if marker.last in ("Provide", "Closing") else term("Annotated", key, marker)


def register(hooks: Hooks) -> None:
    hooks.item.add(_subscript, Ref)
