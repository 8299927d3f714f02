"""Walk a project once and sort its files by role."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import TypeAlias

from stripelint.project import conventions, foreign
from stripelint.project.ignore import IgnoreRules
from stripelint.project.paths import ancestors, basename, is_within, join, parent
from stripelint.project.reading import SourceError, decode_other, read_bytes

TEST_CODE = "test code"

_SCHEMA_SUFFIXES = (".sql", ".prisma")
_SUFFIXES = (".py", *_SCHEMA_SUFFIXES, ".txt", ".in", ".toml", ".lock", ".cfg", "Pipfile")
_SETTINGS_FILES = frozenset({*conventions.SETTINGS_FILES, "pyproject.toml"})
_BUILD_FOLDERS = frozenset({"build", "dist"})

_Gitignores = tuple[IgnoreRules, ...]


@dataclass
class Tree:
    sources: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    schemas: list[str] = field(default_factory=list)
    manifests: list[str] = field(default_factory=list)
    """Files that mark the top of a project or service, or that may pin a dependency."""
    settings_folders: list[str] = field(default_factory=list)
    """Folders with a file that may hold settings, whether or not git ignores it."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Files and folders that were left out, with the reason."""
    unlisted: dict[str, str] = field(default_factory=dict)
    """Folders that should have been entered but could not be, with the reason."""


@dataclass(frozen=True)
class _Unsaved:
    """A file that exists only in an editor, or a folder on the way to it."""

    name: str
    path: str
    is_folder: bool

    def is_dir(self) -> bool:
        return self.is_folder

    def is_file(self) -> bool:
        return not self.is_folder

    def is_symlink(self) -> bool:
        return False


_Entry: TypeAlias = "os.DirEntry[str] | _Unsaved"


def discover(
    root: Path,
    exclude: Sequence[str],
    only: Collection[str] | None = None,
    unsaved: Mapping[str, bytes | None] = MappingProxyType({}),
) -> Tree:
    """Walk the root. Given `only`, enter just the top-level folders of those names.

    `unsaved` files are sorted as if they were on disk or, without content, as if they were not.
    """
    walk = _Walk(str(root), IgnoreRules(exclude), only, unsaved)
    walk.run()
    tree = walk.tree
    _drop_built_copies(tree, str(root))
    for files in (tree.sources, tree.tests, tree.schemas, tree.manifests):
        files.sort()
    return tree


