"""The graph, as the real Mermaid parses and draws it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from outside import missing

from stripelint.delivery.verdicts import Hazard, Status
from stripelint.mapping import survey
from stripelint.report.map.data import Event, Handler, Mark, MoneyCall, Note, Overview
from stripelint.report.map.mermaid import render_mermaid
from stripelint.report.terminal import Style, escape

REPOSITORY = Path(__file__).parents[2]
INSTALLED = REPOSITORY / ".mermaid"
HOSTILE = [
    '"] --> x["y',
    "end",
    "a\nclick h0 call alert()",
    "<img src=x onerror=alert(1)><b>bold</b>",
    "`**bold** _it_`",
    "__init__",
    "%%{init: {'theme': 'dark'}}%%",
    "direction TB",
    "style:#f00;",
    "#quot; &amp; &#60;",
    "fa:fa-bomb",
    "$$x^2$$",
    "- item",
    "1. item",
    "[a](b) www.example.com",
    "back\\nslash",
    "\x1b[2J\u202e",
    "größe 支払い 😀",
]


@pytest.fixture(scope="module")
def draw():
    if not (shutil.which("node") and (INSTALLED / "node_modules/mermaid").is_dir()):
        missing("Node.js or the Mermaid parser is not installed: run .ci/install-mermaid.")

    def draw(text):
        command = ["node", Path(__file__).with_name("parse_mermaid.mjs"), INSTALLED]
        done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise ValueError(done.stderr[-2000:])
        return json.loads(done.stdout.replace("\N{WORD JOINER}", ""))

    return draw


def test_the_parser_refuses_a_broken_graph(draw):
    with pytest.raises(ValueError, match="Parse error"):
        draw('flowchart LR\n  a["x"y"]\n')


def test_the_example_shop(draw, monkeypatch):
    monkeypatch.chdir(REPOSITORY / "examples/shop")
    overview = survey(".", config=None, isolated=False, cache=False)
    graph = draw(render_mermaid(overview, Style()))
    (node,) = [key for key, lines in graph["labels"].items() if "payment_intent.succeeded" in lines]
    assert graph["labels"]["h0"][0] == "stripe_webhook"
    assert graph["labels"][node][2].startswith("repeated: broken, PAY301 at shop/accounts.py:")
    assert graph["labels"][f"{node}x"] == ["adds to Account.credit_cents"]
    assert graph["classes"][node] == ["broken"]
    assert ["h0", node] in graph["edges"]
    assert graph["labels"]["m0"][1] == "key: none"


def test_an_empty_map(draw):
    assert (
        "No webhook handlers" in draw(render_mermaid(Overview(), Style()))["labels"]["nothing"][0]
    )


def test_hostile_names_stay_text(draw):
    handlers, calls = [], []
    for name in HOSTILE:
        mark = Mark(Status.SAFE, (Note(name, 1, name),))
        marks = dict.fromkeys(Hazard, mark)
        event = Event(types=(name,), effects=(), marks=marks, other_findings=())
        handlers.append(Handler(function=name, path=name, line=1, events=(event,)))
        calls.append(MoneyCall(method="m", function="", path=name, line=1, keys=(name,), mark=mark))
    text = render_mermaid(Overview(handlers=tuple(handlers), money_calls=tuple(calls)), Style())
    graph = draw(text)

    assert text.isascii()
    assert set(graph["tags"]) <= {"p"}
    assert len(graph["labels"]) == 3 * len(HOSTILE)
    assert graph["edges"] == [[f"h{n}", f"h{n}e0"] for n in range(len(HOSTILE))]
    for n, name in enumerate(map(escape, HOSTILE)):
        assert graph["labels"][f"h{n}"] == [name, f"{name}:1"]
        assert graph["labels"][f"h{n}e0"][:2] == [name, f"forged: safe, {name}:1"]
        assert graph["labels"][f"m{n}"][1] == f"key: {name}"
