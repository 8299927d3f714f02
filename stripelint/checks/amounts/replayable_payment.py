"""A route checks that a payment is paid, but not that it is unused, or for this order."""

from collections.abc import Iterator

from stripelint import guesses
from stripelint.checks import advice, on_demand
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, provenance, suppositions, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.fulfilment import tells_payment
from stripelint.delivery.integration import Integration
from stripelint.delivery.schedules import Schedule
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Effect, Gap, StripeCall, Test
from stripelint.graph.values import (
    ClientInput,
    Const,
    Fresh,
    Payload,
    Ref,
    Result,
    Seq,
    Term,
    Value,
    is_true,
    parts,
    sources,
)
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores import rows, schema
from stripelint.libraries.web.exchange import SESSION

RULE = Rule("PAY606", "replayable-payment", Severity.ERROR)
_FETCHES = {
    "checkout.Session.retrieve": "complete",
    "PaymentIntent.retrieve": "succeeded",
    "Charge.retrieve": "succeeded",
    "Invoice.retrieve": "paid",
}
"""With the status of one that is paid."""
_BINDING = frozenset(
    "id metadata client_reference_id customer customer_email customer_details "
    "receipt_email payment_intent subscription client_secret".split()
)
"""The fields that can tie a payment to one order or one buyer."""


def check(integration: Integration) -> Iterator[Finding]:
    fetches = [c for f, c in integration.calls if c.method.name in _FETCHES and not f.types]
    scripts = [flow for flow in integration.routes if flow.entry.definition is None]
    for flow in (*on_demand.entering(integration, on_demand.homes(integration, fetches)), *scripts):
        for fetch in flow.of(StripeCall):
            if fetch.method.name in _FETCHES and any(map(_is_from_client, sources(Seq(fetch.ids)))):
                yield from _findings(integration, flow, fetch)


def _findings(integration: Integration, flow: Flow, fetch: StripeCall) -> Iterator[Finding]:
    checks = [t for t in flow.of(Test) if tells_payment(t.value) and flow.precedes(fetch, t)]
    statuses = {"status": _FETCHES[fetch.method.name], "payment_status": "paid"}
    assumed: dict[Value, Value] = {Result(fetch, (f,)): Const(text) for f, text in statuses.items()}
    when_paid = suppositions.reached(flow, assumed.get)
    paid = [
        step
        for step in flow.possible_work
        if isinstance(step, Effect) and flow.gates(checks, step) and step in when_paid
    ]
    if not paid or _is_marked_at_stripe(flow, fetch, paid):
        return
    repeats = integration.redelivery(flow).repeats
    unguarded = {r.step: r.doubt for r in repeats if r.schedule is Schedule.TWICE}
    is_recorded = _is_recorded(integration, flow, fetch)
    for effect in paid:
        action = work.describe(effect)
        if effect in unguarded or (not is_recorded and _renews(flow, effect)):
            message = f"One payment can be used again and again: each request with its id {action}."
            again = "They send the same id again, or reload the page."
            fix = advice.claim(flow, effect, "the payment's id")
        elif not is_recorded and _is_for_anyone(flow, fetch, effect):
            message = (
                f"Any paid id will do: the route {action}, for someone or something that the "
                "payment does not name."
            )
            again = "They send that id for another order, or from another account."
            fix = (
                "Put the order's or the buyer's id in the payment's `metadata` when it is created, "
                "and pick the row by the id that the retrieved payment holds."
            )
        else:
            continue
        yield RULE.finding(
            locations.in_route(flow, effect, integration.flows),
            message,
            flow=flow,
            through=effect,
            evidence=[(fetch.site, "retrieves the payment that the client names")],
            sequence=[
                "A customer pays once, and keeps the payment's id.",
                again,
                f"Stripe still says that it is paid, and the route {action}.",
            ],
            fix=fix,
            doubt=unguarded.get(effect) or flow.doubt(effect) or _unseen(flow, fetch, effect),
            is_guess=effect not in unguarded,
            cause=RULE.cause(flow),
        )


def _is_from_client(atom: Value) -> bool:
    return isinstance(atom, ClientInput | Payload)


def _is_its_id(atom: Value, fetch: StripeCall) -> bool:
    """The same parameter may be read from the request more than once."""
    return any(
        atom == each
        or (
            isinstance(atom, ClientInput)
            and isinstance(each, ClientInput)
            and atom.name == each.name
        )
        for each in sources(Seq(fetch.ids))
    )


def _is_bound(value: Value, fetch: StripeCall) -> bool:
    """Whether a value says which payment this is, or whose, directly or through a look-up."""
    for atom in sources(value):
        if isinstance(atom, Result) and isinstance(atom.step, StripeCall):
            if atom.step is not fetch or not _BINDING.isdisjoint(atom.path):
                return True
        elif _is_its_id(atom, fetch) or (
            isinstance(atom, Result) and _is_bound(Seq(provenance.inputs(atom.step)), fetch)
        ):
            return True
    return False


