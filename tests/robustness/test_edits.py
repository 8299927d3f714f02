"""After an edit, only the entry points that it bears on are run, and nothing shows it."""

import math
import os

import pytest

from benchmarks.edits import sequence
from cli.support import write
from robustness.support import HANDLER, everything, found
from stripelint.engine import judge
from stripelint.engine.services import Group
from stripelint.engine.session import Session
from stripelint.entrypoints import forks, runner

SHOP = {
    "shop/hooks.py": """
import stripe
from flask import Flask, request

from shop.bus import HANDLERS
from shop.orders import Status, credit

app = Flask(__name__)


@app.post("/hook")
def hook():
    signature = request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(request.data, signature, app.config["SECRET"])
    if event["type"] == "checkout.session.completed":
        try:
            credit(event["data"]["object"], Status.PAID)
        except Exception:
            return "", 200
    elif event["type"] in HANDLERS:
        HANDLERS[event["type"]](event["data"]["object"])
    else:
        getattr(app.plugins, request.args["name"])(event)
    return "", 200


@app.post("/other/hook")
def unchecked():
    event = request.get_json()
    if event["type"] == "checkout.session.completed":
        credit(event["data"]["object"], Status.PAID)
    return "", 200
""",
    "shop/bus.py": """
HANDLERS = {}


def on(name):
    def register(function):
        HANDLERS[name] = function
        return function

    return register
""",
    "shop/orders.py": """
import enum
import sqlite3

from shop.bus import on

db = sqlite3.connect("shop.db")


class Status(enum.Enum):
    PAID = "paid"


def credit(session, status):
    order = lambda: session["customer"]
    db.execute(
        "UPDATE users SET credits = credits + 1, state = ? WHERE id = ?", (status.name, order())
    )
    db.commit()


@on("customer.subscription.updated")
def updated(plan):
    db.execute("UPDATE plans SET status = ? WHERE id = ?", (plan["status"], plan["id"]))
    db.commit()
""",
    "shop/notes.py": """
def reason():
    return "asked for"
""",
    "shop/refunds.py": """
import uuid

import stripe

from shop.notes import reason


def refund(charge):
    note = reason()
    return stripe.Refund.create(charge=charge, reason=note)


def pay_out(amount):
    key = str(uuid.uuid4())
    for _ in range(3):
        try:
            return stripe.Payout.create(amount=amount, idempotency_key=str(uuid.uuid4()))
        except stripe.APIConnectionError:
            continue
""",
}


@pytest.fixture
def work(monkeypatch):
    """The names of the entry points that are interpreted, and of the groups that are judged."""
    done, launch, rules = [], runner.launch, judge.judge
    monkeypatch.setattr(
        runner, "launch", lambda m, e, focus: done.append(e.site.function) or launch(m, e, focus)
    )
    monkeypatch.setattr(judge, "judge", lambda s, group: done.append(group) or rules(s, group))
    return done


@pytest.mark.parametrize(
    ("name", "old", "new", "redone"),
    [
        ("refunds", "\n\ndef refund", "\n\n# A note.\ndef refund", []),
        ("notes", "    return", "    unused = 1\n    return", ["refund"]),
        ("refunds", "    note =", "    unused = 1\n    note =", ["refund", "values", "api"]),
        ("refunds", "reason=note", "idempotency_key=charge", ["refund", *Group]),
        ("orders", "credits + 1", "1", ["hook", "unchecked", *Group]),
        ("orders", '(plan["status"], ', '("active", ', ["hook", *Group]),
        ("bus", "        HANDLERS[name] = function\n", "", ["hook", *Group]),
    ],
    ids=[
        "moved",
        "same graph",
        "read by some rules",
        "own body",
        "shared helper",
        "subscriber",
        "outline",
    ],
)
def test_what_an_edit_costs(root, work, name, old, new, redone):
    write(root, SHOP)
    everything()
    path = f"shop/{name}.py"
    write(root, {path: SHOP[path].replace(old, new)})
    work.clear()
    warm = everything()
    assert [each for each in work if each != "updated"] == redone
    assert warm == everything(cache=False)


@pytest.mark.parametrize("seed", range(4))
def test_a_sequence_of_edits_gives_what_cold_runs_give(root, cache, seed):
    write(root, SHOP)
    outcomes = set()
    for edit, warm, cold in sequence(root, Session(None) if seed % 2 else cache, 12, seed):
        assert warm == cold, edit
        assert not cold.errors
        outcomes.add(cold)
    assert len(outcomes) > 6


