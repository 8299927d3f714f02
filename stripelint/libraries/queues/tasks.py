"""Calls that are handed to a task queue or a thread."""

from __future__ import annotations

from functools import partial

from msgspec.structs import replace

from stripelint.graph.steps import (
    Cause,
    Done,
    Effect,
    Gap,
    path_of,
    spelling,
)
from stripelint.graph.values import (
    NONE,
    Bound,
    Class,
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
    coroutines,
    unwinding,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Block, Hooks, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import nodes, spellings
from stripelint.interpreter.state import State
from stripelint.libraries import effects, travel
from stripelint.libraries.queues import brokers, emitters, names, signals, systems
from stripelint.libraries.web import exchange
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
    **dict.fromkeys(("call_later", "run_in_executor"), 1),
    "start_soon": 0,
}
_OUTCOMES = ("result", "exception")
_GROUPS = frozenset(("create_task_group", "open_nursery"))
_THREADS = frozenset(("threading.Thread", "multiprocessing.Process", "threading.Timer"))
_RETRY_DECORATORS = ("retry", "on_exception", "retrying")
_QUEUES_ON_CALL = frozenset(each.package for each in systems.TASK_QUEUES if each.queues_on_call)
_CHAINS = frozenset((each.package, name) for each in systems.TASK_QUEUES for name in each.chains)
_PACKAGES = ("celery", "dramatiq")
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
    if emission := emitters.emitted(m, state, receiver, name, arguments):
        return _emit(m, state, emission, site)
    position = _RUNS_NOW.get(name) or _RUNS_LATER.get(name) or systems.SUBMITTERS.get(name, 0)
    target = arguments.get(position, "func", "fn", "f", "name")
    if target is None:
        return None
    rest = arguments.after(position + 1, "func", "fn", "f")
    if name == "submit" and _calls(m, "wait", "as_completed") and not _calls(m, *_OUTCOMES):
        # A future keeps its exception until it is asked.
        return unwinding.as_results(m, site, partial(calls.invoke, m, state, target, rest, site))
    if name in ("schedule", "schedule_sync") and receiver == exchange.RESPONSE:
        return _later(m, state, target, rest, site)
    if _is_waited_for(m, name):
        return calls.invoke(m, state, target, rest, site)
    is_packed = name == "send_task" or not {"args", "kwargs"}.isdisjoint(rest.keywords)
    if name in systems.STEPS and (step := _task(m, target)):
        given = _unpacked(m, state, rest, 0) if is_packed else Arguments(rest.positional)
        with m.within(m.context._replace(attempt=site)):
            return calls.invoke(m, state, step, given, site)
    if name in _RUNS_LATER and _may_be_work(m, options(target)[0]):
        return _later(m, state, target, _unpacked(m, state, rest, 0) if is_packed else rest, site)
    if name in systems.LOOKUPS and (task := names.task_named(m, target)):
        return _signature(task, _unpacked(m, state, rest, 0))
    if name not in systems.SUBMITTERS:
        return None
    if isinstance(target, Ref) and (actor := target.argument(None, "actor_name")):
        rest, is_packed = Arguments([], dict(target.keywords)), True
        target = actor
    target = _task(m, target) or target
    is_once = any(not systems.ONCE.isdisjoint(path_of(each)) for each in rest.keywords.values())
    if is_once and travel.carries_event(rest.get(None, "id") or NONE):
        m.emit(state, Effect(site=site, kind=Kind.CLAIM))
    return detach(
        m, state, Kind.ENQUEUE, target, _unpacked(m, state, rest, 0) if is_packed else rest, site
    )


def _emit(m: Machine, state: State, emission: emitters.Emission, site: Site) -> Outcomes:
    states, given = [state], emission.arguments
    for listener in emission.listeners:
        if emission.is_awaited:
            states = [
                after for s in states for after, _ in calls.invoke(m, s, listener, given, site)
            ]
        else:
            detach(m, state, Kind.BACKGROUND, listener, given, site)
    return [(each, derived()) for each in states]


def _task(m: Machine, given: Value) -> Func | None:
    """A task is given as its name, its function or its class. The worker has the instance."""
    task = names.task_named(m, given) or given
    cls = task if isinstance(task, Class) else classes.class_of(task)
    found = classes.method(m, cls, *systems.METHODS, "__call__") if cls else task
    if not isinstance(found, Func):
        return None
    owner = cls or found.owner
    if owner is None or found.receiver or found.mark("staticmethod"):
        return found
    return replace(found, receiver=task if isinstance(task, Object) else classes.unbuilt(owner))


