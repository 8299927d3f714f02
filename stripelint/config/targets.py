"""Which project, and which settings, each named path belongs to."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from stripelint.config import patterns
from stripelint.config.files import find_config, read_config
from stripelint.config.settings import AS_PINNED, Config, Versions
from stripelint.project import Overlay, Project, find_root
from stripelint.project.discovery import TEST_CODE
from stripelint.project.history import Undo


@dataclass(frozen=True, slots=True)
class Target:
    """A project to analyse once, and the paths in it that were named."""

    project: Project
    config: Config
    given: frozenset[Path]
    inner: frozenset[Path]
    """The folders that are projects of their own."""
    overlay: Overlay

    @property
    def skipped(self) -> list[tuple[Path, str]]:
        """The named paths that are not analysed, each with the reason."""
        reads_tests = self.config.declarations.reads_tests
        return [
            (path, reason)
            for path in self.given
            if not any(path in folder.parents for folder in self.inner)
            and (reason := self.project.skipped(path))
            and not (reads_tests and reason == TEST_CODE)
        ]

    @property
    def named(self) -> frozenset[Path]:
        """A link's findings are reported at its target, when that is in the project too."""
        return self.given | {path.resolve() for path in self.given}

    def holds(self, path: Path) -> bool:
        return path.is_relative_to(self.project.root) and self.inner.isdisjoint(path.parents)

    def with_tests(self) -> "Target":
        """Return the target for an analysis that reads the project's tests too."""
        declarations = replace(self.config.declarations, reads_tests=True)
        return replace(self, config=replace(self.config, declarations=declarations))

    def with_overlay(self, overlay: Overlay) -> "Target":
        """Return the target as it would be with this overlay on top of its own."""
        both = {**self.overlay, **overlay}
        project = _open(self.project.root, self.config, self.given, both, without=self.inner)
        return replace(self, project=project, overlay=both)

    def ignored_rules(self) -> Callable[[str], tuple[str, ...]]:
        """Return a function from a file of the project to the rules that are ignored in it."""
        if not self.config.per_file_ignores:
            return lambda _: ()

        from pathspec import GitIgnoreSpec

        root = self.project.root
        rows = []
        for pattern, rules in self.config.per_file_ignores.items():
            lines = patterns.restate([pattern.removeprefix("!")], self.config.base or root, root)
            rows.append((GitIgnoreSpec.from_lines(lines), pattern.startswith("!"), rules))
        return lambda file: tuple(
            rule
            for spec, negated, rules in rows
            if spec.match_file(file) != negated
            for rule in rules
        )


def find_targets(
    paths: Iterable[Path],
    *,
    isolated: bool = False,
    config: Config | None = None,
    overlay: Overlay | None = None,
    undo: Undo | None = None,
    versions: Versions = AS_PINNED,
) -> Iterator[Target]:
    """Group absolute paths by project. Given `config`, or `isolated`, look for no settings.

    A folder with settings of its own is a project of its own, also when a folder above it is named.
    Otherwise a file would get one verdict from pre-commit and another from a whole run.
    `undo` gives the projects as they were before some changes, to the settings too.
    """
    overlay = {**(overlay or {}), **(undo or {})}
    restored = [path for path, content in (undo or {}).items() if content is not None]
    fixed = config or (Config() if isolated else None)
    pending: defaultdict[Path, set[Path]] = defaultdict(set)
    for path in paths:
        pending[_root(path, undo, isolated=fixed is not None)].add(path)

    while pending:
        root = min(pending)  # Outer projects sort first, and may add to the inner ones.
        named = pending.pop(root)
        settings = versions.applied_to(fixed or find_config(root, undo))
        project = _open(root, settings, named, overlay, restored)
        if inner := [] if fixed else _inner_roots(project, undo):
            project = _open(root, settings, named, overlay, restored, without=inner)
            for folder in inner:
                if not named.isdisjoint(folder.parents):
                    pending[folder].add(folder)
        yield Target(project, settings, frozenset(named), frozenset(inner), overlay)


def _root(path: Path, undo: Undo | None, *, isolated: bool) -> Path:
    start = path if path.is_dir() else path.parent
    root = find_root(start)
    if not isolated:
        for folder in (start, *start.parents):
            if root not in folder.parents:
                break
            if read_config(folder, undo):
                return folder
    return root


def _inner_roots(project: Project, undo: Undo | None) -> list[Path]:
    folders = [project.root / folder for folder in project.settings_folders if folder]
    configured = {folder for folder in folders if read_config(folder, undo)}
    return sorted(folder for folder in configured if configured.isdisjoint(folder.parents))


def _open(
    root: Path,
    config: Config,
    named: Collection[Path],
    overlay: Overlay,
    restored: Collection[Path] = (),
    without: Iterable[Path] = (),
) -> Project:
    base = config.base or root
    source_roots = (Path(os.path.normpath(base / folder)) for folder in config.source_roots)
    return Project(
        root,
        exclude=(
            *patterns.restate(config.exclude, base, root),
            *(patterns.exactly(folder.relative_to(root)) for folder in without),
        ),
        include_tests=patterns.restate(config.include_tests, base, root),
        source_roots=tuple(
            folder.relative_to(root).as_posix()
            for folder in source_roots
            if folder.is_relative_to(root)
        ),
        sdk_version=config.sdk_version,
        named=sorted(named),
        overlay=overlay,
        restored=restored,
    )
