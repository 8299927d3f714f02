"""`functools` and its kin: functions that make, choose or remember other functions."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.values import (
    UNKNOWN,
    Func,
    Object,
    Partial,
    Ref,
    Site,
    Value,
    is_code,
    is_none,
    options,
    text_of,
)
from stripelint.interpreter import (
    attributes,
    calls,
    classes,
    containers,
    functions,
    registries,
    scopes,
    startup,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks, Outcomes
from stripelint.interpreter.machine import Frame, Home, Machine
from stripelint.interpreter.program import Definition, spellings
from stripelint.interpreter.state import State
from stripelint.libraries.stores import locks
from stripelint.syntax import ir

_GENERIC = ("singledispatch", "singledispatchmethod")
_CACHED = ("lru_cache", "cache")


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    first = arguments.get(0)
    if first is None:
        return None
    match callee.name:
        case "functools.partial":
            return Partial(
                first, tuple(arguments.positional[1:]), tuple(arguments.keywords.items())
            )
        case "operator.methodcaller()" if callee.args and (name := text_of(callee.args[0])):
            given = Arguments(list(callee.args[1:]), dict(callee.keywords))
            return calls.call_method(m, state, first, name, given, site)
        case "functools.reduce" if len(arguments.positional) > 1:
            return _reduced(
                m, state, first, arguments.positional[1], arguments.get(2, "initial"), site
            )
        case "operator.itemgetter()" if len(callee.args) == 1:
            return containers.item(m, state, first, callee.args[0], site)
        case "operator.getitem" if key := arguments.get(1):
            return containers.item(m, state, first, key, site)
        case "operator.attrgetter()" if len(callee.args) == 1 and (path := text_of(callee.args[0])):
            for name in path.split("."):
                first = attributes.get(m, state, first, name, site)
            return first
        case "typing.NewType()":
            return first
        case "django.utils.functional.SimpleLazyObject" | "werkzeug.local.LocalProxy" if is_code(
            first
        ):
            return calls.in_place(m, state, first, Arguments(), site)
        case "operator.call" | "anyio.run" | "tenacity.Retrying()" | "tenacity.AsyncRetrying()":
            return calls.invoke(m, state, first, arguments.after(1), site)
        case "dataclasses.replace" | "attrs.evolve" | "copy.replace" if isinstance(first, Object):
            changed = dict([*state.fields(first).items(), *arguments.keywords.items()])
            return Object(first.kind, changed, first.cls, site)
        case "dataclasses.asdict" | "attrs.asdict" if isinstance(first, Object):
            return containers.new_dict(containers.entries(state, first))
    if callee.last in ("enter_context", "enter_async_context") and "ExitStack" in callee.name:
        if isinstance(first, Ref) and first.name == "contextlib.closing()":
            return first.argument(0)
        if isinstance(first, Ref):
            locks.enter(m, state, first, site)
        if isinstance(first, Partial) and isinstance(func := first.callee, Func):
            given = Arguments(list(first.args), dict(first.keywords))
            made = calls.in_place(m, state, replace(func, marks=()), given, site)
            return containers.any_of(containers.elements(m, state, made, None))
        enter = classes.special(m, first, "__enter__") or classes.special(m, first, "__aenter__")
        return calls.invoke(m, state, enter, Arguments(), site) if enter else first
    return None


def _reduced(
    m: Machine, state: State, function: Value, source: Value, start: Value | None, site: Site
) -> Answer:
    items = containers.elements(m, state, source, site).items
    first, *rest = (start, *items) if start else items or (UNKNOWN,)
    outcomes: Outcomes = [(state, first)]
    for item in rest:
        outcomes = [
            each
            for after, value in outcomes
            for each in calls.invoke(m, after, function, Arguments([value, item]), site)
        ]
    return outcomes


def _dispatch(
    m: Machine, state: State, func: Func, arguments: Arguments, site: Site
) -> Outcomes | None:
    """Call the implementation that is registered for the class of the first argument."""
    if not (func.marks and func.mark(*_GENERIC) and arguments.positional):
        return None
    registered = m.memo(("generic", func.function), lambda: _registered(m, func), [])
    default = replace(func, marks=())
    chosen: list[Func] = []
    for subject in options(arguments.positional[0]):
        if cls := classes.class_of(subject):
            fitting = (f for kind in classes.ancestry(m, cls) for k, f in registered if k is kind)
            chosen.append(next(fitting, default))
        else:
            chosen += [default] if is_none(subject) else [*(f for _, f in registered), default]
    return [
        outcome
        for each in dict.fromkeys(chosen)
        for outcome in calls.invoke(
            m, state.fork(), replace(each, receiver=func.receiver), arguments, site
        )
    ]


def _as_decorator(
    m: Machine, state: State, func: Func, arguments: Arguments, site: Site
) -> Value | None:
    """Powertools makes a decorator of a function that takes the handler before its arguments."""
    if not (func.marks and func.mark("lambda_handler_decorator")):
        return None
    handler = arguments.get(0)
    return replace(func, marks=(), receiver=handler) if handler else func


def _registered(m: Machine, generic: Func) -> list[tuple[Value, Func]]:
    name = generic.function.name
    found: list[tuple[Value, Func]] = []
    for piece in startup.using(m, name, generic.scope.path):
        definition = piece.node
        if isinstance(definition, ir.Unit):
            node = definition.code[-1]
            if isinstance(node, ir.Call) and _registers(node.callee, name) and len(node.args) == 2:
                scope = scopes.namespace_of(m, piece.path)
                kind, func = (_value(m, scope, node, each) for each in node.args)
                found += [(kind, func)] if isinstance(func, Func) else []
            continue
        for thunk in definition.function.decorators:
            if _registers(thunk, name):
                func = functions.resolve(m, definition)
                found += [(kind, func) for kind in _kinds(m, definition, thunk)]
    return found


def _registers(node: object, name: str) -> bool:
    return {name, "register"} <= set(spellings(node))


def _value(m: Machine, scope: scopes.Scope, at: ir.Placed, node: ir.Expr) -> Value:
    return scopes.evaluate_in(m, scope, ir.Thunk(at.line, at.column, [], node))


def _kinds(m: Machine, definition: Definition, decorator: ir.Thunk) -> tuple[Value, ...]:
    """The classes in `@f.register(A)`, or else in the annotation of the first parameter."""
    scope, _ = scopes.enclosing_scope(m, definition)
    node = decorator.code[-1] if decorator.code else None
    if isinstance(node, ir.Call) and node.args:
        return options(_value(m, scope, node, node.args[0]))
    annotation = next(filter(None, (each.annotation for each in definition.function.params)), None)
    return options(scopes.evaluate_in(m, scope, annotation)) if annotation else ()


def _singleton(
    m: Machine, state: State, func: Func, arguments: Arguments, site: Site
) -> Value | None:
    """The one object that a getter hands out, if others can register things in it."""
    remembers = func.function.outer_names or (func.marks and func.mark(*_CACHED))
    if not remembers or func.function.params or not isinstance(func.scope, scopes.Namespace):
        return None

    def make() -> Value | None:
        with m.scratch(Frame(func.scope.path, func.scope)) as start:
            made = calls.in_place(m, start, func, Arguments(), site)
        found = next((each for each in options(made) if _has_registry(each)), None)
        if found:
            m.share(found, func.function.name, Home(func.scope.path, (func.function.name,), found))
        return found

    return m.memo(("singleton", func.function), make, None)


def _has_registry(value: Value, depth: int = 3) -> bool:
    if not isinstance(value, Object) or depth == 0:
        return False
    if value.cls is None:
        return registries.could_be_one(value)
    return any(_has_registry(each, depth - 1) for each in value.fields.values())


def register(hooks: Hooks) -> None:
    hooks.call.add(_dispatch, Func)
    hooks.call.add(_singleton, Func)
    hooks.call.add(_as_decorator, Func)
