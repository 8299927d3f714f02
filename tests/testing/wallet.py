"""A small application on sqlite3, whose handling of events each test supplies."""

import sqlite3
from contextlib import closing, contextmanager

import pytest
import stripe

from stripelint.testing import CheckFailed, Harness, Story

SignatureError = getattr(stripe, "error", stripe).SignatureVerificationError
SECRET = "whsec_test"
PAID = "payment_intent.succeeded"
PAYMENT = Story.card_checkout(customer="cus_ada")

_SCHEMA = """
    DROP TABLE IF EXISTS seen;
    DROP TABLE IF EXISTS wallet;
    CREATE TABLE seen (id TEXT PRIMARY KEY);
    CREATE TABLE wallet (balance, status, at);
    INSERT INTO wallet VALUES (0, NULL, 0);
"""


def verifying(handle):
    """A function to deliver to, which checks the signature and passes the event on."""

    def deliver(body, headers):
        try:
            event = stripe.Webhook.construct_event(body, headers.get("Stripe-Signature"), SECRET)
        except SignatureError:
            return 400
        return handle(event) or 200

    return deliver


class Wallet:
    def __init__(self, folder):
        self.path = folder / "wallet.db"

    @contextmanager
    def transaction(self, **options):
        with closing(sqlite3.connect(self.path, **options)) as db:
            db.execute("PRAGMA synchronous = OFF")
            with db:
                yield db

    def reset(self):
        with self.transaction() as db:
            db.executescript(_SCHEMA)

    def observe(self):
        with self.transaction() as db:
            balance, status = db.execute("SELECT balance, status FROM wallet").fetchone()
        return {"balance": balance, "status": status}

    def harness(self, handle, events=(PAID,), **options):
        """`handle` takes a connection, which is committed after it, and the event."""

        def in_transaction(event):
            with self.transaction() as db:
                return handle(db, event)

        defaults = {"secret": SECRET, "reset": self.reset, "observe": self.observe}
        return Harness(verifying(in_transaction), events=events, **defaults | options)


def credit(db, event):
    db.execute("UPDATE wallet SET balance = balance + 10")


def credit_once(db, event):
    if db.execute("INSERT OR IGNORE INTO seen VALUES (?)", [event.id]).rowcount:
        credit(db, event)


def credit_unless_seen(db, event):
    """Safe against a repeat, but not against a race."""
    if not db.execute("SELECT 1 FROM seen WHERE id = ?", [event.id]).fetchone():
        db.execute("INSERT OR IGNORE INTO seen VALUES (?)", [event.id])
        credit(db, event)


def failure(harness, *arguments, **options):
    """The report of a check that must fail."""
    with pytest.raises(CheckFailed) as caught:
        try:
            harness.check(*arguments, **options)
        except pytest.skip.Exception as skip:
            pytest.fail(f"skipped: {skip}")
    return str(caught.value)


def passed(harness, *arguments, **options):
    """The result of a check that must pass. A skip would otherwise hide behind a green run."""
    try:
        return harness.check(*arguments, **options)
    except pytest.skip.Exception as skip:
        pytest.fail(f"skipped: {skip}")


def not_run(harness, *arguments, **options):
    with pytest.raises(pytest.skip.Exception) as caught:
        harness.check(*arguments, **options)
    return str(caught.value)


def unwrapped(report):
    return " ".join(report.split())
