"""From a path to the text of a test file, and the place for it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from stripelint import api
from stripelint.config.targets import Target
from stripelint.engine.analysis import Examination, examine
from stripelint.engine.stack import deep_recursion
from stripelint.graph.entries import Entry
from stripelint.mapping import scope_of, targets_of
from stripelint.project import Project
from stripelint.project.paths import ancestors, basename, is_within, join, parent
from stripelint.report.masking import Masker
from stripelint.report.summary import describe_error
from stripelint.scaffold.proof import Proof, flow_of, name_of
from stripelint.scaffold.subjects import starts, subjects, top_folder
from stripelint.scaffold.writer import Writer
from stripelint.suite.audit import handlers

_NAME = "test_stripe_webhook.py"


class Draft(NamedTuple):
    text: str
    place: Path


def draft(path: str, *, config: Path | None, isolated: bool, cache: bool) -> Draft:
    """Return tests for the handlers that rest on a path.

    Raises:
        StripelintError: The path or the configuration is wrong, or there is no one project to test.
    """
    folder = api.cache_folder() if cache else None
    targets = targets_of(path, config=config, isolated=isolated)
    drafts = {top: found for each in targets for top, found in _drafts(each, folder)}
    if not drafts:
        raise api.StripelintError(
            f"No webhook handler was found in `{path}`. `stripelint map` says what was not "
            "analysed, and the `handlers` setting names a handler that is not recognised."
        )
    if len(drafts) > 1:
        roots = ", ".join(map(str, drafts))
        raise api.StripelintError(f"`{path}` holds several projects. Name one of: {roots}.")
    return next(iter(drafts.values()))


def proof(
    path: str, line: int, rule: str | None, *, config: Path | None, isolated: bool, cache: bool
) -> Draft:
    """Return the test for the finding on a line.

    Raises:
        StripelintError: There is not exactly one finding there that a test can show.
    """
    folder, place = api.cache_folder() if cache else None, f"{path}:{line}"
    if Path(path).is_dir():
        raise api.StripelintError(f"`{path}` is a folder, and has no line {line}.")
    target = targets_of(path, config=config, isolated=isolated)[0]
    examination = _examined(target, folder)
    in_file = [
        (finding, integration)
        for analysis, integration in examination.services
        for finding in reversed(analysis.findings)
        if target.project.root / finding.path in target.named
    ]
    found = {
        finding.code: (finding, integration)
        for finding, integration in in_file
        if finding.line == line and rule in (None, finding.code)
    }
    if not found:
        others = sorted({(each.line, each.code) for each, _ in in_file if each.is_demonstrable})
        listed = ", ".join(f"{code} on line {number}" for number, code in others)
        hint = f" In that file, a test can show {listed}." if others else ""
        raise api.StripelintError(f"There is no {rule or 'finding'} at {place}.{hint}")
    codes = sorted(code for code, (finding, _) in found.items() if finding.is_demonstrable)
    if len(codes) > 1:
        raise api.StripelintError(f"{place} has {' and '.join(codes)}. Choose one with --rule.")
    finding, integration = found[codes[0] if codes else min(found)]
    if not codes or (flow := flow_of(finding, integration)) is None:
        raise api.StripelintError(f"No delivery or lost response can show {finding.code}.")
    masker, project = Masker(examination.analysis.secrets), integration.project
    with deep_recursion():
        text = Proof(finding, flow, integration, masker).text()
    return Draft(
        text, project.root / _folder(project, flow.entry) / f"{name_of(finding, masker)}.py"
    )


def _examined(target: Target, cache: Path | None) -> Examination:
    examination = examine(target.project, target.config.declarations, cache=cache)
    if errors := examination.analysis.errors:
        raise api.AnalysisError("\n".join(map(describe_error, errors)))
    return examination


def _drafts(target: Target, cache: Path | None) -> Iterator[tuple[Path, Draft]]:
    """Yield a path to name, and the tests, for each service that has a handler in scope."""
    examination = _examined(target, cache)
    analysis, in_scope = examination.analysis, scope_of(target)
    for _, integration in examination.services:
        project = integration.project
        entries = [
            entry
            for entry in handlers(integration)
            if entry.path not in project.borrowed
            and in_scope({entry.path}.union(*(f.files for f in integration.flows_of[entry])))
        ]
        if not entries:
            continue
        with deep_recursion():
            found = list(subjects(integration, entries))
            writer = Writer(project, found, starts(integration, entries), Masker(analysis.secrets))
            text = writer.text()
        # The outer one of two services can only be named by a file of its own.
        name = entries[0].path if len(examination.services) > 1 else ""
        yield project.root / name, Draft(text, project.root / _folder(project, entries[0]) / _NAME)


def _folder(project: Project, entry: Entry) -> str:
    """The nearest folder of tests, or a new one beside the handler's top-level package."""
    top = top_folder(project, entry.path)
    top = parent(top) if basename(top) == "src" else top
    above = (each for each in ancestors(entry.path) if is_within(each, top))
    for folder in (join(each, name) for each in above for name in ("tests", "test")):
        if any(is_within(file, folder) for file in project.tests):
            return folder
    # A folder of the same name would hide `tests.py`.
    return top if join(top, "tests.py") in project.tests else join(top, "tests")
