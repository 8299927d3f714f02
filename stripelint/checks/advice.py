"""Fixes, worded for the store and the framework that the code uses.

Each must be safe to follow as worded, so it says what has to be in place first.
"""

import re

from stripelint.delivery import marks, money, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.graph.steps import Effect, Step, StripeCall
from stripelint.graph.values import Site
from stripelint.libraries.stores import tables
from stripelint.libraries.stripe import payments
from stripelint.libraries.web import frameworks
from stripelint.libraries.web.frameworks import django

_CLAIM = {
    "django": (
        "In the same `transaction.atomic()` block as the work, first call `get_or_create()` on a "
        "model whose `unique=True` column holds {key}, and return if nothing was created."
    ),
    "tortoise": (
        "In the same `async with in_transaction()` block as the work, first call `get_or_create()` "
        "on a model whose `unique=True` column holds {key}, and return if nothing was created."
    ),
    "sqlalchemy": (
        "In the same transaction as the work, first add a row whose unique column holds {key} and "
        "flush; if that flush raises `IntegrityError`, roll back and return. Commit once, after "
        "the work."
    ),
    "sql": (
        "In the same transaction as the work, first insert {key} into a unique column with "
        "`ON CONFLICT DO NOTHING` (in MySQL, `INSERT IGNORE`), and return if no row was inserted "
        "(`rowcount`, or `RETURNING`). With autocommit off, commit once, after the work."
    ),
    "supabase": (
        "Move the work into a Postgres function, called with `rpc()`, that first inserts {key} "
        "into a unique column and does nothing if it is already there."
    ),
    "mongodb": (
        "Make the write conditional: filter on {key} not being in the document's list of applied "
        "ids (`$ne`), and `$push` it in the same update, with no `upsert`. For a new document, "
        "use {key} as `_id`, and return on `DuplicateKeyError`."
    ),
    "dynamodb": (
        'Write an item keyed by {key} with `ConditionExpression="attribute_not_exists(pk)"`, in '
        "one `transact_write_items` call with the work."
    ),
    "firestore": (
        "Do the work in a Firestore transaction that first reads a document named after {key}, "
        "returns if it exists, and otherwise creates it."
    ),
    "redis": (
        "Record {key} in the same atomic step as the work, and do nothing if it is already there: "
        "in a Lua script for data in Redis, or else in a unique column of your database. Keep it "
        "for 30 days, as long as an event can be sent again."
    ),
    "file": (
        "Keep this data in a database, such as SQLite, and insert {key} into a unique column in "
        "the same transaction as the work. A file cannot be checked and changed atomically."
    ),
}
_NOT_ON_SQLITE = (
    "SQLite ignores the lock: there, put the test into the update's filter, and do the work only "
    "if a row changed."
)
# A store that is absent has no plain way to commit a changed state with the rest of the work.
_LOCK = {
    "django": (
        "Read the row with `select_for_update()` before the test, in the same "
        f"`transaction.atomic()` block as the work. {_NOT_ON_SQLITE}"
    ),
    "sqlalchemy": (
        "Read the row with `with_for_update()` and `populate_existing` before the test, and "
        f"commit once, after the work. {_NOT_ON_SQLITE}"
    ),
    "sql": (
        "Put the test into the `UPDATE`'s `WHERE` clause, and do the work, in the same "
        "transaction, only if `rowcount` is 1."
    ),
    "firestore": "Read the document and do the work in one Firestore transaction.",
}
_TRANSACTION = {
    "django": "Wrap both in one `transaction.atomic()` block.",
    "sqlalchemy": (
        "Replace the first `commit()` with `flush()`, and commit once, at the end of every path "
        "that succeeds."
    ),
    "sql": "Run both in one transaction, with autocommit off, and commit once, after the work.",
    "firestore": "Do both in one Firestore transaction.",
}

NOT_A_DICT = "From SDK 15 on its result is not a dict: call `.to_dict()` on it, if you need one."
ONCE_PER_SESSION = "Guard the fulfilment by the session's id, so that it happens once."


def _dialect(flow: Flow, step: Step | None) -> str:
    """The store of the step or, for mail and the like, any store that the handler uses."""
    effects = [step] if isinstance(step, Effect) else []
    used = (each.store for each in (*effects, *flow.of(Effect)))
    durable = (
        tables.STORES[name] for name in used if name in tables.STORES and name != tables.MEMORY.name
    )
    default = "django" if flow.entry.runs_on(django.FRAMEWORK) else "sql"
    return next((store.advice for store in durable), default)


