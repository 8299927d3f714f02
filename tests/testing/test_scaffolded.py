"""`stripelint scaffold FILE:LINE`, on the programs of the rules' pages."""

import ast
import re
import sqlite3
from contextlib import closing

import pytest
from harness import examples

import stripelint
from cli.support import enter_project, write
from stripelint.catalogue import DEMONSTRABLE
from stripelint.cli import main
from testing.isolation import isolated, run_pytest
from testing.page_checks import CHECKS
from testing.pages import run_scaffolded

PAIRS = {
    (bad.code, bad.heading.partition(": ")[2]): (bad, good)
    for bad in examples()
    for good in examples()
    if bad.code == good.code in DEMONSTRABLE and bad.is_bad and not good.is_bad
    if "a literal" not in bad.heading
    if bad.heading.partition(": ")[2] == good.heading.partition(": ")[2]
}


@pytest.fixture
def root(tmp_path, monkeypatch):
    return enter_project(tmp_path, monkeypatch)


def scaffolded(example, root, capsys):
    write(root, example.files)
    finding = next(each for each in stripelint.check(root) if each.code == example.code)
    place = f"{finding.path}:{finding.line}"
    assert main(["scaffold", place, "--rule", example.code, "-o", "-"]) == 0
    return capsys.readouterr().out


# These leave the person an argument to build.
RUNNABLE = sorted(
    PAIRS.keys() & {*CHECKS, ("PAY601", "")} - {("PAY201", "StripeClient"), ("PAY204", "")}
)


def test_every_rule_that_offers_a_test_has_a_pair():
    assert {code for code, _ in PAIRS} == DEMONSTRABLE


@pytest.mark.slow
@pytest.mark.parametrize("key", PAIRS, ids=" ".join)
def test_it_fails_on_the_bad_program_and_passes_on_the_good(key, root, capsys, request):
    bad, good = PAIRS[key]
    text = scaffolded(bad, root, capsys)
    assert ast.parse(text)
    for example in (bad, good) if key in RUNNABLE else ():
        folder = root / example.heading[:3]
        write(folder, example.files)
        needs_server = key == ("PAY302", "a state check") or "psycopg" in str(example.files)
        postgres = request.getfixturevalue("new_postgres")() if needs_server else None
        report = isolated(run_scaffolded, text, postgres, cwd=folder)
        if example is good:
            assert report is None, text
        elif bad.code != "PAY305":
            assert f"  {bad.code}: " in (report or "the kit passed it"), text
        else:
            assert report is not None, text


SHOP = """\
import os, stripe
from flask import Flask, request
from sqlalchemy import create_engine, text
app = Flask(__name__)
db = create_engine("sqlite:///shop.db")

@app.post("/hook")
def hook():
    signature = request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(request.data, signature, os.getenv("HOOK_SECRET"))
    if event.type == "checkout.session.completed":
        tags = event.data.object.metadata
        if tags["kind"] == KIND:
            with db.begin() as connection:
                add = text("UPDATE wallets SET cents = cents + 5 WHERE owner = :owner")
                connection.execute(add, {"owner": tags["user"]})
    return ""
"""


def test_only_the_rows_are_left_and_text_stays_text(root, capsys):
    kind = 'top"up\n\u202e'
    write(root, {"shop.py": SHOP.replace("KIND", ascii(kind))})
    assert main([]) == 1
    offered = re.findall(r"Test it: stripelint (scaffold shop.py:16.*)", capsys.readouterr().out)
    repeated, unpaid = sorted(offered)
    assert main(unpaid.split()) == 0
    capsys.readouterr()
    assert main(repeated.split()) == 0
    said = capsys.readouterr().err
    assert "fill 1 gap," in said
    assert said.endswith("python -m pytest tests/test_pay301_hook.py\n")
    text = (root / "tests/test_pay301_hook.py").read_text()
    assert text.isascii()
    assert kind in [
        node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant)
    ]
    for part in (
        "import db as engine",
        "wallets with owner = 1",
        'setenv("HOOK_SECRET"',
        "DUPLICATED",
    ):
        assert part in text


