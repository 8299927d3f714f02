"""Makes marks from steps and findings."""

from collections.abc import Iterable

from stripelint.delivery.verdicts import Status, Verdict
from stripelint.findings import Confidence, Finding
from stripelint.graph.values import Site
from stripelint.report.map.data import Mark, Note


def note(site: Site, text: str) -> Note:
    return Note(site.path, site.line, text)


def safe(site: Site, text: str) -> Mark:
    return Mark(Status.SAFE, (note(site, text),))


def unknown(site: Site, text: str) -> Mark:
    return Mark(Status.UNKNOWN, (note(site, text),))


def of_finding(finding: Finding) -> Mark:
    if finding.confidence is Confidence.LOW:
        status, text = Status.UNKNOWN, f"Not certain: {finding.message} {finding.doubt}".strip()
    else:
        status, text = Status.BROKEN, finding.message
    return Mark(status, (Note(finding.path, finding.line, text, finding.code),))


def of_verdict(verdict: Verdict) -> Mark:
    """A breach is worded by its finding. Without one, its step has to do."""
    breaches = [(each.step.site, each.doubt or "This is exposed.") for each in verdict.breaches]
    reasons = breaches or [(each.site, each.text) for each in verdict.reasons]
    return Mark(verdict.status, tuple(note(site, text) for site, text in reasons))


def worst(marks: Iterable[Mark]) -> Mark:
    """The gravest status among some marks, with the first reason that each line gives for it."""
    given = list(marks)
    status = min((each.status for each in given), key=list(Status).index)
    reasons: dict[tuple[str, str], Note] = {}
    for mark in given:
        for reason in mark.reasons if mark.status is status else ():
            reasons.setdefault((reason.place, reason.code), reason)
    return Mark(status, tuple(reasons.values()))