def _is_marked_at_stripe(flow: Flow, fetch: StripeCall, grants: list[Effect]) -> bool:
    """Whether the route notes in the payment's own metadata that it is used, and tests that."""
    return any(
        call.params.get("metadata") and _is_bound(Seq(call.ids), fetch)
        for call in flow.of(StripeCall)
    ) and any(
        "metadata" in provenance.fetched_fields(test.value) and flow.decides(test, grant)
        for test in flow.of(Test)
        for grant in grants
    )


def _is_recorded(integration: Integration, flow: Flow, fetch: StripeCall) -> bool:
    """Whether something of the payment goes into a new row, or into a unique column."""
    for write in filter(work.is_write, flow.of(Effect)):
        columns = {name for name, value in write.values.items() if _is_bound(value, fetch)}
        if columns and write.kind is Kind.INSERT and not write.updates:
            return True
        if columns:
            keys = schema.keys_of(integration.machine, write.resource, write.store, write.site.path)
            flow.files |= keys.files
            if any(key <= columns for key in keys.unique):
                return True
    return False


def _conditions(flow: Flow, grant: Effect) -> list[Value]:
    """What a grant depends on, besides the payment's status and the shape of the request."""
    return [
        test.value
        for test in flow.of(Test)
        if flow.decides(test, grant)
        and not tells_payment(test.value)
        and not all(map(_is_from_client, sources(test.value)))
    ]


def _renews(flow: Flow, grant: Effect) -> bool:
    """Whether a term is counted from the time of the request, so that each one starts it anew."""
    terms = (part for value in work.overwritten(grant).values() for part in parts(value))
    is_from_now = any(
        isinstance(each, Term)
        and each.op == "+"
        and any(isinstance(arg, Fresh) for arg in each.args)
        and any(isinstance(arg, Ref) and arg.last.endswith("delta") for arg in each.args)
        for each in terms
    )
    written = {column for each in flow.of(Effect) for column in each.values}
    filters = [each for effect in flow.of(Effect) for each in effect.where]
    tested = {c for value in _conditions(flow, grant) for _, c in provenance.stored_columns(value)}
    return is_from_now and written.isdisjoint((*tested, *(each.column for each in filters)))


def _is_for_anyone(flow: Flow, fetch: StripeCall, grant: Effect) -> bool:
    is_picked = any(map(_is_from_client, provenance.inputs(grant)))
    # Where the client picks the row, a new one, a raised flag or a date of payment is a grant.
    is_marked = (grant.kind is Kind.INSERT and not grant.updates) or any(
        is_true(value) or (isinstance(value, Fresh) and guesses.is_granted_state(column))
        for column, value in work.overwritten(grant).items()
    )
    if not (any(work.grants(grant)) or (is_picked and is_marked)):
        return False
    picking = grant.values.values() if grant.kind is Kind.INSERT else ()
    ties = (*provenance.keys(grant), *picking, *_conditions(flow, grant))
    return not any(_is_bound(each, fetch) for each in ties)


def _is_state_of_payment(atom: Value, fetch: StripeCall) -> bool:
    """Whether a value is a column of the row that the payment's id picks, other than its owner."""
    if not (isinstance(atom, Result) and isinstance(atom.step, Effect)):
        return False
    keys = sources(Seq(tuple(provenance.keys(atom.step))))
    is_its_row = any(_is_its_id(key, fetch) or key == Result(fetch, ("id",)) for key in keys)
    return is_its_row and bool(rows.locate(atom)[1]) and not any(map(guesses.is_owner, atom.path))


def _unseen(flow: Flow, fetch: StripeCall, effect: Effect) -> str:
    tested = (
        a for t in flow.of(Test) if flow.decides(t, effect) for a in provenance.stored(t.value)
    )
    if effect.kind is Kind.INSERT and any(
        rows.locate(a)[0].key == effect.resource.key for a in tested
    ):
        return "The row is looked for first, and a second request may find it."
    for test in (each for each in flow.of(Test) if flow.decides(each, effect)):
        if SESSION in sources(test.value) and _is_bound(test.value, fetch):
            return "The visitor's session must hold the id, and may forget it once it is used."
        for atom in sources(test.value):
            if isinstance(atom, Result) and isinstance(atom.step, Gap) and _is_bound(atom, fetch):
                return f"`{atom.step.name}` could not be followed, and may refuse a used payment."
            if _is_state_of_payment(atom, fetch):
                return "The payment's own row is tested first, and may say that it is used."
    return ""
