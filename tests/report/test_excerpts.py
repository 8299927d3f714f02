"""What is quoted under a finding. In each source, the finding is at the `§`."""

import pytest

from report.samples import finding
from stripelint.findings import Analysis
from stripelint.project import Project
from stripelint.report.build import build_report
from stripelint.report.outline import Outlines
from stripelint.report.selection import Scope
from stripelint.report.terminal import Style
from stripelint.report.text import render_full
from stripelint.report.triage import Triage


@pytest.fixture
def quoted(tmp_path):
    def quoted(source, *, code="PAY301", others=(), secrets=()):
        before = source.partition("§")[0].split("\n")
        (tmp_path / "a.py").write_bytes(source.replace("§", "").encode())
        here = finding(code=code, path="a.py", line=len(before), column=len(before[-1]) + 1)
        report = build_report(
            Analysis(findings=(here, *others), secrets=frozenset(secrets)),
            root=tmp_path,
            scope=Scope(frozenset({tmp_path})),
            triage=Triage(outlines=Outlines(Project(tmp_path)), suppressed=frozenset(others)),
        )
        return [line[4:] for line in render_full(report, Style()).splitlines()[3:-1]]

    return quoted


NESTED = """\
class Wallet:
    def credit(self, events):
        log("start")
        for event in events:
            if event.paid:  # Not the others.
                try:
                    with lock:
                        §self.total += 1
                        log("done")
                finally:
                    pass
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("indent", ["    ", "\t"])
def test_the_function_and_the_innermost_blocks_are_shown(quoted, newline, indent):
    assert quoted(NESTED.replace("\n", newline).replace("    ", indent)) == [
        "2 | def credit(self, events):",
        "  :",
        "5 |         if event.paid:",
        "  :",
        "7 |                 with lock:",
        "8 |                     self.total += 1",
        "  |                     ^^^^^^^^^^^^^^^",
    ]


@pytest.mark.parametrize(
    ("source", "span"),
    [
        ("§a, b = f(x, y)  # Why.", "a, b = f(x, y)"),
        ("§a: int = 1; b = 2", "a: int = 1"),
        ("§if a[1:]: pass", "if a[1:]"),
        ("if §a.b(c, d) and e: pass", "a.b(c, d)"),
        ("if §a == None: pass", "a == None"),
        ("x = f(§int(a * 100), b)", "int(a * 100)"),
        ("x = f(b, §'')", "''"),
        ("x = f(§f'a{b}, {c}', d)", "f'a{b}, {c}'"),
        ("def §hook(request): pass", "hook"),
        ("with §open(a) as b: pass", "open(a)"),
    ],
)
def test_the_span(quoted, source, span):
    line, carets = quoted(source)
    assert line[carets.index("^") : len(carets)] == span


def test_a_long_call_shows_its_start_and_its_end(quoted):
    lines = quoted("x = §f(\n" + "    a,\n" * 20 + ")\n")
    assert lines[:3] == [" 1 > x = f(", "   |     ^^", " 2 >     a,"]
    assert lines[-3:] == [" 6 >     a,", "   :", "22 > )"]


def test_a_comment_or_a_file_that_does_not_parse_is_not_quoted(quoted):
    assert quoted("f(a,  §# note\n  b)", code="PAY002") == []
    assert quoted("§x = = 1", code="PAY001") == []


@pytest.mark.parametrize(
    "source",
    [
        "PIN = 'Q1'\n§f()\nOTHER = 'Q1'",
        "§f(  # was Q1\n    a,  # Q1\n)",
        "def hook(secret='Q1'):  # Q1\n    §f()",
        "if token == 'Q1':\n    §f()",
        "with connect('postgres://app:Q1@db/shop'):\n    §f()",
        "with connect('postgres://app:' + 'Q1' + '@db'):\n    §f()",
        "with connect('host=db password=Q1'):\n    §f()",
        "with use('sk_live_'\n         'Q1'):\n    §f()",
        "§f(\n    api_key=(\n        'Q1'\n    ),\n)",
        "§f(password='''a\nQ1\nb''')",
        "if check('known-Q1'):\n    §f()",
    ],
)
def test_no_quoted_line_shows_a_secret(quoted, source):
    text = "\n".join(quoted(source, secrets=["known-Q1"]))
    assert "f(" in text
    assert "Q1" not in text


def test_a_secret_whose_finding_is_suppressed_stays_hidden(quoted):
    secret = finding(code="PAY103", path="a.py", line=2)
    assert quoted("\nif check('Q1'):\n    §f()", others=[secret])[0] == "2 | if check('**'):"


def test_control_characters_in_the_context_are_spelled_out(quoted):
    assert quoted("if a == '\x1b[2J\u202e':\n    §f()")[0] == r"1 | if a == '\x1b[2J\u202e':"
