"""Each fix, on the shapes that it takes and on those that it declines.

A case is written as a diff: `-` marks a line of the old code alone, and `+` one of the new.
"""

from textwrap import dedent, indent

import pytest
from fixes.support import plan
from harness import examples, run

import stripelint
from stripelint.fixes import FIXABLE, truncated_amount
from stripelint.fixes.edits import Edit
from stripelint.fixes.rewriting import FIXERS

HEAD = """\
import json
import os
import subprocess

import stripe

from models import Account

SECRET = os.environ["WEBHOOK_SECRET"]
client = stripe.StripeClient(os.environ["API_KEY"])
"""
MODELS = """\
from django.db import models

class Account(models.Model):
    sid = models.CharField(max_length=255, unique=True)
    status = models.CharField(max_length=30)
"""
FLASK = """\
from flask import Flask, request
app = Flask(__name__)
@app.post("/webhook")
def webhook():
    sig = request.headers["Stripe-Signature"]
"""
FASTAPI = """\
from fastapi import FastAPI, Request
app = FastAPI()
@app.post("/webhook")
async def webhook(request: Request):
    sig = request.headers["Stripe-Signature"]
"""
AIOHTTP = """\
from aiohttp import web
routes = web.RouteTableDef()
@routes.post("/webhook")
async def webhook(request: web.Request):
    sig = request.headers["Stripe-Signature"]
"""
DJANGO = """\
from django.views.decorators.csrf import csrf_exempt
@csrf_exempt
def webhook(request):
    sig = request.headers["Stripe-Signature"]
"""
EVENT = FLASK + "    event = stripe.Webhook.construct_event(request.data, sig, SECRET)\n"
SESSION = EVENT + '    if event.type != "checkout.session.completed":\n        return ""\n'
FETCH = "def show(sid):\n    customer = stripe.Customer.retrieve(sid)\n"
SYNC = "def sync():\n"
PAY = "def pay(total: float, tip: float):\n"
SAVE = "Account.objects.filter(sid=each.id).update(status=each.status)"

# fmt: off
FIXED = {
    "104 flask": (FLASK, """
        -stripe.Webhook.construct_event(json.dumps(request.json), sig, SECRET)
        +stripe.Webhook.construct_event(request.get_data(), sig, SECRET)
    """),
    "104 flask, parsed data still needed": (FLASK, """
         data = request.get_json(force=True)
        -stripe.Webhook.construct_event(payload=data, sig_header=sig, secret=SECRET)
        +stripe.Webhook.construct_event(payload=request.get_data(), sig_header=sig, secret=SECRET)
         print(data["id"])
    """),
    "104 fastapi": (FASTAPI, """
        -body = json.dumps(await request.json(), separators=(",", ":")).encode()  # as sent
        +body = await request.body()  # as sent
         stripe.Webhook.construct_event(body, sig, SECRET)
    """),
    "104 aiohttp": (AIOHTTP, """
         data = await request.json()
        -client.construct_event(json.dumps(data), sig, SECRET)
        +client.construct_event(await request.read(), sig, SECRET)
    """),
    "104 django": (DJANGO, """
         data = json.loads(request.body)
        -stripe.Webhook.construct_event(json.dumps(data), sig, SECRET)
        +stripe.Webhook.construct_event(request.body, sig, SECRET)
    """),
    "603 in place": (SYNC, f"""
        -for each in stripe.Subscription.list()["data"]:
        +for each in stripe.Subscription.list().auto_paging_iter():
             {SAVE}
    """),
    "603 service": (SYNC, f"""
         page = client.v1.subscriptions.list({{"limit": 100}})
        -for each in page:
        +for each in page.auto_paging_iter():
             {SAVE}
    """),
    "603 async": ("async " + SYNC, f"""
         page = await stripe.Subscription.list_async(limit=100)
        -for each in page.data:
        +async for each in page.auto_paging_iter():
             {SAVE}
    """),
    "603 through a helper": (f"def keep(each):\n    {SAVE}\n{SYNC}", """
        -for item in stripe.Subscription.list().data:
        +for item in stripe.Subscription.list().auto_paging_iter():
             if item.status != "incomplete":
                 print(item.id)
                 keep(item)
    """),
    "604 a line of a session": (PAY, """
        -cents = int(total * 100)
        +cents = int(round(total * 100, 6))
         stripe.checkout.Session.create(line_items=[{"price_data": {"unit_amount": cents}}])
    """),
    "604 after wide characters": (PAY, """
        -stripe.PaymentIntent.create(description="€😀", amount=int( 100 * total ))
        +stripe.PaymentIntent.create(description="€😀", amount=int( round(100 * total, 6) ))
    """),
    "703 one use": (EVENT, """
        -print(event["data"]["object"].get("metadata", {}).get("order"))
        +print(event["data"]["object"].to_dict().get("metadata", {}).get("order"))
    """),
    "703 several uses": (EVENT, """
         if event.type == "checkout.session.completed":
             session = event["data"]["object"]
        -    print(session.get("customer"), session["id"])
        -    print((session.get("metadata") or {}).get("order"))
        +    print(session.to_dict().get("customer"), session["id"])
        +    print((session.to_dict().get("metadata") or {}).get("order"))
    """),
    "703 attributes are needed too": (SESSION, """
         session = event.data.object
        -print(session.get("customer"), session.id)
        -print(session.metadata.get("order"))
        +print(session.to_dict().get("customer"), session.id)
        +print(session.metadata.to_dict().get("order"))
    """),
    "703 a fetched object": ("def show(sid):\n", """
         customer = stripe.Customer.retrieve(sid)
        -return customer.get("email")
        +return customer.to_dict().get("email")
    """),
}

