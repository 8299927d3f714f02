"""The ways in which two deliveries can meet, each run to its end."""

import functools
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from msgspec.structs import replace

from stripelint.delivery import runs, store
from stripelint.delivery.flows import Flow
from stripelint.delivery.row_keys import Event
from stripelint.delivery.runs import Run, State, States, Stop, Work
from stripelint.delivery.slices import Cell, Course, Slice
from stripelint.delivery.states import words
from stripelint.delivery.store import IsUnique, Log, Reader
from stripelint.graph.steps import Effect, Step, Test
from stripelint.graph.vocabulary import Conflict

MAX_RUNS = 250
"""For each kind of schedule that branches. Long flows get fewer, down to `MIN_RUNS`."""
MIN_RUNS = 6


class Schedule(Enum):
    """How a second delivery of an event comes. A guard that stops one may fail the next."""

    TWICE = auto()
    RESTART = auto()
    """To another process."""
    TOGETHER = auto()
    """To another process, while the first is paused at some step."""
    LATER = auto()
    """With Stripe's last retry."""


@dataclass
class Outcome:
    """What a second delivery does, over all the ways in which the first can have gone."""

    done: int = 0
    spared: int = 0
    """What it leaves out after some first delivery that did it."""
    stops: dict[Stop, None] = field(default_factory=dict)
    unsure: dict[Test, Effect] = field(default_factory=dict)
    settled: dict[Test, Effect] = field(default_factory=dict)

    def learn(self, other: "Outcome | Run") -> None:
        self.stops |= other.stops
        self.unsure |= other.unsure
        self.settled |= other.settled

    def always(self, bit: int) -> bool:
        return bool(self.done & ~self.spared & bit)


