"""What a step does when it runs a second time: harm, nothing, or nobody knows."""

from enum import IntEnum

from stripelint import guesses
from stripelint.delivery import money, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.store import IsUnique
from stripelint.graph.steps import Cause, Effect, Step, StripeCall, Test, Unresolved
from stripelint.graph.values import Ref, Result, sources
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores import tables
from stripelint.libraries.stores.clauses import ANY_COLUMN
from stripelint.libraries.stripe import payments

_SETTLING_METHODS = (".modify", ".update", ".cancel", ".delete")


class Harm(IntEnum):
    """Higher for worse."""

    MAIL = 0
    OBJECT = 1
    """Another object in Stripe, or in some other service."""
    ROW = 2
    INCREMENT = 3


def of(flow: Flow, step: Step, is_unique: IsUnique) -> Harm | None:
    if isinstance(step, StripeCall):
        return Harm.OBJECT if _creates_again(step) else None
    if isinstance(step, Unresolved):
        return Harm.OBJECT if _seems_to_create(step) else None
    if not isinstance(step, Effect) or flow.is_followed(step):
        return None
    if work.mail_site(step):
        return Harm.MAIL
    if not work.is_work(step):
        return None
    if step.kind is Kind.WORK or _adds(flow, step):
        return Harm.INCREMENT
    return Harm.ROW if step.kind is Kind.INSERT and _inserts(flow, step, is_unique) else None


def doubt(flow: Flow, step: Step) -> str:
    """Why the harm may be none after all."""
    if not isinstance(step, Effect) or work.mail_site(step):
        return ""
    added = work.incremented(step)
    if added and all(map(guesses.is_bookkeeping, added)):
        return f"By its name, `{added[0]}` may only count deliveries."
    return flow.doubt(step)


def why_harmless(flow: Flow, step: Step, is_unique: IsUnique) -> str:
    """Why a step may run twice; empty if nothing shows that it may."""
    if isinstance(step, StripeCall):
        if step.key is not None and not provenance.varies(step.key):
            # Stripe retries for three days, and may forget a key after one.
            return "" if _can_pay_again(step) else "The call has an idempotency key."
        is_settling = step.method.name.endswith(_SETTLING_METHODS)
        return "The call sets values in Stripe." if is_settling else ""
    if not isinstance(step, Effect):
        return ""
    if work.incremented(step):
        return "The counter only numbers the writes." if _draws_a_number(flow, step) else ""
    if step.kind is Kind.DELETE:
        return "A second deletion changes nothing."
    if step.kind is Kind.SET:
        return "The write is absolute." if _is_absolute(flow, step) else ""
    if step.kind is Kind.INSERT and is_unique(step):
        return "A unique key allows one row."
    is_upsert = step.kind is Kind.INSERT and step.conflict in (Conflict.UPDATE, Conflict.FETCH)
    return "The write reuses a row that is there." if is_upsert else ""


def _can_pay_again(call: StripeCall) -> bool:
    """Not so one that acts on a given object, or takes all that is left of it."""
    is_whole = call.method.name in payments.WHOLE_WITHOUT_AMOUNT and not call.params.get("amount")
    return money.moves_money(call) and ".create" in call.method.name and not is_whole


def _adds(flow: Flow, effect: Effect) -> bool:
    added = work.incremented(effect)
    # A sum that is built up on an object of no known table may never be stored.
    is_stored = any(effect.resource.name or guesses.is_balance(column) for column in added)
    # A row that is found through one made by this delivery is another row the next time.
    is_new_row = any(map(provenance.varies, provenance.keys(effect)))
    return is_stored and not is_new_row and not _draws_a_number(flow, effect)


def _draws_a_number(flow: Flow, effect: Effect) -> bool:
    """Whether a counter only numbers the writes, so that an older one can be refused."""
    return any(
        each.op in ("<", "<=", ">", ">=")
        and any(isinstance(atom, Result) and atom.step is effect for atom in sources(each.value))
        for later in flow.of(Effect)
        if later.kind is Kind.SET and later.resource.key == effect.resource.key
        for each in later.where
    )


def _inserts(flow: Flow, insert: Effect, is_unique: IsUnique) -> bool:
    if is_unique(insert) or (insert.store == tables.FILE.name and _is_checked(flow, insert)):
        return False
    if insert.conflict in (Conflict.UPDATE, Conflict.REFUSE):
        key = [v for column, v in insert.values.items() if column.lower() in tables.KEY_NAMES]
        return any(map(provenance.varies, provenance.keys(insert) or key))
    is_ignoring = insert.conflict is Conflict.IGNORE
    return insert.conflict is Conflict.ERROR or (is_ignoring and is_unique(insert) is False)


def _is_checked(flow: Flow, insert: Effect) -> bool:
    """A list in a file is rewritten whole, so two writers who both look first cannot both add."""
    given = set(provenance.inputs(insert))
    return any(
        any(provenance.stored(test.value))
        and not given.isdisjoint(sources(test.value))
        and flow.decides(test, insert)
        for test in flow.of(Test)
    )


def _creates_again(call: StripeCall) -> bool:
    """Calls that move money are left to the rule on keys."""
    name = call.method.name
    is_disposable = name.endswith(("Session.create", "Link.create", "Key.create"))
    is_keyless = call.key is None and not call.hidden
    return (
        name.endswith(".create")
        and name not in payments.MOVES_MONEY
        and is_keyless
        and not is_disposable
    )


def _seems_to_create(call: Unresolved) -> bool:
    client = call.args[-1] if call.args else None
    is_on_client = call.cause is Cause.LIBRARY and isinstance(client, Ref) and "()." in client.name
    return is_on_client and guesses.creates(call.name.rpartition(".")[2])


def _is_absolute(flow: Flow, write: Effect) -> bool:
    """Not so `left = monthly + min(left, cap)`, which reads what the first delivery wrote."""
    written = {(each.resource.key, column) for each in flow.of(Effect) for column in each.values}
    return ANY_COLUMN not in write.values and not any(
        (resource.key, column) in written
        for value in write.values.values()
        for resource, column in provenance.stored_columns(value)
    )
