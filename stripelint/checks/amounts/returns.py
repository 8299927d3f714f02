"""Routes that the browser calls after paying, and whether they take its word for it."""

from collections.abc import Iterator

from stripelint import guesses
from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.fulfilment import tells_payment
from stripelint.delivery.integration import Integration
from stripelint.delivery.states import States
from stripelint.graph import logic
from stripelint.graph.steps import Effect, StripeCall, Test, path_of
from stripelint.graph.values import (
    ClientInput,
    Const,
    Payload,
    Result,
    Scalar,
    Seq,
    Term,
    Value,
    literals,
    sources,
    text_of,
)
from stripelint.libraries.stripe import payments
from stripelint.libraries.web.frameworks import streamlit


def trusting_grants(flow: Flow, states: States) -> Iterator[tuple[Effect, str]]:
    """The grants in a route that rest on no answer from Stripe, and on no webhook's record.

    Each comes with any doubt that it is a grant.
    """
    payers = {call for call in flow.of(StripeCall) if _takes_payment(call)}
    for effect in flow.of(Effect):
        if not work.is_work(effect) or any(map(tells_payment, effect.values.values())):
            continue
        if any(work.grants(effect)) or _is_as_paid(effect, states):
            doubt = flow.doubt(effect)
        elif any(not guesses.is_waiting_state(str(word)) for _, word in _said(effect)):
            doubt = "Nothing shows that what is written is a grant."
        else:
            continue
        proofs = [
            test
            for test in flow.of(Test)
            if _is_proof(test, states) and not _is_of_another(flow, test, effect)
        ]
        if flow.path(effect, flow.gates(proofs, effect) | payers | flow.faults):
            yield effect, doubt


def _said(effect: Effect) -> list[tuple[str, Scalar]]:
    """Each column that is given a fixed word or a raised flag, with that value."""
    written = {**effect.values, **effect.updates} if work.is_write(effect) else {}
    return [
        (c, each.value)
        for c, v in written.items()
        for each in literals(v)
        if each.value and (each.value == 1 or isinstance(each.value, str))
    ]


def _is_as_paid(effect: Effect, states: States) -> bool:
    """Whether it moves a row to a state that a handler gives it once it is paid for."""
    return any(
        word in said
        for column, word in _said(effect)
        if column in work.overwritten(effect)
        for said in states.once_paid(effect.resource, column)
    )


def _is_of_another(flow: Flow, test: Test, effect: Effect) -> bool:
    """Whether the client picks the row, and the payment that is tested has nothing to do with it.

    A payment whose id the client sends is left to the rule on replayable payments.
    """
    fetches = [a.step for a in sources(test.value) if isinstance(a, Result)]
    if not (fetches and all(isinstance(each, StripeCall) for each in fetches)):
        return False
    payment, row = _origins(test.value), _origins(Seq(tuple(provenance.keys(effect))))
    picked = {each for each in row if isinstance(each, ClientInput | Payload)}
    return (
        bool(picked)
        and not any(isinstance(each, ClientInput | Payload) for each in payment)
        and payment.isdisjoint(row)
        and not any(
            flow.decides(other, effect)
            and not any(_origins(other.value).isdisjoint(each) for each in (payment, row))
            for other in flow.of(Test)
        )
    )


def _origins(value: Value) -> set[object]:
    """The steps and inputs that a value goes back to, through any look-ups."""
    found: set[object] = set()
    waiting = list(sources(value))
    while waiting:
        atom = waiting.pop()
        if isinstance(atom, Result) and atom.step not in found:
            waiting += provenance.inputs(atom.step)
        found.add(atom.step if isinstance(atom, Result) else atom)
    return found


def _takes_payment(call: StripeCall) -> bool:
    """Whether a call may be what pays for the grant, so that it raises if nothing is paid."""
    is_opened = call.method.name.endswith("Session.create") or _opens_payment(call)
    return call.method.verb == "post" and not is_opened


