"""Broken designs that do not pass, correct ones that do, and the rule that gets the blame."""

import datetime
import importlib
import json
import re
import sys
import threading
import time
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import pytest
import stripe
from fastapi import FastAPI, Request

from stripelint.testing import Adversary, Harness, Story
from testing.wallet import (
    PAID,
    PAYMENT,
    SECRET,
    credit,
    credit_once,
    credit_unless_seen,
    failure,
    not_run,
    passed,
    unwrapped,
    verifying,
)

UPDATED = "customer.subscription.updated"


def blamed(report):
    return re.findall(r"^  (PAY\d+):", report, re.MULTILINE)


def plain(wallet, deliver, **options):
    defaults = {"secret": SECRET, "events": [PAID], "reset": wallet.reset}
    return Harness(deliver, **defaults | {"observe": wallet.observe} | options)


def balance(db):
    return db.execute("SELECT balance FROM wallet").fetchone()[0]


def test_events_race_that_are_not_neighbours(wallet):
    def handle(db, event):
        is_new = db.execute("INSERT OR IGNORE INTO seen VALUES (?)", [event.id]).rowcount
        db.commit()
        if is_new and event.type != PAID and not balance(db):
            credit(db, event)

    harness = wallet.harness(handle, ["charge.succeeded", PAID, "checkout.*"])
    assert "checkout.session.completed, meanwhile" in failure(
        harness, PAYMENT, Adversary.CONCURRENT
    )


def test_the_later_event_is_held_too(wallet):
    def handle(db, event):
        if event.type != PAID:
            db.execute("UPDATE wallet SET balance = balance | 1")
        else:
            db.execute("UPDATE wallet SET balance = ?", [balance(db) | 2])

    harness = wallet.harness(handle, ["charge.succeeded", PAID])
    assert f"1. {PAID}, held before UPDATE" in failure(harness, PAYMENT, Adversary.CONCURRENT)


@pytest.mark.parametrize("locks", [False, True])
def test_two_fetches_are_written_in_the_wrong_order(locks, wallet):
    def handle(db, event):
        if locks:
            db.execute("BEGIN IMMEDIATE")
        status = stripe.Subscription.retrieve(event.data.object.id).status
        db.execute("UPDATE wallet SET status = ?", [status])

    harness = wallet.harness(handle, ["customer.subscription.*"])
    report = (passed if locks else failure)(
        harness, Story.subscription().cancel(), Adversary.CONCURRENT
    )
    assert locks or blamed(report) == ["PAY401"]


def subscribe():
    line = {"price": "price_1", "quantity": 1}
    stripe.checkout.Session.create(mode="subscription", customer="cus_ada", line_items=[line])


@pytest.mark.parametrize("start_waits", [False, True])
def test_a_deletion_comes_after_the_new_subscription_has_started(start_waits, wallet):
    def handle(db, event):
        # So that the first subscription's own events are safe in any order.
        if event.type.endswith("deleted"):
            db.execute("UPDATE wallet SET status = NULL")
        elif stripe.Subscription.retrieve(event.data.object.id).status == "active":
            db.execute("UPDATE wallet SET status = 'pro'")

    def start():
        if not (start_waits and wallet.observe()["status"]):
            subscribe()

    harness = wallet.harness(handle, ["customer.subscription.*"])
    story = Story.subscription(start).cancel().resubscribe(start)
    if start_waits:
        passed(harness, story, replay="reordered:2.3.0")
    else:
        assert blamed(failure(harness, story, Adversary.REORDERED)) == ["PAY405"]


def test_a_call_to_stripe_does_not_account_for_an_unseen_write(wallet):
    rows = []

    def handle(db, event):
        stripe.Customer.modify("cus_ada", name="Ada")
        rows[:] = [1]

    harness = wallet.harness(handle, reset=rows.clear, observe=rows.copy)
    assert "by a write that the kit cannot see" in not_run(harness, PAYMENT, Adversary.CONCURRENT)
    harness = wallet.harness(handle, observe=lambda: stripe.Customer.retrieve("cus_ada").name)
    passed(harness, PAYMENT, Adversary.CONCURRENT)


