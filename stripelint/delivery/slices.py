"""The part that each step plays when a flow is run, and the writes that bear on a question."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from stripelint.delivery import provenance, store, work
from stripelint.delivery.flows import LONG, Flow
from stripelint.delivery.store import IsUnique
from stripelint.graph import logic
from stripelint.graph.steps import (
    Catch,
    Connection,
    Effect,
    Failure,
    Resource,
    Respond,
    Step,
    StripeCall,
    Test,
    Unresolved,
)
from stripelint.graph.values import CHANGED, Payload, Result, Unknown, Value, sources, sources_of
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores import rows, tables
from stripelint.libraries.stores.clauses import ANY_COLUMN

ROW, NO_ROW = "$row", "$no row"


class Cell(NamedTuple):
    table: str
    column: str
    """Or `ROW` or `NO_ROW`, for the row's coming or going."""


class Course:
    """A flow, laid out to be run."""

    def __init__(self, flow: Flow, is_unique: IsUnique) -> None:
        self.flow = flow
        self.is_unique = is_unique
        self.share = min(1, LONG / len(flow.steps)) ** 2
        """How much of each bound it gets."""
        self.threads: dict[Effect | None, list[Step]] = {}
        self.following: dict[Step, list[Step]] = {step: [] for step in flow.steps}
        self.first: dict[Effect | None, list[Step]] = {None: flow.steps[:1]}
        self.bits: dict[Step, int] = {}
        """Each path that runs a statement has its own step for it, and they share one bit."""
        places: dict[object, int] = {}
        for step in flow.steps:
            thread = step.context.detached
            self.threads.setdefault(thread, []).append(step)
            for earlier in step.before:
                if step in self._receipts and self._follows_work(earlier, thread):
                    continue  # What the worker takes next is another delivery.
                if earlier.context.detached is thread:
                    self.following[earlier].append(step)
                elif step not in self.first.setdefault(thread, []):
                    self.first[thread].append(step)
            if isinstance(step, Effect | StripeCall | Unresolved):
                what = (step.kind, step.resource.key) if isinstance(step, Effect) else None
                place = step if flow.is_followed(step) else (step.site, step.context.calls, what)
                self.bits[step] = 1 << 2 * places.setdefault(place, len(places))
        self.everything = self.bits_of(self.bits)
        self.work = {step: bit << is_open(step) for step, bit in self.bits.items()}
        """What each step adds to the work of a run."""
        failures = (each for each in flow.of(Failure) if each.reason != "conflict")
        self.outages = {*failures, *_idle_clauses(flow)}
        self._ended: dict[object, tuple[frozenset[Step], int]] = {}

    @cached_property
    def _receipts(self) -> set[Effect]:
        """The reads from a queue. Unlike in a table, each delivery has a message of its own."""
        waiting = [each for each in self.flow.of(Effect) if each.is_inbox]
        stored = {each.resource.key for each in waiting if each.kind is Kind.INSERT}
        reads = (each for each in waiting if each.kind is Kind.READ and each.context.detached)
        return {each for each in reads if each.resource.key not in stored}

    def _follows_work(self, step: Step, thread: Effect | None) -> bool:
        own = (each for each in self.flow.possible_work if each.context.detached is thread)
        return any(each is step or self.flow.precedes(each, step) for each in own)

    def bits_of(self, steps: Iterable[Step]) -> int:
        return sum({self.bits[each] for each in steps})

    @cached_property
    def ahead(self) -> dict[Step, int]:
        """What a delivery and its tasks may still do from each step on, if nothing fails."""
        found: dict[Step, int] = {}
        for step in reversed(self.flow.steps):
            found[step] = self.bits.get(step, 0)
            handed = self.first.get(step, ()) if isinstance(step, Effect) else ()
            for later in (*self.following[step], *handed):
                found[step] |= 0 if later in self.flow.faults else found[later]
        return found

    @cached_property
    def in_tasks(self) -> int:
        return self.bits_of(each for each in self.bits if each.context.detached)

    @cached_property
    def reads(self) -> dict[Test, tuple[Effect, ...]]:
        """The tests of what is stored, each with the statements that it looks at."""
        return {
            test: found
            for test in self.flow.of(Test)
            if (found := tuple(dict.fromkeys(map(store.read_of, provenance.stored(test.value)))))
        }

    @cached_property
    def tables(self) -> dict[Effect, set[str]]:
        """For each read: its own, those of related rows that are tested, and the unknown one."""
        effects = (*self.flow.of(Effect), *self.claims.values())
        found = {each: {each.resource.key, ""} for each in effects}
        for atom in (each for test in self.reads for each in provenance.stored(test.value)):
            found.setdefault(store.read_of(atom), {""}).add(rows.locate(atom)[0].key)
        return found

    @cached_property
    def polls(self) -> list[Effect]:
        """The statements by which a worker picks waiting rows, without being told which."""
        return [
            each
            for each in self.flow.of(Effect)
            if each.is_inbox
            and each.context.detached
            and each.row is None
            and each not in self._receipts
            and (each.kind is Kind.READ or (each.kind is Kind.SET and each.selected))
            and not any(isinstance(a, Payload | Result) for a in sources_of(provenance.keys(each)))
        ]

    @cached_property
    def loops(self) -> set[Effect]:
        """The polls that need no test, since a loop over no rows does nothing."""
        atoms = ((t, a) for t in self.reads for a in provenance.stored(t.value))
        tested = {store.read_of(atom) for test, atom in atoms if _finds_nothing(test, atom)}
        return {each for each in self.polls if each.kind is Kind.READ} - tested

    @cached_property
    def pollers(self) -> list[Effect]:
        return list(dict.fromkeys(filter(None, (each.context.detached for each in self.polls))))

    @cached_property
    def blank_ids(self) -> frozenset[Step]:
        """The arms that only go round a look-up for want of an id, as in `if payment_id:`."""
        flow, working = self.flow, self.bits_of(self.flow.possible_work)
        keyed: dict[Value, int] = {}
        for each in flow.of(Effect):
            for key in filter(provenance.names_payment, provenance.keys(each)):
                keyed[key] = keyed.get(key, 0) | self.bits[each]
        return frozenset(
            test
            for test in flow.of(Test)
            if not test.outcome
            and test.twin
            and self.only_after(test.twin) & keyed.get(test.value, 0)
            and not self.only_after(test) & working
        )

    def only_after(self, test: Test) -> int:
        return self.ahead[test] & ~self.ahead[test.twin] if test.twin else 0

    @cached_property
    def versions(self) -> dict[Effect, tuple[Effect, ...]]:
        """The writes that fail if their row has changed since these reads."""
        found = {}
        for each in self.flow.of(Effect):
            own = [store.read_of(each.row)] if each.is_versioned and each.row else []
            if reads := (*own, *provenance.compared_reads(each)):
                found[each] = reads
        return found

    @cached_property
    def last_use(self) -> dict[Effect, int]:
        users = sorted((*self.reads.items(), *self.versions.items()), key=lambda e: e[0].order)
        return {read: user.order for user, reads in users for read in reads}

    @cached_property
    def locks(self) -> dict[Effect, Effect]:
        """Each with the first of its like. Not those of one process, or on a key drawn afresh."""
        first: dict[int, Effect] = {}
        return {
            each: first.setdefault(self.bits[each], each)
            for each in self.flow.of(Effect)
            if (each.locks or each.kind is Kind.LOCK)
            and not each.is_local
            and not any(f.op == "==" and provenance.varies(f.value) for f in each.where)
        }

    @cached_property
    def void_locks(self) -> dict[Test, frozenset[Effect]]:
        """The arms that show that the row of a locking read is absent. Only Firestore locks it."""
        found = {}
        for test in self.reads if self.locks else ():
            atoms = (a for a in provenance.stored(test.value) if _finds_nothing(test, a))
            void = frozenset(
                self.locks[lock]
                for read in map(store.read_of, atoms)
                for lock in self.locks
                if lock.kind is read.kind is Kind.READ
                and (lock.resource, lock.condition) == (read.resource, read.condition)
                and (lock is read or not lock.required)
                and lock.store != tables.FIRESTORE.name
                and not self._has_used(lock, test)
            )
            if void:
                found[test] = void
        return found

    def _has_used(self, read: Effect, test: Test) -> bool:
        """A row whose fields have been read is there, whatever a helper goes on to ask."""
        between = self.flow.steps[read.order + 1 : test.order]
        return any(
            isinstance(atom, Result) and atom.step is read and bool(rows.locate(atom)[1])
            for step in between
            if self.flow.precedes(step, test)
            for atom in (sources(step.value) if isinstance(step, Test) else provenance.inputs(step))
        )

    @cached_property
    def unchanged(self) -> dict[Test, int]:
        """The arms that show that a write has changed no row, each with that write's bit."""
        return {
            test: self.bits[write]
            for test in self.reads
            for atom in provenance.stored(test.value)
            if (write := store.read_of(atom)).kind is Kind.SET
            and write in self.bits
            and atom.path == (CHANGED,)
            and logic.truth_if(test.value, atom, logic.NOTHING) == test.outcome
            and logic.truth_if(test.value, atom, logic.SOMETHING) != test.outcome
        }

    @cached_property
    def claims(self) -> dict[StripeCall, Effect]:
        """The calls that Stripe lets through only once."""
        return {
            call: Effect(site=call.site, kind=Kind.CLAIM, resource=Resource(call.method.name))
            for call in self.flow.of(StripeCall)
            if work.succeeds_once(call)
        }

    @cached_property
    def moved(self) -> frozenset[tuple[str, str]]:
        written = (e for e in self.flow.of(Effect) if e.kind in work.WRITES)
        return frozenset((e.resource.key, c) for e in written for c in work.overwritten(e))

    def ended_by(self, end: Step) -> tuple[frozenset[Step], int]:
        """The steps that a commit makes last, or a rollback undoes, and their bits."""
        is_commit = end in self.flow.commits or end.context.is_deferred
        block = end.context.atomic if len(end.context.atomic) > 1 and not is_commit else ()
        is_save = isinstance(end, Effect) and end.kind is Kind.FLUSH and end.durable
        saved = end.resource.key if isinstance(end, Effect) and is_save else ""
        connection = end.connection if isinstance(end, Effect) else None
        if (block, saved, connection) not in self._ended:
            steps = frozenset(
                each
                for each in self.bits
                if each.context.atomic[: len(block)] == block
                and (not isinstance(each, Effect) or _belongs(each, saved, connection))
            )
            self._ended[block, saved, connection] = steps, self.bits_of(steps)
        return self._ended[block, saved, connection]

    def deciding(self, at_stake: Iterable[Step]) -> frozenset[Cell]:
        """The cells in which a write can keep a delivery from one of these steps."""
        steps = [*at_stake]
        bits, found = self.bits_of(steps), set()
        gates = {test for test in self.flow.of(Test) if self.only_after(test) & bits}
        # In `if a and b: return`, only `b` decides, although `a` is as much a guard.
        for test in reversed(self.flow.of(Test)):
            if test.twin and not gates.isdisjoint(self.following[test.twin]):
                gates |= {test} if self.ahead[test] & bits else set()
        for test in gates:
            for atom in provenance.stored(test.value):
                (table, column), read = rows.locate(atom), store.read_of(atom)
                comes = (
                    _finds_nothing(test, atom)
                    or atom.path == (CHANGED,)
                    or read.store == tables.FILE.name
                )
                found.add(Cell(table.key, column or (ROW if comes else NO_ROW)))
                found |= {Cell(read.resource.key, atom.path[0])} if len(atom.path) == 2 else set()
                found |= set() if column else _filtered(read)
        for each in self.flow.of(Effect) if steps else ():
            is_own = self.bits[each] & bits or each in self.polls or each in self.versions
            # A statement that collides, or changes no row, may also undo the work before it.
            if (
                (is_own and work.is_write(each))
                or each in self.polls
                or each in self._tested_writes
            ):
                found |= _filtered(each) | (
                    {Cell(each.resource.key, NO_ROW)} if each in self.polls else set()
                )
            is_claim = (
                each.conflict in (Conflict.ERROR, Conflict.REFUSE) or each in self._tested_writes
            )
            if (
                each.kind is Kind.INSERT
                and (is_claim or each.is_inbox)
                and self.is_unique(each) is not False
            ):
                found.add(Cell(each.resource.key, ROW))
            if each in self.versions:
                found |= {Cell(each.resource.key, column) for column in each.values}
        return frozenset(found)

    @cached_property
    def _tested_writes(self) -> set[Effect]:
        atoms = (atom for test in self.reads for atom in provenance.stored(test.value))
        return {store.read_of(atom) for atom in atoms if atom.path == (CHANGED,)}


