"""`--fix` and `--diff`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from stripelint import api
from stripelint.cli.console import Console
from stripelint.cli.options import Options
from stripelint.cli.status import Status
from stripelint.report.result import Report
from stripelint.report.summary import count, render_summary

if TYPE_CHECKING:
    from stripelint.fixes import FileFix


@dataclass(slots=True)
class Outcome:
    report: Report
    """What remains."""
    fixed: int = 0
    failures: dict[str, str] = field(default_factory=dict)
    """The files that could not be written, each with the cause."""


def plan_fixes(report: Report, options: Options) -> list["FileFix"]:
    from stripelint.fixes import plan
    from stripelint.mapping import targets_of

    # A named file may have been deleted, and its findings may be in another project.
    paths = {*(options.paths or (".",)), *(each.path for each in report.findings)}
    existing = sorted(path for path in paths if Path(path).exists())
    config = Path(options.config) if options.config else None
    targets = targets_of(
        existing, config=config, isolated=options.isolated, versions=options.versions
    )
    return plan(report.findings, targets, None if options.no_cache else api.cache_folder())


def apply_fixes(fixes: list["FileFix"], report: Report, analyse: Callable[[], Report]) -> Outcome:
    """Write the fixes for a report, and analyse again if that changed anything."""
    outcome = Outcome(report)
    for fix in fixes:
        try:
            fix.write()
        except OSError as error:
            outcome.failures[fix.path] = error.strerror or str(error)
        else:
            outcome.fixed += len(fix.findings)
    if outcome.fixed:
        outcome.report = analyse()
    return outcome


def show_diff(fixes: list["FileFix"], report: Report, stdout: Console, stderr: Console) -> Status:
    """Print the patch that `--fix` would apply. As in Ruff, only a patch counts as a failure."""
    patch = "".join(fix.diff() for fix in fixes)
    fixable = sum(len(fix.findings) for fix in fixes)
    rest = len(report.findings) - fixable
    verdict = f"Would fix {count(fixable, 'finding')}." if fixes else "Nothing to fix."
    if rest:
        verdict += f" No automatic fix for {count(rest, 'finding')}."
    if stdout.write(patch) or report.errors:
        stderr.write(render_summary(report, stderr.style, verdict))
    return Status.FINDINGS if fixes else Status.CLEAN
