"""The project's functions: defining, decorating and following them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from stripelint.graph import logic
from stripelint.graph.steps import Call, spelling
from stripelint.graph.values import (
    UNKNOWN,
    Class,
    Const,
    Func,
    Object,
    Partial,
    Record,
    Ref,
    Seq,
    Site,
    Unknown,
    Value,
    derived,
    is_code,
    options,
)
from stripelint.interpreter import (
    budget,
    calls,
    classes,
    containers,
    coroutines,
    expressions,
    hints,
    loops,
    scopes,
    statements,
    summaries,
    wiring,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Activation, Assignment, Exit, Frame, Machine
from stripelint.interpreter.program import Definition, instructions, spellings
from stripelint.interpreter.state import State
from stripelint.syntax import ir

MADE = "$made"
"""Marks a function with the callable object into which a decorator has made it."""
_WITHIN = "$within"
_YIELDED = "$yielded"
_CONTEXT_MANAGERS = ("contextmanager", "asynccontextmanager")


def site_of(func: Func) -> Site:
    function = func.function
    return Site(func.scope.path, function.line, function.column, function.qualname)


def inner_scope(m: Machine, node: ir.Function | None = None) -> scopes.Scope:
    """The scope of something defined at the current instruction."""
    frame = m.frame
    if frame.cells is not None:
        # As in `lambda step=step: ...`, which keeps what a loop's variable holds now.
        defaults = {
            param.name: frame.cells[name]
            for param in (node.params if node else ())
            if param.default and (name := getattr(param.default.value, "id", "")) in frame.cells
        }
        return scopes.Closure(frame.cells, frame.scope, frame.path, defaults)
    if isinstance(frame.scope, scopes.Namespace) and frame.scope.owner and frame.scope.parent:
        return frame.scope.parent
    return frame.scope


def define(m: Machine, state: State, node: ir.Function) -> Value:
    scope = m.frame.scope
    owner = scope.owner if isinstance(scope, scopes.Namespace) and not m.frame.func else None
    value: Value = Func(node, inner_scope(m, node), owner)
    for thunk in reversed(node.decorators):
        if isinstance(thunk.value, ir.Attr) and thunk.value.name in ("setter", "deleter"):
            return state.variables.get(node.name, value)
        mark = m.hooks.decorator(m, state, thunk)
        m.registering += 1
        decorator = mark or expressions.force(m, state, thunk)
        m.registering -= 1
        value = decorate(m, state, decorator, value, m.site(thunk))
    return value


def decorate(m: Machine, state: State, decorator: Value, value: Value, site: Site) -> Value:
    """Apply a decorator. One that cannot be followed is assumed to keep the function as it is."""
    if not isinstance(value, Func):
        is_own = is_code(value) and is_code(decorator)
        result = _applied(m, state, decorator, value, site) if is_own else value
        return result if is_code(result) else value
    if isinstance(decorator, Ref) and decorator.last == "method_decorator" and decorator.args:
        return decorate(m, state, decorator.args[0], value, site)
    if _is_manager(m, decorator):
        decorator = Ref(_WITHIN, (decorator,), site=site)
    if isinstance(decorator, Func | Object | Partial | Class):
        result = _applied(m, state, decorator, value, site)
        if _takes_its_place(m, result):
            return result
        wrapper = next(filter(None, (_wrapper(m, each, value) for each in options(result))), value)
        if wrapper is value and isinstance(result, Object):
            return replace(value, marks=(*value.marks, Ref(MADE, (result,))))
        inherited = tuple(e for e in value.marks if e not in wrapper.marks and e.name != _WITHIN)
        return replace(wrapper, marks=wrapper.marks + inherited)
    if not isinstance(decorator, Ref):
        decorator = Ref("?." + spelling(decorator), site=site)
    return replace(value, marks=(*value.marks, replace(decorator, site=decorator.site or site)))


def _is_manager(m: Machine, decorator: Value) -> bool:
    if isinstance(decorator, Object) and decorator.cls:
        return classes.derives_from(m, decorator.cls, "ContextDecorator", "AsyncContextDecorator")
    callee = decorator.callee if isinstance(decorator, Partial) else None
    return isinstance(callee, Func) and callee.function.is_generator


def _managed(func: Func, state: State) -> list[ir.Instruction]:
    """A function's body, within the context managers that decorate it."""
    code = func.function.body
    for place, mark in enumerate(func.marks):
        if mark.name == _WITHIN and mark.site:
            state.variables[name := f"{_WITHIN}{place}"] = mark.args[0]
            code = [ir.With(mark.site.line, mark.site.column, ir.Name(name), None, code)]
    return code


def _applied(m: Machine, state: State, decorator: Value, value: Value, site: Site) -> Value:
    m.registering += 1
    result = calls.in_place(m, state, decorator, Arguments([value]), site)
    m.registering -= 1
    return result


