"""Marks, from annotated source.

`# repeated: safe` asks for that mark on `payment_intent.succeeded`, with that line as a reason.
"""

import re
from pathlib import Path
from textwrap import dedent, indent

import pytest
from harness import examples

from stripelint.delivery.verdicts import Hazard, Status
from stripelint.engine import judge
from stripelint.engine.services import Group
from stripelint.interpreter import budget
from stripelint.mapping import survey
from stripelint.report.map import attribution

PAID = "payment_intent.succeeded"
HEAD = """\
import os
import uuid

import requests
import stripe
import vendor
from django.db import transaction
from django.db.models import F
from django.http import HttpResponse
from django.views.decorators.csrf import csrf_exempt

from models import Account, Seen

def credit(event):
    Account.objects.filter(sid=event.data.object.customer).update(credits=F("credits") + 1)

@csrf_exempt
def webhook(request):
    sig = request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(request.body, sig, os.environ["SECRET"])
    obj = event.data.object
    rows = Account.objects.filter(sid=obj.customer)
"""
MODELS = """\
from django.db import models

class Account(models.Model):
    sid = models.CharField(max_length=255, unique=True)
    plan = models.CharField(max_length=30)
    credits = models.IntegerField()

class Seen(models.Model):
    event_id = models.CharField(max_length=255, unique=True)
"""
CASES = {
    "an absolute write": """
        rows.update(plan="pro")  # repeated: safe  # reordered: safe
    """,
    "an increment": """
        rows.update(credits=F("credits") + 1)  # repeated: broken  # reordered: safe
    """,
    "a write that feeds on itself": """
        account = rows.get()
        account.credits = account.credits * 2  # repeated: unknown
        account.save()
    """,
    "a guard": """
        with transaction.atomic():
            Seen.objects.create(event_id=event.id)  # repeated: safe
            credit(event)
    """,
    "a suppressed finding": """
        rows.update(credits=F("credits") + 1)  # stripelint: ignore[PAY301]  # repeated: broken
    """,
    "an unresolved call": """
        vendor.fulfil(obj)  # repeated: unknown  # reordered: unknown  # failed: unknown
    """,
    "a finding for an audit": """
        if not vendor.is_duplicate(event.id):
            rows.update(credits=F("credits") + 1)  # repeated: unknown
    """,
    "a request to another service": """
        requests.post("https://example.com", json={"id": obj.id})  # repeated: unknown
    """,
    "a swallowed failure": """
        try:
            rows.update(plan="pro")
        except Exception:  # failed: broken
            pass
    """,
    "a fetched value": """
        fresh = stripe.PaymentIntent.retrieve(obj.id)  # reordered: safe
        rows.update(plan=fresh.status)
    """,
    "a keyed call": """
        stripe.Transfer.create(amount=1, idempotency_key=f"pay-{obj.id}")  # repeated: unknown
    """,
    "a call without a key": """
        stripe.Transfer.create(amount=1)  # repeated: broken
    """,
}


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def map_of(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    return survey(".", config=None, isolated=False, cache=False)


def events(branches, **files):
    """The rows of a handler with these branches, by event type."""
    source = HEAD + "".join(
        f'    if event.type == "{name}":\n{indent(dedent(body).strip(), " " * 8)}\n'
        for name, body in branches.items()
    )
    source += "    return HttpResponse()\n"
    (handler,) = map_of({"app.py": source, "models.py": MODELS, **files}).handlers
    return {name: event for event in handler.events for name in event.types}


def lines(mark):
    return [Path(each.path).read_text().split("\n")[each.line - 1] for each in mark.reasons]


def statuses(event):
    return [mark.status for mark in event.marks.values()]


@pytest.mark.parametrize("name", CASES)
def test_annotated(name):
    event = events({PAID: CASES[name]})[PAID]
    for hazard, status in re.findall(r"# (\w+): (safe|broken|unknown)", CASES[name]):
        mark = event.marks[Hazard(hazard)]
        assert mark.status == status, mark
        assert any(f"# {hazard}: {status}" in line for line in lines(mark)), mark
    assert event.marks[Hazard.FORGED].status is Status.SAFE
    assert "construct_event" in lines(event.marks[Hazard.FORGED])[0]


def test_a_sound_handler_is_safe_throughout():
    event = events({PAID: 'rows.update(plan="pro")\nrows.update(credits=5)'})[PAID]
    assert statuses(event) == [Status.SAFE] * 4
    assert [each.text for each in event.effects] == ["writes `Account.plan`, `Account.credits`"]


def test_an_ignored_rule_still_breaks_its_mark():
    settings = {"pyproject.toml": '[tool.stripelint]\nignore = ["PAY3"]\n'}
    event = events({PAID: "credit(event)"}, **settings)[PAID]
    assert event.marks[Hazard.REPEATED].status is Status.BROKEN


def test_a_shared_helper_breaks_only_the_events_that_reach_it_unguarded():
    found = events(
        {
            "charge.refunded": "credit(event)",
            "payout.paid": "credit(event)",
            PAID: CASES["a guard"],
        }
    )
    assert {name: each.marks[Hazard.REPEATED].status for name, each in found.items()} == {
        "charge.refunded": Status.BROKEN,
        "payout.paid": Status.BROKEN,
        PAID: Status.SAFE,
    }


def test_two_events_for_one_payment_both_break():
    found = events({PAID: CASES["a guard"], "charge.succeeded": CASES["a guard"]})
    for event in found.values():
        assert [each.code for each in event.marks[Hazard.REPEATED].reasons] == ["PAY305"]


def test_two_events_that_disagree_have_no_safe_order():
    found = events({PAID: 'rows.update(plan="pro")', "charge.refunded": 'rows.update(plan="free")'})
    mark = found[PAID].marks[Hazard.REORDERED]
    assert mark.status is Status.UNKNOWN
    assert "`charge.refunded`" in mark.reasons[0].text


def test_a_check_with_a_way_round_is_not_offered_as_evidence():
    source = """\
        import os, stripe
        from flask import Flask, request
        app = Flask(__name__)
        @app.post("/webhook")
        def webhook():
            if signature := request.headers.get("Stripe-Signature"):
                event = stripe.Webhook.construct_event(request.data, signature, os.environ["S"])
            else:
                event = request.get_json()
            print(event["type"])
            return ""
    """
    (handler,) = map_of({"app.py": dedent(source)}).handlers
    (reason,) = handler.events[0].marks[Hazard.FORGED].reasons
    assert reason.text == "It has no effects."


def test_work_past_the_budget_is_not_safe(monkeypatch):
    monkeypatch.setattr(budget, "MAX_DEPTH", 1)
    work = '(lambda: rows.update(plan="pro"))()'
    assert statuses(events({PAID: work})[PAID]) == [Status.SAFE, *[Status.UNKNOWN] * 3]


def test_a_check_that_crashes_leaves_nothing_safe(monkeypatch):
    monkeypatch.setitem(judge.CHECKS, Group.VALUES, (lambda integration: 1 / 0,))
    assert statuses(events({PAID: 'rows.update(plan="pro")'})[PAID]) == [Status.UNKNOWN] * 4


HAZARD_OF = {code: hazard for hazard, codes in attribution.RULES.items() for code in codes}


@pytest.mark.parametrize(
    "example",
    [
        each
        for each in examples()
        # These concern a call, which in their examples no handler makes.
        if each.code in HAZARD_OF.keys() - {*attribution.KEY_RULES, "PAY503"}
    ],
    ids=str,
)
def test_the_examples_of_the_rule_pages(example):
    overview = map_of(example.files)
    marks = [e.marks[HAZARD_OF[example.code]] for h in overview.handlers for e in h.events]
    codes = {r.code for mark in marks if mark.status is Status.BROKEN for r in mark.reasons}
    assert marks
    assert not overview.errors
    assert (example.code in codes) == example.is_bad


@pytest.mark.parametrize(
    ("arguments", "status", "keys"),
    [
        ('idempotency_key=f"refund-{order.id}"', Status.SAFE, ("refund-{order.id}",)),
        ("idempotency_key=str(uuid.uuid4())", Status.BROKEN, ("{uuid4()}",)),
        ('idempotency_key="refund"', Status.BROKEN, ("refund",)),
        ("idempotency_key=key", Status.UNKNOWN, ("{key}",)),
        ("**extra", Status.UNKNOWN, ()),
        ("amount=1", Status.BROKEN, ()),
    ],
)
def test_keys(arguments, status, keys):
    source = "import stripe, uuid\ndef refund(order, key, extra):\n"
    source += f"    stripe.Refund.create(charge=order.charge, {arguments})\n"
    (call,) = map_of({"app.py": source}).money_calls
    assert (call.method, call.line, call.mark.status, call.keys) == (
        "Refund.create",
        3,
        status,
        keys,
    )


def test_a_wrapper_shows_the_keys_of_its_callers():
    source = """\
        import stripe
        def send(charge, key):
            stripe.Refund.create(charge=charge, idempotency_key=key)
        def cancel(order):
            send(order.charge, f"cancel-{order.id}")
        def give_back(item):
            send(item.charge, f"return-{item.id}")
    """
    (call,) = map_of({"app.py": dedent(source)}).money_calls
    assert (call.mark.status, call.keys) == (Status.SAFE, ("cancel-{order.id}", "return-{item.id}"))
