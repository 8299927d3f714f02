"""Finds the steps that a second delivery of an event cannot get past.

A guard is known by what it does, not by how it is written: replay the first delivery's writes, and
see which branches they close and which inserts they make collide.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from stripelint import guesses
from stripelint.delivery import inboxes, locks, provenance, replays, work
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Effect, Step, StripeCall, Test, Unresolved
from stripelint.graph.values import CHANGED, Atom, Const, Result, Unknown, Value, sources
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores import rows, tables

IsUnique: TypeAlias = Callable[[Effect], bool | None]


class Strength(IntEnum):
    UNKNOWN = 0
    """It could be a guard, but rests on code or a schema that was not found."""
    VOLATILE = 1
    RACY = 2
    PERHAPS_ATOMIC = 3
    ATOMIC = 4


@dataclass(frozen=True)
class Guard:
    step: Step
    strength: Strength
    mark: Effect | None = None
    """The write of the first delivery that closes it."""
    is_exact: bool = True
    """Whether it is known to be this arm of the test that closes, and not the other."""
    original: "Guard | None" = None
    """For an arm that only leads round a guard, that guard."""

    @property
    def is_deliberate(self) -> bool:
        """Clearing the id that a row was found by stops a repeat too, but only by the way."""
        written = self.mark.values.values() if self.mark else ()
        return not all(isinstance(value, Const) and value.value in (None, "") for value in written)

    @functools.cached_property
    def vagueness(self) -> tuple[bool, ...]:
        """Lowest for the test that a reader would call the check for duplicates."""
        return (
            work.is_side_work(self.step),
            not any(map(provenance.has_event_id, self.marked)),
            not any(map(provenance.names_payment, self.marked)),
        )

    @functools.cached_property
    def marked(self) -> tuple[Value, ...]:
        """What its mark holds, and what picks the mark's row."""
        return (*self.mark.values.values(), *provenance.keys(self.mark)) if self.mark else ()

    @functools.cached_property
    def is_per_event(self) -> bool:
        """Whether it tells deliveries apart by the event's id, and not by the payment."""
        if self.mark is None:
            return isinstance(self.step, Effect)
        if self.mark.is_inbox:
            return True
        return any(map(provenance.has_event_id, self.marked)) and (
            work.is_record_of_event(self.mark)
            or not any("id" in provenance.snapshot_fields(each) for each in self.marked)
        )

    def is_meant_for(self, flow: Flow, step: Step) -> bool:
        """Whether the delivery that takes a step also leaves the mark, and does so on purpose."""
        marks = (each for each in flow.of(Effect) if self.mark and each.site == self.mark.site)
        step = step.context.detached or step
        return self.is_deliberate and any(
            flow.precedes(step, mark) or flow.precedes(mark, step) for mark in marks
        )

    def turns_to(self, flow: Flow, steps: Iterable[Step]) -> bool:
        """Whether a second delivery, stopped here, takes one of these steps instead."""
        other = self.step.twin if isinstance(self.step, Test) else None
        return other is not None and any(flow.decides(other, step) for step in steps)

    @property
    def doubt(self) -> str:
        if self.strength not in (Strength.UNKNOWN, Strength.PERHAPS_ATOMIC):
            return (
                ""
                if self.is_exact
                else "It is not certain that this test is there to stop duplicates."
            )
        tested = sources(self.step.value) if isinstance(self.step, Test) else ()
        steps = [self.step, *(atom.step for atom in tested if isinstance(atom, Result))]
        if name := next((each.name for each in steps if isinstance(each, Unresolved)), None):
            return (
                f"`{name}` could not be followed. If it drops duplicates, list it under "
                "`deduplicators`."
            )
        if self.mark and self.mark.kind is Kind.INSERT:
            return (
                f"No schema for `{self.mark.resource.label}` was found, so its unique keys are "
                "not known."
            )
        return (
            "A test on the way may drop duplicates. If it does, list its function under "
            "`deduplicators`."
        )


