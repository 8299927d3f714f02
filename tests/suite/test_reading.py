"""What counts as a test of each case. A test's name is kept neutral unless it is the point."""

from textwrap import dedent, indent

import pytest
from harness import run, split_files

CASES = {"PAY801": "forgery", "PAY802": "duplicate", "PAY803": "order"}
CASES |= {"PAY804": "failure", "PAY805": "delay"}
ALL = set(CASES.values())
WORK = """\
    event = stripe.Webhook.construct_event(BODY, request.headers["Stripe-Signature"], SECRET)
    apply_event(event)
"""
SERVICE = """\
import sqlite3
SEEN = {}

def apply_event(event):
    db = sqlite3.connect("db")
    if event.type == "checkout.session.completed":
        db.execute("UPDATE orders SET status = 'paid' WHERE id = ?", [event.data.object.id])
    elif event.type == "charge.refunded":
        db.execute("UPDATE orders SET status = 'refunded' WHERE id = ?", [event.data.object.id])
    db.commit()
"""
IMPORTS = 'import os, stripe\nfrom service import apply_event\nSECRET = os.environ["SECRET"]\n'
FLASK = f"""\
{IMPORTS}from flask import Flask, request
app = Flask(__name__)

@app.post("/webhook")
def webhook():
{WORK.replace("BODY", "request.data")}    return ""
"""
HEAD = """\
import itertools, json, threading, time, unittest, uuid
from unittest.mock import patch
import pytest, stripe
from app import app
from service import apply_event
from stripelint.testing import Adversary, Harness, Story
from tests.support import PAID, REFUNDED, event, send
"""
SUPPORT = """\
import json, uuid
PAID, REFUNDED = "checkout.session.completed", "charge.refunded"

def event(kind=PAID, created=1, **fields):
    data = {"object": {"payment_status": "paid", **fields}}
    return {"id": f"evt_{uuid.uuid4()}", "type": kind, "created": created, "data": data}

def send(client, payload, signature=None):
    if signature is None:
        signature = sign(json.dumps(payload))
    return client.post("/webhook", json=payload, headers={"Stripe-Signature": signature})
"""
KIT = 'harness = Harness(app, "/webhook", secret="s", reset=reset, observe=observe)\n'


@pytest.fixture
def lacking(tmp_path):
    def lacking(files, **config):
        found = run(tmp_path, {"service.py": SERVICE, **files}, reads_tests=True, **config).findings
        return {(f.path, CASES[f.code]) for f in found if f.code in CASES and not f.doubt}

    return lacking


@pytest.fixture
def covered(lacking):
    def covered(source):
        files = split_files(f"# file: tests/test_a.py\n{HEAD}{dedent(source)}")
        found = lacking({"app.py": FLASK, "tests/support.py": SUPPORT, **files})
        return ALL - {case for _, case in found}

    return covered