@pytest.fixture
def forked(monkeypatch):
    """Forks start at once and are waited for. Gives whether each entry point came from one."""
    taken, collect = [], forks.Forks.collect

    def patiently(self, key):
        os.waitid(os.P_PID, self._pids[0], os.WEXITED | os.WNOWAIT)
        taken.append((piece := collect(self, key)) is not None)
        return piece

    monkeypatch.setattr(forks.Forks, "collect", patiently)
    monkeypatch.setattr(forks, "spare_cores", lambda: 2)
    monkeypatch.setattr(runner, "WORTH_FORKS", 0)
    monkeypatch.setattr(runner, "_MIN_EXPECTED", 1)
    return taken


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="forks are used on Linux only")
class TestForks:
    @pytest.mark.parametrize("is_cached", [False, True])
    def test_they_change_nothing(self, root, request, is_cached):
        write(root, SHOP)
        alone = everything(cache=False)
        taken = request.getfixturevalue("forked")
        assert everything(cache=is_cached) == alone
        assert sum(taken) >= 2

    def test_what_they_made_is_run_again_after_an_edit(self, root, forked, monkeypatch):
        write(root, SHOP)
        before = everything()
        assert any(forked)
        monkeypatch.setattr(runner, "WORTH_FORKS", math.inf)
        write(root, {"shop/orders.py": SHOP["shop/orders.py"].replace("credits + 1", "1")})
        assert before != everything() == everything(cache=False)

    def test_one_that_dies_costs_only_time(self, root, request, monkeypatch):
        write(root, SHOP)
        alone = everything(cache=False)
        taken = request.getfixturevalue("forked")
        monkeypatch.setattr(forks, "_PATIENCE", 0)
        monkeypatch.setattr(forks.Forks, "_made", lambda *_: os._exit(1))
        assert everything(cache=False) == alone
        assert taken
        assert not any(taken)


def test_what_one_handler_looks_into_changes_no_other(root):
    """The search for what fills `SEEN` runs `pause`, which nothing shows to be start-up code."""
    work = """
import sqlite3

SEEN = {}


def credit(session):
    with sqlite3.connect("shop.db") as db:
        db.execute("UPDATE users SET credits = credits + 1 WHERE id = ?", (session["customer"],))


def pause():
    job = credit
    job.is_paused = True
    SEEN.update(paused=job.is_paused)
"""
    hook = HANDLER.replace("import fulfil", "import SEEN, credit")
    crediting = 'getattr(credit, "is_paused", False) or credit(event.data.object)'
    write(root, {"work.py": work, "b.py": hook.replace("fulfil(event.data.object)", crediting)})
    alone = found()
    write(root, {"a.py": hook.replace("fulfil(event.data.object)", "print(SEEN[event.type])")})
    assert found() == alone == {"work.py PAY301"}


def test_an_edit_to_an_initialiser_reaches_each_entry_point_that_shares_the_instance(root):
    billing = """
import stripe


class Billing:
    def __init__(self):
        self.key = 1

    def send_back(self, charge):
        stripe.Refund.create(charge=charge, idempotency_key=self.key)
"""
    callers = "import stripe\n" + "".join(
        f"\n\ndef {name}(billing, charge):\n    stripe.Charge.retrieve(charge)\n"
        f"    stripe.Refund.create(charge=charge, idempotency_key=billing.own_key())\n"
        for name in ("first", "second")
    )
    billing += "\n    def own_key(self):\n        return self.key\n"
    write(root, {"billing.py": billing, "callers.py": callers})
    before = everything()
    write(root, {"billing.py": billing.replace("key = 1", "key = 'same'")})
    assert before != everything() == everything(cache=False)


def test_values_that_need_one_another_are_worked_out_in_the_order_of_a_cold_run(root, work):
    calls = "import stripe\nimport keys\n" + "".join(
        f"\n\ndef {name}(charge):\n"
        f"    stripe.Refund.create(charge=charge, idempotency_key=keys.{name.upper()})\n"
        for name in ("first", "second")
    )
    keys = "import other\nFIRST = other.third() or 1\nSECOND = [FIRST, 2]\n"
    other = "import keys\n\n\ndef third():\n    return keys.SECOND\n"
    write(root, {"calls.py": calls, "keys.py": keys, "other.py": other})
    everything()
    write(root, {"calls.py": calls.replace("key=keys.SECOND", "key=str(keys.SECOND)")})
    work.clear()
    warm = everything()
    assert work == ["first", "second", *Group]
    assert warm == everything(cache=False)
