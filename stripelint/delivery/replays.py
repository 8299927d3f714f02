"""What a test would find on a second delivery, given the writes of the first."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from stripelint import guesses
from stripelint.delivery import provenance, work
from stripelint.graph import logic
from stripelint.graph.steps import Effect, Filter, Step
from stripelint.graph.values import (
    CHANGED,
    Atom,
    Const,
    Fresh,
    Result,
    Site,
    Term,
    Unknown,
    Value,
    sources,
    sources_of,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores import rows, tables
from stripelint.libraries.stores.clauses import ANY_COLUMN

MAX_COPIES = 4
_GIVE_WHAT_WAS_THERE = (tables.MONGO.name, tables.REDIS.name)
"""The upserts of other stores give the row as they leave it."""

Writes: TypeAlias = dict[str, list[Effect]]
"""By the key of their resource."""


class Answer(NamedTuple):
    mark: Effect
    outcome: bool | None
    """How the test comes out once `mark` has been written; `None` if that cannot be told."""


def by_table(writes: list[Effect]) -> Writes:
    """Each path that runs a statement has its own step for it. A few of them stand for all."""
    found: Writes = {}
    copies: Counter[Site] = Counter()
    for write in writes:
        copies[write.site] += 1
        if copies[write.site] <= MAX_COPIES or write.kind is Kind.INSERT or write.where:
            found.setdefault(write.resource.key, []).append(write)
    return found


def answers(tested: Value, atom: Result | Unknown, writes: Writes) -> Iterator[Answer]:
    """The writes that bear on `atom`, a stored source of the tested value."""
    for mark, replayed in _replays(atom, writes):
        outcome = logic.truth_if(tested, atom, replayed)
        if outcome is None and sources(replayed):
            # An id or a time that the first delivery stored is not blank.
            outcome = logic.truth_if(tested, atom, logic.TRUTHY)
        if outcome is None:
            outcome = _membership(tested, atom, mark)
        if outcome is not None or not _is_beside_the_point(tested, atom, mark):
            yield Answer(mark, outcome)


def _is_beside_the_point(tested: Value, atom: Result | Unknown, mark: Effect) -> bool:
    """A limit on a counter, or looking for a user in a file, does not tell deliveries apart."""
    column = rows.locate(atom)[1]
    is_vague = column in work.incremented(mark) or (mark.store == tables.FILE.name and not column)
    return is_vague and not provenance.names_payment(tested)


def _membership(tested: Value, atom: Atom, mark: Effect) -> bool | None:
    """The answer to `id in row.seen`, once `mark` has added that id to the list."""
    if not (isinstance(tested, Term) and tested.op in ("in", "not in")):
        return None
    member, collection = tested.args
    is_added = set(sources(member)) <= set(provenance.inputs(mark))
    is_about = provenance.names_payment(member) and atom in sources(collection)
    return tested.op == "in" if is_added and is_about else None


def _replays(atom: Result | Unknown, writes: Writes) -> Iterator[tuple[Effect, Value]]:
    """What a second delivery would find in `atom`, by the write that put it there."""
    step = atom.step if isinstance(atom, Result) else None
    resource, column = rows.locate(atom)
    if isinstance(step, Effect) and step.kind is Kind.READ and _has_random_key(step):
        return
    if isinstance(step, Effect) and atom.path == (CHANGED,):
        if not step.required and (
            (step.kind in (Kind.INSERT, Kind.DELETE) and step.conflict is not Conflict.ERROR)
            or step.kind is Kind.DELETE
            or _excludes(step, step.where)
        ):
            yield step, logic.NOTHING
        return
    is_upsert = isinstance(step, Effect) and step.conflict is Conflict.UPDATE and not atom.path
    if isinstance(step, Effect) and is_upsert and step.store in _GIVE_WHAT_WAS_THERE:
        yield step, logic.SOMETHING
    same = [*writes.get(resource.key, ()), *(writes.get("", ()) if resource.key else ())]
    if column:
        for write in same:
            values = {**write.values, **write.updates}
            is_whole = ANY_COLUMN in values or write.store in (tables.FILE.name, tables.MEMORY.name)
            if column in values and not _is_key(write, column, step):
                yield write, values[column]
            elif is_whole and (guesses.holds_state(column) or guesses.could_deduplicate(column)):
                yield write, logic.UNSETTLED
    elif isinstance(step, Effect) and step.kind is Kind.READ:
        for write in same:
            if write.resource.name and (presence := _presence(step, write)):
                yield write, presence


def _has_random_key(read: Effect) -> bool:
    """Each delivery then looks for another row."""
    keys = (
        each.value for each in read.where if each.op == "==" and each.column in tables.KEY_NAMES
    )
    return any(isinstance(atom, Fresh) for atom in sources_of(keys))


def _is_key(write: Effect, column: str, read: Step | None) -> bool:
    """Inserting another row says nothing about a field of the one that was read."""
    return (
        write.kind is Kind.INSERT
        and isinstance(read, Effect)
        and read is not write
        and not _is_same_row(read, write)
    )


def _is_same_row(read: Effect, insert: Effect) -> bool:
    """Whether a query could find the row that an insert makes: they share some input."""
    given = {*insert.values, *(each.column for each in insert.where)}
    wanted = {each.column for each in read.where}
    if not wanted or ANY_COLUMN in given | wanted or any(name.isdigit() for name in given):
        return True
    asked = set(sources_of(each.value for each in read.where))
    shares_input = not asked.isdisjoint(provenance.inputs(insert))
    return (
        shares_input
        or (not asked and not given.isdisjoint(wanted))
        or (
            any(isinstance(a, Result | Unknown) for a in asked)
            and not {*map(_plain, given)}.isdisjoint(map(_plain, wanted))
        )
    )


def _plain(column: str) -> str:
    return column.partition("__")[0].removesuffix("_id")


def _presence(read: Effect, write: Effect) -> Value | None:
    """Whether a query finds a row once `write` has been made."""
    if write.kind is Kind.DELETE:
        is_taken = write.is_inbox and read.context.detached is not None
        return None if work.is_record_of_event(write) and not is_taken else logic.NOTHING
    if write.store == tables.FILE.name:
        return logic.UNSETTLED
    if write.kind is Kind.INSERT:
        return logic.SOMETHING if _is_same_row(read, write) else None
    if _excludes(write, read.where):
        return logic.NOTHING
    return logic.SOMETHING if any(each.column in write.values for each in read.where) else None


def _excludes(write: Effect, where: tuple[Filter, ...]) -> bool:
    """Whether a write makes its row stop matching these filters."""
    for each in where:
        value = write.values.get(each.column)
        # `stock >= n` holds for as long as there is stock, and `version == v` is read afresh.
        is_final = each.op in ("!=", "not in") or (
            each.op == "==" and isinstance(each.value, Const)
        )
        if each.column in work.incremented(write) and not is_final:
            continue
        if each.op == "==" and any(provenance.reads_of(each.value, write.resource, each.column)):
            continue
        if each.op == "?" and write.kind is Kind.SET:
            return True
        if (
            value is not None
            and each.op in logic.COMPARISONS
            and not logic.compare(each.op, value, each.value)
        ):
            return True
    return False


def hides(write: Effect, read: Effect) -> bool:
    """Whether a query no longer finds its row once `write` has been made."""
    return _presence(read, write) is logic.NOTHING


def guards_itself(effect: Effect) -> bool:
    """`UPDATE ... SET n = n + 1, done = true WHERE NOT done`."""
    return _excludes(effect, effect.where)
