"""Calls that are handed to a task queue or a thread."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.steps import (
    Cause,
    Gap,
    spelling,
)
from stripelint.graph.values import (
    NONE,
    Const,
    Func,
    Object,
    Partial,
    Payload,
    Ref,
    Seq,
    Site,
    Term,
    Unknown,
    Value,
    derived,
    is_true,
    options,
    term,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import (
    calls,
    classes,
    containers,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Block, Hooks, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import instructions, spellings
from stripelint.interpreter.state import State
from stripelint.libraries import effects, travel
from stripelint.libraries.queues import brokers, names, signals, systems
from stripelint.syntax import ir

_RUNS_NOW = {
    **dict.fromkeys(("to_thread", "run_in_threadpool", "run_sync"), 0),
    "run_in_executor": 1,
}
"""Wrappers that call the function at this position with the arguments after it."""
_RUNS_LATER = {
    **dict.fromkeys(
        ("add_task", "submit", "start_new_thread", "spawn", "start_background_task"), 0
    ),
    **dict.fromkeys(("add_job", "call_soon", "call_soon_threadsafe", "call_on_close"), 0),
    **dict.fromkeys(("BackgroundTask", "add_background_task", "spawn_callback", "add_callback"), 0),
    "call_later": 1,
}
_THREADS = frozenset(("threading.Thread", "multiprocessing.Process", "threading.Timer"))
_RETRY_DECORATORS = ("retry", "on_exception", "retrying")
_QUEUES_ON_CALL = frozenset(each.package for each in systems.TASK_QUEUES if each.queues_on_call)
_CHAINS = frozenset((each.package, name) for each in systems.TASK_QUEUES for name in each.chains)
_CHAIN = "|"


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    name = callee.last
    if name == "start" and callee.name.removesuffix("().start") in _THREADS:
        return _thread(m, state, callee, site)
    if callee.name == "celery.Task().retry":
        m.throw(state, Ref("Retry"))
        return []
    if (callee.package, name) in _CHAINS:
        return term(_CHAIN, *arguments.frozen(state).positional)
    if (answer := signals.call(m, state, callee, arguments, site)) is not None:
        return answer
    return hand_over(m, state, callee.receiver, name, arguments, site)


def _of_task(
    m: Machine,
    state: State,
    task: Func | Partial | Term,
    name: str,
    arguments: Arguments,
    site: Site,
) -> Answer | None:
    """`task.delay(...)` and its relatives."""
    if isinstance(task, Term) and not (task.op == _CHAIN and _links(task)):
        return None
    if name in systems.PACKED_SENDERS:
        return detach(m, state, Kind.ENQUEUE, task, _unpacked(m, state, arguments, 0), site)
    if name in systems.SENDERS or (isinstance(task, Term) and name == "run"):
        return detach(m, state, Kind.ENQUEUE, task, arguments, site)
    if name in systems.OPTIONS:
        return task
    if name in systems.SIGNATURES:
        return _signature(task, arguments)
    if name in systems.LOOKUPS:
        return _signature(task, _unpacked(m, state, arguments, 0))
    if name in systems.IN_PLACE:
        return calls.invoke(m, state, _undecorated(task), arguments, site)
    given = arguments.frozen(state).all()
    return None if any(map(travel.carries_event, given)) else derived(*given)


def _signature(task: Value, arguments: Arguments) -> Partial:
    return Partial(task, tuple(arguments.positional), tuple(arguments.keywords.items()))


def _called(
    m: Machine, state: State, task: Func | Term, arguments: Arguments, site: Site
) -> Value | None:
    is_sent = (
        (task.op == _CHAIN and bool(_links(task)))
        if isinstance(task, Term)
        else _undecorated(task) is not task
    )
    # With nothing active, it is the worker that calls.
    return detach(m, state, Kind.ENQUEUE, task, arguments, site) if is_sent and m.active else None


def _undecorated(task: Value) -> Value:
    if (
        isinstance(task, Func)
        and (mark := task.mark(*systems.DECORATORS))
        and mark.package in _QUEUES_ON_CALL
    ):
        return replace(task, marks=())
    return task


def hand_over(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    """A method, on anything, that takes a message, a function or a task's name."""
    if (answer := brokers.call_method(m, state, receiver, name, arguments, site)) is not None:
        return answer
    if (
        name.startswith(("delay", "apply_async"))
        and name in systems.SENDERS | systems.PACKED_SENDERS
    ):
        return detach(m, state, Kind.ENQUEUE, Const(spelling(receiver)), arguments, site)
    position = _RUNS_NOW.get(name) or _RUNS_LATER.get(name) or systems.SUBMITTERS.get(name, 0)
    target = arguments.get(position, "func", "fn", "f", "name")
    if target is None:
        return None
    rest = arguments.after(position + 1, "func", "fn", "f")
    if name in _RUNS_NOW:
        return calls.invoke(m, state, target, rest, site)
    is_packed = name == "send_task" or not {"args", "kwargs"}.isdisjoint(rest.keywords)
    if name in _RUNS_LATER and _may_be_work(m, options(target)[0]):
        return detach(
            m,
            state,
            Kind.BACKGROUND,
            Partial(target, (), ()) if isinstance(target, Unknown) else target,
            _unpacked(m, state, rest, 0) if is_packed else rest,
            site,
        )
    if name in systems.LOOKUPS and (task := names.task_named(m, target)):
        return _signature(task, _unpacked(m, state, rest, 0))
    if name not in systems.SUBMITTERS:
        return None
    if isinstance(target, Ref) and (actor := target.argument(None, "actor_name")):
        rest, is_packed = Arguments([], dict(target.keywords)), True
        target = actor
    target = names.task_named(m, target) or target
    return detach(
        m, state, Kind.ENQUEUE, target, _unpacked(m, state, rest, 0) if is_packed else rest, site
    )