def test_the_starting_rows_do_not_outlive_the_test(root, capsys):
    write(root, {"shop.py": SHOP.replace("KIND", "'top-up'")})
    assert main(["scaffold", "shop.py:16", "--rule=non-idempotent-handler", "-o", "-"]) == 0
    add = 'with engine.begin() as db: db.exec_driver_sql("INSERT INTO wallets VALUES (1, 0)")'
    write(root, {"test_it.py": re.sub(r"pytest\.fail\(.*", add, capsys.readouterr().out)})
    with closing(sqlite3.connect(root / "shop.db")) as db:
        db.execute("CREATE TABLE wallets (owner INTEGER PRIMARY KEY, cents INTEGER)")
        ((_, report),) = isolated(run_pytest, "test_it.py", cwd=root)
        assert "DUPLICATED: the state differs" in report
        assert db.execute("SELECT * FROM wallets").fetchall() == []


def test_a_test_without_gaps_asks_for_nothing(root, capsys):
    refund = "import stripe\ndef refund(charge_id):\n"
    write(root, {"pay.py": refund + "    stripe.Refund.create(charge=charge_id, amount=5)\n"})
    assert main(["scaffold", "pay.py:3", "-o", "-"]) == 0
    text = capsys.readouterr().out
    assert "def test_pay201_refund():\n    def action():" in text
    assert "pytest" not in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["shop.py:1"], "There is no finding at shop.py:1"),
        (["shop.py:16"], "has PAY301 and PAY403. Choose one with --rule"),
        (["shop.py:15"], "a test can show PAY301 on line 16"),
        (["shop.py:16:17:", "--rule=PAY101"], "There is no PAY101"),
        (["shop.py:16", "--rule=PAY999"], "PAY999"),
        (["shop.py", "--rule=PAY301"], "needs the place of a finding"),
        (["nowhere.py:3"], "does not exist"),
        ([".:3"], "is a folder"),
        (["cents.py:3"], "No delivery or lost response can show PAY604"),
    ],
)
def test_a_wrong_call(root, capsys, arguments, message):
    cents = "import stripe\ndef pay(price: float):\n"
    cents += "    stripe.PaymentIntent.create(amount=int(price * 100), currency='usd')\n"
    write(root, {"shop.py": SHOP.replace("KIND", "'top-up'"), "cents.py": cents})
    assert main(["scaffold", *arguments]) == 2
    assert message in capsys.readouterr().err


TWO_MODES = """\
import os, stripe
from flask import Flask, request
from sqlalchemy import create_engine, text
from letters import send_receipt
app = Flask(__name__)
engine = create_engine("sqlite:///shop.db")

@app.post("/hook")
def hook():
    signature = request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(request.data, signature, os.environ["HOOK_SECRET"])
    found = event.data.object
    with engine.begin() as db:
        if event.type == "checkout.session.completed" and found.mode == "subscription":
            db.execute(text("UPDATE plans SET months = months + 1 WHERE id = :id"), {"id": found.subscription})
        elif event.type == "checkout.session.completed":
            db.execute(text("UPDATE wallets SET cents = cents + 5"))
    if event.type == "invoice.payment_failed":
        send_receipt(found.customer_email)
    return ""

def subscribe():
    stripe.checkout.Session.create(mode="subscription", payment_method_types=["card"])
"""  # noqa: E501
LETTERS = "import smtplib\ndef send_receipt(to):\n    smtplib.SMTP().sendmail('', to, '')\n"


@pytest.mark.parametrize(
    ("line", "present", "absent"),
    [
        (15, ["Story.subscription(", '"plans"'], ["wallets"]),
        (17, ["Story.card_checkout(", '"wallets"'], ["plans"]),
        (19, [".fail_renewal()", 'patch("shop.send_receipt") as sent', "sent=sent"], ["TODO"]),
    ],
)
def test_the_story_takes_the_branch_of_the_finding(root, capsys, line, present, absent):
    write(root, {"shop.py": TWO_MODES, "letters.py": LETTERS})
    assert main(["scaffold", f"shop.py:{line}", "--rule=PAY301", "-o", "-"]) == 0
    text = capsys.readouterr().out
    assert [part for part in (*present, *absent) if part in text] == present