DECLINED = {
    "104 part of the body": (FLASK, """
        stripe.Webhook.construct_event(json.dumps(request.json["payload"]), sig, SECRET)
    """),
    "104 body used up": (FLASK, """
        stripe.Webhook.construct_event(json.dumps(request.get_json(cache=False)), sig, SECRET)
    """),
    "104 DRF cannot read the body again": (DJANGO, """
        stripe.Webhook.construct_event(json.dumps(request.data), sig, SECRET)
    """),
    "104 older verify_header takes no bytes": (FLASK, """
        stripe.WebhookSignature.verify_header(json.dumps(request.json), sig, SECRET, 300)
    """),
    "104 the body may be restored": (FLASK, """
        stripe.Webhook.construct_event(json.dumps(request.json, indent=2), sig, SECRET)
    """),
    "104 another's method of that name": (DJANGO, """
        gateway.construct_event(json.dumps(json.loads(request.body)), sig, SECRET)
    """),
    "104 assigned twice": (FLASK, """
        body = request.json
        body = json.dumps(body)
        stripe.Webhook.construct_event(body, sig, SECRET)
    """),
    "603 a chosen limit": (SYNC, f"""
        for each in stripe.Subscription.list(limit=5):
            {SAVE}
    """),
    "603 the page is used again": (SYNC, f"""
        page = stripe.Subscription.list()
        for each in page.data:
            {SAVE}
        return len(page.data)
    """),
    "603 it would cancel everything": (SYNC, """
        for each in stripe.Subscription.list():
            stripe.Subscription.cancel(each.id)
    """),
    "603 through the item": (SYNC, """
        for each in stripe.Customer.list():
            each.delete()
    """),
    **{
        f"603 a loop that {name}": (f"{helper}\n{SYNC}", f"""
            kept = []
            for each in stripe.Subscription.list():
                {SAVE}
                {statement}
            return kept
        """)
        for name, helper, statement in [
            ("refunds in a helper", "def tidy(x): stripe.Refund.create(charge=x.id)", "tidy(each)"),
            ("collects for its caller", "", "kept.append(each.id)"),
            ("collects in a helper", "DUE = []\ndef note(x): DUE.append(x.id)", "note(each)"),
            ("adds up", "", "kept += [each.quantity]"),
            ("yields", "", "yield each"),
            ("returns a match", "", "if each.status == 'active': return each"),
            ("calls a library", "import paypal", "paypal.send(each.id)"),
            ("runs a command", "", "subprocess.run(['refund', each.id])"),
            ("calls what is unknown", "", "hooks[0](each)"),
            ("hides a call in a test", "DUE = []", "if DUE.append(each): pass"),
            ("hides a call in a print", "DUE = []", "print(DUE.append(each))"),
            ("has a decorated helper", "import q\n@q.wrap\ndef note(x): print(x)", "note(each)"),
            ("saves what is unknown", "", "wallet.save()"),
            ("may miss an old row", "", "Account.objects.get(sid=each.id)"),
            (
                "gets its rows from a helper",
                "def rows(x):\n    subprocess.run(['refund', x.id])\n    return Account.objects",
                SAVE.replace("Account.objects", "rows(each)"),
            ),
            ("inserts", "", "Account.objects.create(sid=each.id)"),
            ("deletes", "", "Account.objects.filter(sid=each.id).delete()"),
            ("grants", "", "Account.objects.filter(sid=each.id).update(status='pro')"),
            ("refills", "", SAVE.replace("status=each.status", "free_days=each.days")),
            ("lets an old item win", "", SAVE.replace("each.id", "each.customer")),
        ]
    },
    "603 the last item is used": (SYNC, f"""
        for each in stripe.Subscription.list():
            {SAVE}
        return each
    """),
    "603 the rows are acted on": (SYNC, f"""
        for each in stripe.Subscription.list():
            {SAVE}
        for row in Account.objects.filter(status="past_due"):
            stripe.Subscription.cancel(row.sid)
    """),
    "603 a total": (SYNC, """
        return sum(each.amount for each in stripe.Charge.list())
    """),
    "603 in a request": (FLASK, f"""
        for each in stripe.Subscription.list():
            {SAVE}
    """),
    "604 a refund of what was cut": (PAY, """
        stripe.Refund.create(amount=int(total * 100))
    """),
    "604 the number is cut elsewhere": (
        "def is_paid(intent, order): return intent.amount == int(order.total * 100)\n" + PAY, """
        stripe.PaymentIntent.create(amount=int(total * 100))
    """),
    "604 the amount leaves": (PAY, """
        cents = int(total * 100)
        stripe.PaymentIntent.create(amount=cents)
        return cents
    """),
    "604 a helper for all callers": ("def cents(x: float): return int(x * 100)\n" + PAY, """
        stripe.PaymentIntent.create(amount=cents(total))
    """),
    "604 round is shadowed": ("def pay(total: float, round):\n", """
        stripe.PaymentIntent.create(amount=int(total * 100))
    """),
    "604 two on a line": (PAY, """
        stripe.PaymentIntent.create(amount=int(total * 100) + int(tip * 100))
    """),
    "604 the product is elsewhere": (PAY, """
        cents = total * 100
        stripe.PaymentIntent.create(amount=int(cents))
    """),
    "703 the object leaves the function": (EVENT, """
        session = event.data.object
        print(session.get("customer"))
        Account.remember(session)
    """),
    "703 sometimes a dict": (EVENT, """
        session = event.data.object
        if os.environ.get("REPLAY"):
            session = {}
        print(session.get("customer"))
    """),
    "703 an attribute of the result": (EVENT, """
        print(event.data.object.get("customer_details").email)
    """),
    **{
        f"703 {use}": (FETCH, use)
        for use in (
            'if address := customer.get("address"): return address.city',
            'return customer.get("address")',
            'return [customer.get("address")][0].city',
            'return (customer.get("address") or {}).city',
            'return customer.get("metadata")',
            'return customer.get(sid)',
            'return [value for value in customer.values()]',
            'return customer.get("email"), customer.address',
            'return customer.get("email"), customer.address.get("city")',
            'return customer.get("email"), customer.refresh()',
            'customer.get("metadata")["seen"] = "yes"',
        )
    },
    "703 an id taken for an object": ("def show(sid):\n", """
        buyer = stripe.Charge.retrieve(sid).get("customer")
        return buyer.email
    """),
    "703 an expanded field": ("def show(sid):\n", """
        return stripe.Charge.retrieve(sid, expand=["customer"]).get("customer")
    """),
    "703 a field of any object": (EVENT, """
        print(event.data.object.get("source"))
    """),
    "703 a later use changes it": (EVENT, """
        print(event.data.object.get("customer"))
        event.data.object.pop("id")
    """),
}
# fmt: on


