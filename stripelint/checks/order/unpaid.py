"""What a handler does with a session that is complete and not yet paid."""

from collections.abc import Iterator

from stripelint.delivery import first_payments, fulfilment, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.delivery.states import States
from stripelint.graph import logic
from stripelint.graph.steps import Cause, Effect, Gap, Step, Test
from stripelint.graph.values import Const, Value, sources
from stripelint.libraries.stripe import payments


def _payment_tests(flow: Flow) -> list[Test]:
    """The tests that may go one way for a paid session, and the other way for an unpaid one."""
    return [
        t for t in flow.of(Test) if fulfilment.tells_payment(t.value) and not _is_blind(t.value)
    ]


def _is_blind(value: Value) -> bool:
    """A session is `complete` either way, and its `payment_status` is never empty."""

    def says(payment_status: str) -> bool | None:
        fields = {"payment_status": Const(payment_status), "status": Const("complete")}
        return logic.truth(
            value, lambda each: fields.get(".".join(provenance.own_path(each) or ()))
        )

    telling = [atom for atom in sources(value) if fulfilment.tells_payment(atom)]
    if all(provenance.own_path(atom) == ("status",) for atom in telling):
        return True
    return says("unpaid") is not None and says("unpaid") == says("paid") == says(
        "no_payment_required"
    )


def _letters(flow: Flow) -> Iterator[tuple[Effect, str]]:
    """Where a handler does nothing but send mail, the mail is what the customer gets."""
    is_alone = not flow.of(Gap) and all(map(work.mail_site, flow.work))
    if is_alone and all(each.startswith("checkout.") for each in flow.types):
        yield from ((each, "") for each in flow.of(Effect) if work.mail_site(each))


def unpaid_fulfilments(flow: Flow, states: States) -> Iterator[tuple[Effect, str]]:
    tests = _payment_tests(flow)
    # A session in setup mode takes no payment.
    paying = [flow.reachable(first_payments.closed(flow, mode)) for mode in first_payments.MODES]
    found = [*_letters(flow), *fulfilment.handouts(flow, states)]
    for effect, doubt in sorted(found, key=lambda each: not any(work.grants(each[0]))):
        if not any(effect in steps for steps in paying):
            continue
        standing = flow.gates(tests, effect)
        # A helper may fold several tests into one answer, which hides which arm is which.
        if not any(
            flow.precedes(t, effect) and t.site.function != effect.site.function for t in tests
        ) and flow.path(effect, standing | flow.faults):
            yield effect, doubt


def skips_unpaid(flow: Flow) -> Iterator[tuple[Test, Step]]:
    """Each step that is not taken for an unpaid session, after the test that sees to that."""
    tests = [
        t
        for t in _payment_tests(flow)
        if "payment_status"
        in (*provenance.snapshot_fields(t.value), *provenance.fetched_fields(t.value))
    ]
    # A getter's own test for `None` decides too, but is further from the dispatch.
    skipped = [*flow.possible_work]
    for test in sorted(tests, key=lambda each: len(each.context.calls)):
        yield from ((test, step) for step in skipped if flow.decides(test, step))
        skipped = [step for step in skipped if not flow.decides(test, step)]


def fulfilled_later(integration: Integration, flow: Flow, skipped: list[Step]) -> bool:
    """Whether, in each mode that skips some work, an event that comes with the money does it."""
    modes = {each.mode for each in integration.checkouts}
    has_invoices = any(each.call.params.get("invoice_creation") for each in integration.checkouts)
    answers = []
    for mode in first_payments.MODES:
        steps = [s for s in skipped if s in flow.reachable(first_payments.closed(flow, mode))]
        if steps and (mode in modes or None in modes or not modes):
            events = {*payments.SUCCESSES} - {payments.COMPLETED}
            if mode == "payment" and not has_invoices:
                events -= {*payments.INVOICE_PAID}
            later = (other for other in integration.deliveries if events & {*other.types})
            answers.append((mode in modes, any(_does_any(other, steps) for other in later)))
    # Where the mode is not known, either will do.
    return all(done for is_sure, done in answers if is_sure) and (
        not answers or any(done for _, done in answers)
    )


def _does_any(flow: Flow, steps: list[Step]) -> bool:
    """Whether a flow does some of this work, by the same code or to the same table, or may."""
    # That event is about nothing but such sessions, so whatever it does is for them.
    if payments.DELAYED_SUCCESS in flow.types:
        return fulfilment.acts(flow)
    is_unseen = any(each.cause is not Cause.LIBRARY for each in flow.of(Gap))
    return is_unseen or any(_is_same(one, other) for one in flow.possible_work for other in steps)


def _is_same(one: Step, other: Step) -> bool:
    if not (isinstance(one, Effect) and isinstance(other, Effect)) or one.site == other.site:
        return one.site == other.site
    tables = {one.resource.key, other.resource.key}
    return len(tables) == 1 or "" in tables
