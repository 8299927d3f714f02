"""Questions about where a value came from."""

from collections.abc import Iterable, Iterator

from stripelint.cache.memos import memoised
from stripelint.graph.steps import Effect, Resource, Step, StripeCall, Unresolved, given_to
from stripelint.graph.values import (
    Atom,
    Body,
    Caught,
    Fresh,
    Payload,
    Result,
    Term,
    Unknown,
    Value,
    sources,
    sources_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores import rows
from stripelint.libraries.stripe import payments
from stripelint.libraries.stripe.stripe_objects import SNAPSHOT


@memoised
def inputs(step: Step) -> tuple[Atom, ...]:
    """The sources of everything that a step is given, and of the row that it acts on."""
    return sources_of((*given_to(step), *(keys(step) if isinstance(step, Effect) else ())))


def keys(effect: Effect) -> list[Value]:
    """What picks the row that an effect acts on."""
    own = [each.value for each in effect.where]
    if isinstance(effect.row, Result) and isinstance(effect.row.step, Effect):
        return own + keys(effect.row.step)
    if isinstance(effect.row, Result) and isinstance(effect.row.step, Unresolved):
        return own + list(effect.row.step.args)
    # A row that is known only by its annotation stands for the result of an unresolved call.
    calls = (each.step for each in own if effect.order < 0 and isinstance(each, Result))
    return own + [key for call in calls if isinstance(call, Unresolved) for key in _filters(call)]


def _filters(call: Unresolved) -> Iterator[Value]:
    """What is compared in a chain of unresolved calls, as in `run(base().where(a == b)).one()`."""
    waiting, seen = [call], {call}
    while waiting:
        for value in waiting.pop().args:
            if isinstance(value, Term) and value.op == "==":
                yield value
            step = value.step if isinstance(value, Result) else None
            if isinstance(step, Unresolved) and step not in seen:
                seen.add(step)
                waiting.append(step)


@memoised
def event_paths(value: Value | None) -> list[tuple[str, ...]]:
    return [atom.path for atom in sources(value) if isinstance(atom, Payload)]


@memoised
def snapshot_fields(value: Value | None) -> list[str]:
    """The fields of the event's object that a value was computed from; `""` for all of it."""
    return [(path[2:] or ("",))[0] for path in event_paths(value) if path[:2] == SNAPSHOT]


@memoised
def fetched_fields(value: Value | None) -> list[str]:
    """The same for objects that were fetched from Stripe, at any depth."""
    return [
        name
        for atom in sources(value)
        if isinstance(atom, Result) and isinstance(atom.step, StripeCall)
        for name in atom.path or ("",)
    ]


def own_path(value: Value) -> tuple[str, ...] | None:
    """The path into the event's object that a value is, in the snapshot or in a fetched copy."""
    if isinstance(value, Payload):
        return value.path[2:] if value.path[:2] == SNAPSHOT else None
    call = value.step if isinstance(value, Result) else None
    if isinstance(value, Result) and isinstance(call, StripeCall) and not call.method.is_list:
        is_own = call.method.verb == "get" and [*map(own_path, sources_of(call.ids))] == [("id",)]
        return value.path if is_own else None
    return None


def fetched_state(value: Value) -> bool:
    """Whether a value says how far a payment has got, by Stripe's own answer."""
    return any("status" in name or name in payments.PROGRESS for name in fetched_fields(value))


def stores_fetched_status(effect: Effect) -> bool:
    return any("status" in fetched_fields(value) for value in effect.values.values())


def backs_up_fetched(effects: Iterable[Effect], effect: Effect) -> bool:
    """Whether a write is the default of a statement that otherwise stores a fetched status."""
    return any(
        other.site == effect.site
        and other.context.calls == effect.context.calls
        and other is not effect
        and stores_fetched_status(other)
        for other in effects
    )


@memoised
def has_event_id(value: Value) -> bool:
    return ("id",) in event_paths(value)


@memoised
def names_payment(value: Value) -> bool:
    """Whether a value holds the id of the event, or of the payment that it is about."""
    own = (path[2] for path in event_paths(value) if path[:2] == SNAPSHOT and len(path) == 3)
    return has_event_id(value) or any(
        n in payments.PAYMENT_IDS for n in (*own, *fetched_fields(value))
    )


def holds_event(value: Value) -> bool:
    return any(path in ((), ("data",), SNAPSHOT) for path in event_paths(value))


@memoised
def stems_from_event(step: Step) -> bool:
    """Whether anything that a step is given goes back to the event, through any steps."""
    waiting, seen = [step], {step}
    while waiting:
        for atom in inputs(waiting.pop()):
            if isinstance(atom, Payload | Body):
                return True
            if isinstance(atom, Result) and atom.step not in seen:
                seen.add(atom.step)
                waiting.append(atom.step)
    return False


def is_date_ahead(value: Value) -> bool:
    """`now() + timedelta(days=30)`"""
    added = value.args if isinstance(value, Term) and value.op == "+" else ()
    return any(isinstance(each, Fresh) for each in added)


def varies(value: Value) -> bool:
    """Whether a second delivery of the same event would compute another value."""
    return any(
        isinstance(atom, Fresh) or (isinstance(atom, Result) and _is_newly_made(atom))
        for atom in sources(value)
    )


def _is_newly_made(result: Result) -> bool:
    step = result.step
    if isinstance(step, StripeCall):
        return step.method.name.endswith(".create") and step.key is None
    return isinstance(step, Effect) and step.kind is Kind.INSERT and step.conflict.name == "ERROR"


def stored(value: Value) -> Iterator[Result | Unknown]:
    """The sources that are, or may be, rows and their fields."""
    for atom in sources(value):
        if (isinstance(atom, Result) and not isinstance(atom.step, StripeCall)) or (
            isinstance(atom, Unknown) and atom.path
        ):
            yield atom


@memoised
def stored_columns(value: Value) -> list[tuple[Resource, str]]:
    return [place for atom in stored(value) if (place := rows.locate(atom))[1]]


def reads_of(value: Value, resource: Resource, column: str) -> Iterator[Effect]:
    """The reads of this column that a value was computed from."""
    for atom in sources(value):
        read = atom.step if isinstance(atom, Result) else None
        if (
            isinstance(read, Effect)
            and read.kind is Kind.READ
            and read.resource.key == resource.key
            and column in getattr(atom, "path", ())
        ):
            yield read


def compared_reads(write: Effect) -> Iterator[Effect]:
    """The reads behind `SET version = 8 WHERE version = 7`."""
    for each in write.where:
        if each.op == "==" and each.column in write.values:
            yield from reads_of(each.value, write.resource, each.column)


def concerns_exception(value: Value) -> bool:
    return any(isinstance(atom, Caught) for atom in sources(value))


def is_timed(value: Value) -> bool:
    return ("created",) in event_paths(value)


def is_status(value: Value) -> bool:
    return isinstance(value, Payload) and value.path == (*SNAPSHOT, "status")
