"""`--sdk-version` and `--api-version`, and the rewrites that go with them."""

import json
from textwrap import indent

import pytest
from click.testing import CliRunner

from stripelint.cli.lint import lint

HOOK = """\
import os
import stripe
from flask import Flask, request

app = Flask(__name__)

@app.post("/stripe")
def hook():
    signature = request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(request.data, signature, os.environ["SECRET"])
    if event.type == "invoice.paid":
        print(event.data.object.subscription)
        print(event.data.object.get("total"))
    return ""
"""


@pytest.fixture
def app(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    (tmp_path / "requirements.txt").write_text("stripe==11.6.1\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STRIPELINT_CACHE_DIR", str(tmp_path / ".cache"))
    return tmp_path / "app.py"


def found(app, *options):
    report = app.with_name("report.json")
    CliRunner().invoke(
        lint, ["--output-format", "json", "-o", str(report), *options], catch_exceptions=False
    )
    return [(each["code"], each["severity"]) for each in json.loads(report.read_text())["findings"]]


def test_the_options_stand_in_for_the_pin_and_the_settings(app):
    app.write_text(HOOK)
    app.with_name("stripelint.toml").write_text('sdk-version = "11.6"\n')
    assert found(app) == []
    assert found(app, "--sdk-version", "17.2") == [("PAY702", "warning"), ("PAY703", "error")]
    old_endpoint = ("--sdk-version", "17.2", "--api-version", "2024-06-20")
    assert found(app, *old_endpoint) == [("PAY703", "error")]
    assert found(app, "--api-version", "2025-03-31.basil") == [("PAY702", "error")]
    assert found(app) == []


def test_no_test_is_offered_until_the_pin_has_moved(app):
    app.write_text(HOOK)
    report = app.with_name("report.txt")
    CliRunner().invoke(lint, ["--sdk-version", "17.2", "-o", str(report)])
    assert "PAY703" in report.read_text()
    assert "Test it:" not in report.read_text()
    app.with_name("requirements.txt").write_text("stripe==17.2.0\n")
    CliRunner().invoke(lint, ["-o", str(report)])
    assert "Test it:" in report.read_text()


def test_a_rewritten_handler_is_judged_as_before(app):
    body = """\
    kind = (event.get("type") or "").strip()
    subject = (event.get("data") or {}).get("object") or {}
    if kind == "checkout.session.completed" and subject.get("payment_status") != "unpaid":
        Credit.objects.create(order=subject.get("client_reference_id"))
    return ""
"""
    app.write_text(
        "from shop.models import Credit\n" + HOOK.partition("    if event.type")[0] + body
    )
    before = found(app)
    assert ("PAY301", "error") in before
    assert found(app, "--sdk-version", "17.2", "--fix") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sdk-version", "newest"], "such as 17.2"),
        (["--sdk-version", ""], "such as 17.2"),
        (["--api-version", "basil"], "such as 2025-03-31.basil"),
        (["--api-version", "2024-20-06"], "such as 2025-03-31.basil"),
        (["--sdk-version", "17", "--write-baseline", "b.json"], "cannot be used with"),
    ],
)
def test_a_wrong_call_is_explained(app, options, message):
    result = CliRunner().invoke(lint, options)
    assert result.exit_code == 2
    assert message in result.output


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "from stripe.error import CardError as Declined",
            "from stripe import CardError as Declined",
        ),
        ("from stripe.util import log_info", None),
        ("return stripe.api_resources.checkout.Session", "return stripe.checkout.Session"),
        ('stripe.Price.modify(id="p", active=False)', 'stripe.Price.modify("p", active=False)'),
        ('stripe.Price.modify(active=False, id="p")', None),
        ("stripe.Invoice.upcoming()", None),
        ('return found.get("name")', 'return found["name"] if "name" in found else None'),
        (
            'return found.get("a", 0) + found.get("b", 1)',
            'return (found["a"] if "a" in found else 0) + (found["b"] if "b" in found else 1)',
        ),
        (
            'return found.get("a", {}).get("b")',
            'return found["a"]["b"] if "a" in found and "b" in found["a"] else None',
        ),
        ('return found.get("name", input())', None),
        ("return found.to_dict_recursive()", "return found.to_dict()"),
    ],
)
def test_rewrites(app, before, after):
    def program(line):
        caller = 'def main():\n    use(stripe.Customer.retrieve("c"))\n'
        return f"import stripe\n{caller}def use(found):\n{indent(line, '    ')}\n"

    app.write_text(program(before))
    remaining = found(app, "--sdk-version", "17.2", "--fix")
    assert app.read_text() == program(after or before)
    assert bool(remaining) == (after is None)
