"""An instance and its row drift apart, and `save` or `refresh_from_db` lets one side win.

A write that surely loses is taken out of the graph. One that loses on some paths gets a caveat.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from stripelint.graph.steps import Effect, Gap, Step, Test
from stripelint.graph.values import NONE, Const, Result, Summed, Value, numbers, sources
from stripelint.graph.vocabulary import Caveat, Kind
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries.stores import tables

_LOADED_AT = "$loaded"


def refreshed(m: Machine, state: State, row: Result, fields: tuple[str, ...]) -> None:
    """What was assigned, and has not been saved, is gone."""

    def may_save(step: Step) -> bool:
        return isinstance(step, Gap) or (isinstance(step, Effect) and step.kind is Kind.FLUSH)

    for step, is_sure in _writes_before(m, state, row.step.order, may_save):
        if step.row == row and (not fields or step.values.keys() <= set(fields)):
            step.caveat = Caveat.DISCARDED
            if is_sure:
                step.kind, step.values = Kind.READ, {}
    state.store(row, _LOADED_AT, Const(len(m.run.steps)))


def saved(m: Machine, state: State, instance: Value, save: Effect) -> None:
    """Django writes every field back, also those that an `update()` has changed meanwhile."""
    row = save.row
    if not (save.store == tables.DJANGO.name and isinstance(row, Result)) or row.path:
        return
    loaded_at = max(numbers(state.load(row, _LOADED_AT) or NONE), default=row.step.order)
    assigned: set[str] = set()
    for step, is_sure in _writes_before(m, state, loaded_at, lambda _: False):
        if step.row or step.resource != save.resource:
            assigned.update(step.values if step.resource == save.resource else ())
            continue
        is_same = _updates(step, row)
        for column, value in [*step.values.items()] if is_same is not False else ():
            name = column.removesuffix("_id")
            spellings = {name, f"{name}_id"}
            held = next(filter(None, (state.load(instance, each) for each in spellings)), None)
            is_written = not save.selected or not spellings.isdisjoint(save.selected)
            is_sum = any(isinstance(atom, Summed) for atom in sources(value))
            if is_written and held != value and spellings.isdisjoint(assigned) and not is_sum:
                step.caveat = Caveat.OVERWRITTEN
                if is_sure and is_same and held is None and column.isidentifier():
                    del step.values[column]


def _updates(update: Effect, row: Result) -> bool | None:
    """Whether a statement is meant for this row."""
    for each in update.where:
        is_own = isinstance(each.value, Result) and each.value.step is row.step
        if is_own and each.column in ("id", "pk"):
            return each.op == "=="
    asked = row.step.where if isinstance(row.step, Effect) else ()
    return (bool(asked) and all(each in update.where for each in asked)) or None


def _writes_before(
    m: Machine, state: State, since: int, stops: Callable[[Step], bool]
) -> Iterator[tuple[Effect, bool]]:
    """The latest first, each with whether nothing but its own result can lead away from here."""
    waiting, is_straight = set(state.last), True
    tests: list[Value] = []
    for step in reversed(m.run.steps[max(since, 0) :]):
        if step not in waiting:
            continue
        is_straight &= len(waiting) == 1
        waiting.remove(step)
        if stops(step):
            is_straight = False
            continue
        waiting.update(step.before)
        if isinstance(step, Test):
            tests += sources(step.value)
        elif isinstance(step, Effect) and step.kind is Kind.SET:
            is_own = all(isinstance(atom, Result) and atom.step is step for atom in tests)
            if step.context.detached is m.context.detached:
                yield step, is_straight and is_own
