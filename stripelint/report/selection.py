"""Which findings the user asked to see."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stripelint import catalogue
from stripelint.findings import Finding, Handler, Severity

UNANALYSED_FILE = "PAY001"
UNDECIDED_HANDLER = "PAY003"
ABOUT_TESTS = ("PAY801", "PAY802", "PAY803", "PAY804", "PAY805")
"""The rules that are off until they are chosen."""


@dataclass(frozen=True, slots=True)
class RuleChoice:
    """The rules that one source turns on and off, each entry a code or the start of one."""

    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    extend: tuple[str, ...] = ()


def is_selected(code: str, choices: Iterable[RuleChoice]) -> bool:
    """Tell whether a rule is on, given choices in rising order of priority.

    As in Ruff, a `select` replaces all earlier choices and the others add to them. Within one
    choice the longer prefix wins, and `ignore` wins a tie.
    """
    selected = code not in ABOUT_TESTS
    for choice in choices:
        ignored = _specificity(code, choice.ignore)
        chosen = _specificity(code, (*(choice.select or ()), *choice.extend))
        if choice.select is not None or max(chosen, ignored) >= 0:
            selected = chosen > ignored
    return selected


def _specificity(code: str, prefixes: Iterable[str]) -> int:
    return max((len(prefix) for prefix in prefixes if code.startswith(prefix)), default=-1)


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    """What the settings and the command line say about the rules."""

    choices: Sequence[RuleChoice] = ()
    """That of the settings comes first."""
    ignored_rules: Callable[[str], Iterable[str]] = lambda _: ()
    """From a file to the prefixes that are ignored in it."""
    severities: Mapping[str, Severity] = field(default_factory=dict)
    no_ignores: bool = False
    is_silenced: Callable[[Finding], bool] = lambda _: False
    """Whether the tool that shows the findings is going to drop this one."""

    def is_selected(self, code: str) -> bool:
        return is_selected(code, self.choices)

    def judges_every_comment(self) -> bool:
        """Whether the caller leaves on all that the settings do, so that PAY002 is complete."""
        codes = (rule.code for rule in catalogue.rules())
        configured = (code for code in codes if is_selected(code, self.choices[:1]))
        return not self.no_ignores and all(map(self.is_selected, configured))

    def is_ignored(self, finding: Finding) -> bool:
        return self.is_ignored_in(finding.path, finding.code) or self.is_silenced(finding)

    def is_ignored_in(self, file: str, code: str) -> bool:
        return not self.no_ignores and _specificity(code, self.ignored_rules(file)) >= 0

    def severity(self, finding: Finding) -> Severity:
        """Return the severity set for the longest prefix of a finding's code, or its own."""
        prefixes = [prefix for prefix in self.severities if finding.code.startswith(prefix)]
        return self.severities[max(prefixes, key=len)] if prefixes else finding.severity


@dataclass(frozen=True, slots=True)
class Scope:
    """The files and folders that the user named, as absolute paths."""

    named: frozenset[Path]
    caused: frozenset[Finding] = frozenset()
    """The findings that rest on none of them, but that are new since they changed."""

    def covers(self, path: Path) -> bool:
        """Tell whether a path was named, or lies under a named folder."""
        return path in self.named or not self.named.isdisjoint(path.parents)

    def holds(self, item: Finding | Handler, root: Path) -> bool:
        """Tell whether to report a result of the project at `root`."""
        files = (item.path, *item.rests_on)
        return any(self.covers(root / file) for file in files) or item in self.caused