def claim(flow: Flow, step: Step, key: str = "the event's id") -> str:
    return _CLAIM[_dialect(flow, step)].format(key=key)


def lock(flow: Flow, step: Step) -> str:
    return _LOCK.get(_dialect(flow, step)) or claim(flow, step)


def one_transaction(flow: Flow, step: Step) -> str | None:
    return _TRANSACTION.get(_dialect(flow, step))


def moves_commit(flow: Flow, step: Step) -> bool:
    """Whether `one_transaction` edits the commit, as opposed to wrapping the calls."""
    return _dialect(flow, step) in ("sqlalchemy", "sql")


def raw_body(flow: Flow) -> str:
    """How to get the bytes of the request, as a noun phrase."""
    spelling = (flow.entry.framework or frameworks.UNKNOWN).raw_body
    return f"the raw body ({spelling})" if spelling else "the raw body"


def refuse(flow: Flow, status: int) -> str:
    return (flow.entry.framework or frameworks.UNKNOWN).refusal.format(status=status)


def before_retrying(integration: Integration, place: Site) -> str:
    """What must hold before a failure at a step, or in a `try`, may bring an event back.

    One clause or look-up may serve several events, so all deliveries are asked.
    """

    def may_fail(step: Step) -> bool:
        return place in (step.site, *step.context.tries)

    failing = {flow: [*filter(may_fail, flow.steps)] for flow in integration.deliveries}
    for flow, steps in failing.items():
        for again in _unguarded(integration, flow) if steps else ():
            # A call that fails may have reached Stripe, and a loop may have made some passes.
            is_half_done = may_fail(again) and (
                isinstance(again, StripeCall) or again.context.loops
            )
            if is_half_done or any(flow.precedes(again, step) for step in steps):
                cure = (
                    f"Pass {name_the_key(again)}"
                    if isinstance(again, StripeCall)
                    else claim(flow, again)
                )
                return f"Stripe's retry {work.describe(again)} again, so guard that first. {cure} "
    for flow, steps in failing.items():
        for early in marks.early_marks(integration.redelivery(flow)) if steps else ():
            if any(flow.precedes(early.commit, step) for step in steps):
                return (
                    "What is already committed makes the handler skip Stripe's retry, so first "
                    "commit it together with the work. "
                )
    return ""


def _unguarded(integration: Integration, flow: Flow) -> list[Step]:
    repeats = integration.redelivery(flow).repeats
    return [
        *(each.step for each in repeats if each.guard is None and not each.is_mail),
        *(c for c in flow.of(StripeCall) if money.moves_money(c) and not is_keyed(flow, c)),
    ]


def is_keyed(flow: Flow, call: StripeCall) -> bool:
    """Whether a second attempt is seen to send the same key."""
    return call.key is not None and money.per_attempt_source(flow, call) is None


def pass_key(call: StripeCall, key: str) -> str:
    spelling = {
        "legacy": f"idempotency_key={key}",
        "service": f'options={{"idempotency_key": {key}}}',
        "http": f'headers={{"Idempotency-Key": {key}}}',
    }
    # Not all of dj-stripe's methods pass a key on.
    if call.style == "djstripe":
        return (
            f"`{spelling['legacy']}` to `stripe.{call.method.name}` instead (it takes ids, and "
            "amounts in cents where dj-stripe takes dollars)"
        )
    return f"`{spelling[call.style]}`"


def name_the_key(call: StripeCall) -> str:
    """A key such as `f"create-refund-{row.id}"`, and what goes into it, up to the full stop."""
    *_, resource, method = call.method.name.split(".")
    noun = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", resource).lower()
    operation = f"{method}-{noun}" if "_" not in method else method.replace("_", "-")
    row = "where `row` is a stored record that stands for this one operation and no other."
    if call.method.name not in payments.MAY_BE_DECLINED:
        return pass_key(call, f'f"{operation}-{{row.id}}"') + f", {row}"
    return pass_key(call, f'f"{operation}-{{row.id}}-{{row.declines}}"') + (
        f", {row} Stripe replays a decline too, so add 1 to `declines` and commit it after each "
        "one, but never after a timeout."
    )


def unique(flow: Flow, mark: Effect) -> str:
    """For a guard that looks for a row which it then inserts."""
    return (
        f"Put one unique key on all the columns of `{mark.resource.label}` that this check looks "
        f"in, and let the insert be the check. {claim(flow, mark, 'that id')}"
    )