class Deliveries:
    """The deliveries of one event to one flow. Each is run once for each store that it meets."""

    def __init__(
        self,
        sliced: Slice,
        event: Event,
        *,
        closed: Iterable[Step] = (),
        doubted: frozenset[Step] | None = None,
        other: Event | None = None,
    ) -> None:
        """No delivery passes `closed`. Each takes the writes of the rest for those of `other`.

        With `doubted`, the code gets the benefit of the doubt: those steps stop a second delivery,
        and a key that may be unique is.
        """
        self.slice, self.event, self._other = sliced, event, other or event
        self.course = course = sliced.course
        self._closed = course.blank_ids.union(closed)
        self._doubted = doubted

        def is_unique(insert: Effect) -> bool:
            known = course.is_unique(insert)
            # A clause for the conflict shows that there is a key to conflict on.
            is_trusted = doubted is not None or insert.conflict is Conflict.IGNORE
            return is_trusted if known is None else known

        self._readers = [Reader(event, is_unique, course.moved, late) for late in (False, True)]
        self._after: dict[object, tuple[Run, States]] = {}
        self._outcomes: dict[Schedule | int, Outcome] = {}
        self._runs: list[Run] = []
        self._is_cut = False
        self._arrivals: dict[Step, tuple[States, Work]] = {}

    @property
    def is_spent(self) -> bool:
        return self._is_cut or any(each.is_spent for each in self._runs)

    def allowance(self) -> Callable[[Hashable], bool]:
        """Gives a test that admits only so many different runs."""
        admitted: set[Hashable] = set()

        def admits(run: Hashable) -> bool:
            if len(admitted) < max(MIN_RUNS, MAX_RUNS * self.course.share):
                admitted.add(run)
            self._is_cut |= run not in admitted
            return run in admitted

        return admits

    def run(self, *, is_second: bool = False, is_late: bool = False) -> Run:
        closed = self._closed.union(self._doubted or () if is_second else ())
        meets_other = self._other != self.event
        self._runs.append(Run(self.slice, self._readers[is_late], closed, meets_other))
        return self._runs[-1]

    @cached_property
    def first(self) -> tuple[Run, States]:
        run = self.run()
        run.arrivals = self._arrivals
        return run, run.walk(State())

    @property
    def arrivals(self) -> dict[Step, tuple[States, Work]]:
        """How a first delivery can get to each step."""
        return self._arrivals if self.first else {}

    @cached_property
    def reached(self) -> int:
        return runs.done_in(self.first[1])

    def left(self, end: State) -> Log:
        return runs.left_by(end.log, self._other)

    def after(
        self,
        log: Log,
        *,
        worker: Effect | None = None,
        paused: State | None = None,
        is_late: bool = False,
    ) -> tuple[Run, States]:
        """A delivery that finds this in the store, or a run of its worker alone."""
        if not (log or worker or paused or self._doubted):
            return self.first
        key = (log, worker, paused, is_late)
        if key not in self._after:
            run = self.run(is_second=True, is_late=is_late)
            run.paused = paused or State()
            self._after[key] = run, run.work_off(log, worker) if worker else run.walk(State(log))
        return self._after[key]

    def following(self, firsts: Iterable[tuple[Log, int]], *, is_late: bool = False) -> Outcome:
        """One delivery after each of these stores. Each comes with the work that is at stake."""
        outcome = Outcome()
        for log, at_stake in firsts:
            done = 0
            # However seldom the event is stored, a worker that polls can find its row again.
            own = {each.effect.context.detached for each in log if each.by == self.event}
            polling = [each for each in self.course.pollers if each in own]
            for worker in (None, *polling):
                run, ends = self.after(log, worker=worker, is_late=is_late)
                outcome.learn(run)
                done |= runs.done_in(ends)
            outcome.done |= at_stake & done
            outcome.spared |= at_stake & ~done
        return outcome

    def outcome(self, schedule: Schedule, at_stake: int) -> Outcome:
        """A race is run only for the work that is at stake."""
        key = at_stake if schedule is Schedule.TOGETHER else schedule
        if key not in self._outcomes:
            found = self._together(key) if isinstance(key, int) else self._in_turn(key)
            self._outcomes[key] = found
        return self._outcomes[key]

    def _in_turn(self, schedule: Schedule) -> Outcome:
        def kept(log: Log) -> Log:
            log = log if schedule is Schedule.TWICE else store.elsewhere(log)
            return store.after(log, store.LAST_RETRY - 1) if schedule is Schedule.LATER else log

        firsts = [(kept(self.left(end)), work) for end, work in self.first[1].items()]
        outcome = self.following(firsts)
        # A guard that lets by one of the states that the handler writes is not excused by others.
        guards = {each.step for each in outcome.stops} if not self.is_spent else set()
        for log, done in firsts if outcome.done & outcome.spared else ():
            run, ends = self.after(log)
            for test, write in run.settled.items():
                if test in guards and any(map(words, write.values.values())):
                    outcome.spared &= ~(done & runs.done_in(ends) & self.course.only_after(test))
        return outcome

    def _together(self, at_stake: int) -> Outcome:
        outcome, in_turn = Outcome(), self.outcome(Schedule.RESTART, at_stake)
        at_stake &= in_turn.spared
        admits = self.allowance()

        def guarded(log: Log, done: int) -> int:
            """A path that records nothing repeats its work without any race."""
            mixed = done & at_stake & in_turn.done
            if mixed:
                whole = store.elsewhere(tuple(replace(each, by=self._other) for each in log))
                done &= ~self.following([(whole, mixed)]).done
            return done & at_stake

        @functools.cache
        def interlude(log: Log, worker: Effect | None, paused: State) -> list[tuple[Log, int]]:
            if not admits((log, worker, paused)):
                return []
            other, ends = self.after(log, worker=worker, paused=paused)
            outcome.learn(other)
            found = ((end.log, guarded(end.log, work)) for end, work in ends.items())
            return [
                (store.elsewhere(runs.left_by(log, self._other)), did) for log, did in found if did
            ]

        def rival(state: State, step: Step) -> Iterator[tuple[Log, int]]:
            paused = State(pending=runs.left_by(state.pending, self._other), locks=state.locks)
            thread = step.context.detached
            for worker in (None, thread) if thread in self.course.pollers else (None,):
                yield from interlude(store.elsewhere(self.left(state)), worker, paused)

        self._is_cut |= bool(at_stake) and self.course.flow.is_beyond_pairs
        if at_stake and not self.course.flow.is_beyond_pairs:
            run = self.run()
            run.rival = rival
            for end, work in run.walk(State()).items():
                outcome.done |= end.rival and guarded(self.left(end), work & end.rival)
            outcome.learn(run)
        return outcome


class Checker:
    """All that is run of one flow."""

    def __init__(self, flow: Flow, is_unique: IsUnique) -> None:
        self.course = Course(flow, is_unique)
        self._deliveries: dict[object, Deliveries] = {}

    def deliveries(
        self,
        cells: frozenset[Cell],
        event: Event | None = None,
        *,
        closed: frozenset[Step] = frozenset(),
        doubted: frozenset[Step] | None = None,
        other: Event | None = None,
    ) -> Deliveries:
        key = (cells, event, closed, doubted, other)
        if key not in self._deliveries:
            self._deliveries[key] = Deliveries(
                Slice(self.course, cells),
                event or Event(self.course.flow.event),
                closed=closed,
                doubted=doubted,
                other=other,
            )
        return self._deliveries[key]
