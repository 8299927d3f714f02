"""What a handler does with a session that is complete and not yet paid."""

from collections.abc import Iterator

from stripelint.delivery import first_payments, fulfilment, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.states import States
from stripelint.graph.steps import Effect, Gap, Step, Test


def payment_tests(flow: Flow) -> list[Test]:
    return [test for test in flow.of(Test) if fulfilment.tells_payment(test.value)]


def _letters(flow: Flow) -> Iterator[tuple[Effect, str]]:
    """Where a handler does nothing but send mail, the mail is what the customer gets."""
    is_alone = not flow.of(Gap) and all(map(work.mail_site, flow.work))
    if is_alone and all(each.startswith("checkout.") for each in flow.types):
        yield from ((each, "") for each in flow.of(Effect) if work.mail_site(each))


def unpaid_fulfilments(flow: Flow, states: States) -> Iterator[tuple[Effect, str]]:
    tests = payment_tests(flow)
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
        for t in payment_tests(flow)
        if "payment_status"
        in (*provenance.snapshot_fields(t.value), *provenance.fetched_fields(t.value))
    ]
    # A getter's own test for `None` decides too, but is further from the dispatch.
    skipped = [*flow.possible_work]
    for test in sorted(tests, key=lambda each: len(each.context.calls)):
        yield from ((test, step) for step in skipped if flow.decides(test, step))
        skipped = [step for step in skipped if not flow.decides(test, step)]
