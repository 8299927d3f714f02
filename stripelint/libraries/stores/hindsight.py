"""What shows only once a run has ended: unsaved assignments, idle locks, and caveats.

A step is looked for on every path at once, so one that is found on any path settles the doubt.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from stripelint.graph import logic
from stripelint.graph.steps import Cause, Effect, Gap, Step, Test, given_to
from stripelint.graph.values import (
    CHANGED,
    ELEMENT,
    Const,
    Result,
    Seq,
    Summed,
    Value,
    sources,
    sources_of,
    term,
)
from stripelint.graph.vocabulary import Caveat, Conflict, Kind
from stripelint.interpreter import classes
from stripelint.interpreter.machine import Machine
from stripelint.libraries.stores import expressions, models, tables
from stripelint.libraries.stores.migrations import triggers

_WRITES = (Kind.SET, Kind.INSERT, Kind.DELETE)
_WORK = (*_WRITES, Kind.HTTP, Kind.MAIL, Kind.ENQUEUE)


def settle(m: Machine) -> None:
    steps = m.run.steps
    effects = [each for each in steps if isinstance(each, Effect)]
    if not any(each.kind is Kind.COMMIT for each in effects):
        # Code that never commits must have connections that do so by themselves.
        for closing in (each for each in effects if each.kind is Kind.ROLLBACK and each.guessed):
            closing.kind = Kind.READ
    is_cut_short = any(isinstance(each, Gap) and each.cause is Cause.BUDGET for each in steps)
    if is_cut_short or not m.run.is_webhook:
        return
    for step in effects:
        if step.kind is Kind.SET and step.row and _is_never_saved(m, step, steps[step.order :]):
            step.kind, step.values = Kind.READ, {}
        elif step.kind is Kind.LOCK and _holds_nothing(step, steps[step.order :]):
            step.kind, step.locks = Kind.READ, False
        elif step.kind is Kind.LOCK and step.locks and step.store == tables.REDIS.name:
            _settle_watch(step, effects)
        if step.caveat and not _applies(step, steps[step.order :]):
            step.caveat = None
        if not step.caveat and triggers.is_fired_by(m, step):
            step.caveat = Caveat.TRIGGER


def _applies(effect: Effect, later: Sequence[Step]) -> bool:
    match effect.caveat:
        case Caveat.IDLE_TEST:
            return not any(_uses(each, effect) for each in later)
        case Caveat.OTHER_DATABASE:
            return bool(effect.context.atomic) and (effect.locks or effect.kind in _WRITES)
        case Caveat.UPSERT_COUNT:
            tests = [each for each in later if isinstance(each, Test) and _uses(each, effect)]
            return bool(tests) and not _settle_count(effect, tests)
    return True


def _settle_count(upsert: Effect, tests: list[Test]) -> bool:
    """MySQL counts 1 for a new row and 2 for a changed one. Otherwise the client's flags decide."""
    changed = Result(upsert, (CHANGED,))

    def answers(count: int) -> list[bool | None]:
        assumed: dict[Value, Value] = dict.fromkeys((changed, term("int", changed)), Const(count))
        return [logic.truth(each.value, assumed.get) for each in tests]

    is_sum = any(isinstance(atom, Summed) for atom in sources_of(upsert.updates.values()))
    if not is_sum or None in answers(2):
        return False
    upsert.required = answers(2) == answers(1)
    return upsert.required or answers(2) == answers(0)


def _settle_watch(watch: Effect, effects: list[Effect]) -> None:
    """A `WATCH` aborts only what is queued. Both deliveries do all else that precedes `execute`."""
    work = [each for each in effects[effects.index(watch) :] if each.kind in _WORK]
    queued = [each for each in work if each.store == watch.store and not each.durable]
    ends = (e for e in effects if e.kind is Kind.COMMIT and e.connection == watch.connection)
    ahead: set[Step] = set()
    waiting: list[Step] = [*islice((e for e in ends if queued and e.order > queued[0].order), 1)]
    for step in waiting:
        waiting += (e for e in step.before if e.order > watch.order and e not in ahead)
        ahead.update(step.before)
    outside = [each for each in work if each in ahead and each not in queued]
    for each in outside:
        each.caveat = Caveat.UNWATCHED
    rest = [each for each in work if each not in outside]
    is_only_mark = len(rest) == 1 and rest[0].kind is Kind.INSERT
    if not queued or (outside and is_only_mark):
        watch.kind, watch.locks = Kind.READ, False


def _is_never_saved(m: Machine, assignment: Effect, later: Sequence[Step]) -> bool:
    """An ORM with no session writes a field only when `save` is called, and takes it in."""
    row, model = assignment.row, assignment.resource.model
    store = tables.STORES.get(assignment.store)
    # A row that was read out of sight may be saved there.
    if not (store and store.autocommit and model and isinstance(row, Result)) or row.step.order < 0:
        return False
    [column] = assignment.values
    if row.path in ((), (ELEMENT,)) and models.lacks(m, model, column):
        # Code that reads it from the store shows that the field is declared out of sight.
        return not any(_names(each, column) for each in m.run.steps)
    if not models.is_field(classes.member(m, model, column) or row):
        return False
    return not any(_may_save(each, assignment, column, row) for each in later)


def _names(step: Step, column: str) -> bool:
    atoms = sources(step.value) if isinstance(step, Test) else sources_of(given_to(step))
    return any(isinstance(each, Result) and column in each.path for each in atoms) or (
        isinstance(step, Effect) and column in (*step.selected, *(f.column for f in step.where))
    )


def _may_save(step: Step, assignment: Effect, column: str, row: Result) -> bool:
    if isinstance(step, Gap):
        return step.cause is Cause.CALLEE or _uses(step, row.step)
    is_dropped = step.context.detached is not None and step.context.detached.site == step.site
    return (
        isinstance(step, Effect)
        and not is_dropped
        and step.kind is Kind.FLUSH
        and step.resource.key in ("", assignment.resource.key)
        and (not step.selected or not {column, f"{column}_id"}.isdisjoint(step.selected))
    )


def _holds_nothing(lock: Effect, later: Sequence[Step]) -> bool:
    if lock.store == tables.REDIS.name and lock.locks:
        # A `WATCH` makes the other delivery fail only if this one writes the key.
        writes = (each for each in later if isinstance(each, Effect) and each.kind in _WRITES)
        written = [_pattern(each.where[0].value) for each in writes if each.where]
        return bool(lock.where) and all(_differs(each.value, written) for each in lock.where)
    is_tried = lock.conflict is Conflict.IGNORE and not lock.required
    return is_tried and not any(_uses(each, lock) for each in later)


def _pattern(key: Value) -> str:
    return expressions.spelled(key, [])


def _differs(key: Value, others: list[str]) -> bool:
    return not isinstance(key, Seq) and _pattern(key) not in others


def _uses(step: Step, earlier: Step) -> bool:
    atoms = sources(step.value) if isinstance(step, Test) else sources_of(given_to(step))
    return any(isinstance(each, Result) and each.step is earlier for each in atoms)
