"""What a fix does to the file, and what its diff shows."""

import codecs
import os
import stat
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from fixes.support import plan
from harness import run
from outside import program

OLD = """\
import stripe

def pay(customer_id, total: float):  # café
    cents = int(total * 100)
    stripe.PaymentIntent.create(
        amount=cents,
        receipt_email=stripe.Customer.retrieve(customer_id).get("email"),
    )
"""
NEW = OLD.replace("total * 100", "round(total * 100, 6)").replace(".get(", ".to_dict().get(")
SPELLINGS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed": lambda text: text.replace("\n", "\r\n", 3).encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "form feed": lambda text: text.replace("\n\n", "\n\f\n").encode(),
}
APP = Path("app.py")


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def findings_for(data=None):
    APP.write_bytes(data or OLD.encode())
    return run(Path.cwd(), {"requirements.txt": "stripe==17.2.0\n"}).findings


def left_over():
    return sorted(
        path.name for path in Path().iterdir() if path.name not in (".git", "requirements.txt")
    )


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_other_byte_is_kept(spelling):
    spell = SPELLINGS[spelling]
    (fix,) = plan(findings_for(spell(OLD)))
    assert APP.read_bytes() == spell(OLD)
    fix.write()
    assert APP.read_bytes() == spell(NEW)
    assert left_over() == ["app.py"]


@pytest.mark.parametrize("spelling", ["plain", "crlf", "mixed", "bom", "tabs", "form feed"])
@pytest.mark.parametrize("command", ["git apply -p0 --unidiff-zero", "patch -p0 --binary"])
def test_the_diff_applies(spelling, command):
    name, *options = command.split()
    spell = SPELLINGS[spelling]
    (fix,) = plan(findings_for(spell(OLD)))
    subprocess.run([program(name), *options], input=fix.diff().encode(), check=True)
    assert APP.read_bytes() == spell(NEW)


def test_the_mode_is_kept():
    (fix,) = plan(findings_for())
    APP.chmod(0o751)
    fix.write()
    assert stat.S_IMODE(APP.stat().st_mode) == 0o751


def test_a_read_only_file_is_left_alone():
    (fix,) = plan(findings_for())
    APP.chmod(0o444)
    with pytest.raises(PermissionError):
        fix.write()
    assert APP.read_bytes() == OLD.encode()


def test_a_link_stays_a_link_and_its_target_is_written_once():
    first, second = findings_for()
    Path("a.py").symlink_to(APP)
    (fix,) = plan([replace(first, path="a.py"), second])
    fix.write()
    assert Path("a.py").is_symlink()
    assert APP.read_bytes() == NEW.encode()


def test_a_file_that_changed_meanwhile_is_not_overwritten():
    (fix,) = plan(findings_for())
    APP.write_text("saved_meanwhile = True\n")
    with pytest.raises(OSError, match="changed since it was read"):
        fix.write()
    assert APP.read_text() == "saved_meanwhile = True\n"
    assert left_over() == ["app.py"]


def test_a_failed_write_leaves_the_file_whole(monkeypatch):
    def full_disk(_descriptor):
        raise OSError("No space left on device")

    (fix,) = plan(findings_for())
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        fix.write()
    assert APP.read_bytes() == OLD.encode()
    assert left_over() == ["app.py"]


@pytest.mark.parametrize(
    "now", [None, b"", b"def (", b"\xff", b"# coding: nope\n", b"\n" + OLD.encode(), NEW.encode()]
)
def test_findings_that_no_longer_fit_their_file_are_left_out(now):
    findings = findings_for()
    APP.unlink()
    if now is not None:
        APP.write_bytes(now)
    assert plan(findings) == []


def test_a_diff_shows_no_secret():
    source = """\
import json, stripe
from flask import Flask, request
app = Flask(__name__)
@app.post("/webhook")
def webhook():
    innocent = "next-door-literal"
    body = json.dumps(request.json); stripe.api_key = "plain-old-key"  # sk_live_abc123
    stripe.Webhook.construct_event(body, request.headers["Stripe-Signature"], innocent)
@app.post("/webhook2")
def webhook2():
    sig = request.headers["Stripe-Signature"]
    x = "known-to-analysis"; stripe.Webhook.construct_event(json.dumps(request.json), sig, x)
@app.post("/webhook3")
def webhook3():
    stripe.Webhook.construct_event(
        json.dumps(request.json), request.headers["Stripe-Signature"], "in-the-call"
    )
"""
    (fix,) = plan(findings_for(source.encode()))
    diff = fix.diff()
    fix.write()
    assert diff.count("request.get_data()") == 3
    for secret in ("next-door", "plain-old", "abc123", "known-to", "in-the-call"):
        assert secret not in diff
        assert secret in APP.read_text()


def test_a_diff_passes_no_control_characters():
    (fix,) = plan(findings_for(OLD.replace("100)", "100)  # \x1b[2J\u202e").encode()))
    assert "+    cents = int(round(total * 100, 6))  # \\x1b[2J\\u202e\n" in fix.diff()


def test_libcst_is_not_loaded_when_there_is_nothing_to_fix():
    code = "import sys, stripelint.fixes as f; f.plan([], []); sys.exit('libcst' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
