"""Tells the work of a handler, which must happen once, from what it does on the side."""

from collections.abc import Iterator

from stripelint import guesses
from stripelint.delivery import provenance
from stripelint.graph.steps import Effect, Gap, Step, StripeCall
from stripelint.graph.values import (
    Column,
    Const,
    Record,
    Result,
    Site,
    Summed,
    Value,
    is_true,
    literals,
    sources,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores import inbox, rows, tables
from stripelint.libraries.stores.clauses import ANY_COLUMN
from stripelint.libraries.stripe import payments

WRITES = (Kind.SET, Kind.INSERT, Kind.DELETE)
_WHOLE_DOCUMENT = (tables.FILE.name, tables.MEMORY.name, "http")


def is_write(step: Step) -> bool:
    return isinstance(step, Effect) and step.kind in WRITES


def commits(step: Step) -> bool:
    return isinstance(step, Effect) and (step.kind is Kind.COMMIT or step.durable)


def mail_site(step: Step) -> Site | None:
    """Where the code asks for a message to be sent, if that is what this step does."""
    if not (isinstance(step, Effect) and step.kind in (Kind.MAIL, Kind.HTTP, Kind.ENQUEUE)):
        return None
    asking = next(
        (call.site for call in step.context.calls[1:] if guesses.sends_mail(call.name)), None
    )
    is_mail = step.kind is Kind.MAIL or (
        step.kind is Kind.ENQUEUE and guesses.sends_mail(step.resource.name)
    )
    return asking or (step.site if is_mail else None)


def is_side_work(step: Step) -> bool:
    """Mail, metrics and logs."""
    is_in_helper = any(guesses.is_side_work(call.name) for call in step.context.calls[1:])
    # `log_payment()` may be what records the payment.
    is_payment = (
        isinstance(step, Effect) and step.kind is Kind.INSERT and step.resource.key == "payment"
    )
    if is_in_helper and not (is_payment or _moves_value(step)):
        return True
    if not isinstance(step, Effect):
        return False
    if step.kind in (Kind.ENQUEUE, Kind.BACKGROUND):
        return guesses.is_side_work(step.resource.name)
    if step.kind is Kind.SET and all(map(guesses.is_bookkeeping, step.values)) and step.values:
        return True
    return step.kind is Kind.MAIL or (
        guesses.is_side_record(step.resource.label) and not _moves_value(step)
    )


def _moves_value(step: Step) -> bool:
    return isinstance(step, Effect) and any(map(guesses.is_balance, incremented(step)))


def record_name(effect: Effect) -> str:
    """What a row is called: by its table and, where one table holds all, by its key's prefix."""
    return " ".join(filter(None, (effect.resource.label, *inbox.key_prefixes(effect))))


def is_record_of_event(step: Step) -> bool:
    """A write that only notes that the event came."""
    if not (isinstance(step, Effect) and step.kind in (*WRITES, Kind.FLUSH)):
        return False
    if step.is_inbox or guesses.is_event_record(record_name(step)):
        return True
    paths = {path for value in step.values.values() for path in provenance.event_paths(value)}
    if step.kind is Kind.INSERT and ("id",) in paths and all(len(path) == 1 for path in paths):
        return not any(isinstance(atom, Result) for atom in provenance.inputs(step))
    keyed = step.store in (tables.REDIS.name, tables.CACHE.name, tables.MEMORY.name)
    return (
        keyed
        and not incremented(step)
        and any(map(provenance.names_payment, provenance.keys(step)))
    )


def is_work(step: Step) -> bool:
    """Something that the event is sent to bring about."""
    if isinstance(step, StripeCall):
        return step.method.verb != "get"
    if not isinstance(step, Effect) or step.kind not in (
        *WRITES,
        Kind.HTTP,
        Kind.ENQUEUE,
        Kind.WORK,
    ):
        return False
    is_cache = step.store == tables.CACHE.name
    return step.kind is Kind.WORK or not (
        is_cache or is_side_work(step) or is_record_of_event(step)
    )


def succeeds_once(call: StripeCall) -> bool:
    """A refund of all that is left, with no key: Stripe refuses a second one."""
    params = call.params
    is_whole = bool(params.fields) and params.get("amount") is None and not params.rest
    is_keyless = call.key is None and not call.hidden
    return call.method.name in payments.WHOLE_WITHOUT_AMOUNT and is_whole and is_keyless


def overwritten(effect: Effect) -> dict[str, Value]:
    """The values that an effect puts in place of stored ones."""
    if effect.kind is Kind.INSERT:
        return effect.updates if effect.conflict is Conflict.UPDATE else {}
    is_own_row = isinstance(effect.row, Result) and provenance.varies(effect.row)
    return effect.values if effect.kind in (Kind.SET, Kind.HTTP) and not is_own_row else {}


def incremented(effect: Effect) -> list[str]:
    """The columns whose new value is computed by adding to the old one."""
    return [
        column
        for column, value in overwritten(effect).items()
        if column != "arguments"
        and any(isinstance(a, Summed) and _is_own(effect, column, a) for a in sources(value))
    ]


def _is_own(effect: Effect, column: str, summed: Summed) -> bool:
    if isinstance(summed.of, Column):
        return summed.of.name == column
    resource, read = rows.locate(summed.of)
    if effect.store in _WHOLE_DOCUMENT or column in ("value", ANY_COLUMN):
        return resource.key == effect.resource.key
    return read == column or (not read and resource.key == effect.resource.key)


def grants(effect: Effect) -> Iterator[str]:
    """The columns by which an effect marks something as paid for, or hands something out."""
    if not is_work(effect):
        return
    yield from incremented(effect)
    for column, value in _fields(Record(tuple({**effect.values, **effect.updates}.items()))):
        texts = [str(each.value) for each in literals(value) if isinstance(each.value, str)]
        is_named = guesses.holds_state(column) or guesses.is_granted_state(column)
        is_raised = is_true(value) or (value == Const(1) and guesses.is_granted_state(column))
        if is_named and (
            (is_raised and not guesses.is_failure_state(column))
            or any(map(guesses.is_granted_state, texts))
        ):
            yield column


def _fields(record: Record) -> Iterator[tuple[str, Value]]:
    for column, value in record.fields:
        yield from _fields(value) if isinstance(value, Record) else [(str(column), value)]


def describe(step: Step) -> str:
    """A step, in the user's own names, as a verb phrase."""
    if isinstance(step, StripeCall):
        return f"calls `{step.method.name}`"
    if not isinstance(step, Effect):
        return f"calls `{step.name}`" if isinstance(step, Gap) else "gets here"
    label = step.resource.label
    if mail_site(step):
        return "sends the message"
    if columns := incremented(step):
        return f"adds to `{column_label(step, columns[0])}`"
    if step.kind is Kind.INSERT and step.conflict is not Conflict.UPDATE:
        return f"inserts a row into `{label}`" if label else "inserts a row"
    if step.kind in (Kind.READ, Kind.FLUSH, Kind.COMMIT):
        return f"reads `{label}`" if step.kind is Kind.READ else "saves the changes"
    if step.kind in (Kind.SET, Kind.INSERT):
        columns = sorted(step.updates or step.values, key=lambda c: not guesses.holds_state(c))
        return f"writes `{column_label(step, columns[0] if columns else '')}`"
    verbs = {Kind.DELETE: "deletes from", Kind.ENQUEUE: "queues", Kind.HTTP: "sends a request to"}
    return f"{verbs.get(step.kind, 'runs')} `{label}`" if label else "does the work"


def column_label(effect: Effect, column: str) -> str:
    parts = (effect.resource.label, "" if column in ("value", ANY_COLUMN, "arguments") else column)
    return ".".join(filter(None, parts)) or "a row"
