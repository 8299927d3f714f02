"""Rewrites the code behind a finding, where the right code is certain."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from stripelint.engine.session import Cache
from stripelint.findings import Confidence, Finding
from stripelint.fixes.files import FileFix

if TYPE_CHECKING:
    from stripelint.config.targets import Target

__all__ = ["FIXABLE", "FileFix", "plan"]

FIXABLE = frozenset(("PAY104", "PAY603", "PAY604", "PAY703", "PAY704", "PAY705"))
"""The rules of which some findings have a fix."""


def plan(
    findings: Iterable[Finding], targets: Iterable["Target"], cache: Cache = None
) -> list[FileFix]:
    """Return a fix for each file in which some of the findings can be mended, in order of path.

    `findings` are those reported for `targets`, with paths relative to the working directory.
    Nothing is written. A finding that is uncertain, or that its project no longer has, is left out.
    """
    # A link and its target are one file, which must be written once.
    by_file: dict[Path, list[Finding]] = {}
    for finding in sorted(findings, key=lambda each: (each.path, each.line, each.column)):
        if finding.code in FIXABLE and finding.confidence is Confidence.HIGH:
            by_file.setdefault(Path(os.path.realpath(finding.path)), []).append(finding)
    if not by_file:
        return []

    from stripelint.fixes.rewriting import rewrite

    fixes = []
    for target in targets:
        for fix in rewrite(target, by_file, cache):
            del by_file[fix.target]
            fixes.append(fix)
    return sorted(fixes, key=lambda fix: fix.path)
