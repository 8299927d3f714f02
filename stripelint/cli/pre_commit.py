"""What `--pre-commit` adds to the names that pre-commit passes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stripelint.project.history import Diff, GitError, Status, read_diff, staged_deletions
from stripelint.project.root import find_root, real_path


@dataclass(frozen=True, slots=True)
class Commit:
    paths: Sequence[str]
    diff: Diff | bool = False
    deleted: dict[Path, None] = field(default_factory=dict)
    """An overlay that takes away what `git rm --cached` leaves on disk."""


def read_commit(paths: Sequence[str]) -> Commit:
    """Return what to check for the commit, or the range of commits, that pre-commit is given."""
    top = find_root(Path.cwd())
    named = {real_path(Path(path)) for path in paths}
    since = os.environ.get("PRE_COMMIT_FROM_REF")

    def is_part(path: Path, status: Status) -> bool:
        # A Python file that has changed and is not named is one that the user's filters leave out.
        is_input = status is Status.EDITED and path.suffix != ".py"
        return path in named or is_input or status is Status.UNNAMED

    try:
        diff = read_diff(top, since, is_part)
        deleted = dict.fromkeys(staged_deletions(top))
    except GitError:
        # As in a shallow clone: any finding may be new.
        return Commit([str(top)])
    # git sets this while it makes a commit, which may change no file at all.
    if paths or diff.changes or since or "GIT_INDEX_FILE" in os.environ:
        return Commit(paths, diff, deleted)
    # `pre-commit run --all-files`, with `pass_filenames: false`.
    return Commit([str(top)])
