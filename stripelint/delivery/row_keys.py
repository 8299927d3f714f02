"""Row identity: whether two statements, perhaps run for two events, can mean the same row."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import NamedTuple, TypeGuard

from stripelint.cache.memos import memoised
from stripelint.delivery import provenance
from stripelint.graph import conditions
from stripelint.graph.steps import Effect, Filter, StripeCall
from stripelint.graph.values import (
    Column,
    Fresh,
    Payload,
    PerType,
    Result,
    Summed,
    Term,
    Unknown,
    Value,
    sources,
    sources_of,
    text_of,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores import tables
from stripelint.libraries.stores.clauses import ANY_COLUMN
from stripelint.libraries.stripe import payments, stripe_api
from stripelint.libraries.stripe.stripe_objects import SNAPSHOT


class Event(NamedTuple):
    """One of the events of a payment or a subscription."""

    type: str
    age: int = 0
    """Higher for one that Stripe made later."""
    status: str = ""
    """That of its object, where a schedule depends on it."""


def differ(one: Value, of_one: Event, other: Value, of_other: Event) -> bool:
    """Whether two keys cannot be equal, as a session's id and its payment intent's cannot."""
    shorter, longer = sorted((_start(one), _start(other)), key=len)
    ids = _ids(one, of_one), _ids(other, of_other)
    # `f"{event.id}:{session.id}"` needs all its parts to agree, unlike `session.id or event.id`.
    is_per_event = of_one != of_other and _is_text(one) and provenance.has_event_id(one)
    is_per_event |= of_one.type != of_other.type and _has_type(one)
    is_marked = not longer.startswith(shorter) or _extends(one, other) or _extends(other, one)
    return is_per_event or is_marked or (all(ids) and not ids[0] & ids[1])


def _extends(key: Value, bare: Value) -> bool:
    """`f"{invoice.id}/bonus"` is never `invoice.id`."""
    return _is_text(key) and bare in key.args and any(map(text_of, key.args))


def _has_type(key: Value) -> bool:
    own = key.args if _is_text(key) else (key,)
    return any(isinstance(each, PerType) and each.is_identity for each in own)


def _is_text(key: Value) -> TypeGuard[Term]:
    return isinstance(key, Term) and key.op == "text"


def _start(key: Value) -> str:
    return (text_of(key.args[0]) or "") if _is_text(key) else ""


@memoised
def _ids(key: Value, event: Event) -> set[Hashable]:
    """The objects whose ids a key is made of; none if it may be made of any."""
    found: set[Hashable] = set()
    for atom in sources(key):
        if isinstance(atom, Payload) and atom.path == ("id",):
            found.add(event)
        elif isinstance(atom, Payload) and atom.path[:2] == SNAPSHOT:
            found.add(_named(stripe_api.event_object(event.type), atom.path[2:]))
        elif isinstance(atom, Result) and isinstance(atom.step, StripeCall):
            found.add(_named(atom.step.method.returns, atom.path))
        elif not isinstance(atom, Column | Summed):
            found.add(None)
    return set() if None in found else found


def _named(owner: str | None, path: tuple[str, ...]) -> str | None:
    if len(path) != 1 or path[0] not in payments.PAYMENT_IDS:
        return None
    return owner if path == ("id",) else path[0].removeprefix("latest_")


def is_same_field(one: Value, other: Value) -> bool:
    """Whether two values come from the same field, each of its own event."""
    paths = provenance.event_paths(one)
    return bool(paths) and set(paths) == set(provenance.event_paths(other))


@memoised
def is_same_row(asking: Effect, event: Event, write: Effect, by: Event) -> bool:
    # Each event waits in a row of its own.
    if _has_random_key(asking) or _sweeps(write) or (write.is_inbox and by != event):
        return False
    keys = _keys(write)

    def holds(wanted: Filter) -> bool | None:
        # Whatever the columns are called, no other event has stored this one's id.
        own = wanted.value if provenance.has_event_id(wanted.value) else None
        given = keys.get(wanted.column, own) if wanted.op == "==" else None
        return False if given and differ(wanted.value, event, given, by) else None

    own = conditions.matches(asking, holds) if asking.where else None
    is_other = own is False or any(
        column in keys and differ(value, event, keys[column], by)
        for column, value in ({} if asking.where else _keys(asking)).items()
    )
    return not is_other and (
        write.kind is not Kind.INSERT or _could_find(asking, write, by != event)
    )


def is_picked_by(effect: Effect, is_key: Callable[[Value], bool]) -> bool:
    """Whether a statement needs such a key to find its row. With `key OR customer` it does not."""
    own = effect.row.step if isinstance(effect.row, Result) else effect
    own = own if isinstance(own, Effect) else effect
    columns = {each.column for each in own.where if is_key(each.value)}
    if not columns:
        return any(map(is_key, provenance.keys(effect)))
    return conditions.matches(own, lambda f: f.column not in columns) is not True


def _keys(effect: Effect) -> dict[str, Value]:
    """What is known to be in the columns of the row that an effect writes to."""
    read = effect.row.step if isinstance(effect.row, Result) else None
    found = _keys(read) if isinstance(read, Effect) else {}
    found |= effect.values if effect.kind is Kind.INSERT else {}
    given = (
        each for each in conditions.required(effect) if each.op == "==" and sources(each.value)
    )
    return found | {each.column: each.value for each in given}


def _has_random_key(read: Effect) -> bool:
    """Each delivery then looks for another row."""
    keys = (f.value for f in read.where if f.op == "==" and f.column in tables.KEY_NAMES)
    return any(isinstance(atom, Fresh) for atom in sources_of(keys))


def _sweeps(write: Effect) -> bool:
    """Whether it deletes old rows, and not the one of this event."""
    is_keyed = write.is_inbox or any(f.op in ("==", "in", "?") for f in write.where)
    return write.kind is Kind.DELETE and not (is_keyed or write.row)


def _could_find(asking: Effect, insert: Effect, is_other_event: bool) -> bool:
    """Whether a statement could find the row that an insert makes: they share some input."""
    given = {*insert.values, *(each.column for each in insert.where)}
    wanted = {each.column for each in asking.where}
    if not wanted or ANY_COLUMN in given | wanted or any(name.isdigit() for name in given):
        return True
    if asking.is_inbox and insert.is_inbox and asking.context.detached:
        return True
    asked = set(sources_of(each.value for each in asking.where))
    is_open = is_other_event or any(isinstance(atom, Result | Unknown) for atom in asked)
    inputs = {*map(_without_origin, provenance.inputs(insert))}
    return not inputs.isdisjoint(map(_without_origin, asked)) or (
        (is_open or not asked) and not {*map(_plain, given)}.isdisjoint(map(_plain, wanted))
    )


def _without_origin(atom: Value) -> Hashable:
    """A handler may read one field from the verified event here, and from the body there."""
    return atom.path if isinstance(atom, Payload) else atom


def _plain(column: str) -> str:
    return column.partition("__")[0].removesuffix("_id")


def shared(insert: Effect, event: Event, earlier: Effect, by: Event) -> Effect | None:
    """An insert with only the values in which it may agree with an earlier one."""
    keys = _keys(earlier)

    def agrees(column: str, value: Value) -> bool:
        if column not in keys:
            return ANY_COLUMN in keys or not sources(value)
        return not differ(value, event, keys[column], by)

    if not all(agrees(f.column, f.value) for f in insert.where if f.op == "=="):
        return None
    values = {column: value for column, value in insert.values.items() if agrees(column, value)}
    if len(values) == len(insert.values):
        return insert
    # A clause for the conflict says nothing of a key on what is left.
    conflict = Conflict.ERROR if insert.conflict is Conflict.IGNORE else insert.conflict
    return replace(insert, values=values, conflict=conflict)
