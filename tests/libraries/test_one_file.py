"""A store or a queue is added in one file, as CONTRIBUTING.md says."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import stripelint

STORE = """
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores.description import KEYWORDS, Advice, Gives, Op, Store

ATTIC = Store(
    "attic",
    {"stow": Op(Kind.INSERT, Gives.ROW, values=KEYWORDS)},
    Advice(claim="Label the box with {key}."),
    bases=("attic.",),
    models=("Box",),
    outages=("LadderError",),
)
"""
QUEUE = """
from stripelint.libraries.queues.description import Arg, Broker, Receive, Send, itself

PIGEON = Broker("pigeon", ("pigeon.",), {"release": Send(Arg(0))}, {"land": Receive(itself)})
"""
APP = """
import os, attic, pigeon, stripe
from flask import Flask, request
app = Flask(__name__)

class Parcel(attic.Box):
    pass

@app.post("/stripe")
def webhook():
    event = stripe.Webhook.construct_event(
        request.get_data(), request.headers["Stripe-Signature"], os.environ["SECRET"]
    )
    if event.type == "invoice.paid":
        pigeon.Loft().release(event.data.object)
    if event.type == "charge.refunded":
        try:
            Parcel.stow(owner=event.data.object.customer)
        except attic.LadderError:
            pass
    return "", 200

def wait():
    Parcel.stow(owner=pigeon.Loft().land().customer)
"""


def test_a_new_file_is_all_it_takes(tmp_path):
    copy, project = tmp_path / "build" / "stripelint", tmp_path / "project"
    shutil.copytree(Path(stripelint.__file__).parent, copy)
    (copy / "libraries/stores/tables/attic.py").write_text(STORE)
    (copy / "libraries/queues/systems/pigeon.py").write_text(QUEUE)
    (project / ".git").mkdir(parents=True)
    (project / "app.py").write_text(APP)
    command = [sys.executable, "-m", "stripelint", "--no-cache", "--output-format=json", project]
    done = subprocess.run(command, cwd=copy.parent, capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stderr
    findings = json.loads(done.stdout)["findings"]
    assert [(each["code"], each["line"]) for each in findings] == [
        ("PAY301", 18),
        ("PAY501", 19),
        ("PAY301", 24),
    ]
    assert "Label the box with the event's id." in json.dumps(findings[0])
