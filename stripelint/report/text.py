"""The `full` and `flake8` formats."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from stripelint.findings import Confidence, Finding, QuotedLine, Severity, TraceStep
from stripelint.report.result import Report
from stripelint.report.terminal import BOLD, CYAN, DIM, GREEN, RED, YELLOW, Style, columns, escape

_INDENT = "    "
_ITEM = _INDENT + "  "
_ELLIPSIS = "..."
_LISTED = 5
_SEVERITY_COLOURS = {Severity.ERROR: RED, Severity.WARNING: YELLOW}


def render_flake8(report: Report, style: Style) -> str:
    """Return one line for each finding."""
    return "".join(f"{_headline(finding, style)}\n" for finding in report.findings)


def render_full(report: Report, style: Style) -> str:
    """Return each finding with its evidence, followed by a blank line."""
    return "".join("\n".join(_full(finding, style)) + "\n\n" for finding in report.findings)


def _headline(finding: Finding, style: Style) -> str:
    path = style.paint(escape(finding.path), BOLD)
    code = style.paint(finding.code, BOLD, _SEVERITY_COLOURS[finding.severity])
    return f"{path}:{finding.line}:{finding.column}: {code} {escape(finding.message)}"


def _full(finding: Finding, style: Style) -> Iterator[str]:
    yield _headline(finding, style)
    yield _rating(finding, style)
    yield from _snippet(finding, style)
    if finding.other_places:
        yield from _other_places(finding, style)
    if finding.trace:
        yield _INDENT + style.paint("Trace:", BOLD)
        yield from _places(finding.trace, style)
    if finding.sequence:
        yield _INDENT + style.paint("How it breaks:", BOLD)
        for number, step in enumerate(finding.sequence, start=1):
            yield from style.wrap(step, f"{_ITEM}{number}. ")
    yield from _labelled("Fix:", finding.fix, GREEN, style)
    yield from _labelled("Doubt:", finding.doubt, YELLOW, style)
    if finding.is_demonstrable:
        place = shlex.quote(f"{escape(finding.path)}:{finding.line}")
        # The line may have another finding, also one that this report does not show.
        command = f"stripelint scaffold {place} --rule {finding.code}"
        yield f"{_INDENT}{style.paint('Test it:', BOLD)} {command}"


def _rating(finding: Finding, style: Style) -> str:
    severity = style.paint(finding.severity, BOLD, _SEVERITY_COLOURS[finding.severity])
    sure = finding.confidence is Confidence.HIGH
    confidence = "" if sure else f" ({finding.confidence} confidence)"
    return f"{_INDENT}{severity}: {finding.name}{confidence}"


def _snippet(finding: Finding, style: Style) -> Iterator[str]:
    lines = finding.excerpt or _own_line(finding)
    if not lines:
        return
    digits = len(str(lines[-1].number))
    gutter = _INDENT + style.paint(f"{'':{digits}} |", DIM)
    room = style.width - len(_INDENT) - digits - len(" | ")
    margin = min(len(line.text) - len(line.text.lstrip()) for line in lines if line.text.strip())
    marked = [line for line in lines if line.end]
    colour = _SEVERITY_COLOURS[finding.severity]
    yield gutter
    for above, line in pairwise((lines[0], *lines)):
        if line.number > above.number + 1:
            yield _INDENT + style.paint(f"{':':>{digits + 2}}", DIM)
        before, span, after = _fit(line, margin, room)
        number = style.paint(f"{line.number:{digits}} |", DIM)
        # Carets under each line of a long span would hide the code.
        if len(marked) > 1 and line.end:
            number = style.paint(f"{line.number:{digits}} >", BOLD, colour)
        yield f"{_INDENT}{number} {before}{span}{after}"
        if marked and line is marked[0]:
            carets = style.paint("^" * max(columns(span), 1), BOLD, colour)
            yield f"{gutter} {' ' * columns(before)}{carets}"


def _own_line(finding: Finding) -> tuple[QuotedLine, ...]:
    """For a finding that is on no statement, such as one on a comment."""
    text = finding.source.rstrip()
    start = max(finding.column - 1, len(text) - len(text.lstrip()))
    return (QuotedLine(finding.line, text, start, len(text)),) if text else ()


def _fit(line: QuotedLine, margin: int, room: int) -> tuple[str, str, str]:
    """Return what is before, in and after a line's span, cut to fit around the span's start."""
    text = line.text.rstrip()
    start, end = max(line.start, margin), max(line.end, margin)
    pieces = (text[margin:start], text[start:end], text[end:])
    before, span, after = (escape(piece.replace("\t", _INDENT)) for piece in pieces)
    rest = span + after
    keep = max(room // 2, room - len(rest))
    if len(before) > keep:
        before = _ELLIPSIS + before[len(_ELLIPSIS) - keep :]
    if len(before) + len(rest) > room:
        rest = rest[: room - len(before) - len(_ELLIPSIS)] + _ELLIPSIS
    return before, rest[: len(span)], rest[len(span) :]


def _places(steps: Sequence[TraceStep], style: Style) -> Iterator[str]:
    places = [f"{escape(step.path)}:{step.line}" for step in steps]
    # Notes line up, unless that would squeeze them against the right edge.
    align = min(max(map(len, places)), style.width // 2 - len(_ITEM))
    hanging = f"{_ITEM}{'':{align}}  "
    for place, step in zip(places, steps, strict=True):
        lines = style.wrap(step.note, f"{_ITEM}{place:{align}}  ", hanging) or [_ITEM + place]
        yield lines[0].replace(place, style.paint(place, CYAN), 1)
        yield from lines[1:]


def _other_places(finding: Finding, style: Style) -> Iterator[str]:
    listed = [
        replace(each, note="" if each.note == finding.message else each.note)
        for each in finding.other_places[:_LISTED]
    ]
    yield _INDENT + style.paint("Same cause:", BOLD)
    yield from _places(listed, style)
    if more := len(finding.other_places) - len(listed):
        yield f"{_ITEM}and {more:,} more, which `--output-format json` lists"


def _labelled(label: str, text: str, colour: str, style: Style) -> Iterator[str]:
    if lines := style.wrap(text, f"{_INDENT}{label} ", _ITEM):
        yield lines[0].replace(label, style.paint(label, BOLD, colour), 1)
        yield from lines[1:]
