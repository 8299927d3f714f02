"""What the analysis needs to know about an SQL statement. Names are in lower case."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from stripelint.graph import conditions
from stripelint.graph.conditions import Condition

Verb = Literal[
    "select", "insert", "update", "delete", "begin", "commit", "rollback", "lock", "other"
]
OnConflict = Literal["error", "ignore", "update", "look"]
"""The last is `WHERE NOT EXISTS`, which two statements at once can both pass."""
Constant = str | int | float | bool | None


@dataclass(frozen=True)
class Term:
    """An expression in a statement."""

    params: tuple[int | str, ...] = ()
    """Its placeholders: by name, or by position in the whole text, from 0."""
    columns: tuple[str, ...] = ()
    """The stored columns that it reads. `EXCLUDED.x` counts as the term inserted into `x`."""
    literals: tuple[Constant, ...] = ()
    """Its value if it is a literal, or its values if it is a list of literals."""
    arithmetic: bool = False
    """It adds, subtracts or appends: to a stored column, if it reads any."""
    clock: bool = False
    """It reads the time or a random source."""


@dataclass(frozen=True)
class Predicate:
    """A comparison of a column, which is always written on the left."""

    column: str
    op: str
    """One of "==", "!=", "<", "<=", ">", ">=", "in" and "not in"."""
    term: Term


@dataclass(frozen=True)
class Statement:
    """One read, write or change of transaction state."""

    verb: Verb
    table: str = ""
    """Without schema or quotes; "" when it is not known."""
    selected: tuple[str, ...] = ()
    """Result columns, in order: a name, "*", "$count" for COUNT or EXISTS, "1" for a literal.

    What a write computes has no name. For an advisory lock, the function that takes or frees it.
    """
    values: Mapping[str, Term] = field(default_factory=dict)
    """What is inserted or set, or the key of an advisory lock. Unnamed ones are "0", "1"..."""
    condition: Condition[Predicate] = ()
    on_conflict: OnConflict = "error"
    conflict_columns: tuple[str, ...] = ()
    updates: Mapping[str, Term] = field(default_factory=dict)
    """What the conflict clause sets."""
    replaces: bool = False
    """It is an `INSERT OR REPLACE`."""
    locks: bool = False
    """It takes a lock that ends with the transaction, as FOR UPDATE does."""
    picks_unlocked: bool = False
    """An update tests its rows only in a subquery, which takes no lock."""
    follows: bool = False
    """It acts only on the rows that the write before it, in its WITH clause, returns."""
    partial: bool = False
    """Some of it could not be read, so it may have more columns, conditions or placeholders."""

    @property
    def where(self) -> tuple[Predicate, ...]:
        return conditions.leaves(self.condition)
