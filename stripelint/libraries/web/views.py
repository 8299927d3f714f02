"""The ways in which one function is served: by each subclass, and by each row of a table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from stripelint.graph.values import (
    NONE,
    TRUE,
    Body,
    Class,
    Const,
    Func,
    Object,
    Partial,
    Ref,
    Request,
    Seq,
    Site,
    Unknown,
    Value,
    is_code,
    text_of,
)
from stripelint.interpreter import calls, classes, functions, hierarchy, scopes, startup
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks
from stripelint.interpreter.machine import Frame, Machine
from stripelint.interpreter.program import Definition, spellings
from stripelint.interpreter.state import NOWHERE, State
from stripelint.libraries import registrations
from stripelint.libraries.web import exchange, frameworks, routing
from stripelint.libraries.web.framework import Framework, Passing
from stripelint.libraries.web.frameworks import pyramid
from stripelint.libraries.web.routing import Link, Route
from stripelint.syntax import ir

_DISPATCHERS = ("dispatch", "dispatch_request")
_METHOD = "$method"
ENDPOINT = "$endpoint"
"""On the instance of a view, the name under which Flask routes it."""


@dataclass(eq=False, slots=True)
class View:
    definition: Definition
    framework: Framework
    func: Func
    instance: Object | None
    own: Link | None
    """Its decorator."""
    rows: list[Link]
    """The rows of tables that name it."""
    files: frozenset[str] = frozenset()
    is_anonymous: bool = False
    """Whether its own authentication names no user."""

    @property
    def cls(self) -> Class | None:
        return self.instance.cls if self.instance else None

    @property
    def name(self) -> str:
        """What a routing table calls it."""
        return self.cls.name if self.cls else self.definition.function.name

    @property
    def target(self) -> Func:
        """What its gates are told that the request is for."""
        return replace(self.func, receiver=self.instance)

    def option(self, name: str) -> Value | None:
        """A keyword of its decorator, or of its row in a table."""
        marks = (mark.argument(None, name) for mark in self.func.marks)
        return next(filter(None, (*marks, *(row.options.get(name) for row in self.rows))), None)

    def route(self, m: Machine) -> Route:
        return m.memo(self, lambda: routing.climb(m, self.framework, self.own, self.rows), Route())


def of(m: Machine, definition: Definition, imported: Framework | None) -> list[View]:
    def compute() -> list[View]:
        found = list(_views(m, definition, imported))
        for each in found:
            each.files = frozenset(m.run.files)
        return found

    return m.memo(("views", definition.function), compute, [])


def _views(m: Machine, definition: Definition, imported: Framework | None) -> Iterator[View]:
    func = functions.resolve(m, definition)
    scope, owner = scopes.enclosing_scope(m, definition)
    framework = _framework(m, imported, func, owner)
    own = routing.decorated(m, definition)
    is_placed = own is not None and own.parent is not None
    if owner is None:
        func = _as_registered(func) if is_placed else func
        rows = [] if is_placed else routing.tabled(m, framework, Func(definition.function, scope))
        yield View(definition, framework, func, None, own, rows)
        return
    name = definition.function.name
    below = hierarchy.subclasses(m, owner)
    heirs = [each for each in below if _defining(m, each, name) is owner]
    is_served = False
    for cls in (*heirs, owner):
        links = [] if is_placed else routing.tabled(m, framework, cls)
        is_leaf = not hierarchy.children(m, cls)
        if not links and (is_leaf or (cls is owner and not is_served)):
            is_served = True
            yield View(definition, framework, func, classes.unbuilt(cls), own, [])
        for instance, rows in _instances(cls, links):
            is_served = True
            yield View(definition, framework, func, instance, own, rows)


def _as_registered(func: Func) -> Func:
    """A decorator that stands above the route's wraps a function that is already registered."""
    inner = routing.wrapped(func)
    is_registered = isinstance(inner, Func) and any(
        mark.last in frameworks.ROUTE_DECORATORS and "()." in mark.name for mark in inner.marks
    )
    return _as_registered(inner) if isinstance(inner, Func) and is_registered else func


