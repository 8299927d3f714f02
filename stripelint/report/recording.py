"""Bringing a baseline up to date with a run."""

from collections import Counter
from dataclasses import dataclass

from stripelint.report.baseline import Baseline, BaselineError, count_places, write_baseline
from stripelint.report.result import Report


@dataclass(frozen=True, slots=True)
class Change:
    added: int
    removed: int
    total: int


def record(report: Report, baseline: Baseline) -> Change:
    """Add the findings of a run against this baseline, and remove what the run shows to be gone.

    Entries of which the run knows nothing, for other paths or other rules, are kept. The other
    entries of format 1 give way to entries for just what they accept.
    """
    if report.errors:
        raise BaselineError(f"{baseline.path}: not written, because the results are incomplete.")
    anchors = {baseline.anchor(repository) for repository in report.repositories}
    if len(anchors) > 1:
        raise BaselineError(f"{baseline.path}: not written. Give each repository its own baseline.")
    kept = Counter(baseline.entries) - Counter(report.stale)
    kept -= Counter(each.old for each in report.upgrades)
    upgraded = [entry for each in report.upgrades for entry in each.new]
    entries = [*kept.elements(), *upgraded, *report.unlisted]
    write_baseline(baseline.path, entries)
    return Change(*map(count_places, (report.unlisted, report.stale, entries)))