def find(flow: Flow, is_unique: IsUnique) -> list[Guard]:
    writes = [step for step in flow.of(Effect) if step.kind in work.WRITES]
    guards = [*_claims(flow, writes, is_unique), *_opaque(flow), *_polls(flow, is_unique)]
    handed_over = {atom for step in flow.of(Unresolved) for atom in provenance.inputs(step)}
    tables = replays.by_table(writes)

    @functools.cache
    def marks(tested: Value) -> list[_Marked]:
        return list(_marks(flow, tested, tables, is_unique, handed_over))

    for test in flow.of(Test):
        if test.outcome and test.twin:
            guards += _of_test(flow, test, test.twin, marks(test.value))
    guards = [each for each in guards if not (each.mark and locks.is_given_back(flow, each.mark))]
    return [*guards, *_ways_round(flow, guards)]


def _ways_round(flow: Flow, guards: list[Guard]) -> list[Guard]:
    """The arms that skip a guard only when its id or its row is missing, which they are not.

    They are the `if payment_id:` around a look-up, and the `row and` in `row and row.is_paid`.
    """
    blank: dict[Value, list[Test]] = {}
    for test in flow.of(Test):
        if not test.outcome:
            blank.setdefault(test.value, []).append(test)
    inserted = {each.resource.key for each in flow.of(Effect) if each.kind is Kind.INSERT}
    found = []
    for guard in guards:
        step = guard.step
        if not (guard.is_exact and isinstance(step, Test)):
            continue
        for atom in provenance.stored(step.value):
            read = atom.step if isinstance(atom, Result) else None
            if not isinstance(read, Effect):
                continue
            ids = [key for key in provenance.keys(read) if provenance.names_payment(key)]
            arms = [
                t
                for key in ids
                for t in blank.get(key, ())
                if t.twin and flow.decides(t.twin, step)
            ]
            if guard.mark and guard.mark.kind is Kind.SET and read.resource.key not in inserted:
                arms += blank.get(Result(read), ())
            found += [Guard(arm, guard.strength, guard.mark, original=guard) for arm in arms]
    return found


def _claims(flow: Flow, writes: list[Effect], is_unique: IsUnique) -> Iterator[Guard]:
    yield from (Guard(step, Strength.ATOMIC) for step in flow.of(Effect) if step.kind is Kind.CLAIM)
    yield from (Guard(c, Strength.ATOMIC) for c in flow.of(StripeCall) if work.succeeds_once(c))
    flushes = [step for step in flow.of(Effect) if step.kind in (Kind.FLUSH, Kind.COMMIT)]
    # What a rollback has thrown away, or a flush has sent, collides no more.
    ends = {*flushes, *(step for step in flow.of(Effect) if step.kind is Kind.ROLLBACK)}
    for write in writes:
        if write.kind is not Kind.INSERT or write.conflict not in (Conflict.ERROR, Conflict.REFUSE):
            continue
        unique = is_unique(write)
        if unique is False:
            continue
        strength = Strength.ATOMIC if unique else Strength.UNKNOWN
        # An object that is added to a session collides only when the session is flushed.
        own = (each for each in flushes if each.context.detached is write.context.detached)
        later = [*filter(flow.reachable(ends, write).__contains__, own)] if write.pending else []
        copies = {each for each in writes if each.site == write.site}
        # A flush that other paths reach too, with nothing added, does not stop those.
        is_certain = later and flow.reachable(copies).isdisjoint(later)
        yield from (Guard(step, strength, write) for step in (later if is_certain else [write]))


def _polls(flow: Flow, is_unique: IsUnique) -> Iterator[Guard]:
    """A worker that loops over the waiting rows needs no test: its query leaves out the others."""
    for poll in inboxes.polls(flow):
        if poll.kind is Kind.SET:
            # `UPDATE ... RETURNING` hands each row to one worker.
            strength = Strength.RACY if poll.is_racy else Strength.ATOMIC
            yield from [Guard(poll, strength, poll)] if poll.selected else ()
            continue
        for tick in inboxes.ticks(flow):
            if tick in flow.ordinary and flow.precedes(poll, tick) and replays.hides(tick, poll):
                yield Guard(poll, _strength(flow, Result(poll), tick, is_unique), tick)


def _opaque(flow: Flow) -> Iterator[Guard]:
    for step in flow.of(Unresolved):
        if guesses.could_deduplicate(step.name) or any(map(provenance.has_event_id, step.args)):
            yield Guard(step, Strength.UNKNOWN)


