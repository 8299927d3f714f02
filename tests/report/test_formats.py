import json
import re

import pytest

from report.samples import COVERAGE, finding, handler
from stripelint import __version__
from stripelint.findings import Confidence, Severity, TraceStep
from stripelint.report.formats import FORMATS
from stripelint.report.result import Report
from stripelint.report.terminal import Style

DETAILED = finding(
    confidence=Confidence.MEDIUM,
    function="Wallet.credit",
    source="    user.credits += 10",
    trace=(
        TraceStep("app/routes.py", 140, 1, "`webhook` receives the event"),
        TraceStep("app/wallet.py", 12, 5, "`credits` is incremented, with no guard on the way"),
    ),
    sequence=(
        "Stripe delivers the event.",
        "The response is lost, so Stripe sends the same again.",
    ),
    fix="Record the event's id under a unique key, in the same transaction.",
    doubt="`seen` could not be followed.",
    rests_on=frozenset({"app/wallet.py", "app/routes.py"}),
)


def render(name, *findings, **style):
    return FORMATS[name](Report(findings=findings), Style(**style))


def test_full():
    assert (
        render("full", DETAILED, width=56)
        == """\
app/wallet.py:12:5: PAY301 A second delivery adds the credits again.
    error: non-idempotent-handler (medium confidence)
       |
    12 | user.credits += 10
       | ^^^^^^^^^^^^^^^^^^
    Trace:
      app/routes.py:140  `webhook` receives the event
      app/wallet.py:12   `credits` is incremented, with
                         no guard on the way
    How it breaks:
      1. Stripe delivers the event.
      2. The response is lost, so Stripe sends the same
         again.
    Fix: Record the event's id under a unique key, in
      the same transaction.
    Doubt: `seen` could not be followed.

"""
    )


def test_full_leaves_out_empty_parts():
    lines = render("full", finding(severity=Severity.WARNING)).splitlines()
    assert lines[1:] == ["    warning: non-idempotent-handler", ""]


def test_other_places_are_listed_up_to_a_limit_and_in_whole_for_machines():
    notes = ["It sends the mail again.", *[DETAILED.message] * 6]
    others = tuple(TraceStep("app/b.py", line, 1, note) for line, note in enumerate(notes, 1))
    cause = finding(other_places=others)
    assert render("full", cause).splitlines()[2:-1] == [
        "    Same cause:",
        "      app/b.py:1  It sends the mail again.",
        *(f"      app/b.py:{line}" for line in range(2, 6)),
        "      and 2 more, which `--output-format json` lists",
    ]
    assert len(json.loads(render("json", cause))["findings"][0]["other_places"]) == 7
    assert len(json.loads(render("sarif", cause))["runs"][0]["results"][0]["relatedLocations"]) == 7
    assert render("concise", cause) == render("concise", finding())


def test_flake8_is_the_first_line_of_full():
    assert render("flake8", DETAILED) == render("full", DETAILED).splitlines(keepends=True)[0]


def test_colour_changes_nothing_else():
    coloured = render("full", DETAILED, colour=True)
    assert "\x1b[31m" in coloured
    assert re.sub(r"\x1b\[\d+m", "", coloured) == render("full", DETAILED)


@pytest.mark.parametrize(
    "before",
    ["", "        x = ", "\tx =\t", "x = '\x1b\u202e' + ", "x = " + "a + " * 500],
    ids=["start", "indented", "tabs", "escaped", "long"],
)
@pytest.mark.parametrize("after", ["", " + b" * 500], ids=["short", "long"])
def test_the_caret_is_under_the_column(before, after):
    place = finding(source=f"{before}HERE{after}", column=len(before) + 1)
    source, caret = render("full", place).splitlines()[3:5]
    assert source.index("HERE") == caret.index("^")
    assert len(source) <= 100


def test_the_caret_counts_wide_characters_twice():
    source, caret = render("full", finding(source="残高 = HERE", column=6)).splitlines()[3:5]
    assert caret.index("^") == source.index("HERE") + 2


@pytest.mark.parametrize("column", [0, 1, 10_000])
def test_a_column_outside_the_code_still_gets_a_caret(column):
    assert len(render("full", finding(source="    x = 1", column=column)).splitlines()[4]) < 20


def test_json():
    report = Report(findings=(DETAILED,), handlers=(handler(events=("a.b",)),), coverage=COVERAGE)
    document = json.loads(FORMATS["json"](report, Style(colour=True)))
    assert (document["version"], document["stripelint"]) == (1, __version__)
    assert document["findings"] == [
        {
            "code": "PAY301",
            "name": "non-idempotent-handler",
            "severity": "error",
            "confidence": "medium",
            "message": DETAILED.message,
            "path": "app/wallet.py",
            "line": 12,
            "column": 5,
            "function": "Wallet.credit",
            "source": DETAILED.source,
            "trace": [
                {"path": step.path, "line": step.line, "column": step.column, "note": step.note}
                for step in DETAILED.trace
            ],
            "other_places": [],
            "sequence": list(DETAILED.sequence),
            "fix": DETAILED.fix,
            "doubt": DETAILED.doubt,
            "rests_on": ["app/routes.py", "app/wallet.py"],
        }
    ]
    assert document["handlers"] == [
        {
            "path": "app/routes.py",
            "function": "webhook",
            "line": 38,
            "events": ["a.b"],
            "undecided": [],
        }
    ]
    assert document["coverage"]["money_calls"] == 1
