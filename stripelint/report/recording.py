"""Bringing a baseline up to date with a run."""

from collections import Counter
from dataclasses import dataclass

from stripelint.report.baseline import Baseline, BaselineError, Entry, count_places, write_baseline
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
    kept = _kept(report, baseline) - Counter(each.old for each in report.upgrades)
    upgraded = [entry for each in report.upgrades for entry in each.new]
    entries = [*kept.elements(), *upgraded, *report.unlisted]
    write_baseline(baseline.path, entries)
    return Change(*map(count_places, (report.unlisted, report.stale.get(baseline, ()), entries)))


def prune(report: Report, baseline: Baseline) -> Change:
    """Remove what a run shows to be gone, and leave every other entry as it is."""
    entries = [*_kept(report, baseline).elements()]
    if stale := report.stale[baseline]:
        write_baseline(baseline.path, entries)
    return Change(0, count_places(stale), count_places(entries))


def _kept(report: Report, baseline: Baseline) -> Counter[Entry]:
    if report.errors:
        raise BaselineError(f"{baseline.path}: not written, because the results are incomplete.")
    anchors = {baseline.anchor(repository) for repository in report.repositories}
    if len(anchors) > 1:
        raise BaselineError(f"{baseline.path}: not written. Give each repository its own baseline.")
    return Counter(baseline.entries) - Counter(report.stale.get(baseline, ()))
