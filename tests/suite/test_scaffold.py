"""`stripelint scaffold`."""

import ast
import re
import shutil
import subprocess
import sys

import pytest
from harness import RULES

import stripelint
from cli.support import enter_project, write
from stripelint.cli import main

EXAMPLES = RULES.parent / "examples"
WRITTEN = "tests/test_stripe_webhook.py"
HANDLER = """\
import os, sqlite3, stripe
from flask import Flask, request
app = Flask(__name__)

@app.post(URL)
def webhook():
    signature = request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(request.data, signature, SECRET)
    if event.type == "charge.dispute.created":
        sqlite3.connect("db").execute("UPDATE orders SET disputed = 1")
"""
GAP = r'pytest\.fail\(\s*"TODO: {}.*?"\s*\)'


@pytest.fixture
def root(tmp_path, monkeypatch):
    return enter_project(tmp_path, monkeypatch)


def copy(name, root):
    left = shutil.ignore_patterns("test_*.py", "__pycache__", ".*")
    shutil.copytree(EXAMPLES / name, root, ignore=left, dirs_exist_ok=True)


def handler(url="/webhook", secret='os.environ["SECRET"]'):
    return HANDLER.replace("URL", repr(url)).replace("SECRET", secret)


def outcome(*options):
    command = [sys.executable, "-m", "pytest", "-q", "-pno:django", "-pno:hypothesispytest"]
    return subprocess.run([*command, *options], capture_output=True, text=True, check=False).stdout


@pytest.mark.slow
def test_the_gaps_fail_and_count_for_nothing_until_they_are_filled(root, capsys):
    copy("flask_app", root)
    assert main(["scaffold"]) == 0
    assert f"Wrote {WRITTEN}. Its tests fail until you fill 6 gaps" in capsys.readouterr().err
    report = outcome()
    assert re.search(r"^3 failed in", report, re.MULTILINE), report
    assert report.count("Failed: TODO") >= 3

    text = (root / WRITTEN).read_text()
    rows = "db.execute('SELECT status, refunded FROM sales LEFT JOIN payouts USING (intent_id)')"
    answers = [
        *(("what observe", f"[('paid', {flag})]") for flag in (0, 0, 1)),
        ("have the app", "from market.app import app; app.test_client().post('/listings/1/buy')"),
        ("return the state", f"with transaction() as db: return [tuple(row) for row in {rows}]"),
        (
            "empty the stores",
            "create_tables()\n    with transaction() as db: db.executescript('DELETE FROM payouts; "
            'DELETE FROM sales; REPLACE INTO listings VALUES (1, "acct_1", 5000)\')',
        ),
    ]
    text += "from market.database import create_tables, transaction\n"
    for number, (question, answer) in enumerate(answers):
        if number >= 3:
            write(root, {WRITTEN: text})
            assert len(stripelint.check(select="PAY8")) == 4
        text = re.sub(GAP.format(question), answer, text, count=1, flags=re.DOTALL)
    write(root, {WRITTEN: text})
    assert stripelint.check(select="PAY8") == []
    report = outcome("-k", "refund")
    assert re.search(r"^1 passed", report, re.MULTILINE), report


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("django_app", ["app = Client()", 'path = "/webhook/"', "delayed_payment(start_payment)"]),
        ("fastapi_app", ["from saas.main import app", ".cancel().resubscribe()", ".renew()"]),
    ],
)
def test_the_framework_and_the_events_choose_the_text(root, capsys, name, lines):
    copy(name, root)
    assert main(["scaffold", "-o", "-"]) == 0
    text = capsys.readouterr().out
    assert ast.parse(text)
    assert [line for line in lines if line not in text] == []
    assert not (root / WRITTEN).exists()


def test_text_from_the_code_stays_text_and_secrets_stay_out(root):
    url = '/a"""\n\r\u202e\'); print; #'
    write(root, {'my "shop".py': handler(url, '"hunter2hunter2"'), "b.py": handler()})
    assert main(["scaffold"]) == 0
    text = (root / WRITTEN).read_text()
    nodes = list(ast.walk(ast.parse(text)))
    assert url in [node.value for node in nodes if isinstance(node, ast.Constant)]
    assert "print" not in [node.id for node in nodes if isinstance(node, ast.Name)]
    functions = [node.name for node in nodes if isinstance(node, ast.FunctionDef)]
    assert "test_other_events_b_webhook" in functions
    assert len(set(functions)) == len(functions)
    assert text.isascii()
    assert "hunter2" not in text


def test_it_never_overwrites(root, capsys):
    write(root, {"app.py": handler(), WRITTEN: "mine"})
    (root / "link.py").symlink_to("nowhere.py")
    assert main(["scaffold"]) == main(["scaffold", "-o", "link.py"]) == 2
    assert capsys.readouterr().err.count("exists, and was left alone") == 2
    assert (root / WRITTEN).read_text() == "mine"
    assert not (root / "nowhere.py").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "does not exist"),
        (["other.py"], "No webhook handler"),
        (["test_new.py"], "-o test_new.py"),
        (["a", "-o", "other.py/test_a.py"], "cannot be written"),
        (["a", "-o", ""], "needs the path"),
        ([], "several projects"),
    ],
)
def test_a_wrong_call(root, capsys, arguments, message):
    files = {"app.py": handler(), "stripelint.toml": "audit = true\n"}
    write(root, {f"{top}/{name}": text for top in "ab" for name, text in files.items()})
    write(root, {"other.py": ""})
    assert main(["scaffold", *arguments]) == 2
    assert message in capsys.readouterr().err
