"""The interpreter's registers: where it is, what it has recorded, and what it may still spend."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypeVar, cast

from stripelint.cache.trail import TANGLE
from stripelint.declarations import Declarations
from stripelint.graph.steps import Context, Failure, Inbox, Step, Usage, Use
from stripelint.graph.values import (
    NONE,
    Caught,
    Class,
    Const,
    Func,
    Key,
    Object,
    Partial,
    Payload,
    Seq,
    Site,
    Truncated,
    Value,
)
from stripelint.interpreter import state as states
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks, Outcomes
from stripelint.interpreter.memos import Cycles, Memo
from stripelint.interpreter.program import Program
from stripelint.interpreter.scenario import Scenarios
from stripelint.interpreter.state import ITEMS, SHARED, State
from stripelint.syntax import ir

if TYPE_CHECKING:
    from stripelint.interpreter.scopes import Scope
    from stripelint.interpreter.summaries import Summary

S = TypeVar("S", bound=Step)
T = TypeVar("T")

How: TypeAlias = Literal["return", "raise", "break", "continue"]

MAX_STATES = 10
MIN_STATES = 4
"""How many paths stay apart in a call that is itself being made on several."""
PRECISE_STEPS = 600
"""After this many steps, a run keeps fewer paths apart, so as to get to its end."""
SCRATCH_FUEL = 3_000
MAX_PENDING = 400
"""How long a chain of aliases and re-exports is followed."""


class Exit(NamedTuple):
    """A path that leaves its block early."""

    how: How
    state: State
    value: Value = NONE


class Activation(NamedTuple):
    func: Func
    arguments: Arguments


class Assignment(NamedTuple):
    subject: Value | None
    """`None` for a global."""
    name: Key
    value: Value


class Home(NamedTuple):
    """The module-level or class-level name that keeps an object alive between requests."""

    path: str
    names: tuple[str, ...]
    """What other code would call it."""
    root: Value


@dataclass(slots=True)
class Frame:
    path: str
    scope: Scope
    """Where names that are not in the state's variables are looked up."""
    func: Func | None = None
    cells: dict[str, Value] | None = None
    """The latest value of each variable, for the closures made here."""
    on_yield: Callable[[State, Value], list[State]] | None = None
    is_free: bool = False
    """Whether its instructions cost no fuel."""
    name: str = field(init=False)

    def __post_init__(self) -> None:
        self.name = self.func.function.qualname if self.func else ""


@dataclass(eq=False, slots=True)
class Run:
    """What one pass over one entry point records."""

    scenarios: Scenarios
    fuel: int
    reserve: int = 0
    """The fuel that is kept for calls that lead to Stripe, or are handed its data."""
    allowance: int = 0
    """The fuel that is added if it turns out to handle deliveries."""
    is_webhook: bool = False
    is_scratch: bool = False
    assigned: list[Assignment] | None = None
    """What start-up code puts in attributes, items and globals, where that is being looked for."""
    summaries: dict[Hashable, Summary] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    files: set[str] = field(default_factory=set)
    entered: set[ir.Function] = field(default_factory=set)
    merged: tuple[Value, tuple[Step, ...], Outcomes] | None = None
    """The last call whose paths were joined within an expression: its value, its end, and they."""
    focus: Container[ir.Function] = ()
    """The functions that are known to lead to Stripe."""
    event: Payload | None = None
    """The event that a worker was started for."""
    origins: dict[Site, Step] = field(default_factory=dict)
    """The first step to make an event at each place, so that all paths share one `Payload`."""
    inboxes: dict[str, Inbox] = field(default_factory=dict)
    """By the key of their resource."""
    functions: int = 0
    """How many it has entered, layers aside."""
    reads_signature: bool = False
    parsers: dict[str, Site] = field(default_factory=dict)
    """The SDK's functions that make its event of the body, and where each is called."""
    takes_event: bool = False
    """Whether it treats what it was sent as one of Stripe's events, checked or not."""
    leaves_path_to_caller: bool = False
    """Whether it sends a request to Stripe's API, at a path that is not known."""
    truncations: list[tuple[Truncated, str]] = field(default_factory=list)
    """Each number that is cut short on its way to cents, with the name that it is given."""

    def end(self) -> None:
        """Drop what only the interpreter needs. Of the fuel, keep only whether some is left."""
        self.summaries, self.merged, self.focus = {}, None, ()
        self.fuel, self.reserve, self.allowance = int(self.fuel > 0), 0, 0


