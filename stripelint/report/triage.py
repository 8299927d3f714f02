"""A project's own say on its findings: severities, suppressions and the baseline."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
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
from stripelint.report.silencing import Silencer


@dataclass(frozen=True, slots=True, kw_only=True)
class Triage:
    """What a project has said about the findings of its analysis."""

    repository: Path | None = None
    outlines: Outlines | None = field(default=None, repr=False)
    identities: Identities = field(default_factory=dict)
    suppressed: frozenset[Finding] = frozenset()
    baselined: frozenset[Finding] = frozenset()
    stale: tuple[Entry, ...] = ()
    """The entries of the baseline that this run shows to be gone."""
    unlisted: Mapping[Finding, Sequence[Claim]] = field(default_factory=dict)
    """What the baseline lacks for each finding that is new."""
    upgrades: tuple[Upgrade, ...] = ()


def triage(
    analysis: Analysis,
    project: Project,
    policy: Policy,
    baseline: Baseline | None,
    is_named: Callable[[Path], bool],
) -> tuple[Analysis, Triage]:
    """Return the analysis with PAY002 added and its severities set, and what is to be hidden."""
    outlines = Outlines(project)
    commented = () if policy.no_ignores else project.commenting(suppressions.MENTION)
    silencer = Silencer(project, outlines, commented)

    def suppressed_among(findings: Sequence[Finding]) -> frozenset[Finding]:
        ignored = (each for each in findings if policy.is_ignored(each))
        return frozenset(ignored) | silencer.hidden(findings)

    was_seen = _sight(analysis, accepted=suppressed_among(analysis.findings))

    def is_judged(code: str, file: str) -> bool:
        return was_seen(file) and policy.is_selected(code) and not policy.is_ignored_in(file, code)

    found = (*analysis.findings, *silencer.faults(analysis, is_judged))
    findings = tuple(replace(each, severity=policy.severity(each)) for each in found)
    analysis = replace(analysis, findings=findings)
    repository = find_root(project.root)
    identities = identify(findings, project.root, outlines, Masker(analysis.secrets))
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

    def is_settled(entry: Entry) -> bool:
        """Whether this run shows what has become of an entry."""
        place = Path(os.path.normpath(anchor / entry.path))
        if not (place.is_relative_to(project.root) and is_named(place)):
            return False
        file = place.relative_to(project.root).as_posix()
        is_known = was_checked(file) or (entry.code, file) in unread
        return policy.is_selected(entry.code) and is_known

    return analysis, replace(
        result,
        baselined=known,
        stale=tuple(filter(is_settled, matched.spare)),
        unlisted=matched.unlisted,
        upgrades=tuple(each for each in matched.upgrades if is_settled(each.old)),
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
