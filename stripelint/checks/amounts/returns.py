"""Routes that the browser calls after paying, and whether they take its word for it."""

from collections.abc import Callable, Iterator

from stripelint import guesses
from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.fulfilment import fulfilments, tells_payment
from stripelint.delivery.integration import Integration
from stripelint.delivery.states import States
from stripelint.graph import logic
from stripelint.graph.steps import Effect, Failure, Step, StripeCall, Test, Verify, path_of
from stripelint.graph.values import (
    ClientInput,
    Const,
    Payload,
    Result,
    Scalar,
    Seq,
    Setting,
    Term,
    Value,
    literals,
    sources,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stripe import payments
from stripelint.libraries.web.frameworks import streamlit


def trusting_grants(flow: Flow, states: States) -> Iterator[tuple[Effect, str]]:
    """The grants in a route that rest on no answer from Stripe, and on no webhook's record.

    Each comes with any doubt that it is a grant.
    """
    payers = {*filter(_takes_payment, flow.of(StripeCall)), *flow.of(Verify)}
    # Anyone can make a look-up fail, by sending an id that does not exist.
    named_by_client = [call for call in fetches(flow) if client_names(Seq(call.ids))]
    outages = flow.faults - {each for each in flow.of(Failure) if each.step in named_by_client}
    for effect in flow.of(Effect):
        if not work.is_work(effect) or any(map(tells_payment, effect.values.values())):
            continue
        if (
            any(work.grants(effect))
            or _is_as_paid(effect, states)
            or _is_bought(flow, effect, states)
        ):
            doubt = flow.doubt(effect)
        elif _may_grant(flow, effect, states):
            doubt = "Nothing shows that what is written is a grant."
        else:
            continue
        tests = [test for test in flow.of(Test) if not _is_of_another(flow, test, effect)]
        proofs = [test for test in tests if _is_proof(test, states)]
        closed = _gates(flow, proofs, effect) | payers | outages
        if not flow.path(effect, closed):
            continue
        named = _gates(flow, [*proofs, *filter(_reads_like_proof, tests)], effect)
        if not flow.path(effect, closed | named):
            doubt = "A stored state is tested first, which by its name may show a payment."
        elif not flow.path(effect, closed | _configured_away(flow, proofs)):
            doubt = "Stripe is asked, unless the settings say otherwise."
        yield effect, doubt


def _gates(flow: Flow, tests: list[Test], effect: Effect) -> set[Step]:
    """As `Flow.gates`, although the other arm may call the same helper from a line of its own."""
    alike = [
        e
        for e in flow.of(Effect)
        if (e.site, e.context.calls) == (effect.site, effect.context.calls)
    ]
    passed = [test for test in tests if flow.precedes(test, effect)]
    decides = any(not any(t.twin and flow.precedes(t.twin, e) for e in alike) for t in passed)
    return set(passed) if decides else set()


def _said(effect: Effect) -> list[tuple[str, Scalar]]:
    """Each column that is given a fixed word or a raised flag, with that value."""
    written = {**effect.values, **effect.updates} if work.is_write(effect) else {}
    return [
        (c, each.value)
        for c, v in written.items()
        if not provenance.fetched_fields(v)
        for each in literals(v)
        if each.value and (each.value == 1 or isinstance(each.value, str))
    ]


def _is_as_paid(effect: Effect, states: States) -> bool:
    """Whether it moves a row to a state that a handler gives it once it is paid for."""
    return any(
        word in said
        for column, word in _said(effect)
        # That handler may also take a plan away, if the subscription has ended since.
        if column in work.overwritten(effect) and not guesses.is_failure_state(str(word))
        for said in states.once_paid(effect.resource, column)
    )


def _is_bought(flow: Flow, effect: Effect, states: States) -> bool:
    """Whether the client's word sets a plan, or does what can only be a payment's fulfilment."""
    overwritten = work.overwritten(effect).items()
    if any(guesses.is_entitlement(c) and client_names(value) for c, value in overwritten):
        return True
    paid = [each for each in states.deliveries if each.is_payment_success]
    if not paid and flow.entry.is_returned_to:
        # With no handler, the page that the customer is sent back to is all there is.
        return _is_in_view(flow, effect) and effect in fulfilments(flow, states)
    is_waiting = any(guesses.is_waiting_state(str(word)) for _, word in _said(effect))
    return (effect.kind is Kind.INSERT and bool(effect.resource.key) and not is_waiting) and any(
        (each.kind, each.resource.key) == (Kind.INSERT, effect.resource.key)
        for other in paid
        for each in fulfilments(other, states)
    )


def _is_in_view(flow: Flow, effect: Effect) -> bool:
    """As opposed to a dependency or a middleware, which does the same for every route."""
    view = flow.entry.definition
    return not view or any(each.function is view.function for each in effect.context.calls)


def _may_grant(flow: Flow, effect: Effect, states: States) -> bool:
    """A new row or a fixed value that the view itself writes, and no payment then moves on from."""
    return (
        (bool(_said(effect)) or effect.kind is Kind.INSERT)
        and _is_in_view(flow, effect)
        and not any(states.is_before_payment(effect, column) for column in effect.values)
    )


def _configured_away(flow: Flow, proofs: list[Test]) -> set[Step]:
    """The arms in which settings alone put a stand-in in the place of Stripe's answer."""
    return {
        test
        for test in flow.of(Test)
        if test.twin
        and all(isinstance(atom, Setting) for atom in sources(test.value))
        and any(flow.precedes(test.twin, each) and not flow.precedes(test, each) for each in proofs)
    }


def _is_of_another(flow: Flow, test: Test, effect: Effect) -> bool:
    """Whether the client picks the row, and the payment that is tested has nothing to do with it.

    A payment whose id the client sends is left to the rule on replayable payments.
    """
    steps = [a.step for a in sources(test.value) if isinstance(a, Result)]
    if not (steps and all(isinstance(each, StripeCall) for each in steps)):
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
    needs_payment = any(_progress(each)[:1] == (None,) for each in call.ids)
    return needs_payment or (call.method.verb == "post" and not is_opened)


def _progress(value: Value) -> tuple[str | None, ...]:
    """What a field of a retrieved payment holds before it is paid, and after; empty for others."""
    if isinstance(value, Result) and isinstance(value.step, StripeCall):
        return payments.BEFORE_AND_AFTER.get((value.step.method.name, ".".join(value.path)), ())
    return ()


def _shows_payment(test: Test) -> bool:
    """Whether it reads Stripe's answer, and may go another way before the payment than after."""

    def at(moment: int) -> bool | None:
        return logic.truth(test.value, lambda v: Const(p[moment]) if (p := _progress(v)) else None)

    before, after = at(0), at(1)
    if None in (before, after):
        return tells_payment(test.value)
    # After `status == "expired"` has held, the status is neither of those.
    return before != after or before != test.outcome


def _is_proof(test: Test, states: States) -> bool:
    """Whether a test passes only on Stripe's answer, or on what a handler writes once paid."""
    columns = provenance.stored_columns(test.value)
    paid = {word for place in columns for said in states.once_paid(*place) for word in said}
    return _shows_payment(test) or (bool(paid) and _asks_for(test, paid.__contains__))


def _reads_like_proof(test: Test) -> bool:
    is_state = any(guesses.holds_state(c) for _, c in provenance.stored_columns(test.value))
    return is_state and _asks_for(test, lambda word: guesses.is_granted_state(str(word)))


def _asks_for(test: Test, is_wanted: Callable[[Scalar], bool]) -> bool:
    """Whether this is the arm in which a column holds such a word, or is at least set."""
    value = test.value
    if isinstance(value, Term) and value.op in ("==", "in", "!=", "not in"):
        compared = (each.value for each in literals(value.args[1]))
        return any(map(is_wanted, compared)) and test.outcome == (value.op in ("==", "in"))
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
    # One large module holds Stripe's code and every other kind of session too.
    is_near_stripe = guesses.is_about_payment(f"{entry.path} {spelled}") or (
        entry.path in integration.stripe_files
        and (guesses.is_thanks(spelled) or any(map(_is_for_sale, flow.of(Effect))))
    )
    if entry.is_returned_to or _is_told_of_intent(flow) or _fetches_what_is_named(flow):
        return True
    return guesses.is_return_route(spelled) and (
        _takes_payment_reference(flow, is_near_stripe)
        or (bool(checkouts) and guesses.is_about_payment(spelled) and "success" in spelled.lower())
    )


def _fetches_what_is_named(flow: Flow) -> bool:
    """Whether the client gives it the id of a session or an intent, which it retrieves."""
    return any(client_names(Seq(call.ids)) for call in fetches(flow))


def fetches(flow: Flow) -> list[StripeCall]:
    return [call for call in flow.of(StripeCall) if call.method.name in payments.SHOWS_PAID]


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


def _is_for_sale(effect: Effect) -> bool:
    return guesses.is_for_sale(_stored_as(effect))


def _stored_as(effect: Effect) -> str:
    texts = (str(each.value) for value in effect.values.values() for each in literals(value))
    columns = (*effect.values, *(each.column for each in effect.where))
    return " ".join((effect.resource.label, *columns, *texts))
