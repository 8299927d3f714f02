"""From the analysis of a whole project to the report that the user asked for."""

import os
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from stripelint.findings import (
    Analysis,
    Confidence,
    Exposure,
    Finding,
    Handler,
    InternalError,
    Severity,
    TraceStep,
    by_cause,
    one_per_cause,
)
from stripelint.report.excerpts import Excerpts
from stripelint.report.masking import Masker, mask_path
from stripelint.report.result import Hidden, Report, Skipped
from stripelint.report.selection import UNANALYSED_FILE, RuleChoice, Scope, is_selected
from stripelint.report.triage import Triage


def build_report(
    analysis: Analysis,
    *,
    root: Path,
    scope: Scope,
    choices: Sequence[RuleChoice] = (),
    audit: bool = False,
    skipped: Iterable[tuple[Path, str]] = (),
    triage: Triage | None = None,
    fail_on: Severity = Severity.WARNING,
    is_upgrade: bool = False,
) -> Report:
    """Keep what is selected and in scope, count the rest, and make it all safe to show.

    An upgrade check offers no test: `scaffold` and the kit see the SDK that is pinned today.
    """

    def in_scope(item: Finding | Handler) -> bool:
        return scope.holds(item, root)

    def is_sure(finding: Finding) -> bool:
        return audit or finding.confidence is not Confidence.LOW

    def count(findings: Iterable[Finding]) -> int:
        return sum(map(is_sure, one_per_cause(filter(in_scope, findings))))

    triage = triage or Triage()
    excerpts = None if triage.outlines is None else Excerpts(analysis, triage.outlines)
    selected = [each for each in analysis.findings if is_selected(each.code, choices)]
    accepted = triage.accepted
    remaining = [each for each in selected if each not in accepted]
    speakers = by_cause(filter(in_scope, remaining))
    headed = {(each.code, each.path, each.line) for each, _ in speakers if is_sure(each)}
    findings = [
        replace(
            each,
            other_places=_other_places(each, filter(is_sure, same), headed),
            excerpt=excerpts.of(each) if excerpts else (),
            is_demonstrable=each.is_demonstrable and not is_upgrade,
        )
        for each, same in speakers
        if is_sure(each)
    ]
    unread = {each.path for each in analysis.findings if each.code == UNANALYSED_FILE}
    reported = (each for each in remaining if is_sure(each) and in_scope(each))
    unlisted = {claim for each in reported for claim in triage.unlisted.get(each, ())}
    handlers = [handler for handler in analysis.handlers if in_scope(handler)]

    show = _Presenter(root, Masker(analysis.secrets))
    shown = [show.finding(finding) for finding in findings]
    identities = {_place(key): value for key, value in triage.identities.items()}
    return Report(
        findings=tuple(shown),
        handlers=tuple(map(show.handler, handlers)),
        errors=tuple(map(show.error, analysis.errors)),
        skipped=tuple(Skipped(show.path(path), show.text(reason)) for path, reason in skipped),
        coverage=analysis.coverage,
        hidden=Hidden(
            uncertain=len(speakers) - len(findings),
            elsewhere=max(sum(map(is_sure, one_per_cause(remaining))) - len(findings), 0),
            handlers=len(analysis.handlers) - len(handlers),
            unanalysed=0 if is_selected(UNANALYSED_FILE, choices) else len(unread),
            suppressed=count(each for each in selected if each in triage.suppressed),
            baselined=count(each for each in selected if each in triage.baselined),
            old=count(each for each in selected if each in triage.old),
        ),
        audited=audit,
        fails=any(finding.severity in (Severity.ERROR, fail_on) for finding in findings),
        identities={
            copy: identities[_place(each)]
            for each, copy in zip(findings, shown, strict=True)
            if identities
        },
        repositories=(triage.repository,) if triage.repository else (),
        stale=triage.stale,
        unlisted=tuple(sorted(entry for _, entry in unlisted)),
        upgrades=triage.upgrades,
    )


def _other_places(
    speaker: Finding, same: Iterable[Finding], headed: Container[tuple[str, str, int]]
) -> tuple[TraceStep, ...]:
    """The lines that a finding speaks for, but for those with a finding of their own."""
    places: dict[tuple[str, int], TraceStep] = {}
    for each in same:
        line = each.path, each.line
        if line != (speaker.path, speaker.line) and (each.code, *line) not in headed:
            places.setdefault(line, TraceStep(*line, each.column, each.message))
    return tuple(places[line] for line in sorted(places))


def _place(finding: Finding) -> tuple[str, str, int, int]:
    return finding.code, finding.path, finding.line, finding.column


class _Presenter:
    """Copies results, with text masked and paths relative to the working directory."""

    def __init__(self, root: Path, masker: Masker) -> None:
        self._root = root
        self.text = masker.mask
        # Each finding rests on up to hundreds of files, and mostly on the same ones.
        self.path = cache(self._path)

    def _path(self, path: str | Path) -> str:
        absolute = self._root / path
        try:
            shown = Path(os.path.relpath(absolute))
        except (OSError, ValueError):  # The working directory is gone, or on another drive.
            shown = absolute
        return mask_path(shown.as_posix())

    def _step(self, step: TraceStep) -> TraceStep:
        return replace(step, path=self.path(step.path), note=self.text(step.note))

    def finding(self, finding: Finding) -> Finding:
        return replace(
            finding,
            message=self.text(finding.message),
            path=self.path(finding.path),
            function=self.text(finding.function),
            source=self.text(finding.source),
            excerpt=tuple(line._replace(text=self.text(line.text)) for line in finding.excerpt),
            trace=tuple(map(self._step, finding.trace)),
            other_places=tuple(map(self._step, finding.other_places)),
            sequence=tuple(map(self.text, finding.sequence)),
            fix=self.text(finding.fix),
            doubt=self.text(finding.doubt),
            rests_on=frozenset(map(self.path, finding.rests_on)),
            exposure=Exposure(),
            cause="",
        )

    def handler(self, handler: Handler) -> Handler:
        return replace(
            handler,
            path=self.path(handler.path),
            function=self.text(handler.function),
            events=tuple(map(self.text, handler.events)),
            undecided=tuple(map(self.text, handler.undecided)),
            rests_on=frozenset(map(self.path, handler.rests_on)),
        )

    def error(self, error: InternalError) -> InternalError:
        return InternalError(
            self.path(error.path), self.text(error.function), self.text(error.cause)
        )
