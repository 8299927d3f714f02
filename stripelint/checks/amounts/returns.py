"""Routes that the browser calls after paying, and whether they take its word for it."""

from collections.abc import Iterator

from stripelint import guesses
from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.fulfilment import tells_payment
from stripelint.delivery.integration import Integration
from stripelint.graph import logic
from stripelint.graph.steps import Effect, StripeCall, Test, path_of
from stripelint.graph.values import (
    ClientInput,
    Const,
    Payload,
    Seq,
    Term,
    Value,
    literals,
    sources,
    text_of,
)
from stripelint.libraries.stripe import payments
from stripelint.libraries.web.frameworks import streamlit


def trusting_grants(flow: Flow) -> Iterator[Effect]:
    """The grants in a route that rest on no answer from Stripe, and on no webhook's record."""
    for effect in flow.of(Effect):
        if any(work.grants(effect)) and not any(tells_payment(v) for v in effect.values.values()):
            standing = flow.gates(filter(_is_proof, flow.of(Test)), effect)
            standing |= {call for call in flow.of(StripeCall) if _takes_payment(call)}
            if flow.path(effect, standing | flow.faults):
                yield effect


def _takes_payment(call: StripeCall) -> bool:
    """Whether a call may be what pays for the grant, so that it raises if nothing is paid."""
    is_opened = call.method.name.endswith("Session.create") or _opens_payment(call)
    return call.method.verb == "post" and not is_opened


def _is_proof(test: Test) -> bool:
    value = test.value
    if tells_payment(value):
        return True
    if not any(guesses.holds_state(column) for _, column in provenance.stored_columns(value)):
        return False
    if isinstance(value, Term) and value.op in ("==", "in", "!=", "not in"):
        is_paid = any(guesses.is_granted_state(str(each.value)) for each in literals(value.args[1]))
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
    targets = [text for each in checkouts for text in _texts(each.call.params.get("success_url"))]
    is_target = any(
        target.partition("?")[0]
        .rstrip("/")
        .endswith((*(p.rstrip("/") for p in paths if len(p) > 1), entry.site.function or "?"))
        for target in targets
    )
    # `reverse("order-done")` and `url_for("shop.done")` name the view, not its path.
    own = guesses.words(entry.site.function)
    is_target |= bool(own) and any(own <= guesses.words(target) for target in targets)
    spelled = " ".join((entry.site.function, *paths))
    if entry.definition is None or entry.runs_on(streamlit.FRAMEWORK):
        return any(
            guesses.is_return_route(name) or guesses.is_about_payment(name) or name == "session_id"
            for name in _client_inputs(flow)
        )
    is_near_stripe = entry.path in integration.stripe_files or guesses.is_about_payment(
        f"{entry.path} {spelled}"
    )
    return _is_told_of_intent(flow) or (
        guesses.is_return_route(spelled)
        and (
            is_target
            or _takes_payment_reference(flow, is_near_stripe)
            or (
                bool(checkouts)
                and guesses.is_about_payment(spelled)
                and "success" in spelled.lower()
            )
        )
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


def _texts(value: Value | None) -> Iterator[str]:
    if text := text_of(value):
        yield text
    for part in (*getattr(value, "args", ()), *getattr(value, "options", ())):
        yield from _texts(part)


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
