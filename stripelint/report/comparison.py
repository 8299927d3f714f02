"""Which findings a change causes."""

from collections.abc import Mapping
from pathlib import Path

from stripelint.findings import Finding, Severity
from stripelint.report.baseline import Baseline, Entry
from stripelint.report.fingerprints import Identities


def new_findings(now: Identities, before: Identities, root: Path) -> frozenset[Finding]:
    """Return the findings that a baseline of the earlier ones would not accept.

    A warning that has become an error is new too, since it may fail a run that it did not fail.
    """
    new: set[Finding] = set()
    for severity in Severity:
        old = _entries(before, root, {severity, Severity.ERROR})
        found = _entries(now, root, {severity})
        new |= found.keys() - Baseline(root, tuple(old.values())).match(dict(found))[0]
    return frozenset(new)


def _entries(findings: Identities, root: Path, kinds: set[Severity]) -> Mapping[Finding, Entry]:
    return {
        finding: Entry.of(finding, identity(), root)
        for finding, identity in findings.items()
        if finding.severity in kinds
    }
