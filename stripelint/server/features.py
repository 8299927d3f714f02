"""Results as the protocol's diagnostics, hovers, code lenses and code actions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types

from stripelint import catalogue
from stripelint.findings import Finding, Severity, TraceStep
from stripelint.report.map.data import Handler
from stripelint.report.outline import Outline
from stripelint.report.selection import UNANALYSED_FILE
from stripelint.report.silencing import BAD_SUPPRESSION
from stripelint.report.terminal import escape
from stripelint.server import wording
from stripelint.server.places import Editor, Page, Pages
from stripelint.server.workspace import Marks, Results

_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
}


class Shown(NamedTuple):
    """A finding where the editor shows it."""

    finding: Finding
    page: Page
    diagnostic: types.Diagnostic


def diagnostics(results: Sequence[Results], editor: Editor) -> dict[str, list[types.Diagnostic]]:
    by_uri = defaultdict(list)
    for each in _shown(results, editor):
        by_uri[each.page.uri].append(each.diagnostic)
    return dict(by_uri)


def shown_in(
    results: Sequence[Results], editor: Editor, file: Path, span: types.Range
) -> list[Shown]:
    """The findings on the lines of a span."""
    return [
        each
        for each in _shown(results, editor, file)
        if each.diagnostic.range.start.line <= span.end.line
        if span.start.line <= each.diagnostic.range.end.line
    ]


def hover(
    results: Sequence[Results],
    marks: Sequence[Marks],
    editor: Editor,
    file: Path,
    position: types.Position,
    kind: types.MarkupKind,
) -> types.Hover | None:
    quote = wording.markdown if kind is types.MarkupKind.Markdown else escape
    parts = [
        wording.about_finding(each.finding, quote)
        for each in shown_in(results, editor, file, types.Range(position, position))
    ]
    parts += [
        wording.about_handler(handler, quote)
        for handler, span in _handlers(marks, editor, file)
        if span.start.line == position.line
    ]
    return types.Hover(types.MarkupContent(kind, "\n\n---\n\n".join(parts))) if parts else None


def lenses(marks: Sequence[Marks], editor: Editor, file: Path) -> list[types.CodeLens]:
    return [
        types.CodeLens(span, types.Command(wording.lens_title(handler), ""))
        for handler, span in _handlers(marks, editor, file)
    ]


def suppression(shown: Shown) -> types.CodeAction | None:
    """A comment on a line of its own, since a line's end may lie in a string or be continued."""
    finding, page = shown.finding, shown.page
    # These ask for the file, the comment or the baseline to be mended.
    if finding.code in (UNANALYSED_FILE, BAD_SUPPRESSION) or not finding.excerpt:
        return None
    statement = Outline(page.analysed).at(finding.line)
    if statement is None or not page.is_intact(statement.first):
        return None
    edit = page.insertion(statement.first, f"# stripelint: ignore[{finding.code}]")
    return _action(f"Suppress {finding.code} for this statement", shown, edit)


def fix(shown: Shown, before: str, after: str) -> types.CodeAction:
    title = f"Fix {shown.finding.code} ({shown.finding.name})"
    return _action(title, shown, shown.page.replacement(before, after), is_preferred=True)


def _action(
    title: str, shown: Shown, edit: types.TextEdit, *, is_preferred: bool = False
) -> types.CodeAction:
    return types.CodeAction(
        title=title,
        kind=types.CodeActionKind.QuickFix,
        diagnostics=[shown.diagnostic],
        is_preferred=is_preferred,
        edit=types.WorkspaceEdit(changes={shown.page.uri: [edit]}),
    )


def _shown(results: Sequence[Results], editor: Editor, file: Path | None = None) -> Iterator[Shown]:
    # Two folders of one project can both answer for a finding.
    seen = set()
    for each in results:
        pages = Pages(each.texts, editor)
        for finding in each.findings:
            if finding not in seen and file in (None, each.texts.files[finding.path]):
                seen.add(finding)
                yield Shown(finding, pages[finding.path], _diagnostic(finding, pages))


def _handlers(
    marks: Sequence[Marks], editor: Editor, file: Path
) -> list[tuple[Handler, types.Range]]:
    found: list[tuple[Handler, types.Range]] = []
    for each in marks:
        pages = Pages(each.texts, editor)
        for handler in each.handlers:
            if handler.events and each.texts.files[handler.path] == file:
                item = handler, pages[handler.path].rest_of_line(handler.line, 1)
                found += [] if item in found else [item]
    return found


def _diagnostic(finding: Finding, pages: Pages) -> types.Diagnostic:
    def related(step: TraceStep, label: str) -> types.DiagnosticRelatedInformation:
        page = pages[step.path]
        location = types.Location(page.uri, page.rest_of_line(step.line, step.column))
        return types.DiagnosticRelatedInformation(location, label + escape(step.note))

    return types.Diagnostic(
        range=pages[finding.path].span(finding),
        message=escape(finding.message),
        severity=_SEVERITIES[finding.severity],
        code=finding.code,
        code_description=types.CodeDescription(catalogue.find(finding.code).path.as_uri()),
        source="stripelint",
        related_information=[
            *(related(step, f"{number}. ") for number, step in enumerate(finding.trace, start=1)),
            *(related(step, "Same cause: ") for step in finding.other_places),
        ],
    )
