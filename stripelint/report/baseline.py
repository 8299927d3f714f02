"""The file of findings that a project has accepted for now."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import NamedTuple

from stripelint.findings import Confidence, Finding
from stripelint.project.reading import decode_other
from stripelint.report.fingerprints import Identity
from stripelint.report.masking import Masker, mask_path

VERSION = 2
"""Raised when the fields or the fingerprints change."""

ANY_EVENT = "*"

_MARKER = "stripelint_baseline"
_KEYS = Masker()
_ONE_PER_ENTRY = re.compile(r'"fingerprint"\s*:')


class BaselineError(ValueError):
    """A baseline that cannot be read or written. The message names the file."""


@dataclass(frozen=True, slots=True, order=True)
class Entry:
    """One accepted exposure, for one event type. Two identical defects are two entries."""

    path: str
    function: str
    code: str
    fingerprint: str
    context: str
    # Format 1 has none of the rest.
    handler: str = ""
    event: str = ""
    subject: str = ""
    way: str = ""
    confidence: str = ""
    """`low` for what was accepted only as uncertain."""

    @property
    def place(self) -> "Entry":
        """As format 1 has it."""
        return Entry(self.path, self.function, self.code, self.fingerprint, self.context)


class Upgrade(NamedTuple):
    """An entry of format 1, and the entries for just what it accepts now."""

    old: Entry
    new: tuple[Entry, ...]


def entries_for(finding: Finding, identity: Identity, anchor: Path) -> list[Entry]:
    """Return the entries that accept a finding, with paths from `anchor`."""

    def relative(file: Path) -> str:
        return mask_path(Path(os.path.relpath(file, anchor)).as_posix())

    start = identity.handler_file
    entry = Entry(
        path=relative(identity.file),
        function=_KEYS.mask(finding.function),
        code=finding.code,
        fingerprint=identity.fingerprint,
        context=identity.context,
        handler=f"{relative(start)}:{_KEYS.mask(finding.exposure.handler)}" if start else "",
        subject=identity.subject,
        way=identity.way,
        confidence=Confidence.LOW if finding.confidence is Confidence.LOW else "",
    )
    return [replace(entry, event=event) for event in identity.events or [ANY_EVENT]]


def count_places(entries: Iterable[Entry]) -> int:
    """Count entries as a report counts findings: once for each place to edit."""
    return len({entry.place for entry in entries})


@dataclass(frozen=True, slots=True)
class Baseline:
    path: Path
    entries: tuple[Entry, ...] = ()
    lines: Mapping[Entry, int] = field(default_factory=dict, compare=False)
    """Where each entry stands in the file."""

    def anchor(self, repository: Path) -> Path:
        """Return the folder that paths start from. It moves with the checkout."""
        folder = self.path.parent.resolve()
        return folder if folder.is_relative_to(repository) else repository


def read_baseline(path: Path, *, to_update: bool = False) -> Baseline:
    """Read a baseline. One that is about to be updated may be missing or empty."""
    try:
        if path.exists() and not path.is_file():
            raise BaselineError(f"{path}: a baseline must be a file.")
        content = path.read_bytes()
    except FileNotFoundError as error:
        if to_update:
            return Baseline(path)
        hint = f"Create it with `stripelint --write-baseline {path}`."
        raise BaselineError(f"{path}: no such baseline. {hint}") from error
    except OSError as error:
        raise BaselineError(f"{path}: cannot be read: {error.strerror}.") from error
    if to_update and not content.strip():
        return Baseline(path)
    return parse_baseline(path, content)


def parse_baseline(path: Path, content: bytes) -> Baseline:
    try:
        entries = _parse(content)
    except ValueError as error:
        raise BaselineError(f"{path}: {error}") from error
    rows = enumerate(decode_other(content).split("\n"), start=1)
    lines = (number for number, row in rows for _ in _ONE_PER_ENTRY.finditer(row))
    return Baseline(path, entries, dict(zip(entries, lines, strict=False)))


def write_baseline(path: Path, entries: Iterable[Entry]) -> None:
    """Replace the file in one step, with one sorted entry to a line."""
    rows = ",".join(f"\n    {json.dumps(_row(entry))}" for entry in sorted(entries))
    text = f'{{\n  "{_MARKER}": {VERSION},\n  "findings": [{rows}\n  ]\n}}\n'
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as stream:
                stream.write(text.encode())
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BaselineError(f"{path}: cannot be written: {error.strerror}.") from error


def _row(entry: Entry) -> dict[str, str]:
    return {f.name: value for f in fields(entry) if (value := getattr(entry, f.name)) != f.default}


def _parse(content: bytes) -> tuple[Entry, ...]:
    if b"\n<<<<<<< " in b"\n" + content:
        raise ValueError("holds a merge conflict. Keep either side and write the baseline again.")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not a baseline, or a damaged one: {error}.") from error
    version = document.get(_MARKER) if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError("not a stripelint baseline.")
    if version > VERSION:
        raise ValueError(f"written by a newer stripelint, in format {version}. Upgrade to read it.")
    if not isinstance(rows := document.get("findings"), list):
        raise ValueError("damaged: `findings` is not a list.")
    return tuple(_entry(row, number) for number, row in enumerate(rows, start=1))


def _entry(row: object, number: int) -> Entry:
    given = row if isinstance(row, dict) else {}
    values = {each.name: given.get(each.name, each.default) for each in fields(Entry)}
    for name, value in values.items():
        if not isinstance(value, str):
            raise ValueError(f"damaged: entry {number} has no `{name}`.")
    return Entry(**values)
