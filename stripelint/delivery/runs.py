"""Runs one delivery through its flow graph, against the abstract store.

All paths are walked at once. Those that have left the same writes and hold the same locks are one
state, which carries a bit for each place at which any of them did something.
"""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from stripelint.delivery import provenance, slices, work
from stripelint.delivery.row_keys import Event
from stripelint.delivery.slices import Slice
from stripelint.delivery.store import Log, Reader, Write
from stripelint.graph.steps import Effect, Failure, Respond, Step, StripeCall, Test
from stripelint.graph.values import Result
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores import tables

MAX_STATES = 64
"""At one step. Long flows get fewer, down to `MIN_STATES`."""
MIN_STATES = 3

NO_RESPONSE = 0


class State(Struct, frozen=True, cache_hash=True):
    log: Log = ()
    """What is committed."""
    pending: Log = ()
    locks: frozenset[Effect] = frozenset()
    views: tuple[tuple[Effect, Log], ...] = ()
    """What there was to see at each read that is still to be tested."""
    status: int | None = NO_RESPONSE
    rival: int = 0
    """What another delivery did while this one was paused."""


Work: TypeAlias = int
"""The bits of what is done. What a rollback would still undo has the bit above its own."""
States: TypeAlias = dict[State, Work]
Rival: TypeAlias = Callable[[State, Step], Iterable[tuple[Log, int]]]
"""Gives each way in which another delivery can run while this one is paused at a step."""
_Next: TypeAlias = tuple[State, Work] | None

_RAISES = (State(), 0)
_FLUSHING = (Kind.FLUSH, Kind.COMMIT, Kind.READ)
_REFUSING = (Conflict.ERROR, Conflict.REFUSE)


class Stop(NamedTuple):
    """A step that a delivery could not take, and the other's write or lock that kept it out."""

    step: Step
    mark: Effect