class _Marked(NamedTuple):
    mark: Effect | None
    outcome: bool | None
    strength: Strength


def _marks(
    flow: Flow, tested: Value, writes: replays.Writes, is_unique: IsUnique, handed_over: set[Atom]
) -> Iterator[_Marked]:
    is_answered = False
    for atom in provenance.stored(tested):
        for mark, outcome in replays.answers(tested, atom, writes):
            # `INSERT OR IGNORE` ignores nothing where no column is unique.
            is_ignoring = mark.conflict is Conflict.IGNORE and atom.path == (CHANGED,)
            if not (is_ignoring and is_unique(mark) is False):
                is_answered = True
                yield _Marked(mark, outcome, _strength(flow, atom, mark, is_unique))
        if not is_answered and _may_be_marked_elsewhere(atom, tested, handed_over):
            is_answered = True
            yield _Marked(None, None, Strength.UNKNOWN)


def _of_test(flow: Flow, holds: Test, fails: Test, marks: list[_Marked]) -> list[Guard]:
    closed = [
        (fails if each.outcome else holds, each) for each in marks if each.outcome is not None
    ]
    # Where writes disagree, as "paid" and "failed" do, the one that shuts its own way is the mark.
    closed = [(arm, e) for arm, e in closed if e.mark and flow.precedes(arm, e.mark)] or closed
    if len({arm for arm, _ in closed}) == 1:
        return [Guard(arm, each.strength, each.mark) for arm, each in closed]
    # It is not known which arm closes, so the first mark of each strength speaks for the others.
    unsure = closed or [(arm, each) for each in marks for arm in (holds, fails)]
    first = {(arm, each.strength): each.mark for arm, each in reversed(unsure)}
    return [Guard(arm, strength, mark, is_exact=False) for (arm, strength), mark in first.items()]


def _strength(flow: Flow, atom: Result | Unknown, mark: Effect, is_unique: IsUnique) -> Strength:
    strength = _against_race(flow, atom, mark, is_unique)
    expires = strength > Strength.RACY and locks.lifetime(flow, mark) < locks.LAST_RETRY
    return Strength.VOLATILE if mark.is_local or expires else strength


def _against_race(
    flow: Flow, atom: Result | Unknown, mark: Effect, is_unique: IsUnique
) -> Strength:
    if mark.store == tables.MEMORY.name:
        # A process that never held the entry does nothing, so taking it out repeats no work.
        return Strength.PERHAPS_ATOMIC if mark.kind is Kind.DELETE else Strength.VOLATILE
    read = atom.step if isinstance(atom, Result) else None
    if read is mark and mark.conflict in (Conflict.FETCH, Conflict.UPDATE):
        return {True: Strength.ATOMIC, False: Strength.RACY, None: Strength.PERHAPS_ATOMIC}[
            is_unique(mark)
        ]
    if read is mark and atom.path == (CHANGED,):
        return Strength.RACY if mark.is_racy else Strength.ATOMIC
    if not isinstance(read, Effect) or read.order < 0:
        return Strength.PERHAPS_ATOMIC
    return Strength.ATOMIC if locks.holds(flow, read, mark) else Strength.RACY


def _may_be_marked_elsewhere(atom: Result | Unknown, tested: Value, handed_over: set[Atom]) -> bool:
    """Whether a test asks about this payment, although no write that answers it was found."""
    step = atom.step if isinstance(atom, Result) else None
    if isinstance(step, Unresolved):
        return not atom.path and any(
            provenance.names_payment(a) or provenance.holds_event(a) for a in step.args
        )
    if isinstance(step, Effect) and atom.path == (CHANGED,) and step.required:
        return False
    if isinstance(step, Effect) and any(map(provenance.has_event_id, provenance.keys(step))):
        return True
    column = rows.locate(atom)[1]
    is_opaque = atom in handed_over or _row_of(atom) in handed_over
    return bool(column) and (
        provenance.names_payment(tested) or (is_opaque and guesses.holds_state(column))
    )


def _row_of(atom: Result | Unknown) -> Value:
    return Result(atom.step) if isinstance(atom, Result) else atom