class Slice:
    """A course, with the writes to some cells. To keep states few, all others are left out."""

    def __init__(self, course: Course, cells: frozenset[Cell]) -> None:
        self.course = course
        written = {cell.table for cell in cells}
        first: dict[object, Effect] = {}
        self.marks = {
            each: first.setdefault((course.bits[each], *_likeness(each)), each)
            for each in course.flow.of(Effect)
            if each.kind is Kind.CLAIM or _touches(each, cells, written)
        }
        """Each with the first of its like."""
        self.pauses = {*self.marks, *course.claims, *course.locks, *course.flow.commits}
        """Where a pause can matter: before all that another delivery would notice."""
        self._active: dict[frozenset[str], set[Step]] = {}

    @cached_property
    def has_unknown_keys(self) -> bool:
        return any(e.kind is Kind.INSERT and self.course.is_unique(e) is None for e in self.marks)

    def active(self, written: frozenset[str]) -> set[Step]:
        """The steps that can change a state, once others have written to these tables."""
        if written not in self._active:
            course = self.course
            self._active[written] = self._always.union(
                *(
                    (test, *reads)
                    for test, reads in course.reads.items()
                    if any(not written.isdisjoint(course.tables[each]) for each in reads)
                )
            )
        return self._active[written]

    @cached_property
    def _always(self) -> set[Step]:
        course, added = self.course, {each.store for each in self.marks if each.pending}
        flow = course.flow
        ends = (
            each
            for each in flow.of(Effect)
            if each.kind not in (*work.WRITES, *work.OUTSIDE, Kind.READ, Kind.BACKGROUND)
            or (each.kind is Kind.READ and each.store in added)
        )
        versioned = (read for reads in course.versions.values() for read in reads)
        found = (
            *self.pauses,
            *course.polls,
            *course.void_locks,
            *course.unchanged,
            *ends,
            *versioned,
        )
        return {*found, *flow.of(Respond), *flow.of(Failure)}


