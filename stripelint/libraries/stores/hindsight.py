"""What shows only once a run has ended: assignments that nothing saves, and idle locks.

A step is looked for on every path at once, so one that is found on any path settles the doubt.
"""

from __future__ import annotations

from collections.abc import Sequence

from stripelint.graph.steps import Cause, Effect, Gap, Step, Test, given_to
from stripelint.graph.values import Result, Seq, Value, sources, sources_of
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.interpreter import classes
from stripelint.interpreter.machine import Machine
from stripelint.libraries.stores import expressions, models, tables

_WRITES = (Kind.SET, Kind.INSERT, Kind.DELETE)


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


def _is_never_saved(m: Machine, assignment: Effect, later: Sequence[Step]) -> bool:
    """An ORM with no session writes a field only when `save` is called, and takes it in."""
    row, model = assignment.row, assignment.resource.model
    store = tables.STORES.get(assignment.store)
    # A row that was read out of sight may be saved there.
    if not (store and store.autocommit and model and isinstance(row, Result)) or row.step.order < 0:
        return False
    [column] = assignment.values
    if not models.is_field(classes.member(m, model, column) or row):
        return False
    return not any(_may_save(each, assignment, column, row) for each in later)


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