BODIES = [
    ("", "assert send(client, event()).status_code == 200"),
    ("", "send(client, event()); send(client, event())"),
    ("", "send(client, event(PAID)); send(client, event(REFUNDED))"),
    ("", "assert client.post('/login').status_code == 400"),
    ("", "e = event(); client.post('/github/webhook', json=e); client.post('/github/webhook')"),
    ("", "r = send(client, event())\nif r.status_code != 200: print(r)"),
    ("", "assert send(client, event(amount=500)).json['amount'] == 500"),
    ("forgery", "assert send(client, event(), 't=1,v1=0').status_code == 400"),
    ("forgery", "assert app.test_client().post('/webhook', data='{}').status_code in (400, 401)"),
    (
        "forgery",
        "error = stripe.SignatureVerificationError('', '')\n"
        "with patch('stripe.Webhook.construct_event', side_effect=error): send(client, {})",
    ),
    (
        "",
        "with patch('stripe.Webhook.construct_event', side_effect=ValueError):\n"
        "    assert send(client, {}).status_code == 400",
    ),
    ("duplicate", "e = event(); send(client, e); send(client, e)"),
    ("duplicate", "e = event(); [send(client, e) for _ in range(3)]"),
    ("duplicate", "e = event(); apply_event(e); apply_event(e)"),
    ("duplicate", "a = client, event()\nfor _ in range(2): threading.Thread(target=send, args=a)"),
    ("", "e = event(); send(client, e); e['id'] = 'evt_2'; send(client, e)"),
    ("order", "send(client, event(REFUNDED)); send(client, event(PAID))"),
    ("order", "for t in (time.time(), time.time() - 9): send(client, event(created=int(t)))"),
    ("order", "for e in next(itertools.permutations(events)): send(client, e)"),
    ("failure", "with patch('sqlite3.connect', side_effect=OSError): send(client, event())"),
    ("failure", "def f(*a): raise OSError\nmonkeypatch.setattr(db, 'f', f); send(client, event())"),
    ("failure", "assert send(client, event()).status_code == 500"),
    ("delay", "send(client, event(payment_status='unpaid'))"),
    ("delay", "send(client, event('checkout.session.async_payment_failed'))"),
    ("", "send(client, event('customer.subscription.updated', status='unpaid'))"),
    ("", "pytest.skip('later'); send(client, event(payment_status='unpaid'))"),
    ("delay", "if not db: pytest.skip('no db')\nsend(client, event(payment_status='unpaid'))"),
    ("forgery duplicate order failure", KIT + "harness.check(Story.card_checkout())"),
    ("order", KIT + "harness.check(Story.subscription().renew(), Adversary.REORDERED)"),
    ("failure delay", KIT + "harness.check(Story.delayed_payment(), Adversary.LOST_RESPONSE)"),
    ("", KIT + "harness.check(Story.card_checkout(), replay='forged:1.0.0')"),
    ("", "def reset(): pytest.fail('TODO')\n" + KIT + "harness.check(Story.card_checkout())"),
    ("", KIT + "harness.check(Story.card_checkout(lambda: pytest.fail('TODO')))"),
    ("", "Harness(None, reset=r, observe=o).check(Story().then(task))"),
    (
        "forgery",
        "h = Harness(lambda body, headers: client.post('/webhook', data=body, headers=headers))\n"
        "h.check(Story.card_checkout(), Adversary.FORGED)",
    ),
    (
        "duplicate",
        "try:\n    from service import apply_event as f\n    ready = True\n"
        "except ImportError:\n    f, ready = None, False\n"
        "if not ready: pytest.skip()\n"
        "e = event(); f(e); f(e)",
    ),
    ("", "def again(): again(); send(client, event())\nagain()"),
]


@pytest.mark.parametrize(("cases", "body"), BODIES)
def test_what_a_test_does(covered, cases, body):
    source = f"def test_it(client, monkeypatch):\n{indent(body, '    ')}\n"
    assert covered(source) == set(cases.split())


@pytest.mark.parametrize(
    ("name", "cases"),
    [
        ("already_processed_event", "duplicate"),
        ("stale_event_is_ignored", "order"),
        ("valid_signature_marks_order_paid_and_failed_payment_does_not", ""),
    ],
)
def test_what_a_test_is_called(covered, name, cases):
    assert covered(f"def test_{name}(client): send(client, event())") == set(cases.split())


UNPAID = "def test_it(self, client): send(client, event(payment_status='unpaid'))"


@pytest.mark.parametrize(
    ("source", "counts"),
    [
        (f"class TestA:\n    {UNPAID}", True),
        (f"class Mixin:\n    {UNPAID}", False),
        (f"class Mixin:\n    {UNPAID}\nclass TestA(Mixin): pass", True),
        (f"class TestA:\n    @pytest.mark.skip\n    {UNPAID}", False),
        (f"class TestA:\n    @pytest.mark.skipif(True, reason='')\n    {UNPAID}", False),
        (f"class TestA:\n    @pytest.mark.skipif(not DB, reason='')\n    {UNPAID}", True),
        (f"@unittest.skip('later')\nclass A(unittest.TestCase):\n    {UNPAID}", False),
        (f"pytestmark = [pytest.mark.skip()]\nclass TestA:\n    {UNPAID}", False),
        (f"pytest.skip(allow_module_level=True)\nclass TestA:\n    {UNPAID}", False),
    ],
)
def test_only_what_would_run_counts(covered, source, counts):
    assert covered(source) == ({"delay"} if counts else set())


def test_fixtures_and_parameters(lacking):
    source = """
        # file: tests/conftest.py
        import pytest
        @pytest.fixture(name="deliver")
        def make(client):
            yield lambda status: client.post("/webhook", json={"payment_status": status})
        @pytest.fixture(autouse=True)
        def offline(mocker):
            mocker.patch("socket.socket", side_effect=OSError)
        # file: tests/orders/test_a.py
        import pytest
        @pytest.mark.parametrize("status, n", [("paid", 1), pytest.param("unpaid", 0)])
        def test_it(deliver, status, n):
            deliver(status)
    """
    found = lacking({"app.py": FLASK, **split_files(source)})
    assert {case for _, case in found} == ALL - {"delay"}


