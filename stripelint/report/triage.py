"""A project's own say on its findings: severities, suppressions and the baseline."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from stripelint.findings import Analysis, Finding
from stripelint.project import Project, find_root
from stripelint.report import suppressions
from stripelint.report.baseline import Baseline, Entry, Upgrade, entries_for
from stripelint.report.fingerprints import Identities, identify
from stripelint.report.masking import Masker
from stripelint.report.matching import Claim, match
from stripelint.report.outline import Outlines
from stripelint.report.selection import UNANALYSED_FILE, Policy
from stripelint.report.silencing import BAD_SUPPRESSION, Silencer
from stripelint.report.stale import stale_findings


@dataclass(frozen=True, slots=True, kw_only=True)
class Triage:
    """What a project has said about the findings of its analysis."""

    repository: Path | None = None
    outlines: Outlines | None = field(default=None, repr=False)
    identities: Identities = field(default_factory=dict)
    suppressed: frozenset[Finding] = frozenset()
    baselined: frozenset[Finding] = frozenset()
    old: frozenset[Finding] = frozenset()
    """What was there at the revision that the run compares with."""
    stale: Mapping[Baseline, tuple[Entry, ...]] = field(default_factory=dict)
    """The baseline, with its entries for the named paths that this run shows to be gone."""
    unlisted: Mapping[Finding, Sequence[Claim]] = field(default_factory=dict)
    """What the baseline lacks for each finding that is new."""
    upgrades: tuple[Upgrade, ...] = ()

    @property
    def accepted(self) -> frozenset[Finding]:
        return self.suppressed | self.baselined | self.old


def triage(
    analysis: Analysis,
    project: Project,
    policy: Policy,
    baseline: Baseline | None,
    is_own: Callable[[Path], bool],
    is_named: Callable[[Path], bool],
) -> tuple[Analysis, Triage]:
    """Return the analysis with PAY002 added and its severities set, and what is to be hidden.

    `is_own` tells the files of this project from those of others that share its baseline.
    """
    outlines = Outlines(project)
    commented = () if policy.no_ignores else project.commenting(suppressions.MENTION)
    silencer = Silencer(project, outlines, commented)

    def suppressed_among(findings: Sequence[Finding]) -> frozenset[Finding]:
        ignored = (each for each in findings if policy.is_ignored(each))
        return frozenset(ignored) | silencer.hidden(findings)

    was_seen = _sight(analysis, accepted=suppressed_among(analysis.findings))

    def is_judged(code: str, file: str) -> bool:
        return was_seen(file) and policy.is_selected(code) and not policy.is_ignored_in(file, code)

    def rated(found: Iterable[Finding]) -> tuple[Finding, ...]:
        return tuple(replace(each, severity=policy.severity(each)) for each in found)

    findings = rated((*analysis.findings, *silencer.faults(analysis, is_judged)))
    analysis = replace(analysis, findings=findings)
    repository = find_root(project.root)
    masker = Masker(analysis.secrets)
    identities = identify(findings, project.root, outlines, masker)
    suppressed = suppressed_among(findings)
    result = Triage(
        repository=repository, outlines=outlines, identities=identities, suppressed=suppressed
    )
    if baseline is None:
        return analysis, result

    anchor = baseline.anchor(repository)
    needed = {f: entries_for(f, identities[f](), anchor) for f in findings if f not in suppressed}
    matched = match(baseline.entries, needed)
    known = frozenset(needed.keys() - matched.unlisted.keys())
    was_checked = _sight(analysis, accepted=known | suppressed)
    unread = {(each.code, each.path) for each in findings if each.code == UNANALYSED_FILE}

    def place(entry: Entry) -> Path:
        return Path(os.path.normpath(anchor / entry.path))

    def is_settled(entry: Entry) -> bool:
        """Whether this run shows what has become of an entry."""
        if not is_own(place(entry)):
            return False
        if entry.code == BAD_SUPPRESSION and not policy.judges_every_comment():
            return False
        file = place(entry).relative_to(project.root).as_posix()
        is_known = was_checked(file) or (entry.code, file) in unread
        return policy.is_selected(entry.code) and is_known

    gone = list(filter(is_settled, matched.spare))
    faults = rated(stale_findings(gone, baseline, anchor, project.root))
    return replace(analysis, findings=findings + faults), replace(
        result,
        identities={**identities, **identify(faults, project.root, outlines, masker)},
        suppressed=suppressed | suppressed_among(faults),
        baselined=known,
        stale={baseline: tuple(each for each in gone if is_named(place(each)))},
        unlisted=matched.unlisted,
        upgrades=tuple(u for u in matched.upgrades if is_settled(u.old) and is_named(place(u.old))),
    )


def _sight(analysis: Analysis, accepted: Collection[Finding]) -> Callable[[str], bool]:
    """Return a test of whether the lack of a finding in a file means anything.

    The missing finding may start in any file that could not be read, unless the project has
    accepted that the file is not.
    """
    unread = [each for each in analysis.findings if each.code == UNANALYSED_FILE]
    complete = not analysis.errors and all(each in accepted for each in unread)
    files = {each.path for each in unread}
    return lambda file: complete and file not in files