def _takes_its_place(m: Machine, result: Value) -> bool:
    """Whether a decorator's result is used as what it is, and not as the function inside it."""
    if not (isinstance(result, Object) and result.cls):
        return isinstance(result, Partial)
    is_plain = not (classes.is_callable(m, result) or classes.library_bases(m, result.cls))
    return is_plain or classes.method(m, result.cls, "__get__") is not None


def _wrapper(m: Machine, result: Value, wrapped: Func) -> Func | None:
    """What a decorator's result runs when it is called. A method's would need a descriptor."""
    if isinstance(result, Object) and result.cls and not wrapped.owner:
        call = classes.method(m, result.cls, "__call__")
        # A task or a command has more methods than this one, which its users need by name.
        is_plain = all(name.startswith("_") for name in result.cls.members.binders)
        return replace(call, receiver=result) if call and is_plain else None
    return result if isinstance(result, Func) else None


def attribute(m: Machine, state: State, func: Func, name: str) -> Value | None:
    """What a decorator has put on a function, or on one that it wraps."""
    plain = holder(func)
    if found := state.load(plain, name) or m.attributes.get(plain, {}).get(name):
        return found
    mark = func.mark("wraps")
    if mark and isinstance(wrapped := mark.argument(0), Func):
        return attribute(m, state, wrapped, name)
    if (made := func.mark(MADE)) and (found := state.load(made.args[0], name)):
        return found
    if name == "__annotations__":
        return hints.of(m, func)
    return Const(func.function.name) if name in ("__name__", "__qualname__") else None


def holder(func: Func) -> Func:
    """A function's attributes are the same however it is bound or decorated."""
    return Func(func.function, func.scope)


def assigns(function: ir.Function, name: str) -> bool:
    """Whether a plain assignment makes `name` a local of the function."""
    return name not in function.outer_names and any(
        isinstance(node, ir.Assign) and isinstance(node.target, ir.Name) and node.target.id == name
        for node in instructions(function.body)
    )


def closure_of(
    m: Machine, node: ir.Function, scope: scopes.Scope, owner: Class | None
) -> scopes.Closure:
    """The variables that a function leaves to those defined in it, as an app factory does."""

    def compute() -> scopes.Closure:
        func = Func(node, scope, owner, classes.unbuilt(owner) if owner else None)
        frame = Frame(scope.path, scope, func, {})
        assert frame.cells is not None
        with m.scratch(frame) as state:
            state.variables = bind(m, state, func, Arguments([], wiring.passed_to(m, func)))
            frame.cells.update(state.variables)
            if done := statements.block(m, node.body, [state.fork()]) or [e.state for e in m.exits]:
                state.become(done[-1])
        return scopes.Closure(frame.cells, scope, scope.path)

    return m.memo(("closure", node), compute, scopes.Closure({}, scope, scope.path))


def call(m: Machine, state: State, func: Func, arguments: Arguments, site: Site) -> Outcomes:
    if func.mark(*_CONTEXT_MANAGERS):
        return [
            (state, Partial(func, tuple(arguments.positional), tuple(arguments.keywords.items())))
        ]
    arguments = m.hooks.passed(m, state, func, arguments) or arguments
    if budget.is_recursion(m, func, arguments):
        # Most such functions convert nested data, which is still the same data.
        return [
            (
                state,
                arguments.positional[0]
                if len(arguments.all()) == len(arguments.positional) == 1
                else derived(*arguments.frozen(state).all()),
            )
        ]
    if func.function.is_async and _is_never_awaited(m, func, site):
        m.hooks.spawned(m, state, func, arguments, site)
        return [(state, logic.TRUTHY)]
    if func.function.is_generator and _is_looped_over(m, site):
        return [(state, loops.Suspended(func, arguments, site))]
    return summaries.call(
        m, state, func, arguments, site, lambda: _run(m, state, func, arguments, site)
    )


def _is_never_awaited(m: Machine, func: Func, site: Site) -> bool:
    """A coroutine that is dropped has done nothing by the time of the response."""
    call, caller, handed = m.call, m.frame.func, m.context.detached
    return (
        call is not None
        and caller is not None
        and not (func.marks or call.is_awaited or (handed and handed.site == site))
        and site == m.site(call)
        and next(spellings(call.callee), "") == func.function.name
        and coroutines.is_dropped(caller.function, call)
    )


def _is_looped_over(m: Machine, site: Site) -> bool:
    caller = m.frame.func
    is_here = caller is not None and (site.path, site.function) == (m.frame.path, m.frame.name)
    return is_here and caller is not None and site[1:3] in loops.looped_over(caller.function)


def _run(m: Machine, state: State, func: Func, arguments: Arguments, site: Site) -> Outcomes:
    function, variables = func.function, state.variables
    keep = partial(_keep_yielded, m, m.context.loops) if function.is_generator else None
    exits = enter(m, state, func, arguments, site, keep)
    if exits is None:
        result = m.hooks.unfollowed(m, state, func, arguments, site) or UNKNOWN
        returns = function.returns
        return [(state, hints.refine(m, func.scope, returns, result) if returns else result)]
    outcomes = []
    for each in exits if function.is_generator else m.reduce_exits(exits):
        value = each.value
        if each.how == "return" and function.is_generator:
            value = _yielded(each.state)
        elif each.how == "return" and function.returns:
            value = hints.refine(m, func.scope, function.returns, value)
        each.state.variables = variables.copy()
        if each.how == "raise":
            m.exits.append(each)
        else:
            outcomes.append((each.state, value))
    return outcomes


