"""`raise`, `try` and `with`: the paths that exceptions take."""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

from msgspec.structs import replace

from stripelint.cache.memos import memoised
from stripelint.graph.steps import Catch
from stripelint.graph.values import (
    ANY_EXCEPTION,
    NONE,
    UNKNOWN,
    Caught,
    Class,
    Const,
    Func,
    Object,
    Partial,
    Ref,
    Seq,
    Site,
    Term,
    Union,
    Unknown,
    Value,
    options,
)
from stripelint.interpreter import (
    assignments,
    branches,
    calls,
    classes,
    expressions,
    functions,
    statements,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Exit, How, Machine
from stripelint.interpreter.program import instructions, spellings
from stripelint.interpreter.state import RESUME, Resume, State
from stripelint.syntax import ir

_ENTERS = ("enter_context", "enter_async_context")
_HANDLING = "$handling"
_FELL_THROUGH = "end"


def raise_(m: Machine, state: State, node: ir.Raise) -> None:
    if node.value:
        value = expressions.evaluate(m, state, node.value)
    else:
        value = state.variables.get(_HANDLING, Caught(ANY_EXCEPTION))
    for option in options(value):
        m.throw(state.fork(), option)


def lineage(m: Machine, exception: Value) -> tuple[str, ...]:
    """The names of the clauses that catch an exception."""
    match exception:
        case Caught():
            return exception.lineage
        case Object(cls=Class() as cls) | (Class() as cls):
            own = (each.name for each in classes.ancestry(m, cls))
            bases = classes.library_bases(m, cls)
            return (
                *own,
                *(n for base in bases for n in m.hooks.lineage(base.last)),
                *ANY_EXCEPTION,
            )
        case Ref():
            return m.hooks.lineage(exception.last)
    return ANY_EXCEPTION


def try_(m: Machine, node: ir.Try, states: list[State]) -> list[State]:
    if not node.final:
        return _try_except(m, node, states)
    if isinstance(last := node.final[-1], ir.Return):
        node = _ending_exceptions(node, last)
    return _protect(
        m,
        lambda: _try_except(m, node, states),
        lambda state, _: statements.block(m, node.final, [state]),
    )


@memoised
def _ending_exceptions(node: ir.Try, last: ir.Return) -> ir.Try:
    """A `return` in `finally` ends any exception, as an empty clause would."""
    clause = ir.Except(last.line, last.column, None, None, [])
    return replace(node, body=[replace(node, final=[])], handlers=[clause], otherwise=[])


def _try_except(m: Machine, node: ir.Try, states: list[State]) -> list[State]:
    clauses = [_clause_names(m, states[0], handler) for handler in node.handlers]
    catches = m.context.catches.union(*clauses)
    tries = (*m.context.tries, m.site(node)) if clauses else m.context.tries
    with m.collecting() as exits, m.within(m.context._replace(catches=catches, tries=tries)):
        done = statements.block(m, node.body, states)
    # A clause for something that is not injected, such as a `KeyError`, is entered from the end
    # of the body, so that it seems to skip none of the guards there.
    finished = done or [each.state for each in exits if each.how == "return"]
    spare = next((state.fork() for state in reversed(finished) if not state.faulted), None)
    done = statements.block(m, node.otherwise, done)
    for handler, names in zip(node.handlers, clauses, strict=True):
        caught = [each for each in exits if each.how == "raise" and _matches(m, names, each.value)]
        exits[:] = [each for each in exits if not any(each is other for other in caught)]
        if not caught and spare and not m.run.is_scratch and set(names).isdisjoint(ANY_EXCEPTION):
            caught = [Exit("raise", spare.fork(), Caught(m.hooks.lineage(names[0])))]
        done += _handle(m, node, handler, names, caught)
    m.exits += exits
    return done


def _handle(
    m: Machine, node: ir.Placed, handler: ir.Except, names: tuple[str, ...], caught: list[Exit]
) -> list[State]:
    for each in caught:
        each.state.variables[_HANDLING] = each.value
        if handler.name:
            each.state.variables[handler.name] = each.value
    states = m.reduce([each.state for each in caught], handler.line)
    for state in states:
        m.emit(state, Catch(site=m.site(handler), names=names, statement=m.site(node)))
    return statements.block(m, handler.body, states)


def _clause_names(m: Machine, state: State, handler: ir.Except) -> tuple[str, ...]:
    if handler.types is None:
        return ("BaseException",)
    return _class_names(state.freeze(expressions.force(m, state.fork(), handler.types))) or ("?",)


def _class_names(value: Value) -> tuple[str, ...]:
    match value:
        case Seq(items=parts) | Union(options=parts):
            return tuple(name for part in parts for name in _class_names(part))
        case Class():
            return (value.name,)
        case Ref():
            return (value.last,)
        case Unknown():
            return value.path[-1:] or (value.name,)
    return ()


def _matches(m: Machine, names: tuple[str, ...], exception: Value) -> bool:
    return not set(names).isdisjoint(lineage(m, exception))


def _protect(
    m: Machine, body: Callable[[], list[State]], leave: Callable[[State, Value | None], list[State]]
) -> list[State]:
    """Run `leave` on every path out of `body`, telling it which exception is passing."""
    catches = m.context.catches | {"BaseException"}
    with m.collecting() as exits, m.within(m.context._replace(catches=catches)):
        done = body()
    for each in _merged(m, exits):
        raised = each.value if each.how == "raise" else None
        m.exits += [each._replace(state=s) for s in leave(each.state, raised)]
    return [after for state in m.reduce(done, 0) for after in leave(state, None)]


def _merged(m: Machine, exits: list[Exit]) -> list[Exit]:
    groups: dict[tuple[How, Value], list[State]] = {}
    for each in exits:
        groups.setdefault((each.how, each.value), []).append(each.state)
    return [
        Exit(how, state, value)
        for (how, value), states in groups.items()
        for state in m.reduce(states, 0)
    ]


def as_results(m: Machine, site: Site, call: Callable[[], Outcomes]) -> Outcomes:
    """Make a call whose exception is handed back as its result."""
    catches, tries = m.context.catches | {"Exception"}, (*m.context.tries, site)
    with m.collecting() as exits, m.within(m.context._replace(catches=catches, tries=tries)):
        outcomes = call()
    for each in exits:
        m.emit(each.state, Catch(site=site, names=("Exception",), statement=site))
    return outcomes + [(each.state, each.value) for each in exits]


def with_(m: Machine, node: ir.With, states: list[State]) -> list[State]:
    done: list[State] = []
    for state in states:
        manager = options(expressions.evaluate(m, state, node.manager))[-1]
        done += _with(m, node, state, manager)
    return done


def _with(m: Machine, node: ir.With, state: State, manager: Value) -> list[State]:
    site = m.site(node)

    def body(state: State, value: Value) -> list[State]:
        if node.target:
            assignments.assign(m, state, node.target, value, site)
        is_stack = isinstance(value, Ref) and value.last.endswith("ExitStack")
        return statements.block(m, _stacked(node) if is_stack else node.body, [state])

    match manager:
        case Partial(callee=Func() as func) if func.function.is_generator:
            arguments = Arguments(list(manager.args), dict(manager.keywords))
            return _with_generator(m, state, func, arguments, site, body)
        case Object(cls=Class() as cls) if enter := classes.method(
            m, cls, "__enter__", "__aenter__"
        ):
            return _with_instance(m, state, manager, enter.function.name, site, body)
        case Ref(name="contextlib.closing()", args=(inner,)):
            # What it wraps is not entered: a connection does not commit at the end.
            return body(state, inner)
        case Ref(name="contextlib.suppress()"):
            clause = ir.Except(node.line, node.column, None, None, [])
            return _suppress(m, clause, _class_names(Seq(manager.args)), lambda: body(state, NONE))
    done = m.hooks.manage(m, state, manager, site, lambda inner: body(inner, manager))
    return body(state, manager) if done is None else done


@memoised
def _stacked(node: ir.With) -> list[ir.Instruction]:
    """The body of `with ExitStack()`, with a `with` round all that follows each entering."""
    code: list[ir.Instruction] = []
    for each in reversed(node.body):
        if isinstance(each, ir.Call) and next(spellings(each.callee), "") in _ENTERS and each.args:
            code = [ir.With(each.line, each.column, each.args[0], ir.Name(each.target), code)]
        else:
            code = [each, *code]
    return code


def _suppress(
    m: Machine, clause: ir.Except, names: tuple[str, ...], body: Callable[[], list[State]]
) -> list[State]:
    catches, tries = m.context.catches.union(names), (*m.context.tries, m.site(clause))
    with m.collecting() as exits, m.within(m.context._replace(catches=catches, tries=tries)):
        done = body()
    caught: list[Exit] = []
    for each in exits:
        (caught if each.how == "raise" and _matches(m, names, each.value) else m.exits).append(each)
    return done + _handle(m, clause, clause, names, caught)


def _with_instance(
    m: Machine,
    state: State,
    manager: Object,
    enter: str,
    site: Site,
    body: Callable[[State, Value], list[State]],
) -> list[State]:
    name = enter.replace("enter", "exit")
    method = classes.method(m, manager.cls, name) if manager.cls else None
    clause = functions.site_of(method) if method and _may_swallow(method.function) else None
    swallowed: list[State] = []

    def leave(state: State, raised: Value | None) -> list[State]:
        caught = (Caught(lineage(m, raised)),) if raised else ()
        error = Ref("builtins.Exception()", sources=caught) if raised else NONE
        going_on: list[State] = []
        for after, said in calls.call_method(m, state, manager, name, Arguments([error] * 3), site):
            # What another manager's `__exit__` returns is not known to be true.
            if not (raised and clause and isinstance(said, Const | Term)):
                going_on.append(after)
                continue
            stopped, passing = branches.on_value(m, after, said, clause)
            for each in stopped:
                m.emit(each, Catch(site=clause, names=ANY_EXCEPTION, statement=site))
            swallowed.extend(stopped)
            going_on += passing
        return going_on

    def run() -> list[State]:
        with m.within(m.context._replace(tries=(*m.context.tries, *([site] if clause else [])))):
            return [after for inner, value in entered for after in body(inner, value)]

    entered = calls.call_method(m, state, manager, enter, Arguments(), site)
    return _protect(m, run, leave) + swallowed


def _may_swallow(method: ir.Function) -> bool:
    """Whether an `__exit__` can return something true, which stops the exception."""
    return any(
        isinstance(node, ir.Return) and node.value and getattr(node.value, "value", True)
        for node in instructions(method.body)
    )


def _with_generator(
    m: Machine,
    state: State,
    func: Func,
    arguments: Arguments,
    site: Site,
    body: Callable[[State, Value], list[State]],
) -> list[State]:
    """Run the body of a `with` at the `yield` of its context manager."""
    frame, context, variables = m.frame, m.context, state.variables

    def on_yield(inner: State, value: Value) -> list[State]:
        own, inner.variables = inner.variables, variables.copy()
        around = context._replace(
            catches=m.context.catches, tries=m.context.tries, atomic=m.context.atomic
        )
        with m.collecting() as exits, m.within(around, frame):
            done = body(inner, value)
        endings = [(_FELL_THROUGH, each, cast(Value, NONE)) for each in done]
        resumed = []
        for how, each, result in [*endings, *exits]:
            ending = _FELL_THROUGH if how == "raise" else how
            each.variables = {**own, RESUME: Resume(each.variables, ending, result)}
            if how == "raise":
                m.throw(each, result)
            else:
                resumed.append(each)
        return resumed

    exits = functions.enter(m, state.fork(), func, arguments, site, on_yield)
    if exits is None:
        return body(state, m.hooks.unfollowed(m, state, func, arguments, site) or UNKNOWN)
    done: list[State] = []
    for each in exits:
        resume = each.state.variables.get(RESUME)
        if not isinstance(resume, Resume):
            resume = Resume(variables, _FELL_THROUGH)
        each.state.variables = resume.variables.copy()
        if each.how == "raise":
            m.exits.append(each)
        elif resume.how == _FELL_THROUGH:
            done.append(each.state)
        else:
            m.exits.append(Exit(cast(How, resume.how), each.state, resume.value))
    return done
