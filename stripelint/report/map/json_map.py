"""The map as JSON. Fields are spelled out, so that the document changes only on purpose."""

import json

from stripelint import __version__
from stripelint.report.map.data import Event, Handler, Mark, MoneyCall, Note, Overview, Trial
from stripelint.report.terminal import Style

VERSION = 1
"""Raised when a field is removed or changes its meaning, not when one is added."""


def render_json(overview: Overview, _style: Style) -> str:
    """Return one document, in ASCII, so that no control character is raw."""
    document = {
        "version": VERSION,
        "stripelint": __version__,
        "handlers": [_handler(each) for each in overview.handlers],
        "money_calls": [_money_call(each) for each in overview.money_calls],
        "unanalysed": [_note(each) for each in overview.unanalysed],
        "skipped": [{"path": each.path, "reason": each.reason} for each in overview.skipped],
        "errors": [
            {"path": each.path, "function": each.function, "cause": each.cause}
            for each in overview.errors
        ],
    }
    return json.dumps(document, indent=2, ensure_ascii=True) + "\n"


def _handler(handler: Handler) -> dict[str, object]:
    return {
        "function": handler.function,
        "path": handler.path,
        "line": handler.line,
        "events": [_event(each) for each in handler.events],
        "tests": {case: _mark(trial) for case, trial in handler.tests.items()},
    }


def _event(event: Event) -> dict[str, object]:
    return {
        "types": event.types,
        "effects": [_note(each) for each in event.effects],
        "marks": {hazard: _mark(mark) for hazard, mark in event.marks.items()},
        "other_findings": [_note(each) for each in event.other_findings],
    }


def _money_call(call: MoneyCall) -> dict[str, object]:
    return {
        "method": call.method,
        "function": call.function,
        "path": call.path,
        "line": call.line,
        "keys": call.keys,
        "mark": _mark(call.mark),
    }


def _mark(mark: Mark | Trial) -> dict[str, object]:
    return {"status": mark.status, "reasons": [_note(each) for each in mark.reasons]}


def _note(note: Note) -> dict[str, object]:
    return {"path": note.path, "line": note.line, "text": note.text, "code": note.code or None}