def is_open(step: Step) -> bool:
    """Whether it lasts only once something commits."""
    is_stored = isinstance(step, Effect) and (step.durable or step.store == tables.MEMORY.name)
    return step.context.is_deferred or (work.is_write(step) and not is_stored)


def _idle_clauses(flow: Flow) -> Iterator[Catch]:
    """Those for a duplicate round a session's `add`, which sends nothing, and round no flush."""
    added = {site for each in flow.of(Effect) if each.pending for site in each.context.tries}
    added -= {site for e in flow.of(Failure) if e.reason == "conflict" for site in e.context.tries}
    clauses = (each for each in flow.of(Catch) if each.statement in added)
    return (each for each in clauses if {*each.names} <= tables.DUPLICATES - tables.OUTAGES)


def _touches(effect: Effect, cells: frozenset[Cell], written: set[str]) -> bool:
    table = effect.resource.key
    if effect.kind not in work.WRITES:
        return table in written and effect.lifetime is not None
    columns = {*effect.values, *effect.updates}
    is_whole = ANY_COLUMN in columns or effect.store in (tables.FILE.name, tables.MEMORY.name)
    if effect.kind is Kind.DELETE or effect.is_inbox or (is_whole and effect.kind is Kind.SET):
        return table in written
    if effect.kind is Kind.INSERT:
        columns |= {c.column for c in cells if c.column != NO_ROW} if is_whole else {ROW}
    return any(c.column in columns | {ANY_COLUMN} and table in (c.table, "") for c in cells)


def _filtered(effect: Effect) -> set[Cell]:
    """The cells that can change whether a statement finds its row."""
    changing = (f for f in effect.where if f.column not in tables.KEY_NAMES or f.op == "?")
    return {Cell(effect.resource.key, ANY_COLUMN if f.op == "?" else f.column) for f in changing}


def _finds_nothing(test: Test, atom: Result | Unknown) -> bool:
    is_row = not rows.locate(atom)[1]
    return is_row and logic.truth_if(test.value, atom, logic.NOTHING) == test.outcome


def _belongs(effect: Effect, saved: str, connection: Connection) -> bool:
    is_same = connection is None or effect.connection in (None, connection)
    return is_same and (not saved or effect.resource.key in (saved, ""))


def _likeness(write: Effect) -> Iterable[object]:
    """What a write stores, apart from which copy of an earlier step gave it."""
    for column, value in write.values.items():
        yield column, None if any(isinstance(a, Result) for a in sources(value)) else value