def _is_proof(test: Test, states: States) -> bool:
    value = test.value
    if tells_payment(value):
        return True
    columns = provenance.stored_columns(value)
    paid = {word for place in columns for said in states.once_paid(*place) for word in said}
    if not (paid or any(guesses.holds_state(column) for _, column in columns)):
        return False
    if isinstance(value, Term) and value.op in ("==", "in", "!=", "not in"):
        compared = (each.value for each in literals(value.args[1]))
        is_paid = any(each in paid or guesses.is_granted_state(str(each)) for each in compared)
        return is_paid and test.outcome == (value.op in ("==", "in"))
    return test.outcome


def client_names(value: Value | None) -> list[str]:
    """The names of the request's parameters and fields that a value comes from."""
    return [
        atom.name if isinstance(atom, ClientInput) else atom.path[-1]
        for atom in sources(value)
        if isinstance(atom, ClientInput) or (isinstance(atom, Payload) and atom.path)
    ]


def is_return_route(flow: Flow, integration: Integration) -> bool:
    """Whether a route is where the browser goes, or what it calls, after paying."""
    entry, checkouts = flow.entry, integration.checkouts
    paths = [
        text for mark in entry.marks if (text := text_of(mark.argument(0))) and text.startswith("/")
    ]
    spelled = " ".join((entry.site.function, *paths))
    if entry.definition is None or entry.runs_on(streamlit.FRAMEWORK):
        return any(
            guesses.is_return_route(name) or guesses.is_about_payment(name) or name == "session_id"
            for name in _client_inputs(flow)
        )
    is_near_stripe = entry.path in integration.stripe_files or guesses.is_about_payment(
        f"{entry.path} {spelled}"
    )
    if entry.is_returned_to or _is_told_of_intent(flow) or _fetches_what_is_named(flow):
        return True
    return guesses.is_return_route(spelled) and (
        _takes_payment_reference(flow, is_near_stripe)
        or (bool(checkouts) and guesses.is_about_payment(spelled) and "success" in spelled.lower())
    )


def _fetches_what_is_named(flow: Flow) -> bool:
    """Whether the client gives it the id of a session or an intent, which it retrieves."""
    return any(
        call.method.name in ("checkout.Session.retrieve", "PaymentIntent.retrieve")
        and client_names(Seq(call.ids))
        for call in flow.of(StripeCall)
    )


def _is_told_of_intent(flow: Flow) -> bool:
    """Whether Stripe.js sends the browser here, or the page that it pays on posts back here."""
    if not payments.RETURN_PARAMETERS.isdisjoint(_client_inputs(flow)):
        return True
    posted = {test for test in flow.of(Test) if _is_post(test)}
    shown = flow.reachable(posted)
    return bool(posted) and any(_opens_payment(c) and c in shown for c in flow.of(StripeCall))


def _is_post(test: Test) -> bool:
    def method(value: Value) -> Value | None:
        return Const("GET") if path_of(value)[-2:] == ("request", "method") else None

    return logic.truth(test.value, method) == (not test.outcome)


def _opens_payment(call: StripeCall) -> bool:
    """An intent that is left for the browser to confirm."""
    is_confirmed = call.params.rest or call.params.get("confirm")
    return call.method.name == "PaymentIntent.create" and not is_confirmed


def _client_inputs(flow: Flow) -> Iterator[str]:
    yield from (name for step in flow.steps for name in client_names(Seq(provenance.inputs(step))))
    yield from (name for test in flow.of(Test) for name in client_names(test.value))


def _takes_payment_reference(flow: Flow, is_near_stripe: bool) -> bool:
    """Whether the client passes a route the id of a session or an intent.

    Far from any payment, a session is as likely a lesson, a game or a login.
    """
    given = {word for name in _client_inputs(flow) for word in guesses.words(name)}
    if given & {"intent", "checkout"}:
        return True
    stored = map(_stored_as, flow.of(Effect))
    return "session" in given and (
        is_near_stripe
        or any(guesses.is_about_payment(each) or "paid" in guesses.words(each) for each in stored)
    )


def _stored_as(effect: Effect) -> str:
    texts = (str(each.value) for value in effect.values.values() for each in literals(value))
    columns = (*effect.values, *(each.column for each in effect.where))
    return " ".join((effect.resource.label, *columns, *texts))
