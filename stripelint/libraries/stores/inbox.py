"""Rows that hold the event. What is read back from one is the event again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from stripelint import guesses
from stripelint.graph.steps import (
    Effect,
    Inbox,
    given_to,
)
from stripelint.graph.values import (
    CHANGED,
    ELEMENT,
    NONE,
    ROWS,
    Body,
    ClientInput,
    Payload,
    Result,
    Term,
    Unknown,
    Value,
    join,
    sources_of,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import (
    attributes,
)
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import travel
from stripelint.libraries.stores import tables

_SNAPSHOT = ("data", "object")
_ENVELOPE = ("id", "type", "data", "created")
_LINKS = ("id", "object", "customer")
_WHOLE_ROW = (ROWS, ELEMENT, CHANGED, "0")


def note(m: Machine, state: State, write: Effect) -> None:
    """Remember a write, if it puts the event into a table."""
    key = write.resource.key
    # What is stored after a failure is a dead letter, which the work does not depend on.
    if not key or state.faulted or m.run.is_scratch or write.kind not in (Kind.INSERT, Kind.SET):
        return
    if write.kind is Kind.SET:
        if key in m.run.inboxes and _holds_object(write):
            m.run.inboxes[key].writes.append(write)
    elif _is_row_per_event(write):
        m.run.inboxes.setdefault(key, Inbox()).writes.append(write)


def holding(inboxes: Mapping[str, Inbox], effect: Effect) -> Inbox | None:
    """The inbox that a statement acts on. Where one table holds all, keys tell its rows apart."""
    inbox = inboxes.get(effect.resource.key)
    return (
        inbox if inbox and set(key_prefixes(effect)) <= set(key_prefixes(inbox.writes[0])) else None
    )


def key_prefixes(effect: Effect) -> list[str]:
    """`EVENT#` for a key such as `f"EVENT#{id}"`."""
    pairs = (*((each.column, each.value) for each in effect.where), *effect.values.items())
    keys = (value for column, value in pairs if column.lower() in tables.KEY_NAMES)
    starts = (text_of(key.args[0]) for key in keys if isinstance(key, Term) and key.op == "text")
    return list(filter(None, starts))


def _paths(values: Iterable[Value]) -> set[tuple[str, ...]]:
    atoms = sources_of(values)
    return {getattr(atom, "path", ()) for atom in atoms if isinstance(atom, Payload | Body)}


def _holds_object(write: Effect) -> bool:
    return not _paths(write.values.values()).isdisjoint(((), ("data",), _SNAPSHOT))


def _holds_type(write: Effect) -> bool:
    return any(map(travel.is_event_type, write.values.values()))


def _is_row_per_event(insert: Effect) -> bool:
    """Not so a subscription that is upserted with a note of the last event about it."""
    keys, paths = _paths(each.value for each in insert.where), _paths(given_to(insert))
    if _is_outbox(insert):
        return True
    if keys and keys.isdisjoint((("id",), ())):
        return False
    return (
        () in paths
        or (_holds_type(insert) and bool(paths))
        or (("id",) in paths and _holds_object(insert))
    )


def _is_outbox(insert: Effect) -> bool:
    """Its rows are messages that were made of the event."""
    return guesses.is_outbox(insert.resource.label) and bool(_paths(insert.values.values()))


def is_envelope(inbox: Inbox) -> bool:
    """Whether the rows are there to keep events, as opposed to payments that quote theirs."""
    copied = (path for each in inbox.writes for path in _paths(each.values.values()))
    is_bare = all(len(path) < 3 or path[2] in _LINKS for path in copied)
    return is_bare or (
        any(map(_holds_type, inbox.writes)) and any(map(_holds_object, inbox.writes))
    )


def may_be_drained(inbox: Inbox) -> bool:
    return is_envelope(inbox) or any(
        _is_outbox(each) or (_holds_type(each) and ("id",) in _paths(given_to(each)))
        for each in inbox.writes
    )


def holds_data(inbox: Inbox) -> bool:
    """Whether the rows say more than that an event has come."""
    return any(
        path != ("id",) and path[:1] in ((), ("data",), ("related_object",))
        for each in inbox.writes
        for path in _paths(each.values.values())
    )


def column(m: Machine, state: State, row: Result, name: str) -> Value | None:
    """What the handler put into a column, if this may be the row that it wrote."""
    read = row.step
    inbox = holding(m.run.inboxes, read) if isinstance(read, Effect) else None
    if inbox is None or not all(part in _WHOLE_ROW for part in row.path):
        return None
    assert isinstance(read, Effect)
    # A handler that compares a row's ids with the event's is looking for a duplicate.
    if not (m.context.detached or any(map(_holds_object, inbox.writes))) or _is_another(
        inbox, read
    ):
        return None
    found = [value for write in inbox.writes if (value := _written(m, state, write, name))]
    if found and m.context.detached:
        inbox.taken += 1
    return join(found) if found else None


def _written(m: Machine, state: State, write: Effect, name: str) -> Value | None:
    value = write.values.get(name) or next(
        (each.value for each in write.where if each.column == name), None
    )
    if value is None:
        # A document that is the event, perhaps with more fields.
        whole = travel.as_data(write.values.get("*", NONE))
        is_own = isinstance(whole, Payload) and not whole.path and name in _ENVELOPE
        return attributes.get(m, state, whole, name, write.site, as_item=True) if is_own else None
    # A row's id, and its state, are the store's own.
    if (
        travel.is_event_type(value)
        or _paths([value])
        or (text_of(value) and guesses.names_sender(name))
        or (text_of(value) and guesses.names_topic(name) and _is_outbox(write))
    ):
        return travel.as_data(value)
    return None


def _is_another(inbox: Inbox, read: Effect) -> bool:
    """Whether somebody else says which row, as in a command that replays one by hand."""
    named = {
        "id",
        "_id",
        *(c for each in inbox.writes for c, v in each.values.items() if _paths([v])),
    }
    keys = (each.value for each in read.where if each.op in ("==", "in") and each.column in named)
    return any(isinstance(atom, ClientInput | Unknown) for atom in sources_of(keys))
