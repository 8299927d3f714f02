"""Which findings a change causes."""

from collections.abc import Mapping
from pathlib import Path

from stripelint.findings import Finding, Severity
from stripelint.report.baseline import Entry, entries_for
from stripelint.report.fingerprints import Identities
from stripelint.report.matching import accepting, match


def new_findings(now: Identities, before: Identities, root: Path) -> frozenset[Finding]:
    """Return the findings that a baseline of the earlier ones would not accept.

    A warning that has become an error is new too, since it may fail a run that it did not fail.
    """
    new: set[Finding] = set()
    for severity in Severity:
        old = accepting(_entries(before, root, {severity, Severity.ERROR}))
        new.update(match(old, _entries(now, root, {severity})).unlisted)
    return frozenset(new)


def _entries(
    findings: Identities, root: Path, kinds: set[Severity]
) -> Mapping[Finding, list[Entry]]:
    return {
        finding: entries_for(finding, identity(), root)
        for finding, identity in findings.items()
        if finding.severity in kinds
    }
