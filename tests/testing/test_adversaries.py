"""What each adversary does to an application."""

import hashlib
import hmac
import json
from itertools import permutations

import pytest
import stripe

from stripelint.testing import Adversary, Harness, Story
from testing.wallet import (
    PAID,
    PAYMENT,
    SECRET,
    credit,
    credit_once,
    credit_unless_seen,
    failure,
    passed,
)

SUBSCRIPTION_EVENTS = ["customer.subscription.created", "customer.subscription.updated"]


def signed_with(body, header, secret):
    (_, time), *signatures = (part.split("=") for part in header.split(","))
    digest = hmac.new(secret.encode(), f"{time}.".encode() + body, hashlib.sha256).hexdigest()
    return ["v1", digest] in signatures


@pytest.mark.parametrize(
    ("forgery", "rule", "lets_in"),
    [
        ("no signature", "PAY102", lambda body, header: header is None),
        ("a wrong secret", "PAY101", lambda body, header: header is not None),
        (
            "an empty secret",
            "PAY103",
            lambda body, header: header and signed_with(body, header, ""),
        ),
        (
            "a placeholder secret",
            "PAY103",
            lambda body, header: header and signed_with(body, header, "changeme"),
        ),
        (
            "a signature from a day ago",
            "PAY105",
            lambda body, header: header and signed_with(body, header, SECRET),
        ),
    ],
)
def test_each_forgery_finds_its_hole(forgery, rule, lets_in):
    handled = []

    def deliver(body, headers):
        header = headers.get("Stripe-Signature")
        if not lets_in(body, header):
            stripe.Webhook.construct_event(body, header, SECRET)
        handled.append(json.loads(body)["type"])
        return 200

    harness = Harness(deliver, secret=SECRET, reset=handled.clear, observe=lambda: handled)
    report = failure(harness, PAYMENT, Adversary.FORGED)
    assert report.startswith(f"FORGED: an event with {forgery} was acted on.")
    assert rule in report


def test_an_altered_body_comes_with_the_signature_of_the_real_one():
    handled = []

    def deliver(body, headers):
        real = body.replace(b"forged", b"")
        stripe.Webhook.construct_event(real, headers.get("Stripe-Signature"), SECRET)
        handled.append(1)
        return 200

    harness = Harness(deliver, secret=SECRET, reset=handled.clear, observe=lambda: handled)
    assert "an altered body was acted on" in failure(harness, PAYMENT, Adversary.FORGED)


def test_a_sound_handler_survives_everything(wallet):
    def handle(db, event):
        stripe.Customer.retrieve("cus_ada")
        credit_once(db, event)

    tried = passed(wallet.harness(handle, [PAID, "charge.*"]), PAYMENT)
    assert tried.keys() == set(Adversary)
    assert all(tried.values())


def test_a_duplicate_also_comes_at_the_end(wallet):
    def remember_the_last(db, event):
        if db.execute("UPDATE wallet SET at = ? WHERE at != ?", [event.id] * 2).rowcount:
            credit(db, event)

    harness = wallet.harness(remember_the_last, [PAID, "charge.refunded"])
    report = failure(harness, PAYMENT.refund(), Adversary.DUPLICATED)
    assert f"  2. charge.refunded -> 200\n  3. {PAID}, again -> 200\n" in report


def test_a_key_alone_does_not_outlast_stripes_retries(wallet):
    def pay_out(db, event):
        stripe.Transfer.create(amount=9, currency="usd", destination="a", idempotency_key="k")

    harness = wallet.harness(pay_out)
    passed(harness, PAYMENT, Adversary.CONCURRENT, Adversary.LOST_RESPONSE)
    report = failure(harness, PAYMENT, Adversary.DUPLICATED)
    assert f"2. {PAID}, again, days later -> 200" in report
    assert "+ transfer of 9 usd (a)" in report
    assert "may forget an idempotency key" in report


def test_a_key_is_forgotten_as_the_story_goes_on(wallet):
    def pay_out():
        stripe.Transfer.create(amount=9, currency="usd", destination="a", idempotency_key="k")

    def transfers():
        return sum(money.kind == "transfer" for money in harness.stripe.ledger)

    harness = Harness(None, secret=SECRET, reset=dict, observe=transfers)
    story = Story.subscription().then(pay_out).change_plan("price_2").then(pay_out)
    passed(harness, story, Adversary.DUPLICATED, expect=1)
    passed(harness, story.renew().then(pay_out), Adversary.DUPLICATED, expect=2)


def test_the_race_is_forced_every_time(wallet):
    harness = wallet.harness(credit_unless_seen)
    passed(harness, PAYMENT, Adversary.DUPLICATED)
    (report,) = {failure(harness, PAYMENT, Adversary.CONCURRENT) for _ in range(20)}
    assert f"1. {PAID}, held before INSERT OR IGNORE INTO seen VALUES (?) -> 200" in report


