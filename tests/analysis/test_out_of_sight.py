"""Work that cannot be followed is reported, and the setting that the finding gives settles it."""

import re
import tomllib

import pytest
from harness import expect, split_files

from cli.support import write
from stripelint import check
from stripelint.declarations import Declarations
from stripelint.delivery.verdicts import Status
from stripelint.engine.analysis import examine
from stripelint.entrypoints import launch
from stripelint.project import Project
from stripelint.report.map.build import build

HEAD = """
import importlib
import os
import sqlite3

import boto3
import stripe
from flask import Flask, g, request

app = Flask(__name__)


def verified():
    return stripe.Webhook.construct_event(
        request.get_data(), request.headers["Stripe-Signature"], os.environ["SECRET"]
    )


def record(invoice):
    with sqlite3.connect("shop.db") as db:
        db.execute("UPDATE invoices SET seen = 1 WHERE id = ?", (invoice["id"],))


@app.post("/stripe")
def receive():
    event = verified()
    if event["type"] == "invoice.paid":
"""
LOST = {
    "module-from-a-setting": 'importlib.import_module(os.environ["BACKEND"]).settle(event)',
    "function-from-outside": 'app.extensions["on_paid"](event)',
    "queue-with-no-reader": (
        'boto3.client("sqs").send_message(QueueUrl="billing", MessageBody=request.get_data())'
    ),
    "task-of-another-service": 'app.celery.send_task("billing.settle", args=[event["id"]])',
    "left-on-the-request": "g.stripe_event = event",
}


def handler(line):
    return f'{HEAD}        {line}\n    return "", 200\n'


def lint(root, source, settings=""):
    (root / ".git").mkdir(exist_ok=True)
    write(root, split_files(source) | {"stripelint.toml": settings})
    return check([root])


def settings_in(finding):
    found = re.findall(r"`([\w-]+ = \[.*?\])`", finding.fix)
    assert found
    assert all(tomllib.loads(each) for each in found)
    return found


@pytest.mark.parametrize("shape", LOST)
def test_each_setting_that_a_finding_gives_settles_it(tmp_path, shape):
    source = handler(LOST[shape])
    [finding] = [each for each in lint(tmp_path, source) if each.code == "PAY003"]
    for setting in settings_in(finding):
        assert "PAY003" not in {each.code for each in lint(tmp_path, source, setting)}


@pytest.mark.parametrize("shape", [*LOST, "followed"])
def test_the_summary_and_the_map_agree(tmp_path, shape):
    lint(tmp_path, handler(LOST.get(shape, 'record(event["data"]["object"])')))
    examination = examine(Project(tmp_path), Declarations(), cache=None)
    [summary] = examination.analysis.handlers
    [mapped] = build(examination, lambda _: True).handlers
    marks = {mark.status for event in mapped.events for mark in event.marks.values()}
    assert bool(summary.undecided) == (Status.UNKNOWN in marks) == (shape in LOST)


def test_a_spent_budget_names_the_call_that_spent_it(tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "FUEL", 100)
    monkeypatch.setattr(launch, "RESERVE", 0)
    monkeypatch.setattr(launch, "WEBHOOK_FUEL", 200)
    long = "def long(invoice):\n" + "    record(invoice)\n" * 200
    source = handler('long(event["data"]["object"])') + long
    [finding] = lint(tmp_path, source)
    assert (finding.code, "`long` lies beyond" in finding.message) == ("PAY003", True)
    assert lint(tmp_path, source, settings_in(finding)[-1]) == []


def test_it_can_be_suppressed(tmp_path):
    line = LOST["function-from-outside"]
    assert [each.code for each in lint(tmp_path, handler(line))] == ["PAY003"]
    assert lint(tmp_path, handler(f"{line}  # stripelint: ignore[PAY003] set by the host")) == []


@pytest.mark.parametrize("holder", ["app", "g", "app.extensions['services']"])
def test_a_service_that_was_not_found_is_not_part_of_the_framework(tmp_path, holder):
    [found] = expect(tmp_path, handler(f"{holder}.billing.settle(event)")).handlers
    assert "billing.settle" in found.undecided[0]


def test_a_handler_that_only_logs_hides_nothing(tmp_path):
    [found] = expect(tmp_path, handler('print(event["id"], event)')).handlers
    assert not found.undecided


def test_a_route_that_only_passes_a_delivery_on_is_a_handler(tmp_path):
    source = """
    import boto3
    from flask import Flask, request

    app = Flask(__name__)

    @app.post("/hooks/stripe")
    def forward():
        boto3.client("sqs").send_message(QueueUrl="billing", MessageBody=request.get_data())
        return ""
    """
    assert {each.code for each in lint(tmp_path, source)} == {"PAY003"}
    assert lint(tmp_path, source.replace("stripe", "paddle")) == []


def test_a_swallowed_library_call_is_lost_work_if_there_is_no_other(tmp_path):
    swallowed = """try:
            directory.grant(event["data"]["object"]["customer"])
        except Exception:  # expect: PAY501
            pass"""
    expect(tmp_path, f"import directory\n{handler(swallowed)}")


def test_what_one_handler_stores_is_not_seen_by_another(tmp_path):
    source = (
        handler("pass")
        + """
def credit(invoice):
    with sqlite3.connect("shop.db") as db:
        db.execute("UPDATE users SET coins = coins + 1 WHERE id = ?", (invoice["customer"],))

class Holder:
    action = staticmethod(record)

@app.post("/stripe/first")
def first():
    event = verified()
    Holder.action = credit
    record(event["data"]["object"])
    return ""
"""
    )
    other = """
@app.post("/stripe/second")
def second():
    event = verified()
    if event["type"] == "invoice.paid":
        Holder.action(event["data"]["object"])
    return ""
"""
    before = source.replace('@app.post("/stripe/first")', f'{other}\n@app.post("/stripe/first")')
    codes = [
        sorted(each.code for each in lint(tmp_path, text)) for text in (before, source + other)
    ]
    assert codes[0] == codes[1]


def test_a_template_that_only_shares_a_word_is_not_reported(tmp_path):
    charge = (
        "import stripe\ndef send(key):\n    stripe.Transfer.create(amount=1, idempotency_key=key)\n"
    )
    assert lint(tmp_path, f"{charge}# file: templates/client.py\n{{% if x %}}\nsend(1)\n") == []


def test_signing_an_outgoing_webhook_is_no_check_of_the_incoming_one(tmp_path):
    signs = """digest = hmac.new(b"k", event["id"].encode(), "sha256").hexdigest()
        if digest != os.environ["LAST"]:
            record(event["data"]["object"])"""
    expect(tmp_path, f"import hmac\n{handler(signs)}")
