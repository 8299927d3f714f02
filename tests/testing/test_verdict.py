"""What makes a check fail, and what the failure says."""

import re
import subprocess
import sys
import uuid

import pytest
import stripe
from flask import Flask

from stripelint.testing import Adversary, FakeStripe, Harness, NotModelled, Story
from testing.wallet import (
    PAID,
    PAYMENT,
    credit,
    credit_once,
    failure,
    not_run,
    passed,
    unwrapped,
)


def copy_status(db, event):
    db.execute("UPDATE wallet SET status = ?", [event.data.object.status])


def refetch_status(db, event):
    status = stripe.Subscription.retrieve(event.data.object.id).status
    db.execute("UPDATE wallet SET status = ?", [status])


def test_a_failure_shrinks_and_replays(wallet):
    story = Story.subscription().renew().renew().renew().fail_renewal().recover().renew()
    events = ["customer.subscription.updated"]
    harness = wallet.harness(copy_status, events)
    report = failure(harness, story, Adversary.REORDERED)
    assert report == (
        "REORDERED: the state differs from the clean run.\n"
        "\n"
        "Deliveries:\n"
        "  (3 earlier, in order and undisturbed)\n"
        "  4. customer.subscription.updated -> 200\n"
        "  5. customer.subscription.updated, late -> 200\n"
        "\n"
        "State (- clean run, + this run):\n"
        "  - {'balance': 0, 'status': 'past_due'}\n"
        "  + {'balance': 0, 'status': 'active'}\n"
        "\n"
        "Rules that can cause this (see `stripelint explain`):\n"
        "  PAY401: an old event overwrites what a newer one stored\n"
        "  PAY402: an early event finds no row and is dropped\n"
        "\n"
        'Replay: harness.check(story, replay="reordered:4.5.0")'
    )
    assert failure(harness, story, replay="reordered:4.5.0") == report
    assert passed(wallet.harness(refetch_status, events), story, replay="reordered:4.5.0")


def test_a_long_schedule_shrinks_to_the_twist_that_matters(wallet):
    def handle(db, event):
        (credit if event.type == "invoice.payment_failed" else credit_once)(db, event)

    story = Story.subscription().renew().fail_renewal().recover()
    harness = wallet.harness(handle, ["invoice.paid", "invoice.payment_failed"])
    assert failure(harness, story, Adversary.DUPLICATED).endswith('replay="duplicated:3.3.0")')


def test_every_adversary_is_heard(wallet):
    report = failure(wallet.harness(credit), PAYMENT)
    assert re.findall(r"^(\w+) (passed|failed|not run)", report, re.MULTILINE) == [
        ("FORGED", "passed"),
        ("DUPLICATED", "failed"),
        ("CONCURRENT", "failed"),
        ("REORDERED", "not run"),
        ("FAILED_WRITE", "passed"),
        ("FAILED_CALL", "not run"),
        ("LOST_RESPONSE", "not run"),
    ]


def test_a_named_adversary_with_nothing_to_attack_is_not_a_pass(wallet):
    harness = wallet.harness(credit_once)
    assert passed(harness, PAYMENT)[Adversary.FAILED_CALL] == 0
    assert not_run(harness, PAYMENT, Adversary.FORGED, Adversary.FAILED_CALL) == (
        "FAILED_CALL not run: no delivery calls Stripe; passed: FORGED"
    )


@pytest.mark.parametrize(
    ("handle", "options", "reason"),
    [
        (lambda *_: None, {}, "it changes nothing"),
        (credit_once, {"observe": dict}, "it changes nothing"),
        (credit_once, {"secret": "whsec_other"}, "rejected with 400"),
        (lambda *_: 308, {}, "Stripe follows no redirect"),
        (lambda _, event: event.typo, {}, "rejected with 500 (AttributeError: typo)"),
        (credit_once, {"events": ["invoice.paid"]}, "nothing to deliver"),
        (
            lambda db, _: db.execute("UPDATE wallet SET status = ?", [uuid.uuid4().hex]) and None,
            {},
            "gives another result after `reset`",
        ),
    ],
)
def test_a_check_cannot_pass_emptily(wallet, handle, options, reason):
    assert reason in unwrapped(failure(wallet.harness(handle, **options), PAYMENT))


def test_the_clean_run_must_end_as_expected(wallet):
    report = failure(wallet.harness(credit_once), PAYMENT, expect={"balance": 5, "status": None})
    assert "  - {'balance': 5, 'status': None}\n  + {'balance': 10, 'status': None}" in report