class _Walk:
    def __init__(
        self,
        root: str,
        exclude: IgnoreRules,
        only: Collection[str] | None,
        unsaved: Mapping[str, bytes | None],
    ) -> None:
        self.tree = Tree()
        self._root = root
        self._exclude = exclude
        self._only = only
        self._unsaved: dict[str, dict[str, _Entry]] = defaultdict(dict)
        self._absent = {file for file, content in unsaved.items() if content is None}
        for file in unsaved.keys() - self._absent:
            for path in filter(None, (file, *ancestors(file))):
                entry = _Unsaved(basename(path), f"{root}/{path}", is_folder=path != file)
                self._unsaved[parent(path)][entry.name] = entry
        self._pending: list[tuple[str, _Gitignores, bool]] = [("", (), False)]

    def run(self) -> None:
        while self._pending:
            self._visit(*self._pending.pop())

    def _visit(self, folder: str, gitignores: _Gitignores, in_tests: bool) -> None:
        location = f"{self._root}/{folder}" if folder else self._root
        try:
            entries = self._list(folder, location)
        except OSError as error:
            self.tree.skipped[folder] = self.tree.unlisted[folder] = f"unreadable: {error.strerror}"
            return
        if reason := foreign.foreign_folder(basename(folder), entries):
            self.tree.skipped[folder] = reason
            return
        if ".git" in entries:
            # The patterns of an outer repository do not reach into a submodule.
            gitignores = ()
        if ".gitignore" in entries:
            gitignores = (IgnoreRules(_read_gitignore(location, entries), folder), *gitignores)
        if not _SETTINGS_FILES.isdisjoint(entries):
            self.tree.settings_folders.append(folder)
        not_ours = foreign.foreign_entries(location, entries)

        for name, entry in entries.items():
            is_folder = _is_folder(entry)
            if not is_folder and not name.endswith(_SUFFIXES):
                continue
            path = join(folder, name)
            reason = (
                not_ours.get(name)
                or (self._unwanted_folder(entry, folder) if is_folder else self._alias(entry))
                or self._ignored(path, name, gitignores, is_folder=is_folder)
            )
            if reason:
                self.tree.skipped[path] = reason
            elif is_folder:
                is_tests = in_tests or conventions.is_test_folder(name)
                self._pending.append((path, gitignores, is_tests))
            else:
                self._add_file(path, name, in_tests=in_tests)

    def _list(self, folder: str, location: str) -> dict[str, _Entry]:
        entries = dict(self._unsaved.get(folder, {}))
        try:
            with os.scandir(location) as listing:
                entries.update((entry.name, entry) for entry in listing)
        except FileNotFoundError:
            if not entries:
                raise
        if self._absent:
            return {k: entry for k, entry in entries.items() if join(folder, k) not in self._absent}
        return entries

    def _unwanted_folder(self, entry: _Entry, above: str) -> str | None:
        if entry.is_symlink():
            return "a symbolic link"
        if not above and self._only is not None and entry.name not in self._only:
            return "outside the project"
        return foreign.foreign_by_name(entry.name)

    def _alias(self, entry: _Entry) -> str | None:
        """Leave out a second name for a source, which would double its findings."""
        if entry.name.startswith("._"):
            return "macOS metadata"
        if entry.is_symlink() and entry.name.endswith(".py"):
            target = Path(os.path.realpath(entry.path))
            if target.suffix == ".py" and target.is_relative_to(self._root) and _is_file(entry):
                return "a symbolic link"
        return None

    def _ignored(
        self, path: str, name: str, gitignores: _Gitignores, *, is_folder: bool
    ) -> str | None:
        if self._exclude.verdict(path, name, is_folder=is_folder):
            return "excluded"
        for rules in gitignores:
            ignored = rules.verdict(path, name, is_folder=is_folder)
            if ignored is not None:
                return "ignored by git" if ignored else None
        return None

    def _add_file(self, path: str, name: str, *, in_tests: bool) -> None:
        if name.endswith(".py"):
            is_test = in_tests or conventions.is_test_file(name)
            (self.tree.tests if is_test else self.tree.sources).append(path)
            if name in ("manage.py", "setup.py"):
                self.tree.manifests.append(path)
        elif name.endswith(_SCHEMA_SUFFIXES):
            self.tree.schemas.append(path)
        elif conventions.is_project_marker(name) or basename(parent(path)) == "requirements":
            self.tree.manifests.append(path)


def _is_folder(entry: _Entry) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _is_file(entry: _Entry) -> bool:
    try:
        return entry.is_file()
    except OSError:
        return False


def _read_gitignore(location: str, entries: Collection[str]) -> list[str]:
    try:
        lines = decode_other(read_bytes(f"{location}/.gitignore")).split("\n")
    except SourceError:
        return []
    if "pyvenv.cfg" in entries and any(
        name.endswith(".py") or conventions.is_project_marker(name) for name in entries
    ):
        # `python -m venv .` writes a pattern that hides the project along with the environment.
        return [line for line in lines if line != "*"]
    return lines


def _drop_built_copies(tree: Tree, root: str) -> None:
    """Drop what `build/` and `dist/` repeat. Their names alone prove nothing: both can be code."""
    candidates = [file for file in tree.sources if not _BUILD_FOLDERS.isdisjoint(file.split("/"))]
    if not candidates:
        return
    sources = set(tree.sources)
    built = {
        file: folder
        for file in candidates
        for folder in ancestors(file)
        if basename(folder) in _BUILD_FOLDERS and f"{folder}/__init__.py" not in sources
    }
    originals = defaultdict(list)
    for file in sources - built.keys():
        originals[basename(file)].append(file)
    for file, folder in built.items():
        if any(
            is_within(original, parent(folder)) and _same_bytes(root, file, original)
            for original in originals[basename(file)]
        ):
            tree.skipped[file] = foreign.BUILD_OUTPUT
    tree.sources = [file for file in tree.sources if file not in tree.skipped]


def _same_bytes(root: str, first: str, second: str) -> bool:
    try:
        return read_bytes(f"{root}/{first}") == read_bytes(f"{root}/{second}")
    except SourceError:
        return False