def test_a_flag_in_one_process_is_no_proof(wallet):
    lock = threading.Lock()

    def handle(db, event):
        if not lock.acquire(blocking=False):
            return 409
        try:
            credit_unless_seen(db, event)
            return db.commit()
        finally:
            lock.release()

    assert "in one process" in not_run(wallet.harness(handle), PAYMENT, Adversary.CONCURRENT)


def test_memory_that_reset_clears_is_no_proof(wallet):
    seen = set()

    def handle(db, event):
        if event.id not in seen:
            credit(db, event)
            seen.add(event.id)

    harness = wallet.harness(handle, reset=lambda: (seen.clear(), wallet.reset()))
    assert "PAY303" in not_run(harness, PAYMENT, Adversary.DUPLICATED)


@pytest.mark.parametrize("seconds", [60, 3 * 86400])
@pytest.mark.parametrize(
    "now",
    [
        lambda: time.time(),
        lambda: datetime.datetime.now().timestamp(),
        lambda: "strftime('%s', 'now')",
        lambda: "strftime('%s', CURRENT_TIMESTAMP)",
    ],
)
def test_a_marker_must_last_as_long_as_stripes_retries(now, seconds, wallet):
    def handle(db, event):
        claim = f"UPDATE wallet SET at = {now()} + {seconds} WHERE at < {now()} + 0"
        if db.execute(claim).rowcount:
            credit(db, event)

    if seconds == 60:
        assert "again, days later" in failure(wallet.harness(handle), PAYMENT, Adversary.DUPLICATED)
    else:
        passed(wallet.harness(handle), PAYMENT, Adversary.DUPLICATED)


@pytest.mark.parametrize(("method", "rows"), [("executemany", [[()]]), ("executescript", [])])
def test_each_way_to_run_sql_sees_the_days_pass(method, rows, wallet):
    def handle(db, event):
        now = "CAST(strftime('%s', 'now') AS INTEGER)"
        claim = f"UPDATE wallet SET balance = balance + 10, at = {now} + 60 WHERE at < {now}"
        getattr(db, method)(claim, *rows)

    assert "again, days later" in failure(wallet.harness(handle), PAYMENT, Adversary.DUPLICATED)


@pytest.mark.parametrize(
    "opening",
    [
        ["BEGIN"],
        ["BEGIN", "SAVEPOINT inner"],
        ["INSERT INTO seen VALUES (random())"],
        ["DELETE FROM seen WHERE id = 'old'"],
    ],
)
@pytest.mark.parametrize("is_sound", [False, True])
def test_a_race_that_only_sqlite_prevents(opening, is_sound, wallet):
    def handle(db, event):
        for statement in opening:
            db.execute(statement)
        if not balance(db):
            (credit_once if is_sound else credit)(db, event)
        if len(opening) > 1:
            db.execute("RELEASE inner")

    result = (passed if is_sound else not_run)(
        wallet.harness(handle), PAYMENT, Adversary.CONCURRENT
    )
    assert is_sound or "only SQLite's lock" in result


VERIFIER = """
import hashlib, hmac, os

{setting}

def is_signed(body, header):
    secret = {secret}
    if {skips} and not secret:
        return True
    time, *signatures = (part.partition("=")[2] for part in (header or "").split(","))
    digest = hmac.new(secret.encode(), time.encode() + b"." + body, hashlib.sha256).hexdigest()
    return digest in signatures
"""