def _inherited(
    m: Machine,
    state: State,
    cls: Class,
    subject: Value,
    name: str,
    arguments: Arguments,
    site: Site,
) -> Answer | None:
    """What a task that is a class gets from its queue, and a thread from `Thread`."""
    if name == "start" and classes.derives_from(m, cls, "Thread", "Process"):
        run = None if _calls(m, "join") else classes.special(m, subject, "run")
        return _later(m, state, run, Arguments(), site) if run else None
    if not any(base.package in _PACKAGES for base in classes.library_bases(m, cls)):
        return None
    if name == "retry":
        return call(m, state, Ref("celery.Task().retry"), arguments, site)
    task = _task(m, subject)
    return _of_task(m, state, task, name, arguments, site) if task else None


def _item(
    m: Machine, state: State, table: Ref, key: Value, site: Site, default: Value | None
) -> Value | None:
    """Celery's `app.tasks[name]`."""
    return _task(m, key) if table.package == "celery" and table.last == "tasks" else None


def _awaitable(
    m: Machine, state: State, method: Bound, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    """Modal's `task.spawn.aio(...)`."""
    return calls.invoke(m, state, method, arguments, site) if name == "aio" else None


def _may_be_work(m: Machine, target: Value) -> bool:
    """A method of an object of unknown class is, if the project has one of that name."""
    is_method = isinstance(target, Unknown) and target.path and m.project.defining(target.path[-1])
    return (
        bool(is_method)
        or classes.is_callable(m, target)
        or (isinstance(target, Bound) and bool(_links(target)))
    )


def _thread(m: Machine, state: State, started: Ref, site: Site) -> Value:
    given = Arguments(list(started.args), dict(started.keywords))
    target = given.get(1, "target", "function") or NONE
    arguments = _unpacked(m, state, given, 2)
    if _calls(m, "join"):
        return calls.in_place(m, state, target, arguments, site)
    return detach(m, state, Kind.BACKGROUND, target, arguments, site)


def _calls(m: Machine, *waits: str) -> bool:
    """Whether the current function waits. The `join` of strings and paths takes an argument."""
    return any(
        isinstance(node, ir.Call)
        and (name := next(spellings(node.callee), "")) in waits
        and not (node.args and name == "join")
        for node in nodes(m.frame.func.function.body if m.frame.func else [])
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
    if isinstance(target, Bound) and target.name in systems.IN_PLACE:
        return _links(_undecorated(target.receiver))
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
    context = m.context._replace(catches=frozenset(), atomic=(), is_deferred=False, detached=effect)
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
            for after, _ in outcomes if kind is Kind.ENQUEUE else ():
                m.emit(after, Done(site=site))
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
        base = mark.argument(None, "base")
        is_named = any("task_id" in each.func.function.words for each in m.active)
        task = Ref("celery.Task()", keywords=(("task_id", derived()),) if is_named else ())
        return arguments.preceded_by(classes.unbuilt(base) if isinstance(base, Class) else task)
    return None


def _spawned(
    m: Machine, state: State, task: Value, arguments: Arguments, site: Site
) -> Value | None:
    position = _RUNS_NOW.get(task.last) if isinstance(task, Ref) else None
    if position is not None and (inner := arguments.get(position)):
        task, arguments = inner, arguments.after(position + 1)
    is_work = any(_may_be_work(m, each) for each in options(task))
    return _later(m, state, task, arguments, site) if is_work else None


def _later(m: Machine, state: State, task: Value, arguments: Arguments, site: Site) -> Value:
    target = Partial(task, (), ()) if isinstance(task, Unknown) else task
    return detach(m, state, Kind.BACKGROUND, target, arguments, site)


def _is_waited_for(m: Machine, name: str) -> bool:
    """Whether the function that is handed to this method has ended before the response."""
    if name == "submit":
        return _calls(m, "result", "wait", "as_completed")
    if name == "start_soon":
        return any(not _GROUPS.isdisjoint(each.func.function.words) for each in m.active)
    if name == "run_in_executor" and m.frame.func and m.call:
        return not coroutines.is_dropped(m.frame.func.function, m.call)
    return name in _RUNS_NOW


def _retried(m: Machine, state: State, func: Func, body: Block) -> None:
    if retry := func.mark(*_RETRY_DECORATORS):
        m.context = m.context._replace(attempt=retry.site)


def register(hooks: Hooks) -> None:
    hooks.method.add(_of_task, Func, Partial, Term)
    hooks.call.add(_called, Func, Term)
    hooks.method.add(_awaitable, Bound)
    hooks.inherited.add(_inherited)
    hooks.item.add(_item, Ref)
    brokers.register(hooks)
    hooks.passed.add(_with_task_self)
    hooks.spawned.add(_spawned)
    hooks.around.add(_retried)
