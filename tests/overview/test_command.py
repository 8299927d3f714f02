"""`stripelint map`, as a user calls it."""

import json
import re

import pytest

from cli.support import BAD_PROJECT, HARMLESS, enter_project, write
from stripelint import mapping
from stripelint.cli import main

FORMATS = ("table", "json", "mermaid")
REFUND = """\
import stripe
def refund(order):
    stripe.Refund.create(charge=order.charge, idempotency_key=f"{}-{{order.id}}")
"""


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    return enter_project(tmp_path, monkeypatch)


@pytest.fixture
def run(capsys):
    return lambda *arguments: (main(["map", *arguments]), *capsys.readouterr())


def test_the_table_points_each_mark_at_a_line(root, run):
    write(root, BAD_PROJECT | {"refunds.py": REFUND.format("refund")})
    status, out, err = run()
    assert (status, err) == (0, "")
    assert re.search(r"payment_intent.succeeded +broken 1 +broken 2 +safe 3 +safe 4\n", out)
    assert "\n    app.py:14  adds to `User.credits`\n" in out
    assert "\n  1  app.py:10  PAY101 " in out
    assert "\n  4  app.py:9  Errors propagate" in out
    assert re.search(r"Refund.create +refunds.py:3 +safe 1 +refund-\{order.id\}\n", out)


def test_json(root, run):
    write(root, BAD_PROJECT)
    document = json.loads(run("--output-format", "json")[1])
    (handler,) = document["handlers"]
    (event,) = handler["events"]
    assert document["version"] == 1
    assert (handler["function"], handler["path"]) == ("stripe_webhook", "app.py")
    assert event["types"] == ["payment_intent.succeeded"]
    assert list(event["marks"]) == ["forged", "repeated", "reordered", "failed"]
    assert event["marks"]["repeated"]["status"] == "broken"
    assert [(r["line"], r["code"]) for r in event["marks"]["repeated"]["reasons"]] == [
        (14, "PAY301")
    ]


def test_paths_choose_what_rests_on_them(root, run, monkeypatch):
    write(root, BAD_PROJECT | {"jobs/refunds.py": REFUND.format("refund")})
    out = run("models.py")[1]
    assert "stripe_webhook" in out
    assert "Refund.create" not in out
    monkeypatch.chdir(root / "jobs")
    out = run()[1]
    assert "stripe_webhook" not in out
    assert " refunds.py:3" in out


@pytest.mark.parametrize("output_format", FORMATS)
def test_secrets_and_control_characters_do_not_pass(root, run, output_format):
    handler = HARMLESS.replace('os.environ["WEBHOOK_SECRET"]', '"hunter2hunter2"')
    key = r"hunter2hunter2 sk_live_abc123 \x1b[2J\u202e"
    write(root, {"app.py": handler, "re\x1bfunds.py": REFUND.format(key)})
    out = run("--output-format", output_format)[1]
    assert "Refund.create" in out
    assert "PAY103" in out
    for text in ("hunter2", "abc123", "\x1b", "\u202e"):
        assert text not in out


def test_a_file_that_was_not_analysed_is_named(root, run):
    write(root, {"app.py": "import stripe\ndef ("})
    status, out, err = run()
    assert (status, out) == (0, "No webhook handlers or money-moving calls were found.\n")
    assert err.startswith("warning: app.py:2")


def test_a_named_configuration_applies(root, run):
    handler = HARMLESS.replace("print(event.type)", "import vendor; vendor.note(event)")
    write(root, {"app.py": handler, "other.toml": 'harmless = ["vendor.note"]\n'})
    assert "unknown" in run()[1]
    assert "unknown" not in run("--config", "other.toml")[1]


@pytest.mark.parametrize(
    "arguments", [["nowhere"], ["--config", "none.toml"], ["--config", "x", "--isolated"]]
)
def test_a_wrong_call(run, arguments):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "")
    assert err.startswith("error: ")


def test_an_internal_error_is_not_an_empty_map(root, run, monkeypatch):
    write(root, BAD_PROJECT)
    monkeypatch.setattr(mapping, "build", lambda *_: {}["quoted-secret"])
    status, _, err = run()
    assert status == 2
    assert "KeyError" in err
    assert "quoted-secret" not in err
