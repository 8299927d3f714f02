"""Which findings a change causes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stripelint.findings import Finding, Severity
from stripelint.report.baseline import Entry, entries_for
from stripelint.report.fingerprints import Identities, Identity
from stripelint.report.matching import accepting, match
from stripelint.report.outline import Outlines


@dataclass(frozen=True, slots=True)
class Version:
    """A project at one time."""

    root: Path
    outlines: Outlines
    findings: Identities
    """Those that a run on the whole of it shows."""

    def defines(self, file: Path, function: str) -> bool:
        name = Path(os.path.relpath(file, self.root)).as_posix()
        return self.outlines[name].defines(function)


def new_findings(now: Version, before: Sequence[Version]) -> frozenset[Finding]:
    """Return the findings that a baseline of the earlier ones would not accept.

    A warning that has become an error is new too, since it may fail a run that it did not fail.
    A function that was moved or renamed keeps its findings.
    """

    def entries(
        version: Version, others: Sequence[Version], kinds: set[Severity]
    ) -> dict[Finding, list[Entry]]:
        return {
            finding: _entries(finding, identity(), now.root, others)
            for finding, identity in version.findings.items()
            if finding.severity in kinds
        }

    new: set[Finding] = set()
    for severity in Severity:
        found = (entries(each, [now], {severity, Severity.ERROR}) for each in before)
        old = [entry for each in found for entry in accepting(each)]
        new.update(match(old, entries(now, before, {severity})).unlisted)
    return frozenset(new)


def _entries(
    finding: Finding, identity: Identity, root: Path, others: Sequence[Version]
) -> list[Entry]:
    """A function that only one side has goes unnamed, so that one which came matches one that went.

    One that both have keeps its name: mending it must not excuse the same defect in another.
    """

    def lasts(file: Path | None, function: str) -> bool:
        return file is not None and any(each.defines(file, function) for each in others)

    entries = entries_for(finding, identity, root)
    if not lasts(identity.file, finding.function):
        entries = [replace(each, path="", fingerprint=identity.statement) for each in entries]
    if not lasts(identity.handler_file, finding.exposure.handler):
        entries = [replace(each, handler="") for each in entries]
    return entries