def test_a_failed_debit_may_change_nothing_if_a_paid_one_does(wallet):
    story = Story.delayed_payment(succeeds=False)
    events = [PAID, "payment_intent.payment_failed"]
    harness = wallet.harness(lambda db, e: credit_once(db, e) if e.type == PAID else None, events)
    assert passed(harness, story)[Adversary.DUPLICATED]
    assert "PAY404" in failure(wallet.harness(lambda *_: None, events), story)


def never_above_ten(state, stripe):
    assert state["balance"] <= 10, "too rich"


@pytest.mark.parametrize(
    ("invariant", "said"),
    [
        (never_above_ten, "never_above_ten is broken (too rich)"),
        (lambda state, stripe: state["balance"] <= 10 * len(stripe.ledger), "<lambda> is broken"),
    ],
)
def test_invariants_hold_after_every_delivery(wallet, invariant, said):
    def handle(db, event):
        if event.type == PAID:
            credit(db, event)
        else:
            db.execute("UPDATE wallet SET balance = 0")

    harness = wallet.harness(handle, [PAID, "checkout.*"], invariants=[invariant])
    report = failure(harness, PAYMENT, replay="duplicated:1.1.0")
    assert report.startswith(f"DUPLICATED: the invariant {said}")


def test_an_event_that_only_seems_idle_is_still_delivered(wallet):
    hint = set()

    def handle(db, event):
        if event.type != PAID:
            hint.add(1)
        elif hint:
            credit_once(db, event)

    def reset():
        hint.clear()
        wallet.reset()

    harness = wallet.harness(handle, ["charge.succeeded", PAID], reset=reset)
    assert passed(harness, PAYMENT, Adversary.DUPLICATED)


def test_a_missing_endpoint_fails_the_check_although_the_handler_catches_it(wallet):
    def handle(db, event):
        try:
            stripe.TaxCode.list()
        except Exception:
            credit_once(db, event)

    with pytest.raises(NotModelled, match="GET /v1/tax_codes"):
        wallet.harness(handle).check(PAYMENT)


def test_each_run_starts_from_what_was_added(wallet):
    def handle(db, event):
        db.execute("UPDATE wallet SET balance = ?", [event.data.object.amount])

    harness = wallet.harness(handle)
    harness.stripe.add("price", id="price_1", unit_amount=42)
    story = Story.card_checkout(line_items=[{"price": "price_1", "quantity": 1}])
    passed(harness, story, Adversary.DUPLICATED, expect={"balance": 42, "status": None})
    assert harness.stripe.ledger == []


def harness(app=print, path=None, **options):
    return Harness(app, path, **{"secret": "s", "reset": dict, "observe": dict} | options)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: harness(object(), "/webhook"), "must be an ASGI or WSGI application"),
        (lambda: harness(Flask("app")), "Give the path"),
        (lambda: harness(lambda scope, receive, send: None), "Give the path"),
        (lambda: harness(Flask("app"), "webhook"), 'must start with "/"'),
        (lambda: harness(secret=None), "`secret` must be"),
        (lambda: harness(observe={}), "`observe` needs a function"),
        (lambda: harness(invariants=print), "are lists"),
        (lambda: harness(events=PAID), "are lists"),
        (lambda: harness(store=lambda before: None).check(PAYMENT), "a context manager"),
        (lambda: harness(lambda *_: None).check(PAYMENT), "must return an HTTP status"),
        (lambda: harness().check(Story.card_checkout), "Expected a story"),
        (lambda: harness().check(Story()), "Expected a story"),
        (lambda: harness().check(PAYMENT, "forged"), "Adversary.FORGED"),
        (lambda: harness().check(PAYMENT, replay="again"), "the text that a failure printed"),
        (lambda: Story.card_checkout("cs_1"), "must be a function"),
        (lambda: Story.subscription(print, customer="cus_1"), "sets customer itself"),
        (lambda: Story.card_checkout(custmer="cus_1"), "takes no custmer"),
        (lambda: PAYMENT.then(None), "needs a function"),
        (lambda: FakeStripe().route("/v1/payouts", "POST", print), "Expected a route"),
    ],
)
def test_mistakes_get_a_clear_error(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()


def test_a_replay_that_does_not_fit_is_an_error(wallet):
    with pytest.raises(ValueError, match="does not fit"):
        wallet.harness(credit_once).check(PAYMENT, replay="failed_write:1.0.9")


def test_the_kit_costs_other_tests_nothing():
    probe = """
import sys
from importlib.metadata import distribution
import stripelint.testing
assert not distribution("stripelint").entry_points.select(group="pytest11")
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    heavy = {"django", "httpx", "libcst", "networkx", "pytest", "sqlalchemy", "stripe"}
    assert heavy.isdisjoint(loaded)
    own = {name.split(".")[1] for name in loaded if name.startswith("stripelint.")}
    assert own == {"testing"}
