"""Which part of a project's findings the named paths, and the changes to them, answer for.

A verdict can rest on what a file does not hold: once a unique index is deleted, nothing ties its
file to the finding. So the project is also analysed with the changes undone, to see what is new.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from stripelint.config.changes import changed_tables
from stripelint.config.files import SHARED_FILE
from stripelint.config.targets import Target
from stripelint.project import Overlay, Project, find_root
from stripelint.project.history import Diff, GitError, Status, Undo, read_diff
from stripelint.project.root import real_path
from stripelint.report.baseline import Baseline
from stripelint.report.selection import Scope


def is_deleted(path: Path, since: str | None) -> bool:
    """Tell whether a missing path was a file, or held one, at the last commit or at `since`."""
    with suppress(GitError):
        diff = read_diff(find_root(path), since, lambda file, _: file.is_relative_to(path))
        return bool(diff.changes)
    return False


def starting_points(named: Iterable[Path], overlay: Overlay, diff: Diff | bool) -> list[Path]:
    """Return paths that lead to every project in which something may have to be reported."""
    starts = [each if each in overlay or each.exists() else find_root(each) for each in named]
    return [*starts, diff.top] if isinstance(diff, Diff) and diff.changes else starts


class Scoper:
    """The scope of one run, in each of its projects."""

    def __init__(
        self, named: Iterable[Path], overlay: Overlay, diff: Diff | bool, since: str | None
    ) -> None:
        self._named = _with_targets(named)
        self._overlay = overlay
        self._diff = diff
        self._since = since
        self._read: dict[tuple[Path, bool], Diff] = {}

    def history(self, target: Target) -> Undo | None:
        """Return what undoes every change since the revision. Raises GitError.

        There is none without a revision, or after a change that cannot be undone.
        """
        if self._since is None:
            return None
        root = target.project.root
        changes = self._ask_git(find_root(root), everything=True).changes
        if any(not each.is_undoable and each.path.is_relative_to(root) for each in changes):
            return None
        return {each.path: each.before for each in changes}

    def named(self, target: Target, baseline: Baseline | None) -> Scope:
        """Return the scope that the names give by themselves."""
        # Every verdict rests on the settings and the baseline, so naming either names the project.
        if self._named.isdisjoint(_settings_files(target, baseline)):
            return Scope(self._named)
        return Scope(self._named | {target.project.root})

    def changed(self, target: Target, baseline: Baseline | None) -> tuple[Scope, Undo | None]:
        """Return the scope with the changed files, and what undoes the changes.

        A change that cannot be undone answers for all the findings that it could cause.
        """
        root = target.project.root
        paths = set(self.named(target, baseline).named)
        if self._diff is False:
            return Scope(frozenset(paths)), None
        try:
            diff = self._diff if isinstance(self._diff, Diff) else self._ask_git(find_root(root))
        except GitError:
            return Scope(frozenset(paths | _without_history(paths, target.project))), None

        settings = [each for each in _settings_files(target, baseline) if each.name != SHARED_FILE]
        for change in diff.changes:
            if changed_tables(change):
                paths.add(change.path.parent)
            elif (change.before is not None and change.path in settings) or not change.is_undoable:
                paths.add(root)
        undo = {change.path: change.before for change in diff.changes}
        inside = any(path.is_relative_to(root) for path in (*undo, *self._overlay))
        return Scope(frozenset(paths) | _with_targets(undo)), undo if inside else None

    def _ask_git(self, top: Path, *, everything: bool = False) -> Diff:
        def is_wanted(path: Path, status: Status) -> bool:
            return everything or status is Status.UNNAMED or Scope(self._named).covers(path)

        if (top, everything) not in self._read:
            if not (top / ".git").exists():
                raise GitError(f"`{top}` is not a git repository.")
            self._read[top, everything] = read_diff(top, self._since, is_wanted)
        return self._read[top, everything]


def _without_history(named: set[Path], project: Project) -> set[Path]:
    """Return what the names stand for when nothing tells what they held before."""

    def located(files: Iterable[str]) -> set[Path]:
        return {project.root / file for file in files}

    # Any schema may have held a key to any table, and any manifest may have overruled the pin.
    if named & located(project.schemas):
        return {project.root}
    manifests = located(project.manifests)
    return manifests if named & manifests else set()


def _with_targets(paths: Iterable[Path]) -> frozenset[Path]:
    # A link's findings are reported at its target, when that is in the project too.
    return frozenset(each for path in paths for each in (path, real_path(path)))


def _settings_files(target: Target, baseline: Baseline | None) -> list[Path]:
    return list(filter(None, (target.config.path, baseline.path.resolve() if baseline else None)))
