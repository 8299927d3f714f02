"""The advice in `rules/` is advice that has been run."""

import re
from pathlib import Path

import pytest
from harness import RULES, Example, examples, expect_files, marks, pages, run, sections

SHOP = RULES.parent / "examples" / "shop"

each_page = pytest.mark.parametrize("page", pages(), ids=lambda page: page.stem)
each_example = pytest.mark.parametrize("example", examples(), ids=str)


@each_page
def test_page_opens_with_its_title_and_a_summary(page: Path) -> None:
    opening = rf"# {page.stem} [a-z]+(-[a-z]+)*\n\n(.+\n)+\n## "
    assert re.match(opening, page.read_text(encoding="utf-8"))


@each_page
def test_page_has_the_required_sections(page: Path) -> None:
    headings = [heading for heading, _ in sections(page)]
    assert headings[:4] == ["Why it matters", "The delivery that breaks it", "Bad", "Good"]
    assert headings[-1] == "Limits"
    assert all(heading.startswith(("Bad: ", "Good: ")) for heading in headings[4:-1])
    assert len(set(headings)) == len(headings)

    text = dict(sections(page))
    assert text["The delivery that breaks it"].lstrip().startswith("1. ")
    assert "Severity: " in text["Limits"]


@each_page
def test_page_has_no_link_that_leads_nowhere_in_a_terminal_or_in_sarif(page: Path) -> None:
    assert not re.findall(r"\]\(\S+\.md\b", page.read_text(encoding="utf-8"))


@each_page
def test_every_block_of_an_example_names_its_file(page: Path) -> None:
    for heading, text in sections(page):
        if heading.startswith(("Bad", "Good")):
            openings = re.findall(r"^```.*", text, re.MULTILINE)[::2]
            assert openings, heading
            assert all(re.fullmatch(r'```\w+ title="[^"]+"', line) for line in openings), heading


@each_example
def test_only_bad_examples_expect_their_rule(example: Example) -> None:
    expected = {mark.code for mark in marks(example.files) if mark.kind == "expect"}
    if example.is_bad:
        assert example.code in expected
    else:
        assert not expected


@each_example
def test_example(example: Example, tmp_path: Path) -> None:
    for finding in expect_files(tmp_path, example.files).findings:
        assert finding.message
        assert finding.sequence
        assert finding.fix


def test_shop_has_its_five_defects_and_no_other(tmp_path: Path) -> None:
    files = {
        path.relative_to(SHOP).as_posix(): path.read_text(encoding="utf-8")
        for path in [SHOP / "requirements.txt", *SHOP.glob("shop/*.py")]
    }
    assert sorted((f.code, f.path) for f in run(tmp_path, files).findings) == [
        ("PAY103", "shop/settings.py"),
        ("PAY201", "shop/billing.py"),
        ("PAY301", "shop/accounts.py"),
        ("PAY401", "shop/events.py"),
        ("PAY501", "shop/events.py"),
    ]