def _keep_yielded(m: Machine, outer: tuple[Site, ...], state: State, value: Value) -> list[State]:
    old = _yielded(state)
    state.variables[_YIELDED] = Seq((*old.items, value), old.exact and m.context.loops == outer)
    return [state]


def _yielded(state: State) -> Seq:
    held = [each for each in options(state.variables[_YIELDED]) if isinstance(each, Seq)]
    items = dict.fromkeys(item for each in held for item in each.items)
    return held[0] if len(held) == 1 else Seq(tuple(items), exact=False)


def enter(
    m: Machine,
    state: State,
    func: Func,
    arguments: Arguments,
    site: Site,
    on_yield: Callable[[State, Value], list[State]] | None,
) -> list[Exit] | None:
    """Every way out of a function, with its variables; `None` if it is past the budget."""
    if not budget.allows(m, state, func, arguments):
        return None
    function = func.function
    budget.charge(m, func)
    m.run.entered.add(function)
    m.run.files.add(func.scope.path)
    state.variables = bind(m, state, func, arguments)
    cells = dict(state.variables) if function.has_closures else None
    if function.is_generator:
        state.variables[_YIELDED] = Seq(())
    if cells is not None and m.run.assigned is not None:
        m.run.assigned.append(Assignment(func, wiring.ARGUMENTS, Record(tuple(cells.items()))))
    context = m.context._replace(calls=(*m.context.calls, Call(site, function)))
    frame = Frame(func.scope.path, func.scope, func, cells, on_yield, budget.is_layer(function))

    def body(inner: State) -> list[State]:
        return statements.block(m, _managed(func, inner), [inner])

    m.active.append(Activation(func, arguments))
    try:
        with m.collecting() as exits, m.within(context, frame):
            done = m.hooks.around(m, state, func, body) if func.marks else None
            done = body(state) if done is None else done
    finally:
        m.active.pop()
    return [*exits, *(Exit("return", each) for each in done)]


def bind(m: Machine, state: State, func: Func, arguments: Arguments) -> dict[str, Value]:
    positional = ([func.receiver] if func.receiver else []) + arguments.positional
    keywords = dict(arguments.keywords)
    bound: dict[str, Value] = {}
    for param in func.function.params:
        value: Value
        if param.kind == "*":
            more = arguments.more_positional
            value = Seq((*positional, *([more] if more else [])), exact=more is None)
            if not (positional or _has_caller(m, func)):
                value = Unknown(param.name, is_parameter=True)
            positional = []
        elif param.kind == "**":
            rest = arguments.more_keywords or (
                () if _has_caller(m, func) else (Unknown(param.name, is_parameter=True),)
            )
            value = containers.new_dict(Record(tuple(keywords.items()), rest))
        elif param.kind == "positional" and positional:
            value, *positional = positional
        elif param.name in keywords:
            value = keywords.pop(param.name)
        else:
            value = _missing(m, state, func, param, arguments)
        if param.annotation and param.kind in ("positional", "keyword"):
            value = hints.refine(m, func.scope, param.annotation, value)
        bound[param.name] = value
    return bound


def _has_caller(m: Machine, func: Func) -> bool:
    """Whether it is called by the project's code, in a function or at the top of a module."""
    is_at_top = m.run.is_scratch and m.frame.func is None and func.function not in m.building
    return bool(m.active) or is_at_top


def _missing(m: Machine, state: State, func: Func, param: ir.Param, arguments: Arguments) -> Value:
    for source in arguments.more_keywords:
        return containers.item(m, state, source, Const(param.name), site_of(func))
    if arguments.more_positional:
        return arguments.more_positional
    if func.marks and (supplied := m.hooks.supplied(m, state, func, param)):
        return supplied
    if isinstance(func.scope, scopes.Closure) and param.name in func.scope.defaults:
        return func.scope.defaults[param.name]
    # The defaults of an entry point say nothing about what its callers pass.
    if param.default and _has_caller(m, func):
        scope = func.owner.members if func.owner else func.scope
        return scopes.evaluate_in(m, scope, param.default)
    return Unknown(param.name, is_parameter=True)


def resolve(m: Machine, definition: Definition) -> Func:
    """A function as its name would give it: in its scope, with its decorators applied."""
    scope, owner = scopes.enclosing_scope(m, definition)
    node = definition.function

    def compute() -> Func:
        with m.scratch(Frame(definition.path, owner.members if owner else scope)) as state:
            found = define(m, state, node)
        return found if isinstance(found, Func) else plain

    plain = Func(node, scope, owner)
    return m.memo(("function", node), compute, plain)
