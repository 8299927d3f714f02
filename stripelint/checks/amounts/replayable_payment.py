"""A route checks that a payment is paid, but not that it is unused, or for this order."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import on_demand, places, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.fulfilment import tells_payment
from stripelint.delivery.integration import Integration
from stripelint.delivery.schedules import Schedule
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Effect, Gap, Step, StripeCall, Test
from stripelint.graph.values import ClientInput, Payload, Result, Seq, Value, sources
from stripelint.graph.vocabulary import Kind

RULE = Rule("PAY606", "replayable-payment", Severity.ERROR)
_FETCHES = ("checkout.Session.retrieve", "PaymentIntent.retrieve", "Charge.retrieve")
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
    paid = [
        s
        for s in flow.possible_work
        if isinstance(s, Effect) and flow.gates(checks, s) and s in flow.ordinary
    ]
    if not paid:
        return
    repeats = integration.redelivery(flow).repeats
    unguarded = {r.step: r.doubt for r in repeats if r.schedule is Schedule.TWICE}
    for effect in paid:
        action = work.describe(effect)
        if effect in unguarded:
            message = f"One payment can be used again and again: each request with its id {action}."
            again = "They send the same id again, or reload the page."
            fix = advice.claim(flow, effect, "the payment's id")
        elif any(work.grants(effect)) and _is_for_anyone(flow, fetch, effect):
            message = (
                f"Any paid id will do: the route {action} on a row that the payment does not name."
            )
            again = "They send that id for another order, or from another account."
            fix = (
                "Put the order's or the buyer's id in the payment's `metadata` when it is created, "
                "and pick the row by the id that the retrieved payment holds."
            )
        else:
            continue
        yield RULE.finding(
            places.in_route(flow, effect, integration.flows),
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


def _is_bound(value: Value, fetch: StripeCall) -> bool:
    """Whether a value says which payment this is, or whose, directly or through a look-up."""
    for atom in sources(value):
        if isinstance(atom, Result) and isinstance(atom.step, StripeCall):
            if atom.step is not fetch or not _BINDING.isdisjoint(atom.path):
                return True
        elif atom in sources(Seq(fetch.ids)) or (
            isinstance(atom, Result) and _is_bound(Seq(provenance.inputs(atom.step)), fetch)
        ):
            return True
    return False


def _is_for_anyone(flow: Flow, fetch: StripeCall, grant: Effect) -> bool:
    if grant.kind is Kind.INSERT and not grant.updates:
        return False
    # That an id is there at all ties it to nothing.
    tests = (
        t.value
        for t in flow.of(Test)
        if flow.decides(t, grant)
        and not (t.value in sources(Seq(fetch.ids)) or tells_payment(t.value))
        and not isinstance(t.value, Payload)
    )
    tests = (v for v in tests if any(not _is_from_client(a) for a in sources(v)))
    claims = (
        Seq(provenance.inputs(e))
        for e in flow.of(Effect)
        if e.kind is Kind.INSERT and e is not grant
    )
    return not any(_is_bound(each, fetch) for each in (*provenance.keys(grant), *tests, *claims))


def _unseen(flow: Flow, fetch: StripeCall, effect: Step) -> str:
    for test in (each for each in flow.of(Test) if flow.decides(each, effect)):
        for atom in sources(test.value):
            if isinstance(atom, Result) and isinstance(atom.step, Gap) and _is_bound(atom, fetch):
                return f"`{atom.step.name}` could not be followed, and may refuse a used payment."
    return ""