def _may_be_work(m: Machine, target: Value) -> bool:
    """A method of an object of unknown class is, if the project has one of that name."""
    is_method = isinstance(target, Unknown) and target.path and m.project.defining(target.path[-1])
    return bool(is_method) or classes.is_callable(m, target)


def _thread(m: Machine, state: State, started: Ref, site: Site) -> Value:
    given = Arguments(list(started.args), dict(started.keywords))
    target = given.get(1, "target", "function") or NONE
    arguments = _unpacked(m, state, given, 2)
    if m.frame.func and _joins(m.frame.func.function):
        return calls.in_place(m, state, target, arguments, site)
    return detach(m, state, Kind.BACKGROUND, target, arguments, site)


def _joins(function: ir.Function) -> bool:
    """Whether a function waits for a thread. The `join` of strings and paths takes an argument."""
    return any(
        isinstance(node, ir.Call) and not node.args and next(spellings(node.callee), "") == "join"
        for node in instructions(function.body)
    )


def _unpacked(m: Machine, state: State, arguments: Arguments, position: int) -> Arguments:
    positional, keywords = arguments.get(position, "args"), arguments.get(position + 1, "kwargs")
    record = containers.entries(state, keywords or NONE)
    return Arguments(
        list(containers.elements(m, state, positional, None).items) if positional else [],
        {str(key): value for key, value in record.fields},
    )


def _links(target: Value) -> list[Func | Partial]:
    """The functions that sending something runs, in order."""
    if isinstance(target, Func | Partial):
        return [target]
    if isinstance(target, Object) and target.kind == "instance":
        return [Partial(target, (), ())]
    parts = (
        target.args
        if isinstance(target, Term) and target.op == _CHAIN
        else target.items
        if isinstance(target, Seq)
        else ()
    )
    return [link for part in parts for link in _links(part)]


def _function(task: Value) -> ir.Function | None:
    return _function(task.callee) if isinstance(task, Partial) else getattr(task, "function", None)


def detach(
    m: Machine, state: State, kind: Kind, target: Value, arguments: Arguments, site: Site
) -> Value:
    """Follow the work on a side branch: the request goes on without waiting for it."""
    chains = [links for each in options(target) if (links := _links(each))]
    first = _function(chains[0][0]) if chains else None
    label = first.name if first else text_of(target) or spelling(target) or "task"
    bound = (
        each
        for chain in chains
        for link in chain
        if isinstance(link, Partial)
        for each in (*link.args, *dict(link.keywords).values())
    )
    given = (*arguments.frozen(state).all(), *map(state.freeze, bound))
    effect = effects.external(m, state, kind, label, given, site)
    if (
        not chains
        and not names.is_dispatched(m, target)
        and any(map(travel.carries_event, (*given, target)))
    ):
        m.emit(state, Gap(site=site, cause=Cause.READER, name=label, args=given))
    context = m.context._replace(catches=frozenset(), atomic=(), detached=effect)
    if kind is Kind.ENQUEUE:
        # A queue runs a task again if it fails.
        context = context._replace(attempt=site)
    for chain in chains:
        with m.collecting(), m.within(context):
            outcomes = _run(m, state.fork(), kind, chain[0], arguments, None, site)
            for link in chain[1:]:
                outcomes = [
                    each
                    for after, result in outcomes
                    for each in _run(m, after, kind, link, Arguments(), result, site)
                ]
    return derived()


def _run(
    m: Machine,
    state: State,
    kind: Kind,
    task: Value,
    arguments: Arguments,
    earlier: Value | None,
    site: Site,
) -> Outcomes:
    """`earlier` is what the task before it in a chain returned."""
    while isinstance(task, Partial):
        arguments = arguments.preceded_by(*task.args)
        arguments.keywords, task = dict(task.keywords) | arguments.keywords, task.callee
    if kind is Kind.ENQUEUE and isinstance(task, Func):
        params = [
            p.name
            for p in task.function.params
            if p.kind == "positional"
            and not p.default
            and p.name not in ("self", *arguments.keywords)
        ]
        if len(params) > len(arguments.positional):
            if params[0] in systems.CONTEXTS:
                arguments = arguments.preceded_by(Unknown(params[0]))
            elif earlier:
                arguments = arguments.preceded_by(earlier)
        arguments = Arguments(
            [_serialised(each) for each in arguments.positional],
            {key: _serialised(each) for key, each in arguments.keywords.items()},
            arguments.more_positional,
            arguments.more_keywords,
        )
    return calls.invoke(m, state, _undecorated(task), arguments, site)


def _serialised(value: Value) -> Value:
    return replace(value, plain=True) if isinstance(value, Payload) else value


def _with_task_self(m: Machine, state: State, func: Func, arguments: Arguments) -> Arguments | None:
    """Celery passes a bound task itself as the first argument."""
    mark = func.mark(*systems.DECORATORS)
    if mark and is_true(mark.argument(None, "bind")):
        return arguments.preceded_by(Ref("celery.Task()"))
    return None


def _spawned(m: Machine, state: State, task: Value, arguments: Arguments, site: Site) -> Value:
    return detach(m, state, Kind.BACKGROUND, task, arguments, site)


def _retried(m: Machine, state: State, func: Func, body: Block) -> None:
    if retry := func.mark(*_RETRY_DECORATORS):
        m.context = m.context._replace(attempt=retry.site)


def register(hooks: Hooks) -> None:
    hooks.method.add(_of_task, Func, Partial, Term)
    hooks.call.add(_called, Func, Term)
    brokers.register(hooks)
    hooks.passed.add(_with_task_self)
    hooks.spawned.add(_spawned)
    hooks.around.add(_retried)
