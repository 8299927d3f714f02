"""The rules that exist, as their pages describe them."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from pathlib import Path

_HEADING = re.compile(r"# (?P<code>PAY\d{3}) (?P<name>[a-z0-9-]+)")
_SEVERITY = re.compile(r"^- Severity: (error|warning)", re.MULTILINE)
_PREFIX = "PAY"
DEMONSTRABLE = frozenset(
    f"{_PREFIX}{number}"
    for number in """101 102 103 104 105 106 201 202 204 301 302 303 304 305 401 402 403 404 405 501
    502 503 504 601 702 703""".split()
)
"""The rules for whose findings `stripelint scaffold` writes a test that fails."""


class UnknownRuleError(ValueError):
    """A code, prefix or name that matches no rule."""


@dataclass(frozen=True, slots=True)
class Rule:
    """A rule and the place of its page."""

    code: str
    name: str
    path: Path

    def page(self) -> str:
        """Return the rule's page, as Markdown."""
        return self.path.read_text(encoding="utf-8")

    def summary(self) -> str:
        """Return the page's first paragraph, on one line."""
        return " ".join(self.page().split("\n\n")[1].split())

    def severity(self) -> str:
        """Return the usual severity. A finding may have another, as the page explains."""
        stated = _SEVERITY.search(self.page())
        return stated[1] if stated else "warning"


@cache
def rules() -> tuple[Rule, ...]:
    """Return every rule, in order of code. Only the first line of each page is read."""
    return tuple(_read_heading(path) for path in sorted(_folder().glob(f"{_PREFIX}*.md")))


def find(text: str) -> Rule:
    """Return the rule with this code or name, in any case."""
    if rule := _lookup(text):
        return rule
    if family := _family(text):
        choices = ", ".join(f"{rule.code} ({rule.name})" for rule in family)
        raise UnknownRuleError(f"`{text}` is a prefix, not a rule. Name one of: {choices}.")
    raise _unknown(text)


def resolve(selector: str) -> str:
    """Return the code, or the start of the codes, that a code, prefix, name or `ALL` stands for."""
    if selector.upper() == "ALL":
        return ""
    if rule := _lookup(selector):
        return rule.code
    if _family(selector):
        return selector.upper()
    raise _unknown(selector)


def _folder() -> Path:
    # A wheel holds the pages inside the package; a checkout holds them beside it.
    package = Path(__file__).parent
    installed = package / "rules"
    return installed if installed.is_dir() else package.parent / "rules"


def _read_heading(path: Path) -> Rule:
    with path.open(encoding="utf-8") as page:
        heading = _HEADING.fullmatch(page.readline().strip())
    if heading is None:
        raise RuntimeError(f"{path} does not start with `# CODE name`")
    return Rule(heading["code"], heading["name"], path)


def _lookup(text: str) -> Rule | None:
    wanted = text.lower()
    return next((rule for rule in rules() if wanted in (rule.code.lower(), rule.name)), None)


def _family(text: str) -> list[Rule]:
    prefix = text.upper()
    return [rule for rule in rules() if prefix.startswith(_PREFIX) and rule.code.startswith(prefix)]


def _unknown(text: str) -> UnknownRuleError:
    guess = _guess(text.lower())
    hint = f" Did you mean {guess.code} ({guess.name})?" if guess else ""
    return UnknownRuleError(f"Unknown rule `{text}`.{hint}")


def _guess(text: str) -> Rule | None:
    spellings = {key: rule for rule in rules() for key in (rule.code.lower(), rule.name)}
    # All codes share their letters, so `PAY999` would be "close" to each under a lower cutoff.
    cutoff = 0.8 if any(character.isdigit() for character in text) else 0.7
    if text.isdigit():
        text = _PREFIX.lower() + text
    containing = [key for key in spellings if len(text) > len(_PREFIX) and text in key]
    matches = containing or get_close_matches(text, spellings, n=1, cutoff=cutoff)
    return spellings[matches[0]] if matches else None
