import pytest

from stripelint import catalogue
from stripelint.report.page import render_brief, render_page
from stripelint.report.terminal import Style

PAGE = """\
# PAY301 name

A summary that is
wrapped again.

## Bad

```python title="app/a.py"
# Not a heading.

x += 1  # expect: PAY301
```

1. A step that is too long for
   one line.
2. Another.
"""


def test_layout():
    assert (
        render_page(PAGE, Style(width=26))
        == """\
PAY301 name
===========

A summary that is wrapped
again.

Bad
---

  app/a.py:
    # Not a heading.

    x += 1  # <-- PAY301

1. A step that is too long
   for one line.
2. Another.
"""
    )


@pytest.mark.parametrize("rule", catalogue.rules(), ids=lambda rule: rule.code)
def test_no_markup_is_left_in_a_real_page(rule):
    text = render_page(rule.page(), Style())
    assert text.startswith(f"{rule.code} {rule.name}\n")
    assert not [markup for markup in ("```", "\n#", "expect:") if markup in text]


@pytest.mark.parametrize("rule", catalogue.rules(), ids=lambda rule: rule.code)
def test_the_brief_of_a_real_page_is_short_and_has_a_diff(rule):
    lines = render_brief(rule.page(), Style()).splitlines()
    assert len(lines) <= 55
    assert any(line.startswith(("  + ", "  - ")) for line in lines[lines.index("Fix:") :])
    assert not [line for line in lines if "expect:" in line or line.startswith(("```", "#", "|"))]


def test_the_brief_shows_only_what_the_fix_changes():
    def section(heading, *lines):
        return f'## {heading}\n\n```python title="a.py"\n' + "\n".join(lines) + "\n```\n\n"

    page = (
        "# PAY301 name\n\nWhat.\n\n## Why it matters\n\nWhy.\n\n"
        "## The delivery that breaks it\n\n1. How.\n\n"
        + section("Bad", "a", "b", "x += 1  # expect: PAY301", "c", "d", "e", "f")
        + section("Good", "a", "b", "x = 1", "c", "d", "e", "f", "g")
        + section("Good: a row", "z")
        + "## Limits\n\n- None.\n"
    )
    assert render_brief(page, Style()).partition("Fix:\n")[2].splitlines() == [
        "  a.py:",
        "    b",
        "  - x += 1",
        "  + x = 1",
        "    c",
        "    ...",
        "    f",
        "  + g",
        "",
        "For the whole programs, other cases (a row) and the rule's limits:",
        "  stripelint explain --full PAY301",
    ]


def test_a_table_becomes_a_list():
    table = "| If | Then | Or |\n| --- | --- | --- |\n| a | | c |\n"
    assert render_page(table, Style()) == "If:\n- a\n    Or: c\n"
