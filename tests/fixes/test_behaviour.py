"""Each fix, judged by running the code before and after against the fake Stripe."""

import json
import sqlite3
from pathlib import Path
from textwrap import dedent

import pytest
import stripe
from fixes.support import plan
from harness import run

from stripelint.testing import FakeStripe

CHARGE = {"amount": 500, "currency": "usd", "payment_method": "pm_card_visa", "confirm": True}


@pytest.fixture
def fake():
    with FakeStripe() as fake:
        yield fake


@pytest.fixture
def versions(tmp_path, monkeypatch):
    """Load a program as it is, and again after its fixes."""
    monkeypatch.chdir(tmp_path)

    def load():
        program = {"__name__": "app"}
        exec(Path("app.py").read_text(), program)
        return program

    def both(source):
        files = {"app.py": dedent(source), "requirements.txt": "stripe==17.2.0\n"}
        findings = run(tmp_path, files).findings
        before = load()
        for fix in plan(findings):
            fix.write()
        return before, load()

    return both


def test_a_real_event_passes_and_a_forged_one_still_fails(versions, monkeypatch):
    monkeypatch.setenv("SECRET", "whsec_test")
    programs = versions("""
        import json, os, stripe
        from flask import Flask, request
        app = Flask(__name__)
        @app.post("/webhook")
        def webhook():
            sig = request.headers["Stripe-Signature"]
            try:
                stripe.Webhook.construct_event(json.dumps(request.json), sig, os.environ["SECRET"])
            except stripe.SignatureVerificationError:
                return "", 400
            return "", 200
    """)
    body = json.dumps({"id": "evt_1", "object": "event", "type": "invoice.paid"}, indent=2)

    def status(program, secret):
        signature = stripe.WebhookSignature.generate_signature_header(body, secret)
        headers = {"Stripe-Signature": signature, "Content-Type": "application/json"}
        return program["app"].test_client().post("/webhook", data=body, headers=headers).status_code

    assert [status(each, "whsec_test") for each in programs] == [400, 200]
    assert [status(each, "whsec_forged") for each in programs] == [400, 400]


def test_paging_copies_every_item_and_refunds_no_more(versions, fake):
    before, after = versions("""
        import sqlite3, stripe
        def sync(db: sqlite3.Connection):
            for each in stripe.PaymentIntent.list():
                db.execute("UPDATE sales SET status = ? WHERE id = ?", [each.status, each.id])
        def tidy(intent):
            key = f"refund-{intent.id}"
            stripe.Refund.create(payment_intent=intent.id, idempotency_key=key)
        def undo():
            for each in stripe.PaymentIntent.list():
                tidy(each)
    """)
    ids = [stripe.PaymentIntent.create(**CHARGE).id for _ in range(12)]
    for program, copied in ((before, 10), (after, 12)):
        db = sqlite3.connect(":memory:")
        db.execute("CREATE TABLE sales (id, status)")
        db.executemany("INSERT INTO sales (id) VALUES (?)", zip(ids))
        program["sync"](db)
        assert db.execute("SELECT count(status) FROM sales").fetchone() == (copied,)
        db.close()
        program["undo"]()
        assert sum(each.kind == "refund" for each in fake.ledger) == 10


@pytest.mark.parametrize(
    ("total", "old", "new"),
    [
        (19.99, 1998, 1999),
        (20.0, 2000, 2000),
        (200 / 3, 6666, 6666),
        (131072.3, 13107229, 13107230),
    ],
)
def test_only_the_floats_error_leaves_an_amount(versions, fake, total, old, new):
    programs = versions("""
        import stripe
        def pay(total: float):
            return stripe.PaymentIntent.create(amount=int(total * 100), currency="usd").amount
    """)
    assert [each["pay"](total) for each in programs] == [old, new]


def test_a_converted_object_gives_what_a_dict_would(versions, fake):
    before, after = versions("""
        import stripe
        def describe(customer_id):
            customer = stripe.Customer.retrieve(customer_id)
            plan = customer.metadata.get("plan", "free")
            return customer.get("email").upper(), customer.get("name"), plan, customer.id
    """)
    id_ = stripe.Customer.create(email="ada@example.com").id
    with pytest.raises(AttributeError):
        before["describe"](id_)
    assert after["describe"](id_) == ("ADA@EXAMPLE.COM", None, "free", id_)