def project(head, lines):
    source = HEAD + head + indent("".join(lines), "    ")
    return {"app.py": source, "models.py": MODELS, "requirements.txt": "stripe==17.2.0\n"}


def lines_of(body):
    return dedent(body).lstrip("\n").splitlines(keepends=True)


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def mend(root, files, code):
    """Fix a project. The finding must go, no other may come, and nothing be left to do."""
    before = run(root, files).findings
    (fix,) = plan(before)
    assert [each.code for each in fix.findings] == [code]
    fix.write()
    after = run(root, {}).findings
    assert [each.code for each in after] == [each.code for each in before if each.code != code]
    assert plan(after) == []
    return (root / fix.path).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", FIXED)
def test_fixed(root, name):
    head, body = FIXED[name]
    old, new = ([line[1:] for line in lines_of(body) if line[0] != sign] for sign in "+-")
    assert mend(root, project(head, old), f"PAY{name[:3]}") == project(head, new)["app.py"]


@pytest.mark.parametrize("name", DECLINED)
def test_declined(root, name):
    head, body = DECLINED[name]
    findings = run(root, project(head, lines_of(body))).findings
    assert f"PAY{name[:3]}" in [each.code for each in findings]
    assert plan(findings) == []


# Their cure changes what is asked of Stripe.
BY_HAND = ("PAY704-Bad", "PAY705-Bad")


