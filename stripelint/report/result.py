"""What one run has to say, ready for any output format."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path
from typing import TypeVar

from stripelint.findings import Coverage, Finding, Handler, InternalError
from stripelint.report.baseline import Baseline, Entry, Upgrade
from stripelint.report.fingerprints import Identities

T = TypeVar("T", Entry, Upgrade)


@dataclass(frozen=True, slots=True, order=True)
class Skipped:
    """A path that was named but not analysed."""

    path: str
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Hidden:
    """How much was found but left out of the report."""

    uncertain: int = 0
    """Findings that an audit would show."""
    elsewhere: int = 0
    """Findings that rest on none of the named paths."""
    handlers: int = 0
    """Handlers that rest on none of the named paths."""
    unanalysed: int = 0
    """Files that could not be analysed, when the rule that reports them is off."""
    suppressed: int = 0
    """Findings that a comment or `per-file-ignores` hides."""
    baselined: int = 0
    """Findings that the baseline holds."""
    old: int = 0
    """Findings that were there at the revision that the run compares with."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """Results with secrets masked and paths relative to the working directory."""

    findings: tuple[Finding, ...] = ()
    handlers: tuple[Handler, ...] = ()
    errors: tuple[InternalError, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    coverage: Coverage = Coverage()  # noqa: RUF009 (frozen)
    hidden: Hidden = Hidden()
    audited: bool = False
    fails: bool = False
    """Whether a finding is as severe as `fail-on` asks."""
    identities: Identities = field(default_factory=dict)
    repositories: tuple[Path, ...] = ()
    """The absolute top folders of the projects' repositories."""
    stale: Mapping[Baseline, tuple[Entry, ...]] = field(default_factory=dict)
    """Each baseline that was used, with the entries that the run shows to be gone."""
    unlisted: tuple[Entry, ...] = ()
    """The entries that the baseline lacks for the findings, and for those that they speak for."""
    upgrades: tuple[Upgrade, ...] = ()


def merge(reports: Sequence[Report]) -> Report:
    """Join the reports of several projects, sorted. What nested projects share appears once."""
    findings = {_order(finding): finding for report in reports for finding in report.findings}
    handlers = {(h.path, h.line, h.function): h for report in reports for h in report.handlers}
    return Report(
        findings=tuple(findings[key] for key in sorted(findings)),
        handlers=tuple(handlers[key] for key in sorted(handlers)),
        errors=tuple(sorted({error for report in reports for error in report.errors}, key=astuple)),
        skipped=tuple(sorted({path for report in reports for path in report.skipped})),
        coverage=Coverage(**_total(asdict(report.coverage) for report in reports)),
        hidden=Hidden(**_total(asdict(report.hidden) for report in reports)),
        audited=all(report.audited for report in reports),
        fails=any(report.fails for report in reports),
        identities={key: value for report in reports for key, value in report.identities.items()},
        repositories=tuple(sorted({top for report in reports for top in report.repositories})),
        stale={
            baseline: _union(each.stale.get(baseline, ()) for each in reports)
            for report in reports
            for baseline in report.stale
        },
        unlisted=_union(report.unlisted for report in reports),
        upgrades=_union(report.upgrades for report in reports),
    )


def _union(bags: Iterable[tuple[T, ...]]) -> tuple[T, ...]:
    most: Counter[T] = Counter()
    for bag in bags:
        most |= Counter(bag)
    return tuple(sorted(most.elements()))


def _order(finding: Finding) -> tuple[str, int, int, str, str]:
    return finding.path, finding.line, finding.column, finding.code, finding.message


def _total(counts: Iterable[Mapping[str, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for count in counts:
        total.update(count)
    return total
