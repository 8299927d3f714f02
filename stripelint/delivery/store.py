"""The abstract store: the writes that deliveries have left, and what a later one finds in them.

It starts out unknown, so a test can go either way until some write settles it. A delivery's own
writes settle nothing, since a wrong guess there would hide its work; they only cover earlier ones.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from stripelint import guesses
from stripelint.delivery import provenance, row_keys, work
from stripelint.delivery.row_keys import Event
from stripelint.graph import conditions, logic
from stripelint.graph.steps import Effect, Filter, Resource
from stripelint.graph.values import (
    CHANGED,
    Const,
    Fresh,
    Record,
    Result,
    Site,
    Term,
    Unknown,
    Value,
    derived,
    is_none,
    sources,
    text_of,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores import caches, queries, rows, tables
from stripelint.libraries.stores.clauses import ANY_COLUMN

FIRST_RETRY = 3600
"""Within about this many seconds, Stripe sends an event again for the first time."""
LAST_RETRY = 3 * 24 * 3600

_ORDERS = ("<", "<=", ">", ">=")
_WHOLE_DOCUMENT = (tables.FILE.name, tables.MEMORY.name)

IsUnique: TypeAlias = Callable[[Effect], bool | None]


class Write(Struct, frozen=True, cache_hash=True):
    effect: Effect
    by: Event | None = None
    """The event whose delivery made it; `None` for the delivery that is being run."""
    is_update: bool = False
    """Whether it is an upsert that found its row."""
    has_overtaken: bool = False
    """Whether it has changed a version after the delivery that is being run had read it."""

    @property
    def is_undoing(self) -> bool:
        return self.effect.kind is Kind.DELETE and not self.effect.is_inbox

    @property
    def is_new_row(self) -> bool:
        return self.effect.kind is Kind.INSERT and not self.is_update

    @property
    def values(self) -> Mapping[str, Value]:
        effect = self.effect
        given = effect.updates if self.is_update else {**effect.updates, **effect.values}
        if not (self.by and self.by.status):
            return given
        status = Const(self.by.status)
        return {c: status if provenance.is_status(v) else v for c, v in given.items()}

    @property
    def is_local(self) -> bool:
        return self.effect.is_local or self.effect.store == tables.MEMORY.name


Log: TypeAlias = tuple[Write, ...]


class Found(NamedTuple):
    value: Value
    write: Write


class Answer(NamedTuple):
    outcome: bool | None
    """`None` if the write bears on the test, but it cannot be told how."""
    write: Write


def elsewhere(log: Log) -> Log:
    """What another process sees. One that never held an entry is as one that has taken it out."""
    return tuple(each for each in log if not each.is_local or each.effect.kind is Kind.DELETE)


def lifetime(log: Log, effect: Effect) -> float:
    given = [w.effect.lifetime for w in log if w.effect.resource.key == effect.resource.key]
    return next(filter(None, reversed(given)), float("inf"))


def after(log: Log, seconds: float) -> Log:
    expiring = {
        each.effect.resource.key: each.effect.lifetime for each in log if each.effect.lifetime
    }
    gone = {key for key, kept in expiring.items() if kept and kept <= seconds}
    return tuple(each for each in log if each.effect.resource.key not in gone) if gone else log


@dataclass(eq=False)
class Reader:
    """Reads a log on behalf of the delivery of one event."""

    event: Event
    is_unique: IsUnique
    moved: frozenset[tuple[str, str]]
    """The columns that the handler updates, by table. Others keep their defaults."""
    is_late: bool = False
    """Whether enough time has passed for a lease to run out."""
    _obstacles: dict[object, Write | None] = field(default_factory=dict)
    _same: dict[Effect, dict[Write, bool]] = field(default_factory=dict)
    _answers: dict[object, Answer | None] = field(default_factory=dict)

    def answer(self, tested: Value, views: Mapping[Effect, Log]) -> Answer | None:
        """How a test comes out, given the log as it was at each of its reads."""
        key = (tested, *views.items())
        if key not in self._answers:
            self._answers[key] = self._answer(tested, views)
        return self._answers[key]

    def _answer(self, tested: Value, views: Mapping[Effect, Log]) -> Answer | None:
        found: dict[Value, Found] = {}
        for atom in provenance.stored(tested):
            each = self._find(atom, views.get(read_of(atom), ()))
            if each and not _is_beside_the_point(tested, atom, each.write.effect):
                found[atom] = each
        if not found:
            return None
        # A value may come from one of several look-ups, of which only one was made.
        places = {
            rows.locate(atom): found[atom] for atom in provenance.stored(tested) if atom in found
        }
        for atom in provenance.stored(tested):
            if (place := rows.locate(atom)) in places and read_of(atom).kind is Kind.READ:
                found.setdefault(atom, places[place])
        write = next(iter(found.values())).write
        outcome = self._evaluate(tested, found)
        if outcome is None and (added := _adding(tested, found, views)):
            return Answer(isinstance(tested, Term) and tested.op == "in", added)
        return Answer(outcome, write)

    def _evaluate(self, tested: Value, found: dict[Value, Found]) -> bool | None:
        if isinstance(tested, Term) and tested.op in logic.COMPARISONS:
            for atom, each in found.items():
                left, right = tested.args[:2]
                is_left = atom in sources(left)
                op = tested.op if is_left else _MIRRORED.get(tested.op, "")
                side, given = (left, right) if is_left else (right, left)
                # `row.claimed_at + lease` is later than what was stored.
                is_shifted = op in _ORDERS and isinstance(side, Term) and side.op == "+"
                stored = Found(derived(each.value), each.write) if is_shifted else each
                if (outcome := self._across(op, stored, given)) is not None:
                    return outcome
        outcome = logic.truth(tested, {atom: each.value for atom, each in found.items()}.get)
        if outcome is None:
            # An id or a time that was stored is not blank.
            filled = {a: logic.TRUTHY if sources(e.value) else e.value for a, e in found.items()}
            outcome = logic.truth(tested, filled.get)
        return outcome

    def _across(self, op: str, stored: Found, given: Value) -> bool | None:
        """Compare what another delivery stored with a time or an id of this one."""
        by = stored.write.by or self.event
        if op in _ORDERS and _is_ticket(stored.value) and _is_ticket(given):
            return op in ("<", "<=")
        if op in _ORDERS and provenance.varies(stored.value) and provenance.varies(given):
            return None if self.is_late else op in (">", ">=")
        is_same_field = row_keys.is_same_field(stored.value, given)
        if op in _ORDERS and is_same_field:
            is_ranked = by.type == self.event.type or provenance.is_timed(given)
            return bool(logic.COMPARISONS[op](by.age, self.event.age)) if is_ranked else None
        if self.event.status and provenance.is_status(given):
            return logic.compare(op, stored.value, Const(self.event.status))
        is_moving = provenance.is_timed(given) or "status" in provenance.snapshot_fields(given)
        if op in ("==", "!=") and (
            row_keys.differ(stored.value, by, given, self.event)
            or (is_moving and by.age != self.event.age and is_same_field)
        ):
            return op == "!="
        return None

    def _find(self, atom: Result | Unknown, log: Log) -> Found | None:
        read = read_of(atom)
        if not log:
            return None
        if atom.path == (CHANGED,) and read is not NO_READ:
            is_conditional = queries.is_conditional_upsert(read)
            is_created = read.conflict is Conflict.UPDATE and not is_conditional
            stop = (self.holder if is_created else self.obstacle)(read, log)
            stop = None if read.required else stop
            return Found(logic.NOTHING, stop) if stop else None
        resource, column = rows.locate(atom)
        # A key of a JSON column looks like a column of a related row.
        if len(atom.path) == 2 and (whole := _column(self._row(read, log), atom.path[0])):
            inner = whole.value.get(column) if isinstance(whole.value, Record) else None
            if inner:
                return Found(inner, whole.write)
        if resource.key == read.resource.key:
            row = self._row(read, log)
        else:
            row = [each for each in log if _may_hold(each.effect.resource, resource)]
        if column:
            return None if column in read.updates else _column(row, column)
        if read.kind is Kind.READ:
            return self._presence(read, row) if read is not NO_READ else None
        return self._presence(read, row) if read.gives_earlier else None

    def _row(self, asking: Effect, log: Log) -> list[Write]:
        """The writes to the row that a statement means, since that row was last made."""
        if asking.kind is Kind.INSERT and asking.conflict is Conflict.ERROR:
            return []
        row: list[Write] = []
        known = self._same.setdefault(asking, {})
        for each in log:
            effect = each.effect
            if each not in known:
                known[each] = (
                    effect.kind in work.WRITES
                    and _may_hold(effect.resource, asking.resource)
                    and row_keys.is_same_row(asking, self.event, effect, each.by or self.event)
                )
            is_gone = bool(row) and not _exists(row)
            if not known[each] or (is_gone and effect.kind is Kind.SET and not effect.creates):
                continue
            # A worker gets the newest row, whatever has been noted on the others.
            is_handed = asking.context.detached not in (None, effect.context.detached)
            if each.is_new_row and (is_handed or not _exists(row)):
                row = [each]
            elif not (_exists(row) and each.by is None and _is_on_own_row(each, row)):
                row.append(each)
        return row

    def _presence(self, asking: Effect, row: list[Write]) -> Found | None:
        row = [each for each in row if each.effect.resource.name]
        if not row:
            return None
        if row[-1].effect.kind is Kind.DELETE:
            return Found(logic.NOTHING, row[-1]) if row[-1].by else None
        if not any(each.by for each in row):
            return None
        if asking.store == tables.FILE.name or _forgets(asking):
            return Found(logic.UNSETTLED, row[-1])
        deciding: list[Write] = []
        matches = conditions.matches(asking, lambda f: self._holds(asking, f, row, deciding))
        latest = sorted(deciding, key=row.index, reverse=not matches)
        witness = next(each for each in (*latest, *row) if each.by)
        is_known = any(each.is_new_row for each in row) or bool(deciding) or _was_read(asking, row)
        if matches is None or not is_known:
            return None
        return Found(logic.SOMETHING if matches else logic.NOTHING, witness)

    def _holds(
        self, asking: Effect, wanted: Filter, row: list[Write], deciding: list[Write]
    ) -> bool | None:
        """Whether a row passes one filter. Adds the write that decides it to `deciding`."""
        last = next((each for each in reversed(row) if wanted.column in each.values), None)
        if wanted.op == "?":
            # A condition that could not be read is taken to rule out a row that has been updated.
            deciding += [each for each in row if each.by and not each.is_new_row]
            return None if self.is_late and deciding else not deciding
        if last is None:
            is_moved = (asking.resource.key, wanted.column) in self.moved
            return None if is_moved and not sources(wanted.value) else True
        value = last.values[wanted.column]
        is_reread = any(provenance.reads_of(wanted.value, asking.resource, wanted.column))
        # `stock >= n` holds for as long as there is stock, and `version == v` is read afresh.
        is_exact = not sources(wanted.value) or provenance.names_payment(wanted.value)
        is_final = wanted.op in ("!=", "not in") or (wanted.op == "==" and is_exact)
        is_counted = wanted.column in work.incremented(last.effect) and not is_final
        if last.by is None or is_counted or is_reread or wanted.op not in logic.COMPARISONS:
            return None
        deciding.append(last)
        outcome = self._across(wanted.op, Found(value, last), wanted.value)
        if outcome is None:
            outcome = logic.compare(wanted.op, value, wanted.value)
        if outcome is not None or (self.is_late and wanted.op in _ORDERS):
            return outcome
        # What is looked up by an id was stored with it. Otherwise an update moves its column on.
        is_key = wanted.op in ("==", "in") and bool(sources(wanted.value) and sources(value))
        is_filled = wanted.op == "!=" and is_none(wanted.value)
        is_kept = last.is_new_row and not provenance.varies(value)
        is_blank = wanted.op == "==" and provenance.names_payment(wanted.value) and not is_key
        return is_key or is_filled or (is_kept and not is_blank)

    def obstacle(self, effect: Effect, log: Log) -> Write | None:
        """The write of another delivery because of which this one changes nothing, or collides."""
        if not log or log[-1].has_overtaken:
            return log[-1] if log else None
        if (effect, log) not in self._obstacles:
            self._obstacles[effect, log] = self._obstacle(effect, log)
        return self._obstacles[effect, log]

    def _obstacle(self, effect: Effect, log: Log) -> Write | None:
        if effect.kind is Kind.CLAIM:
            claims = (each for each in log if each.effect.kind is Kind.CLAIM)
            return next((each for each in claims if each.by == self.event), None)
        if effect.kind is Kind.INSERT and not queries.is_conditional_upsert(effect):
            if effect.conflict is Conflict.UPDATE:
                return None
            return (self.holder if effect.conflict is Conflict.FETCH else self._collision)(
                effect, log
            )
        found = self._presence(effect, self._row(effect, log)) if effect.where else None
        return found.write if found and found.value is logic.NOTHING else None

    def holder(self, upsert: Effect, log: Log) -> Write | None:
        """The write of another delivery that has left the row for an upsert to find."""
        row = self._row(upsert, log)
        return next((each for each in row if each.by), None) if _exists(row) else None

    def _collision(self, insert: Effect, log: Log) -> Write | None:
        for each in reversed(log):
            earlier, by = each.effect, each.by or self.event
            if earlier.resource.key != insert.resource.key or earlier.kind not in work.WRITES:
                continue
            if earlier.kind is Kind.DELETE and row_keys.is_same_row(
                insert, self.event, earlier, by
            ):
                return None
            if each.by and earlier.kind is Kind.INSERT:
                shared = row_keys.shared(insert, self.event, earlier, by)
                if shared and self.is_unique(shared):
                    return each
        return None


NO_READ = Effect(site=Site("", 0, 0, ""), kind=Kind.READ)
"""Stands for the read behind a value that is known only by its name."""

_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}


def read_of(atom: Result | Unknown) -> Effect:
    return atom.step if isinstance(atom, Result) and isinstance(atom.step, Effect) else NO_READ


def _is_ticket(value: Value) -> bool:
    """Whether it is read off a counter or the clock, and so is greater for each delivery."""
    if isinstance(value, Term) and value.op in ("int", "float", "timestamp") and value.args:
        return _is_ticket(value.args[0])
    is_counted = isinstance(value, Result) and bool(work.incremented(read_of(value)))
    return is_counted or isinstance(value, Fresh)


def _may_hold(one: Resource, other: Resource) -> bool:
    """A row whose table is not known may be in any."""
    return one.key == other.key or not one.key


def _exists(row: list[Write]) -> bool:
    return bool(row) and row[-1].effect.kind is not Kind.DELETE


def _is_on_own_row(write: Write, row: list[Write]) -> bool:
    """Whether it makes a row beside the one that is there, or changes such a row."""
    is_by_new_key = write.effect.row is not None and provenance.varies(write.effect.row)
    return write.is_new_row or (is_by_new_key and row[0].by is not None)


def _forgets(read: Effect) -> bool:
    """Whether it asks only for a recent row of this event. A lease asks for a state too."""
    equal = [each.value for each in read.where if each.op not in _ORDERS]
    return caches.window(read) < LAST_RETRY and all(map(provenance.names_payment, equal))


def _was_read(read: Effect, row: list[Write]) -> bool:
    """Whether the same look-up found the row that was written to."""
    return any(
        each.effect.row and read_of(each.effect.row).site == read.site for each in row if each.by
    )


def _column(row: list[Write], column: str) -> Found | None:
    for each in reversed(row):
        values = each.values
        if each.effect.kind is Kind.DELETE:
            return None
        if column in values:
            return Found(values[column], each) if each.by else None
        is_whole = ANY_COLUMN in values or each.effect.store in _WHOLE_DOCUMENT
        if (
            is_whole
            and each.by
            and (guesses.holds_state(column) or guesses.could_deduplicate(column))
        ):
            return Found(logic.UNSETTLED, each)
    return None


def _is_beside_the_point(tested: Value, atom: Result | Unknown, write: Effect) -> bool:
    """A limit on a counter, or looking for a user in a file, does not tell deliveries apart."""
    column = rows.locate(atom)[1]
    is_vague = column in work.incremented(write) or (write.store == tables.FILE.name and not column)
    return is_vague and not provenance.names_payment(tested)


def _adding(tested: Value, found: dict[Value, Found], views: Mapping[Effect, Log]) -> Write | None:
    """The write that answers `id in row.seen`, by having added that id or key."""
    if not (isinstance(tested, Term) and tested.op in ("in", "not in")):
        return None
    member, collection = tested.args
    key, document = text_of(member), found.get(collection)
    if key and document and isinstance(document.value, Record) and document.value.get(key):
        return document.write
    holding = {found[atom].write.effect.resource for atom in sources(collection) if atom in found}
    adding = (
        each
        for log in views.values()
        for each in log
        if each.by
        and each.effect.resource in holding
        and set(sources(member)) <= set(provenance.inputs(each.effect))
    )
    return next(adding, None) if provenance.names_payment(member) else None
