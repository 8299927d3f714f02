"""Runs a gate by itself, to learn whether it bears on a delivery.

Most do not: they count, log or translate. In the graph, their writes would pass for the work.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from stripelint.graph.entries import Entry
from stripelint.graph.steps import Effect, Gap, Start, Step, Test, Verify, path_of
from stripelint.graph.values import (
    NONE,
    TRUE,
    Body,
    Caught,
    Class,
    Const,
    Header,
    Object,
    Payload,
    Record,
    Ref,
    Request,
    Site,
    Unknown,
    Value,
    is_code,
    literals,
    sources,
    sources_of,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import classes, containers, functions, hierarchy, scopes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks, Outcomes
from stripelint.interpreter.machine import Frame, Machine, Run
from stripelint.interpreter.program import Definition
from stripelint.interpreter.scenario import Scenarios
from stripelint.interpreter.state import State
from stripelint.libraries import exceptions, known, registrations
from stripelint.libraries.web import exchange, frameworks, gates, layers
from stripelint.libraries.web.framework import Framework
from stripelint.libraries.web.frameworks import litestar
from stripelint.libraries.web.layers import Gate
from stripelint.libraries.web.views import ENDPOINT, View

FUEL = 1_000
_MAX_ERRORS = 12
_SERVED = Ref("$served")
_PATHS = (
    *(("path",), ("path_info",), ("url", "path"), ("rel_url", "path"), ("scope", "path")),
    *(("url_rule", "rule"), ("get_full_path",)),
)
_NAMES = (("endpoint",), ("url_rule", "endpoint"), ("resolver_match", "url_name"))
_OF_ADDRESS = frozenset(
    (*(each[0] for each in (*_PATHS, *_NAMES)), "blueprint", "full_path", "view", "match_info")
)


@dataclass(slots=True)
class Trial:
    run: Run
    arrivals: list[Step] = field(default_factory=list)
    """Where it goes on to the view."""
    supplies: bool = False
    """Whether it leaves the view some of the request's body, a service or a connection."""
    accepts_failure: bool = False

    @property
    def checks(self) -> set[Step]:
        return {step for step in self.run.steps if isinstance(step, Verify)}

    @property
    def verifies(self) -> bool:
        """Whether it checks the signature, or hands it to something that may."""
        given = sources_of(arg for s in self.run.steps if isinstance(s, Gap) for arg in s.args)
        headers = (each.name for each in given if isinstance(each, Header))
        return bool(self.checks) or any(map(frameworks.SIGNATURE_HEADER.search, headers))

    @property
    def always_verifies(self) -> bool:
        return self.reached(self.checks).isdisjoint(self.arrivals)

    @property
    def matters(self) -> bool:
        effects = [step for step in self.run.steps if isinstance(step, Effect)]
        given = sources_of(
            v for e in effects for v in (*e.values.values(), *(w.value for w in e.where))
        )
        looks_up_event = any(isinstance(each, Payload) and each.path == ("id",) for each in given)
        kinds = {each.kind for each in effects}
        only_serves = kinds <= {Kind.COMMIT, Kind.ROLLBACK} and (
            self.supplies or Kind.COMMIT in kinds
        )
        return self.verifies or self.accepts_failure or looks_up_event or only_serves

    @property
    def is_selective(self) -> bool:
        """Whether the address alone decides if it checks the signature."""
        tests = [s for s in self.run.steps if isinstance(s, Test) and _is_of_address(s.value)]
        checks = self.checks
        leading = [each for each in tests if checks & self.reached((), each)]
        others = set(tests).difference(leading)
        return bool(leading) and self.reached({*checks, *others}).isdisjoint(self.arrivals)

    def reached(self, avoiding: Collection[Step], start: Step | None = None) -> set[Step]:
        found = {start or self.run.steps[0]}
        for step in self.run.steps:
            if any(each in found and each not in avoiding for each in step.before):
                found.add(step)
        return found


def _is_supply(value: Value) -> bool:
    is_client = isinstance(value, Ref) and value.name.startswith(known.CLIENT_TYPES)
    return is_client or is_code(value) or isinstance(value, Body | Payload)


def _is_of_address(value: Value) -> bool:
    return any(
        isinstance(atom, Unknown) and atom.name == "request" and atom.path[0] in _OF_ADDRESS
        for atom in sources(value)
        if getattr(atom, "path", ())
    )


def anywhere(m: Machine, gate: Gate, framework: Framework) -> Trial:
    """For a request to any view."""
    return m.memo(("trial", gate, framework), lambda: _try(m, (gate,), framework, None), None)


def at(m: Machine, stack: tuple[Gate, ...], view: View) -> Trial:
    return m.memo(("trial", stack, view), lambda: _try(m, stack, view.framework, view), None)


def _try(m: Machine, stack: tuple[Gate, ...], framework: Framework, view: View | None) -> Trial:
    trial, request = Trial(Run(Scenarios(()), FUEL * len(stack))), Request(framework)
    gate = stack[-1]

    def arrive(states: list[State]) -> Outcomes:
        for state in states:
            trial.arrivals.append(m.emit(state, Start(site=gate.site)))
            left = (
                v
                for subject, held in state.heap.items()
                if subject not in (Body(), _SERVED)
                for v in held.values()
                if not isinstance(subject, Object) or not is_code(v)
            )
            trial.supplies |= any(map(_is_supply, left))
            for error in _errors(m, gate):
                failed = state.fork()
                failed.faulted = True
                failed.store(_SERVED, "failed", TRUE)
                m.throw(failed, error)
        return [(state, Unknown("response")) for state in states]

    with m.running(trial.run, Frame(gate.site.path, scopes.namespace_of(m, gate.site.path))):
        state = State(())
        m.emit(state, Start(site=gate.site))
        introduce(m, state, request, view)
        func = view.target if view else Unknown("request", ("view",))
        for after, value in layers.through(
            [layers.of(m, each, request, func) for each in stack], arrive, [state]
        ):
            if after.load(_SERVED, "failed"):
                codes = exchange.statuses(after, value, framework)
                trial.accepts_failure |= any(code and code < 300 for code in codes)
    m.run.files |= trial.run.files
    return trial


