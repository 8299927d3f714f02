"""The `json` format. Fields are spelled out, so that the report changes only on purpose."""

import json

from stripelint import __version__
from stripelint.findings import Finding, Handler, TraceStep
from stripelint.report.result import Report
from stripelint.report.terminal import Style

VERSION = 1
"""Raised when a field is removed or changes its meaning, not when one is added."""


def render_json(report: Report, _style: Style) -> str:
    """Return the report as one JSON document, in ASCII, so that no control character is raw."""
    document = {
        "version": VERSION,
        "stripelint": __version__,
        "findings": [_finding(finding) for finding in report.findings],
        "handlers": [_handler(handler) for handler in report.handlers],
        "coverage": {
            "files": report.coverage.files,
            "stripe_files": report.coverage.stripe_files,
            "analysed_files": report.coverage.analysed_files,
            "money_calls": report.coverage.money_calls,
            "unresolved_calls": report.coverage.unresolved_calls,
        },
        "hidden": {
            "uncertain": report.hidden.uncertain,
            "elsewhere": report.hidden.elsewhere,
            "handlers": report.hidden.handlers,
            "unanalysed": report.hidden.unanalysed,
            "suppressed": report.hidden.suppressed,
            "baselined": report.hidden.baselined,
            "old": report.hidden.old,
        },
        "skipped": [{"path": item.path, "reason": item.reason} for item in report.skipped],
        "errors": [
            {"path": error.path, "function": error.function, "cause": error.cause}
            for error in report.errors
        ],
    }
    return json.dumps(document, indent=2, ensure_ascii=True) + "\n"


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "code": finding.code,
        "name": finding.name,
        "severity": finding.severity,
        "confidence": finding.confidence,
        "message": finding.message,
        "path": finding.path,
        "line": finding.line,
        "column": finding.column,
        "function": finding.function,
        "source": finding.source,
        "trace": [_step(step) for step in finding.trace],
        "other_places": [_step(step) for step in finding.other_places],
        "sequence": finding.sequence,
        "fix": finding.fix,
        "doubt": finding.doubt,
        "rests_on": sorted(finding.rests_on),
    }


def _step(step: TraceStep) -> dict[str, object]:
    return {"path": step.path, "line": step.line, "column": step.column, "note": step.note}


def _handler(handler: Handler) -> dict[str, object]:
    return {
        "path": handler.path,
        "function": handler.function,
        "line": handler.line,
        "events": handler.events,
        "undecided": handler.undecided,
    }
