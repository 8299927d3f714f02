"""Mends the findings of one project, and tries the result. Importing this loads libcst."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from stripelint.config.targets import Target
from stripelint.engine.analysis import Examination, examine
from stripelint.engine.session import Cache
from stripelint.findings import Finding
from stripelint.fixes import (
    field_not_there,
    first_page_only,
    object_used_as_dict,
    removed_api,
    reserialized_body,
    truncated_amount,
)
from stripelint.fixes.edits import Document, Edit, UncertainError, overlap
from stripelint.fixes.facts import Facts
from stripelint.fixes.files import FileFix
from stripelint.fixes.source import Source
from stripelint.project.reading import SourceError
from stripelint.syntax.errors import LoweringError

FIXERS: Mapping[str, Callable[[Source, Facts, Finding], list[Edit]]] = {
    "PAY104": reserialized_body.fix,
    "PAY603": first_page_only.fix,
    "PAY604": truncated_amount.fix,
    "PAY703": object_used_as_dict.fix,
    "PAY704": removed_api.fix,
    "PAY705": field_not_there.fix,
}

# The last three: a wrong coding line, bytes that do not fit it, a tree too deep for libcst.
_UNFIT = (UncertainError, SourceError, LoweringError, SyntaxError, UnicodeError, RecursionError)


@dataclass(frozen=True, slots=True, eq=False)
class _File:
    location: Path
    data: bytes
    document: Document
    secrets: frozenset[str]


@dataclass(frozen=True, slots=True)
class _Mend:
    file: _File
    reported: Finding
    found: Finding
    """The same, as the analysis gives it."""
    edits: list[Edit]


def rewrite(
    target: Target, wanted: Mapping[Path, Sequence[Finding]], cache: Cache
) -> list[FileFix]:
    """The fixes for those of the files that are in this project."""
    project = target.project
    own = {location: name for location in wanted if (name := project.relative(location))}
    if set(own.values()).isdisjoint(project.sources):
        return []

    def examined(mends: Sequence[_Mend]) -> Examination:
        overlay = {file.location: _edited(file, mends) for file in _files(mends)}
        edited = target.with_tests().with_overlay(overlay)
        return examine(edited.project, edited.config.declarations, cache=cache)

    before = examined([])
    proposed: list[_Mend] = []
    for location, name in own.items():
        with suppress(*_UNFIT):
            proposed += _proposals(before, name, location, wanted[location])
    mends = _accepted([], proposed, lambda some: _is_better(before, examined(some), some))
    return [_file_fix(file, mends) for file in _files(mends)]


def _proposals(
    before: Examination, name: str, location: Path, findings: Sequence[Finding]
) -> list[_Mend]:
    users = [each for _, each in before.services if name in each.project.sources]
    # A crash in the analysis leaves facts out without leaving a gap. And one service's facts do not
    # show what an edit does to another that shares the file.
    if len(users) != 1 or before.analysis.errors:
        return []
    data = users[0].project.data(name)
    document = Document(data)
    source, facts = Source(document.text), Facts(users[0], name)
    file = _File(location, data, document, before.analysis.secrets)
    found = {(f.code, f.line, f.column): f for f in before.analysis.findings if f.path == name}
    mends: list[_Mend] = []
    for finding in findings:
        if own := found.pop((finding.code, finding.line, finding.column), None):
            with suppress(UncertainError):
                whole = replace(finding, exposure=own.exposure)
                edits = FIXERS[finding.code](source, facts, whole)
                if not overlap([*edits, *(edit for each in mends for edit in each.edits)]):
                    mends.append(_Mend(file, finding, own, edits))
    return mends


def _accepted(
    kept: list[_Mend], proposed: list[_Mend], passes: Callable[[list[_Mend]], bool]
) -> list[_Mend]:
    """`kept`, with those of `proposed` that pass beside it. Most often one trial is enough."""
    if not proposed or passes(kept + proposed):
        return kept + proposed
    if half := len(proposed) // 2:
        return _accepted(_accepted(kept, proposed[:half], passes), proposed[half:], passes)
    return kept


def _is_better(before: Examination, after: Examination, mends: Sequence[_Mend]) -> bool:
    """Whether the mended findings are gone and none has come, of any rule or confidence."""
    mended = {_defect(each.found) for each in mends}
    remaining = _tally(each for each in before.analysis.findings if _defect(each) not in mended)
    return not after.analysis.errors and _tally(after.analysis.findings) <= remaining


def _defect(finding: Finding) -> Hashable:
    return finding.cause or (finding.code, finding.path, finding.line, finding.column)


def _tally(findings: Iterable[Finding]) -> Counter[Hashable]:
    """The places of each kind of finding, without their lines, which an edit may move."""
    places = {
        ((f.code, f.path, f.function, f.message, f.confidence), f.line, f.column) for f in findings
    }
    return Counter(kind for kind, _, _ in places)


def _files(mends: Sequence[_Mend]) -> Iterator[_File]:
    yield from dict.fromkeys(each.file for each in mends)


def _edited(file: _File, mends: Sequence[_Mend]) -> bytes:
    return file.document.edited(edit for each in mends if each.file is file for edit in each.edits)


def _file_fix(file: _File, mends: Sequence[_Mend]) -> FileFix:
    findings = tuple(each.reported for each in mends if each.file is file)
    return FileFix(
        path=findings[0].path,
        findings=findings,
        target=file.location,
        before=file.data,
        after=_edited(file, mends),
        encoding=file.document.encoding,
        secrets=file.secrets,
    )
