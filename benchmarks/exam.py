"""Sits an exam: correct applications, each with defects that one edit brings in.

    python -m benchmarks.exam tests/exams/1/*.toml

An exam is written by someone, or a model, that has read neither the analyser nor its tests. Only
its first run says how the analysis does on unseen code. After that it is a set of tests.
"""

import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click
import msgspec

from benchmarks.folders import temporary
from stripelint.declarations import Declarations
from stripelint.delivery.verdicts import Hazard, Status
from stripelint.engine.analysis import examine
from stripelint.findings import Confidence
from stripelint.project import Project
from stripelint.report.map.attribution import RULES
from stripelint.report.map.build import build
from stripelint.report.map.data import Event
from stripelint.report.selection import UNDECIDED_HANDLER


class Edit(msgspec.Struct):
    path: str
    old: str
    new: str


class Defect(msgspec.Struct):
    name: str
    why: str
    codes: list[str]
    """Any of these is a right report."""
    edits: list[Edit]


class Paper(msgspec.Struct):
    about: str
    files: dict[str, str]
    defects: list[Defect]

    def broken_by(self, defect: Defect) -> dict[str, str]:
        files = dict(self.files)
        for edit in defect.edits:
            if files[edit.path].count(edit.old) != 1:
                raise ValueError(f"{defect.name}: its text must occur once in {edit.path}")
            files[edit.path] = files[edit.path].replace(edit.old, edit.new)
        return files


class Grade(StrEnum):
    FOUND = "found"
    FLAGGED = "flagged"
    """Reported under another rule, or as out of sight."""
    UNKNOWN = "unknown"
    """Unreported, and the map has a doubt about the hazard that the defect lets in."""
    MISSED = "missed"
    """Unreported, and of a kind on which the map has no mark."""
    SAFE = "safe"
    """Unreported, and the map calls the same events safe from that hazard as without the defect."""
    BLIND = "blind"
    """Unreported, and the handler is called free of effects or is not seen at all."""


class Answer(NamedTuple):
    codes: Counter[str]
    """What a run with the default settings reports."""
    events: list[Event]


def read(path: Path) -> Paper:
    return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8")), Paper)


def answer(files: Mapping[str, str], cache: Path | None) -> Answer:
    with temporary(files) as root:
        examination = examine(Project(root), Declarations(), cache=cache)
        handlers = build(examination, lambda _: True).handlers
    analysis = examination.analysis
    if analysis.errors:
        raise RuntimeError(f"internal errors: {analysis.errors}")
    sure = (each for each in analysis.findings if each.confidence is not Confidence.LOW)
    shown = {(each.code, each.path, each.line) for each in sure}
    return Answer(Counter(code for code, *_ in shown), [e for h in handlers for e in h.events])


def grade(defect: Defect, correct: Answer, broken: Answer) -> Grade:
    new = broken.codes - correct.codes
    if not new.keys().isdisjoint(defect.codes):
        return Grade.FOUND
    if new or UNDECIDED_HANDLER in broken.codes:
        return Grade.FLAGGED
    if not any(each.effects for each in broken.events):
        statuses = {mark.status for each in broken.events for mark in each.marks.values()}
        return Grade.UNKNOWN if Status.UNKNOWN in statuses else Grade.BLIND
    hazards = [hazard for hazard, codes in RULES.items() if not set(codes).isdisjoint(defect.codes)]
    if not hazards:
        return Grade.MISSED
    return Grade.SAFE if all(_stays_safe(correct, broken, h) for h in hazards) else Grade.UNKNOWN


def _stays_safe(correct: Answer, broken: Answer, hazard: Hazard) -> bool:
    before, after = (
        [each for each in given.events if each.marks[hazard].status is Status.SAFE]
        for given in (correct, broken)
    )
    is_lost = {name for e in before for name in e.types} - {name for e in after for name in e.types}
    return any(each.effects for each in after) and not is_lost


def sit(paper: Paper, correct: Answer, cache: Path) -> Iterator[tuple[Defect, Grade]]:
    for defect in paper.defects:
        yield defect, grade(defect, correct, answer(paper.broken_by(defect), cache))


@click.command()
@click.argument(
    "papers", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
def main(papers: tuple[Path, ...]) -> None:
    """Sit an exam, and print the grades. Exit 1 if a defect is called safe, or is not seen."""
    grades: Counter[Grade] = Counter()
    clean = 0
    with TemporaryDirectory() as cache:
        for path in papers:
            paper = read(path)
            correct = answer(paper.files, Path(cache))
            clean += not correct.codes
            print(f"{path.stem}: {', '.join(sorted(correct.codes)) or 'clean'}")
            for defect, given in sit(paper, correct, Path(cache)):
                grades[given] += 1
                if given is not Grade.FOUND:
                    print(f"  {given:8} {defect.name} ({', '.join(defect.codes)})")
    print(f"{clean} of {len(papers)} correct applications are clean")
    print(f"{grades.total()} defects:", ", ".join(f"{grades[each]} {each}" for each in Grade))
    raise SystemExit(int(grades[Grade.BLIND] + grades[Grade.SAFE] > 0))


if __name__ == "__main__":
    main()
