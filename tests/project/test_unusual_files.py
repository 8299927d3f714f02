"""Code, schemas and secrets are found whatever their files are called or saved as."""

import json
from collections.abc import Callable
from pathlib import Path

import pytest

import stripelint
from stripelint import api
from stripelint.project import MAX_FILE_SIZE, reading

Tree = Callable[..., Path]

REFUND = "import stripe\nstripe.Refund.create(charge='ch_1')\n"
HOOK = """\
import os, sqlite3, stripe
from flask import Flask, request
app = Flask(__name__)

@app.post("/hook")
def hook():
    event = stripe.Webhook.construct_event(request.data, request.headers["Stripe-Signature"], KEY)
    if event["type"] == "invoice.paid":
        db = sqlite3.connect("shop.db")
        db.execute("INSERT INTO seats (invoice) VALUES (?)", [event["data"]["object"]["id"]])
        db.commit()
    return ""
KEY = os.environ["SECRET"]
"""
TABLE = "CREATE TABLE seats (id integer PRIMARY KEY, invoice text);\n"


def found(path: Path) -> list[tuple[str, str, int]]:
    findings = stripelint.check(path, isolated=True, cache=False)
    return [(each.code, Path(each.path).name, each.line) for each in findings]


@pytest.mark.parametrize("first", ["#!/usr/bin/env python3", "# Refunds."])
def test_named_script(tree: Tree, first: str) -> None:
    root = tree("requirements.txt", {"bin/refund": f"{first}\n{REFUND}"})
    assert found(root / "bin/refund") == [("PAY201", "refund", 3)]


def test_executable_script_needs_no_naming(tree: Tree) -> None:
    root = tree("requirements.txt", {"a": f"#!/bin/python\n{REFUND}", "b": f"#!/bin/sh\n{REFUND}"})
    for name in "ab":
        (root / name).chmod(0o755)
    assert found(root) == [("PAY201", "a", 3)]


@pytest.mark.parametrize("indent", [1, None])
def test_named_notebook(tree: Tree, indent: int | None) -> None:
    cells = [
        {"cell_type": "markdown", "source": ["It's the refunds."]},
        {"cell_type": "code", "source": ["%%bash\n", "pip install stripe"]},
        {"cell_type": "code", "source": ["!pip install stripe\n", *REFUND.splitlines(True)]},
    ]
    text = json.dumps({"cells": cells}, indent=indent)
    line = text[: text.index("stripe.Refund")].count("\n") + 1 if indent else 3
    root = tree("requirements.txt", {"pay.ipynb": text})
    assert found(root / "pay.ipynb") == [("PAY201", "pay.ipynb", line)]


def test_damaged_notebook_is_named(tree: Tree) -> None:
    assert found(tree({"pay.ipynb": "{"}) / "pay.ipynb") == [("PAY001", "pay.ipynb", 1)]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_source_that_python_cannot_run_is_named(tree: Tree, encoding: str) -> None:
    root = tree({"pay.py": REFUND.encode(encoding), "other.py": "x = 1".encode(encoding)})
    assert found(root) == [("PAY001", "pay.py", 1)]


def test_unsaved_text_is_read_whatever_it_declares(tree: Tree) -> None:
    file = tree("requirements.txt") / "pay.py"
    report = api.run(file, cache=False, overlay={file: f"# coding: ascii\n# é\n{REFUND}"})
    assert [each.code for each in report.findings] == ["PAY201"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
def test_large_dump(tree: Tree, encoding: str) -> None:
    dump = f"{TABLE}-- {'x' * MAX_FILE_SIZE}\n".encode(encoding)
    assert found(tree({"app.py": HOOK, "dump.sql": dump})) == [("PAY301", "app.py", 10)]


def test_dump_past_the_limit_is_named(tree: Tree) -> None:
    root = tree({"app.py": HOOK, "dump.sql": TABLE})
    with (root / "dump.sql").open("ab") as dump:
        dump.truncate(reading.MAX_DATA_SIZE + 1)
    assert ("PAY001", "dump.sql", 1) in found(root)


@pytest.mark.parametrize("file", ["local_market/app.py", "demo/app.py", "sample_shop.py"])
def test_word_in_a_path_hides_no_secret(tree: Tree, file: str) -> None:
    root = tree("requirements.txt", {file: HOOK.replace('os.environ["SECRET"]', '"hunter2"')})
    assert ("PAY103", Path(file).name, 13) in found(root)


@pytest.mark.parametrize(
    ("settings", "is_reported"),
    [
        ("demo/settings.py", True),
        ("local_market_settings.py", True),
        ("local_settings.py", False),
        ("settings/dev/base.py", False),
    ],
)
def test_only_a_development_profile_may_hold_a_secret(
    tree: Tree, settings: str, is_reported: bool
) -> None:
    hook = HOOK.replace('os.environ["SECRET"]', "settings.SECRET")
    root = tree({"app.py": f"from django.conf import settings\n{hook}", settings: "SECRET = 'abc'"})
    assert any(code == "PAY103" for code, _, _ in found(root)) == is_reported


@pytest.mark.parametrize("folder", ["migrations", "seed_shop", "gift_shop"])
def test_word_in_a_path_turns_no_rule_off(tree: Tree, folder: str) -> None:
    route = """\
import stripe
from flask import Flask, request
app = Flask(__name__)

@app.post("/buy")
def buy():
    stripe.PaymentIntent.create(
        amount=request.json["amount"], currency="usd", confirm=True, idempotency_key="buy",
        metadata={"product_id": request.json["product_id"]},
    )
"""
    root = tree("requirements.txt", {"shop/views.py": route})
    expected = found(root)
    assert {code for code, _, _ in expected} == {"PAY203", "PAY602"}
    (root / "shop").rename(root / folder)
    assert found(root) == expected
