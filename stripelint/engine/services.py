"""Joins the verdicts on a project's services, each of which was judged by itself."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from stripelint.findings import Analysis, Finding, Handler

if TYPE_CHECKING:
    from stripelint.delivery.integration import Integration

_Verdict = TypeVar("_Verdict", Finding, Handler)


class Group(StrEnum):
    """Checks that share their work. Each group is judged, and kept, apart from the others."""

    DELIVERIES = "deliveries"
    VALUES = "values"
    API = "api"


class Judged(NamedTuple):
    analysis: Analysis
    integration: "Integration"


def without_borrowed(service: Judged) -> Judged:
    """Leave what starts in another service's files to that service."""
    analysis, borrowed = service.analysis, service.integration.project.borrowed
    findings = [f for f in analysis.findings if (f.trace[0] if f.trace else f).path not in borrowed]
    handlers = [each for each in analysis.handlers if each.path not in borrowed]
    own = replace(analysis, findings=tuple(findings), handlers=tuple(handlers))
    return service._replace(analysis=own)


def joined(groups: Mapping[Group, Analysis]) -> Analysis:
    parts = [groups[each] for each in Group]
    return replace(
        groups[Group.DELIVERIES],
        findings=_once(each.findings for each in parts),
        errors=tuple(error for each in parts for error in each.errors),
    )


def merge(services: Sequence[Judged]) -> Analysis:
    # Verdicts that are recalled need none of the rules.
    from stripelint.delivery import coverage

    analyses = [each.analysis for each in services]
    return Analysis(
        findings=_once(each.findings for each in analyses),
        handlers=_once(each.handlers for each in analyses),
        coverage=coverage.totals([each.integration for each in services]),
        errors=tuple(dict.fromkeys(error for each in analyses for error in each.errors)),
        secrets=frozenset().union(*(each.secrets for each in analyses)),
    )


def _once(groups: Iterable[Sequence[_Verdict]]) -> tuple[_Verdict, ...]:
    """Code that services share is judged with each of them."""
    files: dict[_Verdict, frozenset[str]] = {}
    for group in groups:
        for each in group:
            key = replace(each, rests_on=frozenset())
            files[key] = files.get(key, frozenset()) | each.rests_on
    return tuple(replace(key, rests_on=paths) for key, paths in files.items())