def _is_shadowed(m: Machine, cls: Class, owner: Class) -> bool:
    """Whether the framework's own view comes before a mixin, whose methods it never calls."""
    assert cls.members.parent
    for thunk in () if cls is owner else cls.definition.bases:
        base = scopes.evaluate_in(m, cls.members.parent, thunk)
        if isinstance(base, Class) and owner in classes.ancestry(m, base):
            return _is_shadowed(m, base, owner)
        if isinstance(base, Ref) and base.last.endswith("View"):
            return not classes.library_bases(m, owner)
    return False


def _defining(m: Machine, cls: Class, name: str) -> Class | None:
    return next((each for each in classes.ancestry(m, cls) if name in each.members.binders), None)


def _instances(cls: Class, links: list[Link]) -> Iterator[tuple[Object, list[Link]]]:
    """Rows that configure a view differently serve different views."""
    alike: list[Link] = []
    for link in links:
        held = (each for each in routing.contents(link.child or NONE) if isinstance(each, Object))
        made = next((each for each in held if each.cls is cls), None)
        if made and any(not str(key).startswith("$") for key in made.fields):
            yield made, [link]
        else:
            alike.append(link)
    if alike:
        yield classes.unbuilt(cls), alike


def _framework(
    m: Machine, imported: Framework | None, func: Func, owner: Class | None
) -> Framework:
    if imported and not imported.packages:
        return imported
    libraries = [mark for mark in func.marks if mark.last in frameworks.ROUTE_DECORATORS]
    libraries += classes.library_bases(m, owner) if owner else ()
    return frameworks.among({each.package for each in libraries}) or imported or frameworks.UNKNOWN


def prepare(m: Machine, state: State, view: View, request: Request) -> None:
    """Give a class-based view what its framework sets before calling it."""
    if view.instance is None:
        return
    fields: dict[str, Value] = {"request": request, _METHOD: Const(view.definition.function.name)}
    if "rfile" in view.framework.parts:
        fields |= {"headers": replace(request, path=("headers",)), "rfile": Body()}
    for name, value in fields.items():
        state.store(view.instance, name, value)
    framework = view.framework
    name = "__init__" if framework is pyramid.FRAMEWORK else framework.initialiser
    if view.cls and (method := classes.special(m, view.instance, name)):
        paths = m.project.containing(view.cls.name)
        given = {
            name: request
            if name == "request"
            else registrations.given_as(m, paths, name) or Unknown(name)
            for name in startup.required(method.function)
        }
        calls.in_place(m, state, method, Arguments([], given), functions.site_of(method))


def callee(m: Machine, view: View) -> tuple[Value, bool]:
    """What the framework calls, and whether that has the parameters of the view's function."""

    def compute() -> tuple[Value, bool]:
        with m.scratch(Frame(view.definition.path, view.func.scope)) as state:
            found, has_own_parameters = _wrapped(m, state, view)
            return _with_listed(m, state, view, found), has_own_parameters

    return m.memo(("callee", view), compute, (view.func, True))


def listed_wrappers(view: View) -> list[Value]:
    """The decorators that a route names in a keyword, from the inside out."""
    held = (NOWHERE.freeze(each) for each in map(view.option, view.framework.wrappers) if each)
    return [each for one in held for each in (one.items[::-1] if isinstance(one, Seq) else (one,))]


def _with_listed(m: Machine, state: State, view: View, found: Value) -> Value:
    wrappers = listed_wrappers(view)
    if wrappers and view.framework is pyramid.FRAMEWORK:
        found = _Mapped(found, len(startup.required(view.definition.function)))
    for wrapper in filter(is_code, (*wrappers, *_installed(m, view))):
        # A plugin of Bottle's may be an object that is given the route too.
        apply = classes.special(m, wrapper, "apply")
        given = Arguments([found, Unknown("route")] if apply else [found])
        found = calls.in_place(m, state, apply or wrapper, given, functions.site_of(view.func))
    return found


def _installed(m: Machine, view: View) -> Iterator[Value]:
    owner = registrations.identity(view.own.parent if view.own else None)
    for at in reversed(registrations.find(m, frozenset(view.framework.installers))):
        if at.given and registrations.identity(registrations.receiver(m, at)) in (owner, None):
            yield registrations.evaluate(m, at, at.given[0])


class _Mapped(Value, frozen=True):
    """Pyramid's decorators call every view with a context and a request."""

    callee: Value
    parameters: int


def _call_mapped(
    m: Machine, state: State, view: _Mapped, arguments: Arguments, site: Site
) -> Answer:
    return calls.invoke(m, state, view.callee, arguments.after(2 - view.parameters), site)


