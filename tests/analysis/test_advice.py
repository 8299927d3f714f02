"""Advice that depends on the code, since following it blindly would do harm."""

import json
from textwrap import dedent, indent

import pytest
import stripe
from harness import examples, run

from stripelint.testing import FakeStripe

HOOK = """\
import json, os, stripe
from django.db import transaction
from django.db.models import F
from django.http import HttpResponse
from django.views.decorators.csrf import csrf_exempt
from models import Seen, Wallet

@csrf_exempt
def webhook(request):
    signature = request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(request.body, signature, os.environ["SECRET"])
    paid = event.data.object
    wallet = Wallet.objects.filter(customer=paid.customer)
    if event.type == "invoice.paid":
{}
    return HttpResponse()
"""
MODELS = """\
from django.db import models
class Wallet(models.Model):
    customer = models.CharField(unique=True)
    balance = models.IntegerField()
    status = models.CharField()
class Seen(models.Model):
    event_id = models.CharField(unique=True)
"""
CREDIT = 'wallet.update(balance=F("balance") + paid.amount_paid)'
ACTIVATE = 'wallet.update(status="active")'
TRANSFER = 'stripe.Transfer.create(amount=paid.amount_paid, destination="acct_1"{})'


def advice(root, code, source):
    files = {"app.py": source, "models.py": MODELS, "requirements.txt": "stripe==17.2.0\n"}
    (text,) = {each.fix for each in run(root, files).findings if each.code == code}
    return text


def hook(*lines):
    return HOOK.format(indent("\n".join(lines), " " * 8))


def swallowing(*lines):
    return "\n".join(["try:", *(f"    {each}" for each in lines), "except Exception:", "    pass"])


@pytest.mark.parametrize(
    ("lines", "opening"),
    [
        ([swallowing(ACTIVATE)], "Re-raise"),
        ([CREDIT, swallowing(ACTIVATE)], "Stripe's retry adds to `Wallet.balance` again"),
        ([swallowing(CREDIT, ACTIVATE)], "Stripe's retry adds to `Wallet.balance` again"),
        ([swallowing(ACTIVATE), CREDIT], "Re-raise"),
        (
            [swallowing("for line in paid.lines.data:", f"    {CREDIT}")],
            "Stripe's retry adds to `Wallet.balance` again",
        ),
        ([swallowing(TRANSFER.format(""))], "Stripe's retry calls `Transfer.create` again"),
        ([swallowing(TRANSFER.format(', idempotency_key=f"t-{paid.id}"'))], "Re-raise"),
        (
            [
                "if not Seen.objects.get_or_create(event_id=event.id)[1]:",
                "    return HttpResponse()",
                swallowing(CREDIT),
            ],
            "What is already committed makes the handler skip Stripe's retry",
        ),
    ],
)
def test_re_raising_waits_for_what_the_retry_needs(tmp_path, lines, opening):
    assert advice(tmp_path, "PAY501", hook(*lines)).startswith(opening)


def test_a_clause_is_judged_for_every_event_that_it_serves(tmp_path):
    source = hook('if event.type == "invoice.paid":', "    pass", "else:", f"    {CREDIT}")
    source = source.replace('== "invoice.paid":', 'in ("invoice.paid", "charge.succeeded"):', 1)
    source = source.replace("    return H", indent(swallowing(ACTIVATE), "    ") + "\n    return H")
    assert advice(tmp_path, "PAY501", source).startswith("Stripe's retry adds")


@pytest.mark.parametrize(
    ("key", "words"), [("", "so first pass"), (", idempotency_key=order.key", "the same key")]
)
def test_a_timeout_is_retried_only_with_a_key(tmp_path, key, words):
    source = f"""
        import stripe
        from models import Wallet
        def charge(order):
            try:
                stripe.Charge.create(amount=order.total{key})
            except stripe.StripeError:
                Wallet.objects.filter(customer=order.customer).update(status="failed")
    """
    assert words in advice(tmp_path, "PAY503", dedent(source))


@pytest.mark.parametrize(
    ("call", "counts_declines"),
    [("PaymentIntent.create(amount=n, confirm=True)", True), ("Refund.create(amount=n)", False)],
)
def test_the_key_of_a_payment_counts_declines(tmp_path, call, counts_declines):
    text = advice(tmp_path, "PAY201", f"import stripe\ndef pay(n):\n    stripe.{call}\n")
    assert ("{row.declines}" in text) is counts_declines


@pytest.mark.parametrize("answer", ["return HttpResponse(status=500)", "raise"])
def test_a_claim_must_not_be_committed_by_a_returned_error(tmp_path, answer):
    source = hook("try:", f"    {CREDIT}", "except Exception:", f"    {answer}")
    text = advice(tmp_path, "PAY301", source)
    assert ("Raise where the work fails" in text) is (answer != "raise")


REFUNDING = """
import os, stripe
from flask import Flask, request
app = Flask(__name__)
@app.post("/hook")
def hook():
    signature, secret = request.headers["Stripe-Signature"], os.environ["SECRET"]
    event = stripe.Webhook.construct_event(request.data, signature, secret)
    if event.type in {types}:
        {loop}stripe.Refund.create(charge=event.data.object.id, amount=5)
    return ""
"""


