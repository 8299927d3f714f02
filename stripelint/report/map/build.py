"""From the model and the findings of one project to its map. Paths are relative to its root."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from stripelint.delivery import judging
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.delivery.verdicts import Hazard, Status
from stripelint.engine.analysis import Examination
from stripelint.findings import Confidence, Finding, one_per_cause
from stripelint.graph.entries import Entry
from stripelint.report.map import attribution, effects, marks, money_calls, tested
from stripelint.report.map.data import Event, Handler, Mark, MoneyCall, Note, Overview
from stripelint.report.selection import ABOUT_TESTS, UNANALYSED_FILE, UNDECIDED_HANDLER


def build(examination: Examination, in_scope: Callable[[Iterable[str]], bool]) -> Overview:
    """Map what rests on a file in scope. No selection, suppression or baseline applies."""
    analysis = examination.analysis
    unanalysed = tuple(
        Note(each.path, each.line, each.message, each.code)
        for each in analysis.findings
        if each.code == UNANALYSED_FILE
    )

    def crashes(path: str, line: int) -> list[Mark]:
        reason = Note(path, line, "An internal error cost part of the analysis.")
        return [Mark(Status.UNKNOWN, (reason,))] if analysis.errors else []

    handlers: list[Handler] = []
    calls: list[MoneyCall] = []
    for own, integration in examination.services:
        borrowed = integration.project.borrowed
        # The findings about tests concern a whole handler, and not one of its events.
        accounts = [
            each for each in own.findings if each.code not in (*ABOUT_TESTS, UNDECIDED_HANDLER)
        ]
        reads_tests = integration.declarations.reads_tests and not analysis.errors
        tests = tested.by_handler(integration) if reads_tests else {}
        found = [
            replace(
                _handler(integration, entry, accounts, crashes(entry.path, entry.site.line)),
                tests=tests.get(entry, {}),
            )
            for entry in sorted(integration.webhooks, key=lambda each: each.site)
            if entry.path not in borrowed
            and in_scope({entry.path}.union(*(f.files for f in integration.flows_of[entry])))
        ]
        made = [
            replace(call, mark=marks.worst([call.mark, *crashes(call.path, call.line)]))
            for call, files in money_calls.find(integration, own.findings)
            if call.path not in borrowed and in_scope({call.path, *files})
        ]
        # Code that services share is judged with each of them.
        handlers += [each for each in found if each not in handlers]
        calls += [each for each in made if each not in calls]
    return Overview(
        handlers=tuple(handlers),
        money_calls=tuple(calls),
        unanalysed=unanalysed,
        errors=analysis.errors,
    )


def _handler(
    integration: Integration, entry: Entry, accounts: Sequence[Finding], crashes: list[Mark]
) -> Handler:
    events = [
        _event(integration, flow, one_per_cause(attribution.of_flow(flow, accounts)), crashes)
        for flow in integration.flows_of[entry]
    ]
    named = sorted((each for each in events if each.types), key=lambda each: each.types)
    # The types that a handler ignores get a row only if there is something to say about them.
    rest = [each for each in events if not each.types and (not named or _adds_to(each, named))]
    site = entry.site
    return Handler(function=site.function, path=site.path, line=site.line, events=(*named, *rest))


def _adds_to(event: Event, others: list[Event]) -> bool:
    said = {reason for each in others for mark in each.marks.values() for reason in mark.reasons}
    doubts = (mark for mark in event.marks.values() if mark.status is not Status.SAFE)
    return bool(event.effects) or any(not said.issuperset(mark.reasons) for mark in doubts)


def _event(
    integration: Integration, flow: Flow, findings: list[Finding], crashes: list[Mark]
) -> Event:
    def mark(hazard: Hazard) -> Mark:
        own = [marks.of_finding(f) for f in findings if attribution.hazard_of(f) is hazard]
        verdict = judging.verdict(integration, flow, hazard)
        return marks.worst(own or [*crashes, marks.of_verdict(verdict)])

    others = {
        (each.path, each.line, each.code): Note(each.path, each.line, each.message, each.code)
        for each in findings
        if attribution.hazard_of(each) is None and each.confidence is not Confidence.LOW
    }
    return Event(
        types=tuple(sorted(flow.names)),
        effects=effects.notes(flow),
        marks={hazard: mark(hazard) for hazard in Hazard},
        other_findings=tuple(others.values()),
    )
