"""The map as tables for a terminal. A mark carries the numbers of the notes that explain it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stripelint.delivery.verdicts import Hazard, Status
from stripelint.report.map import labels
from stripelint.report.map.data import Handler, Mark, MoneyCall, Note, Overview, Tested, Trial
from stripelint.report.terminal import BOLD, CYAN, DIM, GREEN, RED, YELLOW, Style, columns, escape

_COLOURS = {Status.SAFE: GREEN, Status.BROKEN: RED, Status.UNKNOWN: YELLOW}
_TEST_COLOURS = {Tested.YES: GREEN, Tested.NO: RED, Tested.UNKNOWN: YELLOW}
_INDENT = "  "
_MAX_TYPES = 6
_MAX_REASONS = 3


class _Cell(NamedTuple):
    text: str
    colour: str = ""


class _Notes:
    """Numbers the reasons under one table, each once."""

    def __init__(self) -> None:
        self._numbers: dict[Note, int] = {}

    def cell(self, mark: Mark) -> _Cell:
        shown = list(mark.reasons)
        # A defect is never left out. Of the reasons for another mark, a few different ones will do.
        if mark.status is not Status.BROKEN:
            texts = [each.text for each in shown]
            shown = [shown[texts.index(text)] for text in dict.fromkeys(texts)][:_MAX_REASONS]
        numbers = sorted(self._numbers.setdefault(each, len(self._numbers) + 1) for each in shown)
        more = "+" if len(shown) < len(mark.reasons) else ""
        return _Cell(f"{mark.status} {','.join(map(str, numbers))}{more}", _COLOURS[mark.status])

    def lines(self, style: Style) -> Iterator[str]:
        digits = len(str(len(self._numbers)))
        for note, number in self._numbers.items():
            yield from _remark(note, f"{_INDENT}{number:>{digits}}  ", style)


def render_table(overview: Overview, style: Style) -> str:
    blocks = [list(_handler(each, style)) for each in overview.handlers]
    if overview.money_calls:
        blocks.append(list(_money_calls(overview.money_calls, style)))
    return "\n\n".join("\n".join(block) for block in blocks or [[labels.NOTHING_FOUND]]) + "\n"


def _handler(handler: Handler, style: Style) -> Iterator[str]:
    place = style.paint(escape(f"{handler.path}:{handler.line}"), CYAN)
    yield f"{style.paint(escape(handler.function), BOLD)}  {place}"
    yield ""
    notes = _Notes()
    types = [labels.event_types(handler, each, _MAX_TYPES) for each in handler.events]
    rows = [
        [_Cell(names[0], BOLD), *(notes.cell(event.marks[hazard]) for hazard in Hazard)]
        for event, names in zip(handler.events, types, strict=True)
    ]
    heading, *lines = _grid(["Event", *(hazard.title() for hazard in Hazard)], rows, style)
    yield heading
    for event, names, line in zip(handler.events, types, lines, strict=True):
        yield line
        yield from (_INDENT + style.paint(escape(name), BOLD) for name in names[1:])
        for note in (*event.effects, *event.other_findings):
            yield from _remark(note, _INDENT * 2, style)
    yield ""
    yield from notes.lines(style)
    yield from _tests(handler, style)


def _tests(handler: Handler, style: Style) -> Iterator[str]:
    rows = [
        [_Cell(case, BOLD), _Cell(trial.status, _TEST_COLOURS[trial.status]), _Cell(_by(trial))]
        for case, trial in handler.tests.items()
        if trial.status is not Tested.NOT_NEEDED
    ]
    if rows:
        yield ""
        yield from _grid(["Case", "Tests", ""], rows, style)


def _by(trial: Trial) -> str:
    first, *more = trial.reasons
    if trial.status is Tested.YES:
        return f"{first.place}  {first.text}" + (f" and {len(more)} more" if more else "")
    return first.code if trial.status is Tested.NO else labels.statement(first)


def _money_calls(calls: Sequence[MoneyCall], style: Style) -> Iterator[str]:
    yield style.paint("Calls that move money", BOLD)
    yield ""
    notes = _Notes()
    rows = [
        [
            _Cell(call.method, BOLD),
            _Cell(f"{call.path}:{call.line}", CYAN),
            notes.cell(call.mark),
            _Cell(labels.keys(call)),
        ]
        for call in calls
    ]
    yield from _grid(["Call", "Place", "Retried", "Key"], rows, style)
    yield ""
    yield from notes.lines(style)


def _grid(titles: Sequence[str], rows: Sequence[Sequence[_Cell]], style: Style) -> Iterator[str]:
    table = [[_Cell(title, DIM) for title in titles], *rows]
    widths = [
        max(columns(escape(cell.text)) for cell in cells) for cells in zip(*table, strict=True)
    ]
    for row in table:
        line = _INDENT
        for cell, width in zip(row, widths, strict=True):
            text = escape(cell.text)
            line += style.paint(text, cell.colour) if cell.colour else text
            line += " " * (width - columns(text) + 2)
        yield line.rstrip()


def _remark(note: Note, prefix: str, style: Style) -> Iterator[str]:
    place = escape(note.place)
    lines = style.wrap(labels.statement(note), f"{prefix}{place}  ", " " * (len(prefix) + 2))
    yield lines[0].replace(place, style.paint(place, CYAN), 1)
    yield from lines[1:]