def _errors(m: Machine, gate: Gate) -> list[Value]:
    """A handler may take its status from the exception, which each subclass sets."""
    if not isinstance(gate.error, Class):
        return [gate.error if isinstance(gate.error, Ref) else Caught(exceptions.STORE_FAULT)]
    has_status = any("status" in name for name in gate.error.members.binders)
    below = hierarchy.subclasses(m, gate.error)[:_MAX_ERRORS] if has_status else []
    return [classes.unbuilt(each) for each in (gate.error, *below)]


def is_out_of_sight(m: Machine, definition: Definition, handlers: list[Entry]) -> bool:
    """Whether a function may run before a handler, by a way that was not followed."""
    views = [view for entry in handlers for view in entry.views]
    tried = (
        anywhere(m, gate, view.framework)
        for view in views
        for listed in (gates.of(m, view), *gates.by_owner(m, view.framework).values())
        for gate in listed
    )
    outermost = (*definition.within, definition.function)[0]
    uses = sum(
        m.project.count(outermost.name.encode(), path)
        for path in m.project.containing(outermost.name)
    )
    # The application, and what installs the function on it, may lie outside the project.
    is_whole = all(view.route(m).is_rooted for view in views)
    is_used = uses > 1 or bool(outermost.decorators) or not is_whole
    return is_used and not any(definition.function in each.run.entered for each in tried)


def _facts(m: Machine, view: View | None) -> Iterator[tuple[tuple[str, ...], Value]]:
    yield from ((path, Const("http")) for path in (("type",), ("scope", "type")))
    route = view.route(m) if view else None
    if view:
        yield ("match_info", "handler"), view.cls or view.func
    if view is None or route is None or not route.links:
        yield ("method",), Const("POST")
        if view and (address := _by_route_name(m, view)):
            yield from ((path, Const(address)) for path in _PATHS)
        return
    first = route.links[0]
    verbs = [each.value for each in literals(first.options.get("methods"))] or [first.at.name]
    yield ("method",), Const("GET" if verbs in (["get"], ["GET"], ["add_get"]) else "POST")
    if address := route.address or _by_route_name(m, view):
        yield from ((path, Const(address)) for path in _PATHS)
    blueprints = [
        link.parent
        for link in route.links
        if isinstance(link.parent, Ref) and link.parent.last == "Blueprint"
    ]
    parts = [text_of(each.argument(0, "name")) for each in reversed(blueprints)]
    made = first.child.fields.get(ENDPOINT) if isinstance(first.child, Object) else None
    own = first.options.get("endpoint") or first.options.get("name") or made
    name = text_of(own) if own else view.name if first.at.decorated and not view.cls else None
    if (
        name
        and all(parts)
        and first.parent
        and not any("name" in each.options for each in route.links[1:])
    ):
        yield from ((path, Const(".".join([*map(str, parts), name]))) for path in _NAMES)
        yield ("blueprint",), Const(".".join(map(str, parts)) or None)


def _by_route_name(m: Machine, view: View) -> str | None:
    """Pyramid ties a view to a name, and the name to an address."""
    name = text_of(view.option("route_name"))
    for at in registrations.find(m, frozenset(("add_route",))) if name else ():
        given = registrations.arguments(m, at)
        if text_of(given.get(0, "name")) == name and not m.project.containing("route_prefix"):
            return text_of(given.get(1, "pattern"))
    return None


def introduce(m: Machine, state: State, request: Request, view: View | None) -> None:
    """Tell the gates which view a request is for."""
    for path, value in _facts(m, view):
        state.store(Unknown("request", path[:-1]) if path[:-1] else request, path[-1], value)
    if view:
        state.store(_SERVED, "view", view.func)
    if view and view.own and view.framework is litestar.FRAMEWORK:
        state.store(functions.holder(view.target), "opt", _litestar_options(m, state, view))


def _litestar_options(m: Machine, state: State, view: View) -> Value:
    """A guard reads `opt`, which gathers that keyword of each level and the route's own."""
    levels = [given for _, given, _ in gates.levels(m, view)]
    listed = [given.get("opt") for given in levels]
    listed.append(classes.member(m, view.cls, "opt") if view.cls else None)
    own = Record(tuple(view.own.options.items()) if view.own else ())
    parts = (containers.entries(state, each) for each in listed if each)
    return containers.new_dict(own, *parts) if view.route(m).is_rooted else Unknown("opt")


def forget(m: Machine, state: State, request: Request, view: View) -> None:
    """The view itself may be called in other ways too."""
    for path, _ in _facts(m, view):
        if len(path) == 1:
            state.store(request, path[0], Unknown("request", path))


def _view_function(
    m: Machine, state: State, table: Value, key: Value, site: Site, default: Value | None
) -> Value | None:
    """Flask's `app.view_functions[request.endpoint]`."""
    if path_of(table)[-1:] != ("view_functions",):
        return None
    return state.load(_SERVED, "view") or Unknown("request", ("view",))


def _method(
    m: Machine, state: State, table: Value, name: str, arguments: Arguments, site: Site
) -> Value | None:
    return _view_function(m, state, table, NONE, site, None) if name == "get" else None


def register(hooks: Hooks) -> None:
    hooks.item.add(_view_function, Ref, Unknown)
    hooks.method.add(_method, Ref, Unknown)
