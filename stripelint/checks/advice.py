"""Fixes, worded for the store and the framework that the code uses."""

import re

from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Effect, Step, StripeCall
from stripelint.libraries.stores import tables
from stripelint.libraries.web import frameworks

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
        "flush; on `IntegrityError`, roll back and return. Commit once, after the work."
    ),
    "sql": (
        "In the same transaction as the work, first insert {key} into a unique column with "
        "`ON CONFLICT DO NOTHING` (in MySQL, `INSERT IGNORE`), and return if no row was inserted "
        "(`rowcount`, or `RETURNING`). Commit once, after the work."
    ),
    "supabase": (
        "Move the work into a Postgres function, called with `rpc()`, that first inserts {key} "
        "into a unique column and does nothing if it is already there."
    ),
    "mongodb": (
        "Make the write conditional: filter on {key} not being in the document's list of applied "
        "ids (`$ne`), and `$push` it in the same update. For a new document, use {key} as `_id`, "
        "and return on `DuplicateKeyError`."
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
        "First claim {key} with `set(..., nx=True)` and return if that fails. Delete the claim if "
        "the work raises, so that Stripe's retry gets through."
    ),
    "file": (
        "Keep this data in a database, such as SQLite, and insert {key} into a unique column in "
        "the same transaction as the work. A file cannot be checked and changed atomically."
    ),
}
_LOCK = {
    "django": (
        "Read the row with `select_for_update()` inside `transaction.atomic()`, before the test."
    ),
    "sqlalchemy": (
        "Read the row with `with_for_update()`, before the test, and commit after the work."
    ),
    "sql": (
        "Put the test into the `UPDATE`'s `WHERE` clause, and do the work only if `rowcount` is 1."
    ),
    "supabase": "Put the test into the update's filters, and do the work only if it returns a row.",
    "mongodb": (
        "Put the test into the update's filter, and do the work only if `modified_count` is 1."
    ),
    "dynamodb": "Put the test into the update's `ConditionExpression`, and return if it fails.",
    "firestore": "Read and write the document in one Firestore transaction.",
}
_TRANSACTION = {
    "django": "Wrap both in one `transaction.atomic()` block.",
    "sqlalchemy": "Replace the first `commit()` with `flush()`, and commit once, after the work.",
    "sql": "Run both in one transaction, and commit once, after the work.",
    "firestore": "Do both in one Firestore transaction.",
}
_RAW_BODY = {
    "fastapi": "await request.body()",
    "litestar": "await request.body()",
    "aiohttp": "await request.read()",
    "flask": "request.get_data()",
    "lambda": 'event["body"]',
    "http.server": "self.rfile.read(length)",
    "tornado": "self.request.body",
}
_ERROR_RESPONSE = {
    "fastapi": "raise `HTTPException({status})` (FastAPI answers 200 to a returned tuple)",
    "flask": "call `abort({status})`",
    "django": "return `HttpResponse(status={status})`",
    "drf": "return `Response(status={status})`",
    "lambda": 'return `{{"statusCode": {status}}}`',
}


def _dialect(flow: Flow, step: Step | None) -> str:
    """The store of the step or, for mail and the like, any store that the handler uses."""
    effects = [step] if isinstance(step, Effect) else []
    used = (each.store for each in (*effects, *flow.of(Effect)))
    durable = (
        tables.STORES[name] for name in used if name in tables.STORES and name != tables.MEMORY.name
    )
    default = "django" if flow.entry.framework in frameworks.ON_DJANGO else "sql"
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
    return _RAW_BODY.get(flow.entry.framework, "request.body")


def refuse(flow: Flow, status: int) -> str:
    return _ERROR_RESPONSE.get(flow.entry.framework, "answer {status}").format(status=status)


def pass_key(call: StripeCall, key: str) -> str:
    spelling = {
        "legacy": f"idempotency_key={key}",
        "service": f'options={{"idempotency_key": {key}}}',
        "http": f'headers={{"Idempotency-Key": {key}}}',
    }
    # Not all of dj-stripe's methods pass a key on.
    if call.style == "djstripe":
        return f"`stripe.{call.method.name}(..., {spelling['legacy']})`"
    return f"`{spelling[call.style]}`"


def example_key(call: StripeCall) -> str:
    """A key such as `f"create-refund-{row.id}"`, for a stored row that the reader has to name."""
    *_, resource, method = call.method.name.split(".")
    noun = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", resource).lower()
    operation = f"{method}-{noun}" if "_" not in method else method.replace("_", "-")
    return f'f"{operation}-{{row.id}}"'


def name_the_key(call: StripeCall) -> str:
    return (
        f"{pass_key(call, example_key(call))}, where `row` is the stored order, invoice or request "
        "that this one call is for"
    )


def unique(flow: Flow, mark: Effect) -> str:
    """For a guard that looks for a row which it then inserts."""
    return (
        f"Make the column of `{mark.resource.label}` that this check looks in unique, and let the "
        f"insert be the check. {claim(flow, mark, 'that id')}"
    )