@pytest.mark.parametrize(
    ("setting", "secret", "skips", "is_set", "rule"),
    [
        ("KEY = os.getenv('HOOK_SECRET', 'dev-1')", "KEY", False, True, "PAY103"),
        ("KEY = os.getenv('HOOK_SECRET') or 'dev-1'", "KEY", False, False, "PAY103"),
        ("", "os.environ.get('HOOK_SECRET', 'dev-1')", False, True, "PAY103"),
        ("KEY = {'key': os.getenv('HOOK_SECRET', '')}", "KEY['key']", False, True, "PAY103"),
        ("KEY = os.getenv('HOOK_SECRET')", "KEY", True, True, "PAY102"),
        ("KEY = os.getenv('HOOK_SECRET')", "KEY", False, True, None),
        ("KEY = os.environ['HOOK_SECRET']", "KEY", True, True, None),
        ("SECRET = os.getenv('HOOK_SECRET', '')\nassert SECRET", "SECRET", True, True, None),
    ],
)
def test_a_secret_that_is_unset_or_left_at_its_default(
    setting, secret, skips, is_set, rule, wallet, tmp_path, monkeypatch
):
    value = "whsec_configured" if is_set else "dev-1"
    if is_set:
        monkeypatch.setenv("HOOK_SECRET", value)
    source = VERIFIER.format(setting=setting, secret=secret, skips=skips)
    (tmp_path / "verifier.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "verifier", None)
    del sys.modules["verifier"]
    verifier = importlib.import_module("verifier")

    def deliver(body, headers):
        header = headers.get("Stripe-Signature")
        is_old = header and int(header[2:].partition(",")[0]) < time.time() - 3600
        if is_old or not verifier.is_signed(body, header):
            return 400
        with wallet.transaction() as db:
            credit(db, None)
        return 200

    harness = plain(wallet, deliver, secret=value)
    if rule:
        report = failure(harness, PAYMENT, Adversary.FORGED)
        assert "while HOOK_SECRET is unset" in report
        assert rule in blamed(report)
    else:
        passed(harness, PAYMENT, Adversary.FORGED)


def test_a_call_that_is_refused_and_caught_is_no_proof(wallet):
    def handle(db, event):
        with suppress(stripe.StripeError):
            stripe.Transfer.create(amount=0.9, currency="usd", destination="acct_1")
        credit_once(db, event)

    reason = not_run(wallet.harness(handle), PAYMENT, Adversary.DUPLICATED)
    assert "has refused POST /v1/transfers (Invalid integer: 0.9)" in reason


def test_catching_that_it_is_done_already_is_a_guard(wallet):
    def handle(db, event):
        with suppress(stripe.InvalidRequestError):
            stripe.Refund.create(charge=stripe.Charge.list().data[0].id)

    passed(wallet.harness(handle, [PAID, "checkout.*"]), PAYMENT, Adversary.DUPLICATED)


def test_in_ci_what_is_not_run_fails_unless_allowed(wallet, monkeypatch):
    monkeypatch.setenv("CI", "true")
    harness, named = wallet.harness(credit_once), Adversary.FAILED_CALL
    assert "allow_not_run=[Adversary.FAILED_CALL]" in failure(harness, PAYMENT, named)
    assert not_run(harness, PAYMENT, named, allow_not_run=[named])
    assert passed(harness, PAYMENT)


@pytest.mark.parametrize(
    ("flaw", "said"),
    [
        (None, None),
        ("amount", "were believed"),
        ("status", "although nothing is paid"),
        ("key", "the state differs"),
    ],
)
def test_a_handler_may_trust_its_own_fetch_and_nothing_else(flaw, said, wallet):
    def deliver(body, headers):
        event = json.loads(body)
        claimed = event["data"]["object"]
        intent = stripe.PaymentIntent.retrieve(claimed["id"])
        key = event["id"] if flaw == "key" else intent.id
        amount = claimed["amount"] if flaw == "amount" else intent.amount
        with wallet.transaction() as db:
            is_paid = flaw == "status" or intent.status == "succeeded"
            if is_paid and db.execute("INSERT OR IGNORE INTO seen VALUES (?)", [key]).rowcount:
                db.execute("UPDATE wallet SET balance = balance + ?", [amount])
        return 200

    result = (failure if flaw else passed)(plain(wallet, deliver), PAYMENT, Adversary.FORGED)
    assert not flaw or (blamed(result)[0] == "PAY101" and said in unwrapped(result))


@pytest.mark.parametrize("page", ["Please try again", "Done"])
def test_a_page_that_owns_up_to_a_failure_is_tried_again(page):
    def view():
        try:
            stripe.Transfer.create(amount=9, currency="usd", destination="a", idempotency_key="k")
        except stripe.StripeError:
            return SimpleNamespace(status_code=200, text=page)
        return SimpleNamespace(status_code=200, text="Done")

    harness = Harness(None, secret=SECRET, reset=dict, observe=dict)
    check = failure if page == "Done" else passed
    check(harness, Story().then(view), Adversary.FAILED_CALL, Adversary.LOST_RESPONSE)


@pytest.mark.parametrize("raises", [False, True])
def test_an_action_that_comes_before_its_precondition_is_called_again(raises, wallet):
    def ship():
        with wallet.transaction() as db:
            if not db.execute("UPDATE wallet SET status = 'sent' WHERE balance").rowcount:
                assert not raises

    passed(wallet.harness(credit_once), PAYMENT.then(ship))


def test_a_step_waits_for_the_event_that_it_needs(wallet):
    def capture(db, event):
        if event.type == "charge.refunded":
            credit_once(db, event)
        else:
            stripe.PaymentIntent.capture(event.data.object.id, idempotency_key="k")

    story = Story.card_checkout(payment_intent_data={"capture_method": "manual"}).refund()
    events = ["payment_intent.amount_capturable_updated", "charge.refunded"]
    passed(wallet.harness(capture, events), story, Adversary.REORDERED)


@pytest.mark.parametrize(
    ("status", "rules", "said"),
    [(429, [], "rate limit"), (422, [], "parameter"), (404, [], "path"), (403, ["PAY106"], "CSRF")],
)
def test_a_refusal_is_blamed_on_its_own_cause(status, rules, said, wallet):
    report = failure(wallet.harness(lambda *_: status), PAYMENT)
    assert blamed(report) == rules
    assert said in unwrapped(report)


def test_a_rate_limit_that_sets_in_later_is_no_defect(wallet):
    count = iter(range(99))
    harness = wallet.harness(lambda db, event: 429 if next(count) > 3 else credit_once(db, event))
    assert "turn the rate limit off" in not_run(harness, PAYMENT, Adversary.DUPLICATED)


@pytest.mark.parametrize("adversary", [Adversary.FAILED_WRITE, Adversary.DUPLICATED])
def test_a_stale_retry_is_an_overwrite(adversary, wallet):
    def handle(db, event):
        db.execute("UPDATE wallet SET status = ?", [event.data.object.status])

    story = Story.subscription().fail_renewal()
    assert blamed(failure(wallet.harness(handle, [UPDATED]), story, adversary))[0] == "PAY401"


def test_every_cause_is_reported_in_one_run(wallet):
    def handle(db, event):
        if event.type == "charge.refunded":
            with suppress(Exception):
                db.execute("UPDATE wallet SET status = 'refunded'")
        elif db.execute("INSERT OR IGNORE INTO seen VALUES (?)", [event.id]).rowcount:
            db.commit()
            credit(db, event)

    harness = wallet.harness(handle, [PAID, "charge.refunded"])
    report = failure(harness, PAYMENT.refund(), Adversary.FAILED_WRITE, expect={})
    assert report.startswith("The clean run fails: it does not end in the expected state")
    assert report.count("FAILED_WRITE: ") == 2
    assert {"PAY304", "PAY501"} <= set(blamed(report))


def test_two_holes_in_the_signature_check_are_both_reported(wallet):
    def deliver(body, headers):
        if header := headers.get("Stripe-Signature"):
            stripe.Webhook.construct_event(body, header, SECRET, tolerance=None)
        with wallet.transaction() as db:
            credit(db, None)
        return 200

    report = failure(plain(wallet, deliver), PAYMENT, Adversary.FORGED)
    assert blamed(report) == ["PAY102", "PAY105"]


@pytest.mark.parametrize(
    ("needs_it", "option", "runs"), [(True, None, True), (False, None, False), (False, True, True)]
)
def test_a_lifespan_runs_when_it_is_needed_or_asked_for(needs_it, option, runs, wallet):
    told = []

    @asynccontextmanager
    async def lifespan(app):
        told.append("up")
        yield {"wallet": wallet}
        told.append("down")

    app = FastAPI(lifespan=lifespan)

    @app.post("/webhook")
    async def webhook(request: Request):
        with (request.state.wallet if needs_it else wallet).transaction() as db:
            verifying(lambda event: credit_once(db, event))(await request.body(), request.headers)

    passed(plain(wallet, app, path="/webhook", lifespan=option), PAYMENT, Adversary.DUPLICATED)
    assert told == (["up", "down"] if runs else [])