@pytest.mark.parametrize(
    "example",
    [e for e in examples() if e.code in FIXABLE and e.is_bad and str(e) not in BY_HAND],
    ids=str,
)
def test_the_bad_examples_of_the_rule_pages_are_fixed(root, example):
    mend(root, example.files, example.code)


def test_an_unknown_sdk_version_is_no_ground_for_a_fix(root):
    files = project(EVENT, ['print(event.data.object.get("customer"))\n'])
    findings = run(root, files | {"requirements.txt": "stripe\n"}).findings
    assert [each.code for each in findings] == ["PAY703"]
    assert plan(findings) == []


def test_an_edit_that_raises_a_finding_is_dropped_and_the_others_stay(root, monkeypatch):
    def careless(source, facts, finding):
        end = source.text.index("amount=")
        return [*truncated_amount.fix(source, facts, finding), Edit(end, end, "confirm=True, ")]

    monkeypatch.setitem(FIXERS, "PAY604", careless)
    lines = [
        "stripe.PaymentIntent.create(amount=int(float(sid) * 100))\n",
        'customer.get("name")\n',
    ]
    findings = run(root, project(FETCH, lines)).findings
    assert [each.code for each in findings] == ["PAY604", "PAY703"]
    (root / "stripelint.toml").write_text('ignore = ["PAY201"]\n')
    (fix,) = plan(findings)
    assert [each.code for each in fix.findings] == ["PAY703"]
    assert b"confirm" not in fix.after


@pytest.mark.parametrize("text", ["", "("])
def test_an_edit_that_leaves_the_finding_or_breaks_the_file_is_dropped(root, monkeypatch, text):
    monkeypatch.setitem(FIXERS, "PAY703", lambda *_: [Edit(0, 0, text)])
    assert plan(run(root, project(FETCH, ['customer.get("name")\n'])).findings) == []


def test_each_project_is_fixed_by_its_own_settings(root):
    files = project(FETCH, ['customer.get("name")\n'])
    for folder, version in (("new", "17.2.0"), ("old", "14.0.0")):
        settings = {"stripelint.toml": f'sdk-version = "{version}"\n'}
        run(root, {f"{folder}/{name}": text for name, text in (files | settings).items()})
    assert [fix.path for fix in plan(stripelint.check(cache=False))] == ["new/app.py"]


def test_every_fixable_rule_has_a_fixer():
    assert set(FIXERS) == FIXABLE
