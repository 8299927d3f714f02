"""The analyses behind an editor's window. It knows nothing of the protocol, and has one thread."""

import gc
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from stripelint import api, fixes
from stripelint.cache.memos import forget_memos
from stripelint.config import named_config
from stripelint.config.targets import find_targets
from stripelint.engine.analysis import Outcome, examine
from stripelint.engine.session import Session
from stripelint.engine.stack import deep_recursion
from stripelint.findings import Finding
from stripelint.project.root import find_root, is_shared, real_path
from stripelint.report.map.data import Handler
from stripelint.report.map.presenting import present
from stripelint.report.masking import Masker
from stripelint.report.summary import describe_error
from stripelint.server.buffers import Buffers, plain, saved_text

# As many as the engine keeps results, so that an undo needs no analysis.
_MAPS_KEPT = 3


@dataclass(frozen=True, slots=True)
class Texts:
    """The files that some results point into, as they were analysed."""

    by_file: Mapping[Path, str] = field(default_factory=dict, repr=False)
    """By real path."""
    files: Mapping[str, Path] = field(default_factory=dict)
    """From a path as the results spell it to the real one."""


@dataclass(frozen=True, slots=True)
class Results:
    """What is known of one folder."""

    findings: tuple[Finding, ...] = ()
    texts: Texts = Texts()
    failures: tuple[str, ...] = ()
    """Why the findings are incomplete, or are those of an earlier check."""


@dataclass(frozen=True, slots=True)
class Marks:
    """The handlers of one project, with paths from its root."""

    handlers: tuple[Handler, ...]
    texts: Texts


class Workspace:
    def __init__(self, *, config: Path | None = None, isolated: bool = False, cache: bool) -> None:
        self.session = Session(api.cache_folder() if cache else None)
        self._config = config
        self._isolated = isolated
        self._buffers = Buffers(self.session)
        self._overlay: dict[Path, str] = {}
        self._results: dict[Path, Results] = {}
        self._outcomes: dict[Path, list[Outcome]] = {}
        self._marks: dict[Path, list[Marks]] = {}
        self._maps: dict[Path, dict[str, tuple[Handler, ...]]] = {}

    def check(self, folders: Collection[Path], texts: Mapping[Path, str]) -> list[Results]:
        """Return the findings in some folders, given the open texts. Raises Outdated."""
        self._overlay = self._buffers.overlay(texts)
        self._outcomes = {}
        self._results = {each: self._check(each) for each in _starts(folders, texts)}
        return list(self._results.values())

    def marks(self) -> list[Marks]:
        """Return the handlers of each project of the last check. Raises Outdated."""
        marks = {start: self._marks.get(start, []) for start in self._results}
        for start, outcomes in self._outcomes.items():
            marks[start] = [self._marked(each) for each in outcomes if each.analysis.handlers]
        self._marks = marks
        return [each for found in marks.values() for each in found]

    def fixed(self, finding: Finding) -> tuple[str, str] | None:
        """Return the text of a finding's file before and after its fix, if that is certain."""
        file = Path(os.path.abspath(finding.path))  # noqa: PTH100 (a link keeps its name)
        config = named_config(self._config) if self._config else None
        targets = find_targets(
            [file], isolated=self._isolated, config=config, overlay=self._overlay
        )
        for fix in fixes.plan([finding], targets, self.session):
            return plain(fix.before.decode(fix.encoding)), plain(fix.after.decode(fix.encoding))
        return None

    def tidy(self) -> None:
        """Free the model behind the last check. It is full of cycles."""
        self._outcomes = {}
        self.session.outcomes = []
        forget_memos()
        gc.collect()

    def _check(self, start: Path) -> Results:
        last = self._results.get(start, Results())
        self.session.outcomes = []
        try:
            report = api.run(
                start,
                config=self._config,
                isolated=self._isolated,
                cache=self.session,
                overlay=self._overlay,
                diff=False,
            )
        except api.StripelintError as error:
            return replace(last, failures=(Masker().mask(str(error)),))
        except Exception as error:
            return replace(last, failures=(api.describe_crash(error),))
        failures = tuple(map(describe_error, report.errors))
        # Taking the findings away would say that they are mended.
        if failures and not self.session.outcomes:
            return replace(last, failures=failures)
        self._outcomes[start] = self.session.outcomes
        steps = [step for each in report.findings for step in (*each.trace, *each.other_places)]
        paths = {each.path for each in report.findings} | {each.path for each in steps}
        return Results(report.findings, self._texts(paths, Path()), failures)

    def _marked(self, outcome: Outcome) -> Marks:
        # It loads the interpreter, which the editor's first request must not wait for.
        from stripelint.report.map.build import build

        project = outcome.project
        known = self._maps.setdefault(project.root, {})
        handlers = known.pop(outcome.version, None) if outcome.version else None
        if handlers is None:
            examination = outcome.examination or examine(
                project, outcome.declarations, cache=self.session
            )
            with deep_recursion():
                overview = build(examination, lambda _: True)
            handlers = present(overview, Path(), Masker(outcome.analysis.secrets)).handlers
        if outcome.version:
            kept = [*known.items(), (outcome.version, handlers)]
            self._maps[project.root] = dict(kept[-_MAPS_KEPT:])
        return Marks(handlers, self._texts((each.path for each in handlers), project.root))

    def _texts(self, paths: Iterable[str], start: Path) -> Texts:
        unsaved = {real_path(file): text for file, text in self._overlay.items()}
        files = {path: real_path(start / path) for path in set(paths)}
        by_file = {f: unsaved[f] if f in unsaved else saved_text(f) or "" for f in files.values()}
        return Texts(by_file, files)


def _starts(folders: Collection[Path], files: Collection[Path]) -> list[Path]:
    """The editor's folders or, where it has none that is a project, those of the open files."""
    starts = {real_path(each) for each in folders if not is_shared(real_path(each))}
    if not starts:
        roots = {file: find_root(file) for file in files}
        starts = {file if is_shared(root) else root for file, root in roots.items()}
    return sorted(each for each in starts if starts.isdisjoint(each.parents))