def _wrapped(m: Machine, state: State, view: View) -> tuple[Value, bool]:
    if view.instance is None or view.cls is None:
        # As in `path("hook", signed(hook))`.
        given = (each for link in view.rows[:1] for each in routing.contents(link.child or NONE))
        listed = next((each for each in given if isinstance(each, Func | Partial)), view.func)
        return listed, isinstance(listed, Func)
    owners = ((name, _defining(m, view.cls, name)) for name in _DISPATCHERS)
    dispatch = next((n for n, each in owners if each and not _is_shadowed(m, view.cls, each)), None)
    found = _bound(m, state, view.instance, dispatch or view.definition.function.name) or view.func
    wrappers: list[Value] = []
    for cls in classes.ancestry(m, view.cls):
        for thunk in cls.definition.decorators:
            assert cls.members.parent
            mark = scopes.evaluate_in(m, cls.members.parent, thunk)
            if isinstance(mark, Ref) and mark.last == "method_decorator" and mark.args:
                named = text_of(mark.argument(1, "name"))
                wrappers += (
                    [mark.args[0]] if named in ("dispatch", view.definition.function.name) else []
                )
    wrappers += filter(
        None, (classes.member(m, view.cls, name) for name in view.framework.wrappers)
    )
    for held in (NOWHERE.freeze(each) for each in wrappers):
        for wrapper in held.items if isinstance(held, Seq) else (held,):
            found = functions.decorate(m, state, wrapper, found, functions.site_of(view.func))
    return found, dispatch in (None, view.definition.function.name)


def _bound(m: Machine, state: State, instance: Object, name: str) -> Value | None:
    """A view's method. What `method_decorator` wraps round it is not given `self`."""
    assert instance.cls
    owner, method = _defining(m, instance.cls, name), classes.method(m, instance.cls, name)
    if owner is None or method is None or method.mark("staticmethod"):
        return method
    node = owner.members.binders[name][-1].code[-1]
    if not (isinstance(node, ir.Function) and "method_decorator" in spellings(node.decorators)):
        return replace(method, receiver=instance)
    assert owner.members.parent
    found: Value = Func(node, owner.members.parent, owner, instance)
    for thunk in reversed(node.decorators):
        mark = scopes.evaluate_in(m, owner.members, thunk)
        found = functions.decorate(m, state, mark, found, functions.site_of(method))
    return found


def _inherited(
    m: Machine, state: State, cls: Class, view: Value, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    """What a class-based view gets from its framework."""
    if isinstance(view, Class):
        return _as_view(m, state, view, arguments, site) if name == "as_view" else None
    request, target = state.load(view, "request"), text_of(state.load(view, _METHOD))
    if isinstance(request, Request) and name in request.framework.finishers:
        state.store(exchange.RESPONSE, exchange.FINISHED, TRUE)
        state.flags |= {exchange.FINISHED}
    if name in frameworks.STATUS_SETTERS and arguments.positional:
        state.store(exchange.RESPONSE, "status_code", arguments.positional[0])
        return NONE
    if not (isinstance(view, Object) and isinstance(request, Request) and target):
        return None
    if name in (*request.framework.preludes, *request.framework.own_methods):
        return NONE
    if name == "get_serializer" and (serializer := classes.member(m, cls, "serializer_class")):
        return calls.invoke(m, state, serializer, arguments, site)
    if name in _DISPATCHERS and (method := _bound(m, state, view, target)):
        given = [] if request.framework.passing is Passing.PROXY else [request]
        return calls.invoke(m, state, method, Arguments([*given]), site)
    return None


def _as_view(m: Machine, state: State, cls: Class, arguments: Arguments, site: Site) -> Answer:
    """Flask is given a name, and then the arguments for the class."""
    given = (
        arguments.after(1, "name")
        if arguments.positional or "name" in arguments.keywords
        else arguments
    )
    if classes.method(m, cls, "__init__"):
        outcomes = classes.construct(m, state, cls, given, site)
    else:
        outcomes = [(state, made := classes.unbuilt(cls))]
        made.fields.update(given.keywords.items())
    for after, each in outcomes:
        after.store(each, ENDPOINT, arguments.get(0, "name") or NONE)
    return outcomes


def register(hooks: Hooks) -> None:
    hooks.inherited.add(_inherited)
    hooks.call.add(_call_mapped, _Mapped)
