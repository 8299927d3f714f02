"""Tells the work of a handler, which must happen once, from what it does on the side."""

from collections.abc import Iterator, Mapping

from stripelint import guesses
from stripelint.delivery import provenance
from stripelint.graph.steps import Effect, Gap, Step, StripeCall, Verify
from stripelint.graph.values import (
    Column,
    Const,
    Path,
    Payload,
    Record,
    Result,
    Seq,
    Site,
    Summed,
    Value,
    is_true,
    literals,
    sources,
    sources_of,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores import inbox, rows, tables
from stripelint.libraries.stores.clauses import ANY_COLUMN
from stripelint.libraries.stripe import payments
from stripelint.libraries.stripe.stripe_objects import SNAPSHOT

WRITES = (Kind.SET, Kind.INSERT, Kind.DELETE)
OUTSIDE = (Kind.HTTP, Kind.MAIL, Kind.ENQUEUE)
_WHOLE_DOCUMENT = (tables.FILE.name, tables.MEMORY.name, "http")
_NAMES_OBJECT = (SNAPSHOT, (*SNAPSHOT, "id"), (*SNAPSHOT, "object"))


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
    """Mail, and what is named like metrics and logs."""
    is_mail = isinstance(step, Effect) and step.kind is Kind.MAIL
    return is_mail or bool(named_as_log(step) or in_side_helper(step))


def named_as_log(step: Step) -> str:
    """The name, if any, that says that a step only logs, counts or tells someone."""
    if isinstance(step, Gap):
        return step.name if guesses.is_side_work(step.name) else ""
    if not isinstance(step, Effect) or step.kind is Kind.WORK or _moves_value(step):
        return ""
    if step.kind in (Kind.ENQUEUE, Kind.BACKGROUND):
        return step.resource.name if guesses.is_side_work(step.resource.name) else ""
    return step.resource.label if guesses.is_side_record(step.resource.label) else ""


def in_side_helper(step: Step) -> str:
    """The same for the functions on the way to a step."""
    if isinstance(step, StripeCall) and is_work(step):
        return ""
    kind, table = (step.kind, step.resource.key) if isinstance(step, Effect) else (None, "")
    # `log_payment()` may be what records the payment.
    if kind is Kind.WORK or (kind, table) == (Kind.INSERT, "payment") or _moves_value(step):
        return ""
    return next((c.name for c in step.context.calls[1:] if guesses.is_side_work(c.name)), "")


def named_as_event_record(step: Step) -> str:
    if not (isinstance(step, Effect) and step.kind in (*WRITES, Kind.FLUSH)) or _moves_value(step):
        return ""
    is_named = guesses.mentions_events if holds_envelope(step) else guesses.is_event_record
    names = (step.resource.label, *inbox.key_prefixes(step))
    return next(filter(is_named, names), "")


def holds_envelope(step: Step) -> bool:
    """Whether a step is given the event itself, or its id, and not only fields of its object."""
    paths = provenance.event_paths(Seq(provenance.inputs(step)))
    return any(path in ((), ("id",), ("type",), ("data",), SNAPSHOT) for path in paths)


def _moves_value(step: Step) -> bool:
    return isinstance(step, Effect) and any(map(guesses.is_balance, incremented(step)))


def record_name(effect: Effect) -> str:
    """What a row is called: by its table and, where one table holds all, by its key's prefix."""
    return " ".join(filter(None, (effect.resource.label, *inbox.key_prefixes(effect))))


def is_record_of_event(step: Step) -> bool:
    """A write that, by its shape or by its name, only notes that the event came."""
    return _notes_event(step) or bool(named_as_event_record(step))


def _notes_event(step: Step) -> bool:
    if not (isinstance(step, Effect) and step.kind in (*WRITES, Kind.FLUSH)):
        return False
    if step.is_inbox:
        return True
    if step.store in (tables.REDIS.name, tables.CACHE.name, tables.MEMORY.name):
        is_keyed = any(map(provenance.names_payment, provenance.keys(step)))
        if is_keyed and not incremented(step):
            return True
    if step.kind is not Kind.INSERT:
        made = step.row.step if isinstance(step.row, Result) else None
        if isinstance(made, Effect) and made.kind is Kind.INSERT:
            return _notes_event(made)
        # Only once it is verified is the body known to be an event, and its `id` the event's.
        keys = sources_of(provenance.keys(step))
        return (
            bool(keys)
            and not incremented(step)
            and all(
                isinstance(key, Payload) and key.path == ("id",) and isinstance(key.origin, Verify)
                for key in keys
            )
        )
    # A row that names the event, and neither a customer nor another row, gives nobody anything.
    given = provenance.inputs(step)
    paths = set(provenance.event_paths(Seq(given)))
    return (
        not paths.isdisjoint((("id",), ()))
        and all(len(path) < 2 or path in _NAMES_OBJECT for path in paths)
        and not any(isinstance(atom, Result) for atom in given)
    )


def is_work(step: Step) -> bool:
    """Something that the event may be sent to bring about, whatever it is called."""
    if isinstance(step, StripeCall):
        return step.method.verb != "get"
    if not isinstance(step, Effect) or step.kind not in (*WRITES, Kind.HTTP, Kind.ENQUEUE):
        return isinstance(step, Effect) and step.kind is Kind.WORK
    return step.store != tables.CACHE.name and not _notes_event(step)


def only_links(step: Step) -> bool:
    """Whether a write does no more than put Stripe's ids on a row."""
    if not isinstance(step, Effect):
        return False
    # An upsert by anything but the row's own key, or the customer, may be what makes a purchase.
    is_customers = [provenance.own_path(f.value) for f in step.where] == [("customer",)]
    is_by_key = all(f.column in tables.KEY_NAMES for f in step.where)
    if step.kind is not Kind.SET and not (is_by_key or is_customers):
        return False
    links = (*payments.LINKS, ("client_reference_id",)) if is_customers else payments.LINKS
    values = [value for _, value in fields(overwritten(step))]
    paths = (v.path if isinstance(v, Payload) else provenance.own_path(v) or () for v in values)
    return bool(values) and all(path[-1:] in links for path in paths)


def succeeds_once(call: StripeCall) -> bool:
    """A refund of all that is left, with no key: Stripe refuses a second one."""
    params = call.params
    is_whole = bool(params.fields) and params.get("amount") is None and not params.rest
    is_keyless = call.key is None and not call.hidden
    return call.method.name in payments.WHOLE_WITHOUT_AMOUNT and is_whole and is_keyless


def overwritten(effect: Effect) -> dict[str, Value]:
    """The values that an effect puts in place of stored ones."""
    if effect.conflict is Conflict.REFUSE and any(provenance.compared_reads(effect)):
        # A whole item is put in the place of the version that was read.
        compared = {each.column for each in effect.where}
        return {column: v for column, v in effect.values.items() if column not in compared}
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
    for path, value in fields({**effect.values, **effect.updates}):
        column = path[-1]
        texts = [str(each.value) for each in literals(value) if isinstance(each.value, str)]
        is_named = guesses.holds_state(column) or guesses.is_granted_state(column)
        is_raised = is_true(value) or (value == Const(1) and guesses.is_granted_state(column))
        if is_named and (
            (is_raised and not guesses.is_failure_state(column))
            or any(map(guesses.is_granted_state, texts))
        ):
            yield column


def fields(values: Mapping[str, Value]) -> Iterator[tuple[Path, Value]]:
    """Each value that is written, at any depth of a document."""
    for column, value in values.items():
        if isinstance(value, Record):
            inner = fields({str(key): each for key, each in value.fields})
            yield from (((column, *path), each) for path, each in inner)
        else:
            yield (column,), value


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
        is_taken = getattr(overwritten(step)[columns[0]], "op", "") == "-"
        return f"{'takes from' if is_taken else 'adds to'} `{column_label(step, columns[0])}`"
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
