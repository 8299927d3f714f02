"""Work that is handed to a queue, a thread or a signal."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from stripelint.graph.values import (
    NONE,
    Const,
    Func,
    Partial,
    Payload,
    Ref,
    Site,
    Unknown,
    Value,
    derived,
    is_true,
    options,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import calls, containers, functions, namesakes, scopes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Block, Hooks, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import instructions, spellings
from stripelint.interpreter.state import State
from stripelint.libraries import effects
from stripelint.syntax import ir

RUNS_NOW = {
    **dict.fromkeys(("to_thread", "run_in_threadpool", "run_sync", "on_commit"), 0),
    "run_in_executor": 1,
}
"""Wrappers that call the function at this position with the arguments after it."""

RUNS_LATER = frozenset(("add_task", "submit", "start_new_thread", "spawn", "start_background_task"))
THREADS = frozenset(("threading.Thread", "multiprocessing.Process", "threading.Timer"))

TASK_DECORATORS = frozenset("task shared_task actor job db_task periodic_task background".split())
TASK_SENDERS = frozenset("delay delay_on_commit send kiq defer defer_async enqueue".split())
TASK_SENDERS_WITH_OPTIONS = frozenset(("apply_async", "send_with_options", "apply_async_on_commit"))
QUEUE_METHODS = frozenset("enqueue enqueue_job send_task async_task enqueue_call".split())
CLOUD_QUEUES = frozenset("send_message publish put_events invoke start_execution".split())
RETRY_DECORATORS = ("retry", "on_exception", "retrying")


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    name = callee.last
    if name == "start" and callee.name.removesuffix("().start") in THREADS:
        return thread(m, state, callee, site)
    if callee.package in ("boto3", "google") and name in CLOUD_QUEUES:
        return detach(m, state, Kind.ENQUEUE, Const(name), arguments, site)
    if name in ("send", "send_robust") and callee.name.endswith(
        (f"Signal().{name}", f"signal().{name}")
    ):
        return send_signal(m, state, callee.receiver, arguments, site)
    if callee.name == "celery.Task().retry":
        m.throw(state, Ref("Retry"))
        return []
    return hand_over(m, state, callee.receiver.last, name, arguments, site)


def call_method(
    m: Machine, state: State, task: Func | Partial, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    """`task.delay(...)` and its relatives."""
    if name in TASK_SENDERS_WITH_OPTIONS:
        return detach(m, state, Kind.ENQUEUE, task, _unpacked(m, state, arguments, 0), site)
    if name in TASK_SENDERS:
        return detach(m, state, Kind.ENQUEUE, task, arguments, site)
    if name in ("s", "si"):
        return Partial(task, tuple(arguments.positional), tuple(arguments.keywords.items()))
    if name in ("run", "fn", "__wrapped__"):
        return calls.invoke(m, state, task, arguments, site)
    return derived(*arguments.frozen(state).all())


def hand_over(
    m: Machine, state: State, receiver: str, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    """A method, on anything, that takes a function or a task's name to run."""
    if name == "delay" or name in TASK_SENDERS_WITH_OPTIONS:
        return detach(m, state, Kind.ENQUEUE, Const(receiver), arguments, site)
    position = RUNS_NOW.get(name, 0)
    target = arguments.get(position, "func", "fn")
    rest = arguments.after(position + 1, "func", "fn")
    if target is None:
        return None
    if name in RUNS_NOW:
        return calls.invoke(m, state, target, rest, site)
    if name in RUNS_LATER and isinstance(options(target)[0], Func | Partial):
        return detach(m, state, Kind.BACKGROUND, target, rest, site)
    if name in QUEUE_METHODS:
        if label := text_of(target):
            target = namesakes.function_named(m, label.rpartition(".")[2]) or target
            if (
                isinstance(target, Func)
                and target.function.params[:1]
                and target.function.params[0].name == "ctx"
            ):
                rest = rest.preceded_by(Unknown("ctx"))
        if "args" in rest.keywords or name == "send_task":
            rest = _unpacked(m, state, rest, 0)
        return detach(m, state, Kind.ENQUEUE, target, rest, site)
    return None


def thread(m: Machine, state: State, started: Ref, site: Site) -> Value:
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