class Machine:
    run: Run
    frame: Frame

    def __init__(self, program: Program, declarations: Declarations, hooks: Hooks) -> None:
        self.program = program
        self.project = program.project
        self.trail = program.trail
        self.declarations = declarations
        self.hooks = hooks
        self.context = Context()
        self.exits: list[Exit] = []
        self.active: list[Activation] = []
        self.copies = 1
        """On how many paths the current call is being made, counting those of its callers."""
        self.call: ir.Call | None = None
        """The instruction that is being run, for a gap to take its name from."""
        self.homes: dict[Object, Home] = {}
        self.attributes: dict[Func, dict[Key, Value]] = {}
        """What decorators have put on functions."""
        self.enums: dict[Class, int] = {}
        """Their members are held as their values. Each has a bit on the trail, for who used one."""
        self.registering = 0
        """How many decorators and class hooks are being applied."""
        self.building: set[ir.Function] = set()
        """The initialisers that are being run for instances made out of sight."""
        self.run = _scratch_run()
        self._memo: dict[Hashable, Memo] = {}
        self._sites: dict[ir.Placed, Site] = {}
        self._file_sets: dict[frozenset[str], frozenset[str]] = {}
        self._pending: dict[Hashable, int] = {}
        self.cycles = Cycles(self.trail.bit(TANGLE))

    def site(self, node: ir.Placed) -> Site:
        frame, site = self.frame, self._sites.get(node)
        if site is None or site.function is not frame.name or site.path is not frame.path:
            site = self._sites[node] = Site(frame.path, node.line, node.column, frame.name)
        return site

    def emit(self, state: State, step: S) -> S:
        step.context, step.before, step.order = self.context, state.last, len(self.run.steps)
        self.run.steps.append(step)
        state.last = (step,)
        return step

    def use(self, how: Usage, subject: Value, name: str, site: Site) -> None:
        self.run.uses.append(Use(how, subject, name, site, self.context))

    def show(self, state: State, how: Usage, subject: Value, name: str, site: Site) -> None:
        """A use that puts a value before some reader, in a log or a response."""
        self.run.uses.append(Use(how, state.freeze(subject), name, site, self.context, state.last))

    def notice_webhook(self) -> None:
        """The entry point handles deliveries, so it is worth following much further."""
        run = self.run
        if not (run.is_webhook or run.is_scratch):
            run.is_webhook = True
            run.fuel += run.allowance
            run.reserve = run.fuel // 4

    def throw(self, state: State, exception: Value) -> None:
        self.exits.append(Exit("raise", state, exception))

    def may_fail(
        self,
        state: State,
        step: Step,
        reason: Literal["fault", "conflict", "rejected"],
        lineage: tuple[str, ...],
    ) -> None:
        """Start the path on which `step`, about to be emitted, raises instead.

        An exception that nothing could catch ends the request with an error, so it needs no path.
        """
        is_long = len(self.run.steps) >= PRECISE_STEPS
        has_failed = (state.faulted and reason == "fault") or (
            is_long and (state.faulted or state.diverted)
        )
        if has_failed or self.context.catches.isdisjoint(lineage):
            return
        failed = state.fork()
        self.emit(failed, Failure(site=step.site, step=step, reason=reason))
        if reason == "fault":
            failed.faulted = True
        else:
            failed.diverted = True
        self.throw(failed, Caught(lineage))

    def reduce(self, current: list[State], line: int) -> list[State]:
        if len(current) < 2:
            return current
        last_read = self.frame.func.function.last_read if self.frame.func else {}
        if len(self.run.steps) < PRECISE_STEPS:
            limit = max(MIN_STATES, MAX_STATES // self.copies)
        else:
            limit = len({each.facts for each in current}) + (self.copies < MIN_STATES)
        live = [name for name, last in last_read.items() if last >= line]
        return states.reduce(current, live, limit if self.run.fuel > 0 else 1)

    def reduce_exits(self, exits: list[Exit]) -> list[Exit]:
        """Merge the ways out of a function that its caller could not tell apart."""
        if len(exits) < 2:
            return exits
        groups: dict[Hashable, list[Exit]] = {}
        for each in exits:
            mark = each.value if each.how == "raise" else states.describe(each.value)
            flags = each.state.flags if each.how == "return" else None
            groups.setdefault((each.how, each.state.facts, flags, mark), []).append(each)
        return [group[0] if len(group) == 1 else _merged(group) for group in groups.values()]

    @contextmanager
    def collecting(self) -> Iterator[list[Exit]]:
        """Hold back the paths that leave early, for the caller to deal with or pass on."""
        outer, self.exits = self.exits, []
        try:
            yield self.exits
        finally:
            self.exits = outer

    @contextmanager
    def within(self, context: Context, frame: Frame | None = None) -> Iterator[None]:
        outer = self.context, self.frame
        self.context, self.frame = context, frame or self.frame
        try:
            yield
        finally:
            self.context, self.frame = outer

    @contextmanager
    def running(self, run: Run, frame: Frame) -> Iterator[None]:
        outer = self.run, getattr(self, "frame", frame), self.context, self.exits, self.active
        counts = self.copies, self.registering, self.call
        self.run, self.frame, self.context, self.exits, self.active = run, frame, Context(), [], []
        self.copies, self.registering = 1, 0
        try:
            yield
        finally:
            self.run, self.frame, self.context, self.exits, self.active = outer
            self.copies, self.registering, self.call = counts

    @contextmanager
    def scratch(self, frame: Frame, filling: Home | None = None) -> Iterator[State]:
        """Run code as if at import time: off the graph, and with lasting changes to new objects.

        One that already has a home changes only while that home is being filled. So what an entry
        point sees does not depend on which others were run before it.
        """
        run, state = _scratch_run(), State(())
        with self.running(run, frame):
            yield state
        self.run.files |= run.files
        # A function that was tried, and registered nothing, may never run at start-up.
        is_start_up = not (filling and frame.func) or any(
            isinstance(each, Object) and self.homes.get(each) is filling for each in state.heap
        )
        for subject, changes in state.heap.items():
            if isinstance(subject, Func) and is_start_up:
                self.attributes.setdefault(subject, dict(changes))
            elif isinstance(subject, Object) and self.homes.get(subject, filling) is filling:
                subject.fields.update(changes)

    def share(self, value: Value, label: str, home: Home) -> None:
        """Note that a value outlives the request, so that it can serve as a store or a registry."""
        if isinstance(value, Object) and value not in self.homes:
            self.homes[value] = home
            value.fields[SHARED] = Const(label)
            for key, held in list(value.fields.items()):
                self.share(held, label if key == ITEMS else str(key), home)
        elif isinstance(value, Seq):
            for held in value.items:
                self.share(held, label, home)
        elif isinstance(value, Partial):
            for held in (value.callee, *value.args, *(given for _, given in value.keywords)):
                self.share(held, label, home)
        elif isinstance(value, Func) and value.receiver:
            self.share(value.receiver, label, home)

    def memo(self, key: Hashable, compute: Callable[[], T], while_pending: Any) -> T:
        """Compute something once, and remember which files and look-ups it took."""
        known = self._memo.get(key)
        if known is None:
            if key in self._pending or len(self._pending) > MAX_PENDING:
                self.cycles.meet(self._pending.get(key, MAX_PENDING))
                return cast(T, while_pending)
            known = self._computed(key, compute)
        elif known.head is not None:
            self.cycles.meet(known.head)
        self.trail.used |= known.used
        if known.added_to is not (files := self.run.files):
            files |= known.files
            known.added_to = files
        value: T = known.value
        return value

    def is_nested(self, key: tuple[str, Hashable], limit: int) -> bool:
        """Whether a new question would lie inside so many of its kind, and is to be left open.

        The answers round it then depend on what was asked first, as those of a cycle do.
        """
        kinds = [each[0] for each in self._pending if isinstance(each, tuple)]
        is_new = key not in self._memo and key not in self._pending
        if is_cut := is_new and kinds.count(key[0]) >= limit:
            self.cycles.meet(0)
        return is_cut

    def recalled(self, key: Hashable) -> Any:
        """An answer that may have been worked out for another entry point, or else `None`.

        Whoever sees what that changed rests on its look-ups, although it had no need to ask.
        """
        if known := self._memo.get(key):
            self.trail.used |= known.used
        return known and known.value

    def _computed(self, key: Hashable, compute: Callable[[], object]) -> Memo:
        run, trail, memo = self.run, self.trail, Memo(None, frozenset(), 0)
        files, used, run.files, trail.used = run.files, trail.used, set(), 0
        self._pending[key] = self.cycles.enter()
        try:
            memo.value = compute()
            self._memo[key] = memo
            return memo
        finally:
            took = frozenset(run.files)
            memo.files, memo.used = self._file_sets.setdefault(took, took), trail.used
            self.cycles.leave(memo)
            del self._pending[key]
            run.files = files
            trail.used |= used


def _scratch_run() -> Run:
    return Run(Scenarios(()), SCRATCH_FUEL, is_scratch=True)


def _merged(exits: list[Exit]) -> Exit:
    for each in exits:
        each.state.variables = {"$result": each.value}
    state = states.merge(each.state for each in exits)
    return Exit(exits[0].how, state, state.variables["$result"])
