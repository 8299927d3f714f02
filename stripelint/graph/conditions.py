"""The condition of a statement, as a tree.

A condition is a tuple of clauses that must all hold. A `not` is pushed down into the leaves.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

from stripelint.graph import logic

if TYPE_CHECKING:
    from stripelint.graph.steps import Effect, Filter

Leaf = TypeVar("Leaf")
Other = TypeVar("Other")


@dataclass(frozen=True)
class AnyOf(Generic[Leaf]):
    options: tuple[Condition[Leaf], ...]


@dataclass(frozen=True)
class Unread:
    """A clause that could not be read. It is no leaf, and may or may not hold."""


UNREAD = Unread()
Clause: TypeAlias = Leaf | AnyOf[Leaf] | Unread
Condition: TypeAlias = tuple[Clause[Leaf], ...]


def matches(effect: Effect, judge: Callable[[Filter], bool | None]) -> bool | None:
    """Whether a row meets the condition, given the verdict on each leaf. `None` is "may do"."""

    def holds(clause: Clause[Filter]) -> bool | None:
        if isinstance(clause, AnyOf):
            return logic.any_true([all_hold(option) for option in clause.options])
        return None if isinstance(clause, Unread) else judge(clause)

    def all_hold(condition: Condition[Filter]) -> bool | None:
        return logic.all_true([holds(clause) for clause in condition])

    return all_hold(effect.condition)


def required(effect: Effect) -> tuple[Filter, ...]:
    """The leaves that every matching row meets."""
    return tuple(each for each in effect.condition if not isinstance(each, AnyOf | Unread))


def leaves(condition: Iterable[Clause[Leaf]]) -> tuple[Leaf, ...]:
    found: list[Leaf] = []
    for clause in condition:
        if isinstance(clause, AnyOf):
            options: tuple[Condition[Leaf], ...] = clause.options
            found += (leaf for option in options for leaf in leaves(option))
        elif not isinstance(clause, Unread):
            found.append(clause)
    return tuple(found)


def any_of(options: Iterable[Iterable[Clause[Leaf]]]) -> Condition[Leaf]:
    """An empty option is passed over, as `Q() | other` is."""
    kept = tuple(filter(None, map(tuple, options)))
    return (AnyOf(kept),) if len(kept) > 1 else kept[0] if kept else ()


def negated(condition: Iterable[Clause[Leaf]], opposite: Callable[[Leaf], Leaf]) -> Condition[Leaf]:
    def of(clause: Clause[Leaf]) -> Condition[Leaf]:
        if isinstance(clause, AnyOf):
            options: tuple[Condition[Leaf], ...] = clause.options
            return tuple(each for option in options for each in negated(option, opposite))
        return (clause if isinstance(clause, Unread) else opposite(clause),)

    return any_of(map(of, condition))


def mapped(condition: Iterable[Clause[Leaf]], change: Callable[[Leaf], Other]) -> Condition[Other]:
    """The same tree with other leaves."""

    def of(clause: Clause[Leaf]) -> Clause[Other]:
        if isinstance(clause, AnyOf):
            options: tuple[Condition[Leaf], ...] = clause.options
            return AnyOf(tuple(mapped(option, change) for option in options))
        return clause if isinstance(clause, Unread) else change(clause)

    return tuple(map(of, condition))
