"""Which edits could hide a finding."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from stripelint.config.changes import changed_tables
from stripelint.project.conventions import SETTINGS_FILES
from stripelint.project.history import Change
from stripelint.project.reading import SourceError, decode_python, read_bytes
from stripelint.report import suppressions

_BASELINE_MARKER = b'"stripelint_baseline"'


def new_suppressions(changes: Sequence[Change]) -> Iterator[str]:
    """Describe each added suppression. One that moved with its statement is not new."""
    sources = [change for change in changes if change.path.suffix == ".py"]
    old = Counter(key for c in sources for _, key in _suppressions(c.path, c.before))
    for change in sources:
        for line, key in _suppressions(change.path, _content(change.path)):
            old[key] -= 1
            if old[key] < 0:
                # Not the line itself: it may hold a secret.
                yield f"{_shown(change.path)}:{line}: suppresses {key[0]}"


def loosened_settings(changes: Sequence[Change]) -> Iterator[str]:
    """Describe each change to the settings, except those that can only show more findings."""
    for change in changes:
        # Even an empty one overrides the others, and cuts its folder off from the code around it.
        if change.path.name in SETTINGS_FILES and change.before is None and change.path.is_file():
            yield f"{_shown(change.path)}: is a new file of settings"
        old, new = (table or {} for table in changed_tables(change) or ({}, {}))
        for key in sorted(old.keys() | new.keys()):
            if old.get(key) != new.get(key) and not _is_stricter(key, old.get(key), new.get(key)):
                yield f"{_shown(change.path)}: changes `{key}`"


def grown_baselines(changes: Sequence[Change]) -> Iterator[str]:
    """Describe each baseline that accepts findings that it did not accept before."""
    for change in changes:
        if _is_baseline(change.path):
            added = _entries(change.path.read_bytes()) - _entries(change.before)
            if codes := sorted({code for code, _ in added}):
                yield f"{_shown(change.path)}: has new entries for {', '.join(codes)}"


def _is_baseline(path: Path) -> bool:
    """A baseline may have any name, and CI may pass one that the settings do not mention."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                head = stream.read(64)
                return head.lstrip().startswith(b"{") and _BASELINE_MARKER in head + stream.read()
    return False


def _entries(data: bytes | None) -> Counter[tuple[str, str]]:
    """Count a baseline's entries by code and by what else survives a rename."""
    try:
        rows = json.loads(data or b"")["findings"]
        lasting = ("fingerprint", "subject", "event", "confidence")
        return Counter((str(row["code"]), str([*map(row.get, lasting)])) for row in rows)
    except (ValueError, KeyError, TypeError):
        return Counter()


def _suppressions(path: Path, data: bytes | None) -> Iterator[tuple[int, tuple[str, str]]]:
    """Yield the line of each suppression, with its codes and what it applies them to."""
    if not data or not suppressions.MENTION.search(data):
        return
    try:
        text = decode_python(data)
    except SourceError:
        return
    lines = text.split("\n")
    for found in suppressions.parse(text):
        if found.codes:
            statement = lines[min(found.reach, default=found.line) - 1].partition("#")[0]
            subject = path.name if found.whole_file else "".join(statement.split())
            yield found.line, (", ".join(sorted(found.codes)), subject)


def _is_stricter(key: str, old: object, new: object) -> bool:
    if key == "audit":
        return new is True
    old, new = old or [], new or []
    if not isinstance(old, list) or not isinstance(new, list):
        return False
    if key in ("extend-select", "include-tests", "effects", "handlers"):
        return all(item in new for item in old)
    if key in ("ignore", "exclude", "verifiers", "deduplicators", "harmless"):
        return all(item in old for item in new)
    return False


def _content(path: Path) -> bytes:
    # An unreadable file is a finding of its own.
    with suppress(SourceError):
        return read_bytes(str(path))
    return b""


def _shown(path: Path) -> str:
    return Path(os.path.relpath(path)).as_posix()
