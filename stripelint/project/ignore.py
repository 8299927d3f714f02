"""Match gitignore patterns against the entries of a walk, and know what they cannot hide."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import translate
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_WILDCARD = re.compile(r"[*?\[\\]")
# Escapes, negated sets and character classes mean something else to fnmatch than to git.
_BEYOND_FNMATCH = re.compile(r"\\|\[.*[\[^]|--|&&|~~|\|\|")


class IgnoreRules:
    """The patterns of one `.gitignore`, or of the `exclude` setting.

    pathspec takes longer to import, and to try every pattern on every file, than the whole walk
    takes. So it is only asked about a pattern whose last segment fits the entry's name.
    """

    def __init__(self, lines: Iterable[str], folder: str = "") -> None:
        self._prefix_length = len(folder) + 1 if folder else 0
        self._rules = [_Rule(line) for line in lines if line.strip() and not line.startswith("#")]
        self._names = {rule.name for rule in self._rules}
        globs = [rule.glob for rule in self._rules if rule.glob]
        self._globs = re.compile("|".join(globs)) if globs else None

    def verdict(self, path: str, name: str, *, is_folder: bool) -> bool | None:
        """Return whether the entry is ignored, or None if no pattern speaks of it.

        The folders above the entry are not judged: a walk does not enter an ignored one.
        """
        if name not in self._names and not (self._globs and self._globs.match(name)):
            return None
        for rule in reversed(self._rules):
            if rule.matches(path[self._prefix_length :], name, is_folder=is_folder):
                return not rule.negated
        return None


class Tracked:
    """What git tracks below a folder of the project. It is asked on the first question."""

    def __init__(self, root: str, folder: str) -> None:
        self._root = root
        self._folder = folder

    def may_hold(self, path: str) -> bool:
        """Whether git tracks the file, or anything in the folder, or cannot say.

        An exported tree has no repository, and holds tracked files only.
        """
        name, listing = path[len(self._folder) :].lstrip("/"), self._listing
        return listing is None or f"\0{name}\0" in listing or f"\0{name}/" in listing

    @cached_property
    def _listing(self) -> str | None:
        # A run that meets nothing ignored need not pay for `subprocess`.
        from stripelint.project.history import GitError, tracked_files

        try:
            return "\0".join(["", *tracked_files(Path(self._root, self._folder)), ""])
        except GitError:
            return None


class _Rule:
    def __init__(self, line: str) -> None:
        line = line if line.endswith("\\ ") else line.rstrip(" ")
        self.negated = line.startswith("!")
        self._folders_only = line.endswith("/")
        self._pattern = line.removeprefix("!").removesuffix("/")
        self.name = self._pattern.rpartition("/")[2]
        self.glob: str | None = None
        self._name_decides = "/" not in self._pattern
        if _BEYOND_FNMATCH.search(self.name):
            self.glob, self._name_decides = translate("*"), False
        elif _WILDCARD.search(self.name):
            self.glob = translate(self.name)

    def matches(self, path: str, name: str, *, is_folder: bool) -> bool:
        if self._folders_only and not is_folder:
            return False
        if not (re.match(self.glob, name) if self.glob else name == self.name):
            return False
        if self._name_decides:
            return True
        # pathspec also matches whatever lies below a match, which would undo a later `!` pattern.
        if "/" not in self._pattern:
            path = name
        elif "**" not in self._pattern and path.count("/") != self._pattern.lstrip("/").count("/"):
            return False
        return self._spec is not None and self._spec.match_file(path)

    @cached_property
    def _spec(self) -> GitIgnoreSpec | None:
        from pathspec import GitIgnoreSpec

        try:
            return GitIgnoreSpec.from_lines([self._pattern])
        except (ValueError, re.error):
            # For git, a malformed pattern matches nothing.
            return None