@pytest.mark.parametrize(
    ("types", "loop", "key"),
    [
        (["charge.succeeded"], "", "{event_id}"),
        (["charge.succeeded", "charge.updated"], "", "{row.id}"),
        (["charge.succeeded"], "for _ in event.data.object.metadata: ", "{row.id}"),
    ],
)
def test_the_events_id_is_the_key_where_it_stands_for_one_call(tmp_path, types, loop, key):
    assert key in advice(tmp_path, "PAY201", REFUNDING.format(types=types, loop=loop))


def test_dj_stripe_takes_dollars(tmp_path):
    source = "import stripe\nfrom djstripe.models import Charge\n"
    source += "def refund(charge: Charge, n):\n    charge.refund(amount=n)\n"
    assert "in cents where dj-stripe takes dollars" in advice(tmp_path, "PAY201", source)


@pytest.mark.parametrize(
    ("app", "wait", "body"),
    [("Flask", "", "(`request.get_data()`)"), ("Quart", "await ", "(`await request.get_data()`)")],
)
def test_the_raw_body_is_awaited_in_quart(tmp_path, app, wait, body):
    source = f"""
        import json, os, stripe
        from {app.lower()} import {app}, request
        app = {app}(__name__)
        @app.post("/webhook")
        async def webhook():
            body = json.dumps({wait}request.get_json())
            signature = request.headers["Stripe-Signature"]
            stripe.Webhook.construct_event(body, signature, os.environ["SECRET"])
    """
    assert body in advice(tmp_path, "PAY104", dedent(source))


@pytest.mark.parametrize(
    ("invoice", "opening"),
    [("paid", "An event never holds"), ("stripe.Invoice.retrieve(paid.id)", "Fetch the invoice")],
)
def test_an_event_cannot_be_expanded(tmp_path, invoice, opening):
    text = advice(tmp_path, "PAY702", hook(f"print({invoice}.payment_intent)"))
    assert text.startswith(opening)


def test_paging_names_what_would_reach_the_whole_history(tmp_path):
    source = "import stripe\ndef undo():\n    for each in stripe.Charge.list():\n"
    source += "        stripe.Refund.create(charge=each.id)\n"
    assert "calls `Refund.create` for the account's whole" in advice(tmp_path, "PAY603", source)


def test_a_copy_is_not_told_to_narrow_its_list(tmp_path):
    source = "import stripe\nfrom models import Wallet\ndef copy():\n"
    source += "    for each in stripe.Customer.list():\n"
    source += "        Wallet.objects.filter(customer=each.id).update(status=each.name)\n"
    assert advice(tmp_path, "PAY603", source).startswith("Loop over")


@pytest.mark.parametrize(
    ("test", "write", "ending"),
    [
        ("True", "pass", "also store the result, and skip the call once there is one."),
        ("True", "row.status = sent.id", "also skip the call once its result is stored."),
        ("not row.status", "row.status = sent.id", "this one operation and no other."),
    ],
)
def test_a_key_is_not_told_to_keep_what_is_kept(tmp_path, test, write, ending):
    source = f"""
        import stripe
        from models import Wallet
        def pay(pk):
            row = Wallet.objects.get(pk=pk)
            if {test}:
                sent = stripe.Payout.create(amount=row.balance)
                {write}
                row.save()
    """
    assert advice(tmp_path, "PAY201", dedent(source)).endswith(ending)


@pytest.mark.parametrize(
    ("fetch", "opening"),
    [("", "Retrieve the intent"), ("stripe.PaymentIntent.retrieve(sent)", "Go on only if")],
)
def test_a_return_route_is_not_told_to_retrieve_what_it_has(tmp_path, fetch, opening):
    source = f"""
        import stripe
        from models import Wallet
        def back(request):
            sent = request.GET["payment_intent_client_secret"]
            {fetch}
            Wallet.objects.filter(customer=sent).update(status="paid")
    """
    assert advice(tmp_path, "PAY601", dedent(source)).startswith(opening)


def test_the_advice_on_json_survives_a_decimal(tmp_path):
    assert advice(tmp_path, "PAY703", hook("print(json.dumps(paid))")).startswith("Use `str(obj)`")
    price = stripe.Price.construct_from({"object": "price", "unit_amount_decimal": "1.5"}, "sk")
    with pytest.raises(TypeError):
        json.dumps(price.to_dict())
    assert json.loads(str(price))["unit_amount_decimal"] == "1.5"


def test_the_key_on_a_rules_page_lets_a_new_card_through(monkeypatch):
    class Order:
        id, total_cents, customer_id, declines = 1, 500, "cus_1", 0
        payment_method_id = "pm_card_chargeDeclined"

        def save(self):
            pass

    monkeypatch.setenv("STRIPE_API_KEY", "sk_test_advice")
    (example,) = (e for e in examples() if (e.code, e.heading) == ("PAY203", "Good"))
    order, program = Order(), {}
    with FakeStripe() as fake:
        exec(example.files["app/billing.py"], program)
        with pytest.raises(stripe.CardError):
            program["charge_order"](order)
        order.payment_method_id = "pm_card_visa"
        program["charge_order"](order)
        program["charge_order"](order)
    assert [each.amount for each in fake.ledger] == [500]
