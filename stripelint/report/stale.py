"""The entries of a baseline that accept nothing (PAY002)."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from stripelint.findings import Confidence, Exposure, Finding, Severity
from stripelint.report.baseline import ANY_EVENT, Baseline, Entry
from stripelint.report.silencing import BAD_SUPPRESSION, NAME


def stale_findings(
    entries: Iterable[Entry], baseline: Baseline, anchor: Path, root: Path
) -> Iterator[Finding]:
    """Yield one finding for all the entries of each place to edit."""

    def relative(path: Path) -> str:
        return Path(os.path.relpath(path, root)).as_posix()

    file = relative(baseline.path.parent.resolve() / baseline.path.name)
    places: defaultdict[Entry, list[Entry]] = defaultdict(list)
    for entry in sorted(entries):
        places[entry.place].append(entry)
    for place, same in places.items():
        events = dict.fromkeys(f"`{e.event}`" for e in same if e.event not in ("", ANY_EVENT))
        where = f"`{place.function}` ({place.path})" if place.function else place.path
        occasion = f" for {', '.join(events)}" if events else ""
        starts = (each.handler.rpartition(":")[0] for each in same if each.handler)
        yield Finding(
            code=BAD_SUPPRESSION,
            name=NAME,
            severity=Severity.WARNING,
            confidence=Confidence.HIGH,
            message=(
                f"The baseline accepts a {place.code} in {where}{occasion} that is no longer "
                "found, so it could come back unseen."
            ),
            path=file,
            line=min(baseline.lines.get(each, 1) for each in same),
            column=1,
            fix="Run again with `--prune-baseline`, which removes such entries and adds none.",
            rests_on=frozenset(
                {file, *(relative(anchor / each) for each in (place.path, *starts))}
            ),
            exposure=Exposure(subject=repr(same)),
        )