@dataclass(eq=False)
class Run:
    """One delivery. Tasks that it queues run after it, one by one."""

    slice: Slice
    reader: Reader
    closed: frozenset[Step] = frozenset()
    meets_other: bool = False
    """Whether the other delivery is of another event, which a lock on this one's id lets by."""
    paused: State = field(default_factory=State)
    """Another delivery that is under way, whose locks and unfinished writes make this one wait."""
    rival: Rival | None = None
    is_failing: bool = False
    arrivals: dict[Step, tuple[States, Work]] | None = None
    """If asked for, the states at each step, and more work that they all have done."""

    stops: dict[Stop, None] = field(default_factory=dict)
    unsure: dict[Test, Effect] = field(default_factory=dict)
    """The arms on which a write bears, although it cannot be told how."""
    settled: dict[Test, Effect] = field(default_factory=dict)
    """The arms that a write has opened."""
    is_spent: bool = False

    def __post_init__(self) -> None:
        self.course = self.slice.course

    def walk(self, state: State, start: Step | None = None) -> States:
        """The states in which the delivery can end, from its start or from after some step."""
        thread = start.context.detached if start else None
        first = self.course.following[start] if start else self.course.first[None]
        self._begin(state)
        return self._drain(self._thread(thread, first, {state: 0}))

    def work_off(self, log: Log, handover: Effect) -> States:
        """The same for a worker that runs by itself."""
        self._begin(state := State(log))
        return self._drain(self._thread(handover, self.course.first[handover], {state: 0}))

    def _lasting(self, done: Work) -> Work:
        return done & self.course.everything

    def _begin(self, state: State) -> None:
        left = self.slice.marks if self.rival else [each.effect for each in state.log if each.by]
        self._active = self.slice.active(frozenset(each.resource.key for each in left))
        self._limit = (3 if self.rival else 1) * max(MIN_STATES, MAX_STATES * self.course.share)

    def _drain(self, states: States) -> States:
        for thread in filter(None, self.course.threads):
            handed = [s for s, did in states.items() if did & self.course.bits[thread]]
            if taking := {state: states.pop(state) for state in handed}:
                for state, did in self._thread(thread, self.course.first[thread], taking).items():
                    _add(states, state, did)
        return states if self.rival else self._bounded(states)

    def _thread(self, thread: Effect | None, first: list[Step], states: States) -> States:
        ends: States = {}
        waiting = {step: [(states, 0)] for step in first}
        if not first:
            self._finish(ends, thread, states, 0)
        course, closed, active = self.course, self.closed, self._active
        for step in course.threads.get(thread, ()):
            if not waiting:
                break
            if not (given := waiting.pop(step, None)) or step in closed or step in course.outages:
                continue
            here, more = given[0] if len(given) == 1 else self._merged(given, step)
            if self.arrivals is not None:
                self.arrivals[step] = here, more
            # Most steps do the same in every state, which is then left as it is.
            if step in active:
                here, more = self._take(step, here, more, ends), 0
            elif step in course.work:
                more |= course.work[step]
            if here and (following := course.following[step]):
                for each in following:
                    waiting.setdefault(each, []).append((here, more))
            else:
                self._finish(ends, thread, here, more)
        return ends

    def _merged(self, given: list[tuple[States, Work]], step: Step) -> tuple[States, Work]:
        if all(states is given[0][0] for states, _ in given):
            return given[0][0], functools.reduce(operator.or_, (more for _, more in given))
        merged: States = {}
        last_use, order = self.course.last_use, step.order
        for states, more in given:
            for state, done in states.items():
                for read, _ in state.views:
                    if last_use[read] < order:
                        live = [each for each in state.views if last_use[each[0]] >= order]
                        state = replace(state, views=tuple(live))
                        break
                merged[state] = merged.get(state, 0) | done | more
        return self._bounded(merged), 0

    def _bounded(self, states: States) -> States:
        """Past the bound, the states that have written most take over the work of the others.

        A repeat is then still one that no record stops, but its absence proves nothing.
        """
        if len(states) <= self._limit:
            return states
        self.is_spent = True
        groups: dict[object, list[State]] = {}
        for state in sorted(states, key=lambda each: -len(each.log) - len(each.pending)):
            groups.setdefault((state.status, bool(state.rival), state.locks), []).append(state)
        bounded: States = {}
        for first, *rest in groups.values():
            own = {*first.log, *first.pending}
            log = [w for each in rest for w in each.log if w not in own and not w.is_undoing]
            pending = [w for e in rest for w in e.pending if w not in own and not w.is_undoing]
            joined = replace(
                first,
                log=(*dict.fromkeys(log), *first.log),
                pending=(*dict.fromkeys(pending), *first.pending),
            )
            same = (states[each] for each in (first, *rest) if each.rival == first.rival)
            bounded[joined] = functools.reduce(operator.or_, same)
        return bounded

    def _finish(self, ends: States, thread: Effect | None, states: States, more: Work) -> None:
        """What is still open counts as committed, perhaps out of sight, unless an error leaves."""
        for state, done in states.items():
            done |= more
            is_silent = thread is not None or state.status == NO_RESPONSE
            has_raised = is_silent and (
                self.is_failing or (not thread and self.course.flow.of(Respond))
            )
            if has_raised or self._collides(state, None):
                _add(ends, aborted(state), self._lasting(done))
            else:
                state = replace(state, log=(*state.log, *state.pending))
                _add(ends, aborted(state), self._lasting(done | done >> 1))

    def _take(self, step: Step, states: States, more: Work, ends: States) -> States:
        after: States = {}
        ahead = self.course.ahead[step] | self.course.in_tasks
        for state, done in states.items():
            done |= more
            for paused, seen in self._paused_at(step, state):
                if paused.rival and not paused.rival & (done | done >> 1 | ahead):
                    continue
                outcome = self._step(step, paused, done, seen)
                if outcome is _RAISES:
                    _add(ends, aborted(paused), self._lasting(done))
                elif outcome:
                    _add(after, *outcome)
        return self._bounded(after)

    def _paused_at(self, step: Step, state: State) -> Iterator[tuple[State, State]]:
        """Each state in which a step is taken, with the one in which it looks at the store."""
        yield state, state
        if self.rival and not state.rival and step in self.slice.pauses:
            for log, done in self.rival(state, step):
                paused = replace(state, log=(*state.log, *log), rival=done)
                yield paused, state if self._looks_first(step) else paused

    def _looks_first(self, step: Step) -> bool:
        """Whether another delivery can come between a statement's look and its write."""
        if not isinstance(step, Effect) or step.store == tables.MEMORY.name:
            return False
        is_upsert = step.kind is Kind.INSERT and step.conflict in (Conflict.FETCH, Conflict.UPDATE)
        return step.is_racy or (is_upsert and not self.reader.is_unique(step))

    def _step(self, step: Step, state: State, done: Work, seen: State) -> _Next:
        match step:
            case Test():
                return self._test(step, state, done)
            case Effect():
                return self._effect(step, state, done, seen)
            case Respond():
                return replace(state, status=step.status), done
            case Failure():
                is_possible = self._may_collide(step.step, state)
                return self.fail(step.step, state, done) if is_possible else None
        assert isinstance(step, StripeCall)
        return self._write(self.course.claims[step], state, done, seen, self.course.bits[step])

    def _may_collide(self, step: Step, state: State) -> bool:
        """A row may be there from the start, unless it is one for this event."""
        added = [each.effect for each in state.pending if each.effect.pending]
        inserts = [step] if isinstance(step, Effect) and step.kind is Kind.INSERT else added
        return not inserts or any(
            not any(map(provenance.has_event_id, provenance.inputs(each)))
            or self.reader.obstacle(each, state.log)
            for each in inserts
        )

    def fail(self, step: Step, state: State, done: Work) -> tuple[State, Work]:
        """A statement that fails takes its transaction with it, and an unknown call may be one."""
        if step.context.is_deferred:
            return self._commit(step, state, self._lasting(done))
        is_outside = isinstance(step, StripeCall) or (
            isinstance(step, Effect) and (step.kind in work.OUTSIDE or step.durable)
        )
        return (state, done) if is_outside else self._roll_back(step, state, done)

    def _test(self, test: Test, state: State, done: Work) -> _Next:
        reads, views = self.course.reads[test], dict(state.views)
        # Where paths have merged, a test may be of a read that this one did not make.
        seen = {
            read: views.get(read) or (self._view(state, read) if _looks_now(state, read) else ())
            for read in reads
        }
        answer = self.reader.answer(test.value, seen) if any(seen.values()) else None
        if answer and answer.outcome is None:
            self.unsure[test] = answer.write.effect
        elif answer and answer.outcome != test.outcome:
            self.stops[Stop(test, answer.write.effect)] = None
            return None
        elif answer:
            self.settled[test] = answer.write.effect
        if bit := self.course.unchanged.get(test):
            done &= ~(bit | bit << 1)
            kept = tuple(w for w in state.pending if self.course.bits.get(w.effect) != bit)
            state = replace(state, pending=kept)
        void = self.course.void_locks.get(test)
        return (replace(state, locks=state.locks - void) if void else state), done

    def _effect(self, step: Effect, state: State, done: Work, seen: State) -> _Next:
        if step.kind is Kind.ROLLBACK:
            return self._roll_back(step, state, done)
        if self._collides(state, step):
            return _RAISES
        if step.kind is Kind.COMMIT or (step.kind is Kind.FLUSH and step.durable):
            return self._commit(step, state, done)
        if step.kind is Kind.UNLOCK:
            kept = (each for each in state.locks if each.resource != step.resource or each.locks)
            return replace(state, locks=frozenset(kept)), done
        if step in self.course.locks:
            is_own = self.meets_other and any(map(provenance.has_event_id, provenance.keys(step)))
            for held in () if is_own else self.paused.locks:
                if held.resource.key == step.resource.key:
                    self.stops[Stop(step, held)] = None
                    return None
            state = replace(state, locks=state.locks | {self.course.locks[step]})
        view = (
            self._view(seen, step)
            if step in self.course.last_use or step in self.course.polls
            else ()
        )
        if view and step in self.course.last_use:
            state = replace(state, views=(*state.views, (step, view)))
        if view and step in self.course.loops:
            answer = self.reader.answer(Result(step), {step: view})
            if answer and answer.outcome is False:
                self.stops[Stop(step, answer.write.effect)] = None
                return _RAISES
        if step in self.slice.marks:
            return self._write(step, state, done, seen, self.course.bits[step])
        return state, done | self.course.work[step]

    def _write(self, step: Effect, state: State, done: Work, seen: State, bit: int) -> _Next:
        obstacle = None
        if step.kind in (*work.WRITES, Kind.CLAIM) and not step.pending:
            # An open write to a row makes the next one that depends on that row wait.
            is_dependent = step in self.course.versions or step.conflict is Conflict.UPDATE
            same = (w for w in self.paused.pending if w.effect.resource == step.resource)
            waits_for = next(same, None)
            if not (is_dependent or step.gives_earlier):
                waits_for = self.reader.obstacle(step, self.paused.pending)
            if waits_for and not self._looks_first(step):
                self.stops[Stop(step, waits_for.effect)] = None
                return None
            obstacle = self._overtaken(step, state) or self.reader.obstacle(
                step, self._view(seen, step)
            )
        if obstacle:
            self.stops[Stop(step, obstacle.effect)] = None
            is_refused = step.kind is Kind.INSERT and step.conflict in _REFUSING
            is_fatal = step.is_versioned or step.kind is Kind.CLAIM or step in self.course.polls
            if is_refused or is_fatal:
                return _RAISES
            # A test of how many rows it changed will look here.
            is_lost = step in self.course.versions and step in self.course.last_use
            kept = [(step, (replace(obstacle, has_overtaken=True),))] if is_lost else []
            return replace(state, views=(*state.views, *kept)), done
        is_upsert = step.kind is Kind.INSERT and step.conflict is Conflict.UPDATE
        is_update = is_upsert and bool(self.reader.holder(step, self._view(seen, step)))
        write = Write(self.slice.marks.get(step, step), is_update=is_update)
        is_open = slices.is_open(step)
        if is_open:
            state = replace(state, pending=(*state.pending, write))
        else:
            state = replace(state, log=(*state.log, write))
        return state, done | bit << is_open

    def _view(self, state: State, read: Effect) -> Log:
        """What bears on a statement and on the tests of its rows, if any of it is another's."""
        keys = self.course.tables[read]
        seen = [each for each in state.log + state.pending if each.effect.resource.key in keys]
        return tuple(seen) if any(each.by for each in seen) else ()

    def _overtaken(self, write: Effect, state: State) -> Write | None:
        """What has changed the row since the read whose version a write insists on."""
        for read in self.course.versions.get(write, ()) if state.rival else ():
            before = dict(state.views).get(read, ())
            for each in state.log:
                if each.by and each not in before and each.effect.resource == write.resource:
                    return each
        return None

    def _collides(self, state: State, step: Effect | None) -> bool:
        """An object that is added to a session collides only when the session is flushed."""
        if step and step.kind not in _FLUSHING:
            return False
        for write in (each.effect for each in state.pending if each.effect.pending):
            is_flush = step is None or step.kind in (Kind.FLUSH, Kind.COMMIT)
            is_flush |= bool(step and step.kind is Kind.READ and step.store == write.store)
            log = (*state.log, *self.paused.pending)
            if is_flush and (obstacle := self.reader.obstacle(write, log)):
                self.stops[Stop(write, obstacle.effect)] = None
                return True
        return False

    def _commit(self, step: Step, state: State, done: Work) -> tuple[State, Work]:
        ended, bits = self.course.ended_by(step)
        log = (*state.log, *(each for each in state.pending if each.effect in ended))
        state = _without(replace(state, log=log), ended)
        return state, (done | done >> 1 & bits) & ~(bits << 1)

    def _roll_back(self, step: Step, state: State, done: Work) -> tuple[State, Work]:
        ended, bits = self.course.ended_by(step)
        return _without(state, ended), done & ~(bits << 1)


def aborted(state: State) -> State:
    """The end of a thread, at which all that is open is lost."""
    return State(state.log, status=state.status, rival=state.rival)


def left_by(log: Log, event: Event) -> Log:
    """A delivery's own writes, as another delivery sees them."""
    return tuple(replace(each, by=event) for each in log if each.by is None)


def done_in(ends: States) -> int:
    return functools.reduce(operator.or_, ends.values(), 0)


def _looks_now(state: State, read: Effect) -> bool:
    """With no other delivery under way, a look-up finds the same whenever it is made."""
    return read.order < 0 or (read.kind is Kind.READ and not state.rival)


def _without(state: State, ended: frozenset[Step]) -> State:
    if not (state.pending or state.locks):
        return state
    return replace(
        state,
        pending=tuple(each for each in state.pending if each.effect not in ended),
        locks=frozenset(each for each in state.locks if not (each.locks and each in ended)),
    )


def _add(states: States, state: State, done: Work) -> None:
    states[state] = states.get(state, 0) | done