def test_a_lock_taken_before_the_check_wins_the_race(wallet):
    def handle(db, event):
        db.execute("BEGIN IMMEDIATE")
        credit_unless_seen(db, event)

    assert passed(wallet.harness(handle), PAYMENT, Adversary.CONCURRENT)


def test_different_events_race_too(wallet):
    def lose_an_update(db, event):
        (balance,) = db.execute("SELECT balance FROM wallet").fetchone()
        if db.execute("INSERT OR IGNORE INTO seen VALUES (?)", [event.id]).rowcount:
            db.execute("UPDATE wallet SET balance = ?", [balance + 10])

    harness = wallet.harness(lose_an_update, ["charge.succeeded", PAID])
    assert f"2. {PAID}, meanwhile" in failure(harness, PAYMENT, Adversary.CONCURRENT)


def orders_seen(story, events, seed=0):
    orders = []

    def deliver(body, headers):
        orders[-1].append(json.loads(body)["id"])
        return 200

    harness = Harness(
        deliver,
        secret=SECRET,
        reset=lambda: orders.append([]),
        observe=lambda: set(orders[-1]),
        events=events,
    )
    passed(harness, story, Adversary.REORDERED, seed=seed)
    return list(map(tuple, orders))


def test_few_events_come_in_every_order():
    orders = orders_seen(PAYMENT.refund(), [PAID, "charge.*", "checkout.*"])
    assert len(orders[0]) == 4
    assert set(orders) == set(permutations(orders[0]))


def test_many_events_come_in_seeded_orders():
    story, events = Story.subscription().renew(), ["customer.*", "invoice.paid", "checkout.*"]
    orders = orders_seen(story, events)
    assert orders[0][::-1] in orders
    assert {tuple(sorted(order)) for order in orders} == {tuple(sorted(orders[0]))}
    assert orders == orders_seen(story, events) != orders_seen(story, events, seed=1)


def test_a_guard_on_created_fails_where_seconds_tie(wallet):
    def guarded(db, event):
        status, at = event.data.object.status, event.created
        db.execute("UPDATE wallet SET status = ?, at = ? WHERE at <= ?", [status, at, at])

    def refetching(db, event):
        status = stripe.Subscription.retrieve(event.data.object.id).status
        db.execute("UPDATE wallet SET status = ?", [status])

    story = Story.subscription(
        lambda: stripe.Subscription.create(customer="cus_ada", items=[{"price": "price_1"}])
    )
    report = failure(wallet.harness(guarded, SUBSCRIPTION_EVENTS), story, Adversary.REORDERED)
    assert "+ {'balance': 0, 'status': 'incomplete'}" in report
    assert passed(wallet.harness(refetching, SUBSCRIPTION_EVENTS), story, Adversary.REORDERED)


def test_an_event_that_is_refused_as_early_is_retried_and_still_attacked(wallet):
    def handle(db, event):
        if event.type == PAID:
            db.execute("UPDATE wallet SET status = 'known'")
        elif db.execute("SELECT status FROM wallet").fetchone() == (None,):
            return 503
        else:
            credit_unless_seen(db, event)
        return 200

    harness = wallet.harness(handle, ["charge.succeeded", PAID])
    passed(harness, PAYMENT, Adversary.REORDERED, Adversary.DUPLICATED, Adversary.FAILED_WRITE)
    assert "charge.succeeded, held before" in failure(harness, PAYMENT, Adversary.CONCURRENT)


def test_each_write_and_the_commit_fail_in_turn(wallet):
    assert passed(wallet.harness(credit_once), PAYMENT, Adversary.FAILED_WRITE) == {
        Adversary.FAILED_WRITE: 3
    }


def test_a_loss_is_seen_although_a_later_step_would_hide_it(wallet):
    def swallow_the_first(db, event):
        try:
            db.execute("UPDATE wallet SET status = ?", [event.type])
        except Exception:
            if event.type != PAID:
                raise

    harness = wallet.harness(swallow_the_first, [PAID, "charge.refunded"])
    assert "PAY501" in failure(harness, PAYMENT.refund(), Adversary.FAILED_WRITE)


def test_only_a_lost_response_moves_money_twice(wallet):
    def pay_out(db, event):
        stripe.Transfer.create(amount=9, currency="usd", destination="acct_1")

    harness = wallet.harness(pay_out)
    passed(harness, PAYMENT, Adversary.FAILED_CALL)
    report = failure(harness, PAYMENT, Adversary.LOST_RESPONSE)
    assert "Stripe POST /v1/transfers succeeds, but its response is lost -> 500" in report
    assert "Money (- missing, + extra):\n  + transfer of 9 usd (acct_1)\n" in report
