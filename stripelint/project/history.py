"""Ask git how the files on disk differ from a commit."""

import os
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from io import BytesIO
from pathlib import Path
from typing import TypeAlias

from stripelint.project.root import find_root

Undo: TypeAlias = Mapping[Path, bytes | None]
"""What each changed file held before; `None` for a new one."""

_ABSENT = "000000"
_LINK = "120000"
_SUBMODULE = "160000"

# Past this, a file that is not a schema is data or media, which no analysis reads.
_MAX_BLOB_SIZE = 64 * 1024 * 1024
# git sets these for its hooks. They describe one repository, and would mislead it in a submodule.
_OF_THE_CALLER = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class GitError(Exception):
    """git is missing, or refused to answer."""


class Status(Enum):
    UNTRACKED = auto()
    EDITED = auto()
    """Or added."""
    UNNAMED = auto()
    """Deleted, a link, or inside a submodule: pre-commit passes no name for these."""


@dataclass(frozen=True, slots=True)
class Change:
    """A file that differs from a commit. A rename is one deleted file and one new file."""

    path: Path
    before: bytes | None
    """The committed content; `None` for a new file."""
    is_undoable: bool = True
    """False for what was a link or a submodule: no content can stand in for it."""


@dataclass(frozen=True, slots=True)
class Diff:
    """Some of the changes in the repository whose top folder is `top`."""

    top: Path
    changes: Sequence[Change]


def read_diff(
    top: Path, since: str | None = None, wanted: Callable[[Path, Status], bool] = lambda *_: True
) -> Diff:
    """Return the wanted files that differ from `HEAD`, staged or not.

    With `since`, compare with the commit where `HEAD` left that revision. Before the first commit,
    every file is new. A submodule is compared with the commit that was recorded for it.
    """
    changes = _changes(top, _base(top, since), wanted)
    return Diff(top, sorted(changes, key=lambda change: change.path))


def staged_deletions(top: Path) -> list[Path]:
    """Return the files that the next commit deletes. They may still be on disk."""
    options = ("--cached", "--name-only", "-z", "--no-renames", "--diff-filter=D")
    return [top / name for name in _fields(_git(top, "diff", *options))]


def tracked_files(folder: Path) -> list[str]:
    """Return the tracked files under a folder, relative to it."""
    return _fields(_git(find_root(folder), "-C", str(folder), "ls-files", "-z", "--cached"))


def _changes(top: Path, base: str, wanted: Callable[[Path, Status], bool]) -> Iterator[Change]:
    found: dict[Path, Change] = {}
    blobs: dict[Path, str] = {}
    for name in _fields(_git(top, "ls-files", "-z", "--others", "--exclude-standard")):
        path = top / name
        if (path / ".git").is_dir():
            yield from _changes(path, _base(path), lambda file, _: wanted(file, Status.UNTRACKED))
        # Any other folder here is a linked worktree, where someone else is at work.
        elif not name.endswith("/") and wanted(path, Status.UNTRACKED):
            found[path] = Change(path, None)
    for name, old_mode, new_mode, blob in _differences(top, base):
        path = top / name
        if new_mode == _SUBMODULE and (path / ".git").exists():
            recorded = blob if old_mode == _SUBMODULE else _base(path)
            yield from _changes(path, recorded, lambda file, _: wanted(file, Status.UNNAMED))
        elif old_mode == new_mode == _SUBMODULE:
            # It is not checked out, so no version of it is read.
            continue
        elif wanted(path, Status.UNNAMED if new_mode in (_ABSENT, _LINK) else Status.EDITED):
            found[path] = Change(path, None, is_undoable=old_mode not in (_LINK, _SUBMODULE))
            if found[path].is_undoable and old_mode != _ABSENT:
                blobs[path] = blob

    contents = dict(_read(top, blobs))
    for path, change in found.items():
        if path in contents or path not in blobs:
            yield replace(change, before=contents.get(path))


def _base(top: Path, since: str | None = None) -> str:
    if since is None:
        empty = ("hash-object", "-t", "tree", "--stdin")
        return _commit(top, "HEAD") or _git(top, *empty).decode().strip()
    commit = _commit(top, since)
    if commit and (base := _git(top, "merge-base", commit, "HEAD", may_miss=True)):
        return base.decode().strip()
    fault = "has no commit in common with HEAD" if commit else "is not a commit that git knows"
    is_shallow = _git(top, "rev-parse", "--is-shallow-repository").strip() == b"true"
    hint = " The clone is shallow: fetch its history, as with `fetch-depth: 0`." * is_shallow
    raise GitError(f"`{since}` {fault}.{hint}")


def _commit(top: Path, revision: str) -> str:
    options = ("--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return _git(top, "rev-parse", *options, may_miss=True).decode().strip()


def _differences(top: Path, base: str) -> Iterator[tuple[str, str, str, str]]:
    """Yield each name with its old mode, its new mode and its old blob."""
    options = ("--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
    fields = _fields(_git(top, "diff", *options, base, "--"))
    for record, name in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, blob, *_ = record.removeprefix(":").split()
        yield name, old_mode, new_mode, blob


def _read(top: Path, blobs: dict[Path, str]) -> Iterator[tuple[Path, bytes]]:
    def ask(option: str, paths: Sequence[Path]) -> BytesIO:
        request = "".join(f"{blobs[path]}\n" for path in paths).encode()
        return BytesIO(_git(top, "cat-file", option, stdin=request) if paths else b"")

    sizes = {}
    for path, header in zip(blobs, ask("--batch-check", list(blobs)), strict=True):
        size = header.split()[-1]
        if not size.isdigit():
            raise GitError(f"git cannot read the object {blobs[path]}.")
        if int(size) <= _MAX_BLOB_SIZE or path.suffix == ".sql":
            sizes[path] = int(size)
    answer = ask("--batch", list(sizes))
    for path, length in sizes.items():
        answer.readline()
        yield path, answer.read(length + 1)[:-1]


def _fields(output: bytes) -> list[str]:
    return [os.fsdecode(field) for field in output.split(b"\0")[:-1]]


def _git(top: Path, *arguments: str, stdin: bytes = b"", may_miss: bool = False) -> bytes:
    """Return git's output. With `may_miss`, exit status 1 is an empty answer, not a failure."""
    # Without the first setting, `git diff` also lists the files that were only touched. The second
    # names a program, which a repository must not get to run.
    command = ["git", "-c", "diff.autoRefreshIndex=true", "-c", "core.fsmonitor=", *arguments]
    environment = {name: text for name, text in os.environ.items() if name not in _OF_THE_CALLER}
    environment.update(GIT_CEILING_DIRECTORIES=str(top.parent), GIT_NO_LAZY_FETCH="1")
    try:
        done = subprocess.run(
            command, cwd=top, env=environment, input=stdin, capture_output=True, check=False
        )
    except OSError as error:
        raise GitError(f"git cannot be run: {error.strerror}.") from error
    if done.returncode and not (may_miss and done.returncode == 1):
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(f"`git {arguments[0]}` failed: {reason}")
    return done.stdout
