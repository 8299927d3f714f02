"""The manual's links lead somewhere, and it leaves out no page, option or setting."""

import re

import pytest
from outside import CHECKOUT

from stripelint.cli.lint import lint
from stripelint.config.table import _PARSERS

DOCS = sorted(CHECKOUT.glob("docs/*.md"))
PAGES = sorted([*CHECKOUT.glob("*.md"), *DOCS, *CHECKOUT.glob("examples/*/README.md")])


def text(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", text(page))


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(
        r"(?m)^#+ (.+)", prose(target / "README.md" if target.is_dir() else target)
    )
    return anchor in (re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(CHECKOUT).as_posix())
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_leads_to_every_page():
    readme = text(CHECKOUT / "README.md")
    assert [page.name for page in DOCS if f"(docs/{page.name})" not in readme] == []


def test_every_option_and_setting_is_documented():
    names = set(re.findall(r"[\w-]+", " ".join(map(text, DOCS))))
    options = {name for each in lint.params for name in each.opts if name.startswith("--")}
    assert {*options, *_PARSERS} - names <= {"--version"}
