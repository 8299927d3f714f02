"""`for` and `while`."""

from __future__ import annotations

from itertools import pairwise

from stripelint.cache.memos import memoised
from stripelint.graph.values import (
    MAX_OPTIONS,
    UNKNOWN,
    Func,
    LoopItem,
    Object,
    Seq,
    Site,
    Term,
    Value,
    derived,
    is_code,
    text_of,
)
from stripelint.interpreter import (
    assignments,
    branches,
    containers,
    expressions,
    functions,
    statements,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Exit, Machine
from stripelint.interpreter.program import instructions
from stripelint.interpreter.state import ITEMS, RESUME, Resume, State, merge_alike
from stripelint.syntax import ir

MAX_UNROLLED = 24
MAX_ENTRIES = 64
MAX_ROUNDS = 6
"""How often a loop that empties a list goes round, if its body adds to that list."""


def for_(m: Machine, node: ir.For, states: list[State]) -> list[State]:
    site = m.site(node)
    groups: dict[Seq, list[State]] = {}
    finished: list[State] = []
    broken: list[State] = []
    for state in states:
        source = expressions.evaluate(m, state, node.source)
        if isinstance(source, Suspended):
            finished += _over_generator(m, node, source, state, broken)
        else:
            groups.setdefault(containers.elements(m, state, source, site), []).append(state)
    for items, current in groups.items():
        if _is_unrolled(m, items):
            for item in items.items:
                current = m.reduce(_iteration(m, node, item, current, broken), node.line)
            finished += current
        elif 1 < len(items.items) <= MAX_OPTIONS and all(map(is_code, items.items)):
            for item in items.items:
                one = Seq((item,), exact=False)
                current = m.reduce(_unknown_loop(m, node, one, current, broken), node.line)
            finished += current
        else:
            finished += _unknown_loop(m, node, items, current, broken)
    return statements.block(m, node.otherwise, finished) + broken


class Suspended(Value, frozen=True, eq=False):
    """A generator that a `for` is about to run."""

    func: Func
    arguments: Arguments
    site: Site


@memoised
def looped_over(function: ir.Function) -> frozenset[tuple[int, int]]:
    """Where the calls stand whose results go straight into a `for`."""
    return frozenset(
        (call.line, call.column)
        for call, loop in pairwise(instructions(function.body))
        if isinstance(call, ir.Call)
        and isinstance(loop, ir.For)
        and isinstance(loop.source, ir.Name)
        and loop.source.id == call.target
    )


def _over_generator(
    m: Machine, node: ir.For, source: Suspended, state: State, broken: list[State]
) -> list[State]:
    """Run the body at each `yield`. What leaves the loop does not go back into the generator."""
    frame, context, start = m.frame, m.context, Resume(state.variables, "")
    left: list[Exit] = []

    def outside(inner: State) -> dict[str, Value]:
        held = inner.variables.get(RESUME)
        return (held if isinstance(held, Resume) else start).variables.copy()

    def on_yield(inner: State, value: Value) -> list[State]:
        own, inner.variables = inner.variables, outside(inner)
        around = context._replace(loops=m.context.loops, atomic=m.context.atomic)
        with m.collecting() as exits, m.within(around, frame):
            done = _iteration(m, node, value, [inner], broken)
        left.extend(exits)
        for each in done:
            each.variables = {**own, RESUME: Resume(each.variables, "")}
        return done

    func, arguments, site = source.func, source.arguments, source.site
    exits = functions.enter(m, state.fork(), func, arguments, site, on_yield)
    if exits is None:
        lost = m.hooks.unfollowed(m, state, func, arguments, site) or UNKNOWN
        return _unknown_loop(m, node, containers.elements(m, state, lost, None), [state], broken)
    for each in exits:
        each.state.variables = outside(each.state)
    m.exits += [*left, *(each for each in exits if each.how == "raise")]
    return [each.state for each in exits if each.how != "raise"]


def _is_unrolled(m: Machine, items: Seq) -> bool:
    """A loop that builds, copies or goes through a table needs each element apart."""
    if m.run.fuel <= 0:
        return False
    if any(map(_is_named, items.items)) and len(items.items) <= MAX_ENTRIES:
        return items.exact or sum(not _is_named(each) for each in items.items) == 1
    is_table = m.run.is_scratch or any(map(_holds_code, items.items))
    return items.exact and (is_table or len(items.items) <= MAX_UNROLLED)


def _is_named(item: Value) -> bool:
    return isinstance(item, Seq) and len(item.items) == 2 and bool(text_of(item.items[0]))


def _holds_code(item: Value) -> bool:
    return any(map(is_code, item.items)) if isinstance(item, Seq) else is_code(item)


def _unknown_loop(
    m: Machine, node: ir.For, items: Seq, states: list[State], broken: list[State]
) -> list[State]:
    """Run the body once, for any element."""
    site, item = m.site(node), containers.any_of(items)
    if isinstance(item, Term) and item.op == "range" and _retries(node.body):
        with m.within(m.context._replace(attempt=site)):
            counter = derived(marks=[LoopItem(site)])
            done = _iteration(m, node, counter, states, broken)
            return _without_retried(done) if _may_give_up(node.body) else done
    skipped = [state.fork() for state in states]
    with m.within(m.context._replace(loops=(*m.context.loops, site))):
        item = containers.as_loop_item(item, site)
        done = _iteration(m, node, item, states, broken)
    # Different elements can take different branches, so what the branches set is seen together.
    return skipped + merge_alike(done)


def _iteration(
    m: Machine, node: ir.For, item: Value, states: list[State], broken: list[State]
) -> list[State]:
    for state in states:
        assignments.assign(m, state, node.target, item, m.site(node))
    return _loop_body(m, node.body, states, broken)


def while_(m: Machine, node: ir.While, states: list[State], rounds: int = 1) -> list[State]:
    entering, finished = branches.split(m, node.condition, states)
    broken: list[State] = []
    if _retries(node.body):
        with m.within(m.context._replace(attempt=m.site(node))):
            finished += _without_retried(_loop_body(m, node.body, entering, broken))
        return statements.block(m, node.otherwise, finished) + broken
    queues = (_queue(m, node, state) for state in entering)
    had = {item for queue in queues if queue for item in queue[1].items}
    again: list[State] = []
    for state in _loop_body(m, node.body, entering, broken):
        queue = _queue(m, node, state) if had and rounds < MAX_ROUNDS else None
        if queue and (items := queue[1]).items:
            # From a list that is not known exactly, the round has taken each element in turn.
            left = tuple(each for each in items.items if items.exact or each not in had)
            state.store(queue[0], ITEMS, Seq(left, items.exact or not left))
        (again if queue and queue[1].items else finished).append(state)
    later = while_(m, node, again, rounds + 1) if again else []
    return statements.block(m, node.otherwise, finished) + broken + later


def _queue(m: Machine, node: ir.While, state: State) -> tuple[Object, Seq] | None:
    """The list of the project's objects in `while pending:`, with what it holds."""
    tested = node.condition
    is_plain = isinstance(tested, ir.Thunk) and isinstance(tested.value, ir.Name | ir.Attr)
    if not (isinstance(tested, ir.Thunk) and is_plain) or tested.code:
        return None
    value = expressions.evaluate(m, state.fork(), tested.value)
    items = state.load(value, ITEMS)
    if isinstance(value, Object) and isinstance(items, Seq) and all(map(_holds_code, items.items)):
        return value, items
    return None


def _loop_body(
    m: Machine, body: list[ir.Instruction], states: list[State], broken: list[State]
) -> list[State]:
    with m.collecting() as exits:
        done = statements.block(m, body, states)
    for each in exits:
        if each.how in ("break", "continue"):
            (broken if each.how == "break" else done).append(each.state)
        else:
            m.exits.append(each)
    return done


def _retries(body: list[ir.Instruction]) -> bool:
    """Whether a loop looks like "try, and leave on success"."""
    return any(
        isinstance(node, ir.Try)
        and any(isinstance(last, ir.Return | ir.Jump) for last in (*node.body, *node.otherwise))
        for node in body
    )


def _may_give_up(body: list[ir.Instruction]) -> bool:
    """Whether a retry loop has a way out for its last attempt. If not, it just comes to its end."""
    tried = {each for node in body if isinstance(node, ir.Try) for each in instructions(node.body)}
    rest = (each for each in instructions(body) if each not in tried)
    return any(isinstance(each, ir.Raise | ir.If) for each in rest)


def _without_retried(done: list[State]) -> list[State]:
    """A failure that reaches the end of a retry loop is tried again, not passed over."""
    return [state for state in done if not state.faulted]