def detach(
    m: Machine, state: State, kind: Kind, target: Value, arguments: Arguments, site: Site
) -> Value:
    """Follow the work on a side branch: the request goes on without waiting for it."""
    callee = target.callee if isinstance(target, Partial) else target
    label = callee.function.name if isinstance(callee, Func) else text_of(callee) or ""
    effect = effects.external(m, state, kind, label, arguments.frozen(state).all(), site)
    task = options(callee)[0]
    # What a task queues in turn is seldom about the payment, and there can be no end to it.
    if not isinstance(task, Func) or (m.context.detached and task.function not in m.run.focus):
        return derived()
    context = m.context._replace(catches=frozenset(), atomic=False, detached=effect)
    if kind is Kind.ENQUEUE:
        # A queue serialises what it is given, and runs a task again if it fails.
        context = context._replace(attempt=site)
        arguments = Arguments(
            [_serialised(each) for each in arguments.positional],
            {key: _serialised(each) for key, each in arguments.keywords.items()},
        )
    with m.collecting(), m.within(context):
        calls.invoke(m, state.fork(), target, arguments, site)
    return derived()


def _serialised(value: Value) -> Value:
    return replace(value, plain=True) if isinstance(value, Payload) else value


def _with_task_self(m: Machine, state: State, func: Func, arguments: Arguments) -> Arguments | None:
    """Celery passes a bound task itself as the first argument."""
    mark = func.mark(*TASK_DECORATORS)
    if mark and is_true(mark.argument(None, "bind")):
        return arguments.preceded_by(Ref("celery.Task()"))
    return None


def send_signal(
    m: Machine, state: State, signal: Ref, arguments: Arguments, site: Site
) -> Outcomes:
    """Call the functions that receive a Django or blinker signal."""
    outcomes: Outcomes = [(state, NONE)]
    for receiver in m.memo(("receivers", signal), lambda: _receivers(m, signal), []):
        given = Arguments(
            [arguments.get(0, "sender") or NONE], arguments.after(0, "sender").keywords
        )
        outcomes = [each for s, _ in outcomes for each in calls.invoke(m, s, receiver, given, site)]
    return outcomes


def _receivers(m: Machine, signal: Ref) -> list[Func]:
    if signal.site is None:
        return []
    namespace = scopes.namespace_of(m, signal.site.path)
    names = {
        name
        for name, units in namespace.binders.items()
        if any(node.line == signal.site.line for unit in units for node in unit.code)
    }
    found = []
    for path in sorted({path for name in names for path in m.project.containing(name)}):
        for definition in m.program.definitions(path):
            if definition.function.decorators and not names.isdisjoint(definition.function.words):
                func = functions.resolve(m, definition)
                if any(signal.site in _signals_of(mark) for mark in func.marks):
                    found.append(func)
        found += _connected(m, path, names)
    return found


def _connected(m: Machine, path: str, signals: set[str]) -> Iterator[Func]:
    """The functions that a module passes to `signal.connect(...)`."""
    namespace = scopes.namespace_of(m, path)
    for node in (node for unit in namespace.units for node in unit.code):
        spelled = list(spellings(node.callee)) if isinstance(node, ir.Call) and node.args else []
        if isinstance(node, ir.Call) and spelled[:1] == ["connect"] and signals & set(spelled):
            thunk = ir.Thunk(node.line, node.column, [], node.args[0])
            if isinstance(func := scopes.evaluate_in(m, namespace, thunk), Func):
                yield func


def _signals_of(mark: Ref) -> list[Site | None]:
    given = [each for arg in mark.args for each in getattr(arg, "items", (arg,))]
    return [mark.site, *(each.site for each in given if isinstance(each, Ref))]


def _spawned(m: Machine, state: State, task: Func, arguments: Arguments, site: Site) -> Value:
    return detach(m, state, Kind.BACKGROUND, task, arguments, site)


def _retried(m: Machine, state: State, func: Func, body: Block) -> None:
    if retry := func.mark(*RETRY_DECORATORS):
        m.context = m.context._replace(attempt=retry.site)


def register(hooks: Hooks) -> None:
    hooks.method.add(call_method, Func, Partial)
    hooks.passed.add(_with_task_self)
    hooks.spawned.add(_spawned)
    hooks.around.add(_retried)
