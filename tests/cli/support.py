"""Small projects on disk, and a stand-in for the analyser."""

import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import pytest

from stripelint.declarations import Declarations
from stripelint.findings import Analysis
from stripelint.project import Project

UNVERIFIED = """\
from flask import Flask, request

from models import User, db

app = Flask(__name__)


@app.post("/stripe/webhook")
def stripe_webhook():
    event = request.get_json()
    if event["type"] == "payment_intent.succeeded":
        customer = event["data"]["object"]["customer"]
        user = User.query.filter_by(customer_id=customer).one()
        user.credits += 10
        db.session.commit()
    return "", 200
"""

MODELS = """\
from flask_sqlalchemy import SQLAlchemy

db = SQLAlchemy()


class User(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    customer_id = db.Column(db.String, unique=True)
    credits = db.Column(db.Integer, default=0)
"""

HARMLESS = """\
import os

import stripe
from flask import Flask, request

app = Flask(__name__)


@app.post("/stripe/webhook")
def stripe_webhook():
    event = stripe.Webhook.construct_event(
        request.get_data(), request.headers["Stripe-Signature"], os.environ["WEBHOOK_SECRET"]
    )
    print(event.type)
    return "", 200
"""

REFUND = """\
import stripe


def refund(order):
    stripe.Refund.create(payment_intent=order["intent"], amount=order.cents, reason="duplicate")
"""

BAD_PROJECT = {"app.py": UNVERIFIED, "models.py": MODELS}

INSERT = """\
    with sqlite3.connect("shop.db") as db:
        db.execute("INSERT INTO tickets (payment) VALUES (?)", (event.data.object.id,))
"""
KEYED = {
    "app.py": "import sqlite3\n" + HARMLESS.replace("    print(event.type)\n", INSERT),
    "db/1.sql": "CREATE TABLE tickets (payment TEXT);\n",
    "db/2.sql": "CREATE UNIQUE INDEX once ON tickets (payment);\n",
}
UNKEYED = KEYED | {"db/2.sql": ""}


def write(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")


def git(*arguments: str | Path) -> None:
    subprocess.run(["git", *arguments], check=True, capture_output=True)


def commit(root: Path, files: dict[str, str]) -> None:
    write(root, files)
    git("-C", root, "add", ".")
    git("-C", root, "commit", "--allow-empty", "--no-verify", "-m", "Work")


def enter_project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Make an empty repository the working directory, with a cache of its own."""
    root = tmp_path / "project"
    (root / ".git").mkdir(parents=True)
    monkeypatch.chdir(root)
    monkeypatch.setenv("STRIPELINT_CACHE_DIR", str(tmp_path / "cache"))
    return root


@dataclass
class Call:
    project: Project
    declarations: Declarations
    cache: Path | None


@dataclass
class FakeAnalyser:
    """Returns or raises `outcome`, and records how it was called."""

    outcome: Analysis | BaseException = field(default_factory=Analysis)
    calls: list[Call] = field(default_factory=list)

    def install(self, monkeypatch: pytest.MonkeyPatch) -> "FakeAnalyser":
        monkeypatch.setitem(
            sys.modules, "stripelint.engine.analysis", SimpleNamespace(analyse=self)
        )
        return self

    def __call__(self, project, declarations, *, cache):
        self.calls.append(Call(project, declarations, cache))
        if isinstance(self.outcome, BaseException):
            raise self.outcome
        return self.outcome