def test_django_handlers_are_told_apart(lacking):
    view = f"{IMPORTS}from django.views import View\nclass Hook(View):\n"
    view += indent(f"def post(self, request):\n{WORK.replace('BODY', 'request.body')}", "    ")
    source = """
        # file: urls.py
        from django.urls import include, path
        from connect import views
        urlpatterns = [path("shop/", include("shop.urls")), path("c/hook/", views.Hook.as_view())]
        # file: shop/urls.py
        from django.urls import re_path
        from .views import Hook
        urlpatterns = [re_path(r"^hook/$", Hook.as_view(), name="paid")]
        # file: tests.py
        from django.test import RequestFactory, TestCase
        from django.urls import reverse
        from connect.views import Hook
        class Base(TestCase):
            def setUp(self):
                self.url = reverse("shop:paid")
        class Hooks(Base):
            def setUp(self):
                super().setUp()
            def test_a(self):
                self.assertEqual(self.client.post(self.url).status_code, 400)
            def test_b(self):
                self.client.post("/shop/hook/", {"payment_status": "unpaid"})
            def test_c(self):
                request = RequestFactory().post("/c/hook/", {})
                self.assertEqual(Hook.as_view()(request).status_code, 500)
    """
    found = lacking({"shop/views.py": view, "connect/views.py": view, **split_files(source)})
    every = {(path, case) for path in ("shop/views.py", "connect/views.py") for case in ALL}
    assert every - found == {
        ("shop/views.py", "forgery"),
        ("shop/views.py", "delay"),
        ("connect/views.py", "failure"),
    }


def test_fastapi_handlers_are_told_apart_by_their_prefixes(lacking):
    route = (
        f"{IMPORTS}from fastapi import APIRouter, Request\nrouter = APIRouter(prefix='/PREFIX')\n"
    )
    route += "@router.post('/webhook')\nasync def webhook(request: Request):\n"
    route += WORK.replace("BODY", "await request.body()")
    source = """
        from fastapi import FastAPI
        import one, two
        def create_app():
            app = FastAPI()
            for module in (one, two):
                app.include_router(module.router, prefix="/v1")
            return app
        # file: tests/test_a.py
        PREFIX = "/v1/two"
        async def test_it(client):
            assert (await client.post(f"{PREFIX}/webhook")).status_code == 400
    """
    routes = {f"{name}.py": route.replace("PREFIX", name) for name in ("one", "two")}
    found = lacking(routes | split_files(source))
    assert [path for path, case in found if case == "forgery"] == ["one.py"]


@pytest.mark.parametrize(
    ("old", "new", "config", "cases"),
    [
        ("db.execute", "print", {}, ""),
        ("    db = ", "    SEEN[event.type] = 1\n    return\n    db = ", {}, ""),
        ("charge.refunded", "checkout.session.expired", {}, "forgery duplicate failure delay"),
        ("", "", {"instant_payment_methods_only": True}, "forgery duplicate order failure"),
    ],
)
def test_only_cases_that_apply_are_asked_for(lacking, old, new, config, cases):
    found = lacking({"app.py": FLASK, "service.py": SERVICE.replace(old, new)}, **config)
    assert {case for _, case in found} == set(cases.split())


def test_a_file_that_cannot_be_parsed_may_hold_any_test(covered):
    assert covered("def test_it(:") == ALL


def test_a_check_that_is_written_by_hand_may_be_tested_alone(lacking):
    check = """
def is_genuine(body, header):
    time, given = (part.partition("=")[2] for part in header.split(","))
    signed = hmac.new(SECRET.encode(), f"{time}.".encode() + body, "sha256").hexdigest()
    return hmac.compare_digest(signed, given)

@app.post("/webhook")
def webhook():
    if not is_genuine(request.data, request.headers["Stripe-Signature"]):
        return "", 400
    apply_event(stripe.Event.construct_from(request.json, None))
    return ""
"""
    files = {"app.py": "import hmac\n" + FLASK.partition("@app")[0] + check}
    assert ("app.py", "forgery") in lacking(files)
    test = "from app import is_genuine\ndef test_bad_signature(): assert not is_genuine(b'', '')"
    assert ("app.py", "forgery") not in lacking(files | {"tests/test_a.py": test})
