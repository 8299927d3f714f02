"""Rows that the process already holds: they keep their old values until they are read again."""

from __future__ import annotations

from stripelint.graph.steps import Effect
from stripelint.graph.values import (
    NONE,
    Const,
    Ref,
    Result,
    Site,
    Value,
    numbers,
    options,
    sources_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import effects
from stripelint.libraries.stores import tables

EXPIRING = (
    "close",
    "expire",
    "expire_all",
    "expunge",
    "expunge_all",
    "remove",
    "reset",
    "Session",
    "AsyncSession",
    "sessionmaker",
    "async_sessionmaker",
)
"""Calls after which a session holds no row, or there is another session."""

_SESSION = Ref("$session")
_EXPIRED_AT = "$expired"
_REREAD = "$reread"
_ALCHEMY = (tables.SQLALCHEMY.name, tables.SQLALCHEMY_CORE.name)


def expire(m: Machine, state: State) -> None:
    if any(isinstance(each, Effect) and each.store in _ALCHEMY for each in m.run.steps):
        state.store(_SESSION, _EXPIRED_AT, Const(len(m.run.steps)))


def stale(m: Machine, state: State, read: Effect) -> Effect | None:
    """The earlier read whose instance SQLAlchemy gives back, unchanged, for a locking one.

    The session keeps an instance only for as long as something refers to it.
    """
    if not (read.locks and read.store in _ALCHEMY and read.resource.model and not read.selected):
        return None
    since = max(numbers(state.load(_SESSION, _EXPIRED_AT) or Const(0)), default=0)
    held = (*state.variables.values(), *(v for each in m.active for v in each.arguments.all()))
    for row in held:
        is_whole = isinstance(row, Result) and not row.path and current(state, row) is row
        earlier = row.step if isinstance(row, Result) and is_whole else None
        if (
            isinstance(earlier, Effect)
            and earlier.order >= since
            and _is_same_instance(earlier, read)
            and not any(_ends_transaction(each) for each in m.run.steps[earlier.order :])
        ):
            return earlier
    return None


def _is_same_instance(earlier: Effect, read: Effect) -> bool:
    asked = sources_of(each.value for each in read.where)
    is_by_its_key = any(
        isinstance(atom, Result) and atom.step is earlier and atom.path == (each.column,)
        for each in read.where
        for atom in sources_of([each.value])
    )
    return (
        earlier.kind is Kind.READ
        and not (earlier.locks or earlier.selected)
        and earlier.resource == read.resource
        and earlier.context.detached is read.context.detached
        and (is_by_its_key or (bool(asked) and earlier.where == read.where))
    )


def _ends_transaction(step: object) -> bool:
    return isinstance(step, Effect) and step.kind in (Kind.COMMIT, Kind.ROLLBACK)


def refresh(m: Machine, state: State, row: Result, site: Site, *, locks: bool) -> Value:
    """`session.refresh(row)` and `row.refresh_from_db()`, which matter only under a lock."""
    step = row.step
    is_locked = locks or any(
        isinstance(each, Effect) and (each.locks or each.kind is Kind.LOCK) for each in m.run.steps
    )
    if isinstance(step, Effect) and is_locked and (locks or step.kind is Kind.READ):
        read = Effect(
            site=site,
            kind=Kind.READ,
            store=step.store,
            resource=step.resource,
            condition=step.condition,
            connection=step.connection,
            locks=locks,
        )
        state.store(Result(step), _REREAD, Result(effects.perform(m, state, read)))
    return NONE


def current(state: State, row: Result) -> Result:
    """The last read that filled this row."""
    again = None if row.path else state.load(row, _REREAD)
    latest = options(again or NONE)[0]
    return latest if isinstance(latest, Result) else row
