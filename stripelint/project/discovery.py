"""Walk a project once and sort its files by role."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

from stripelint.project import conventions, foreign, scripts
from stripelint.project.ignore import IgnoreRules, Tracked
from stripelint.project.paths import ancestors, basename, is_within, join, parent
from stripelint.project.reading import SourceError, decode_other, read_bytes
from stripelint.project.root import is_shared, real_path

TEST_CODE = "test code"
IGNORED = "ignored by git"

_SUFFIXES = (".py", *conventions.SCHEMA_SUFFIXES, *conventions.PIN_SUFFIXES)
_SETTINGS_FILES = frozenset({*conventions.SETTINGS_FILES, "pyproject.toml"})


@dataclass
class Tree:
    sources: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    """Files whose path looks like that of a test. Some may turn out to be production code."""
    schemas: list[str] = field(default_factory=list)
    manifests: list[str] = field(default_factory=list)
    """Files that mark the top of a project or service, or that may pin a dependency."""
    settings_folders: list[str] = field(default_factory=list)
    """Folders with a file that may hold settings, whether or not git ignores it."""
    links: dict[str, str] = field(default_factory=dict)
    """Symbolic links to what is listed under another name, with that name."""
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

    def is_symlink(self) -> bool:
        return False


_Entry: TypeAlias = "os.DirEntry[str] | _Unsaved"


class _Context(NamedTuple):
    """What a folder takes over from those above it."""

    tracked: Tracked
    gitignores: tuple[IgnoreRules, ...] = ()
    is_ignored: bool = False
    in_tests: bool = False
    is_hidden: bool = False


def discover(
    root: Path,
    exclude: Sequence[str],
    named: Collection[str],
    unsaved: Mapping[str, bytes | None],
    tracked: Collection[str] = (),
) -> Tree:
    """Walk the root.

    `unsaved` files are sorted as if they were on disk or, without content, as if they were not.
    A `named` file may be Python under any name, and no `.gitignore` empties a `named` folder.
    `tracked` files are read as if git tracked them.
    """
    tree = _Walk(str(root), exclude, named, unsaved, tracked, wanted=()).run()
    ignored = [place for place, reason in tree.skipped.items() if reason == IGNORED]
    empty = [
        path
        for path in (named if ignored else ())
        if not any(is_within(file, path) for file in (*tree.sources, *tree.tests))
    ]
    # All of an ignored folder is read, since the named part of it rests on the others.
    if wanted := [
        place
        for place in ignored
        if any(is_within(path, place) or is_within(place, path) for path in empty)
    ]:
        tree = _Walk(str(root), exclude, named, unsaved, tracked, wanted).run()
    built = foreign.built_copies(str(root), tree.sources)
    tree.skipped |= dict.fromkeys(built, foreign.BUILD_OUTPUT)
    tree.sources = [file for file in tree.sources if file not in built]
    for files in (tree.sources, tree.tests, tree.schemas, tree.manifests):
        files.sort()
    return tree


class _Walk:
    def __init__(
        self,
        root: str,
        exclude: Sequence[str],
        named: Collection[str],
        unsaved: Mapping[str, bytes | None],
        tracked: Collection[str],
        wanted: Collection[str],
    ) -> None:
        self._tree = Tree()
        self._root = root
        self._exclude = IgnoreRules(exclude)
        self._named = frozenset(named)
        self._wanted = wanted
        self._tracked = {path for file in tracked for path in (file, *ancestors(file))}
        # Checking `~/hook.py` must not walk all of `~`.
        tops = {path.partition("/")[0] for path in named}
        self._only = tops if tops and "" not in tops and is_shared(Path(root)) else None
        self._unsaved: dict[str, dict[str, _Entry]] = defaultdict(dict)
        self._absent = {file for file, content in unsaved.items() if content is None}
        for file in unsaved.keys() - self._absent:
            for path in filter(None, (file, *ancestors(file))):
                entry = _Unsaved(basename(path), f"{root}/{path}", is_folder=path != file)
                self._unsaved[parent(path)][entry.name] = entry
        self._pending = [("", _Context(Tracked(root, "")))]
        self._links: list[tuple[str, bool, _Context]] = []
        self._followed = {Path(root): ""}
        self._listed = {""}

    def run(self) -> Tree:
        while self._pending or self._links:
            if self._pending:
                self._visit(*self._pending.pop())
            else:
                # Last, so that what has a name of its own in the project goes by that name.
                self._links.sort(reverse=True)
                self._follow(*self._links.pop())
        return self._tree

    def _visit(self, folder: str, context: _Context) -> None:
        tree = self._tree
        location = f"{self._root}/{folder}" if folder else self._root
        try:
            entries = self._list(folder, location)
        except OSError as error:
            tree.skipped[folder] = tree.unlisted[folder] = f"unreadable: {error.strerror}"
            return
        if reason := foreign.foreign_folder(folder, entries):
            tree.skipped[folder] = reason
            return
        if ".git" in entries:
            if context.is_hidden:
                tree.skipped[folder] = "another checkout"
                return
            # The patterns of an outer repository do not reach into a submodule.
            context = _Context(Tracked(self._root, folder), in_tests=context.in_tests)
        if ".gitignore" in entries:
            rules = IgnoreRules(_read_gitignore(location, entries), folder)
            context = context._replace(gitignores=(rules, *context.gitignores))
        if not _SETTINGS_FILES.isdisjoint(entries):
            tree.settings_folders.append(folder)
        not_ours = foreign.foreign_entries(location, entries, is_root=not folder)

        for name, entry in entries.items():
            is_folder = _is_folder(entry)
            if not (is_folder or name.endswith(_SUFFIXES) or self._is_script(folder, entry)):
                continue
            path = join(folder, name)
            if reason := not_ours.get(name) or self._unwanted(path, name, is_folder=is_folder):
                tree.skipped[path] = reason
                continue
            inner = _enter(context, path, name, is_folder=is_folder)
            if inner.is_ignored and not self._is_kept(path, inner):
                tree.skipped[path] = IGNORED
            elif entry.is_symlink() and (is_folder or name.endswith(".py")):
                self._links.append((path, is_folder, inner))
            else:
                self._add(path, name, inner, is_folder=is_folder)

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

    def _is_script(self, folder: str, entry: _Entry) -> bool:
        return scripts.is_python(entry.path, is_named=join(folder, entry.name) in self._named)

    def _unwanted(self, path: str, name: str, *, is_folder: bool) -> str | None:
        if not is_folder and name.startswith("._"):
            return "macOS metadata"
        if is_folder and self._only is not None and path == name and name not in self._only:
            return "outside the project"
        if is_folder and (reason := foreign.foreign_by_name(name)):
            return reason
        return "excluded" if self._exclude.verdict(path, name, is_folder=is_folder) else None

    def _is_kept(self, path: str, context: _Context) -> bool:
        """Whether something that a `.gitignore` matches is read all the same."""
        if path in self._tracked:
            return True
        return any(is_within(path, each) for each in self._wanted) or context.tracked.may_hold(path)

    def _follow(self, link: str, is_folder: bool, context: _Context) -> None:
        """Read what a link leads to, unless that would give it a second name."""
        target = real_path(Path(self._root, link))
        for place, name in self._followed.items():
            if target.is_relative_to(place):
                known = join(name, "/".join(target.relative_to(place).parts))
                if known in self._listed:
                    self._tree.links[link] = known
                    return
        if is_folder and (is_shared(target) or target in Path(self._root).parents):
            self._tree.skipped[link] = "outside the project"
            return
        self._followed[target] = link
        self._add(link, basename(link), context, is_folder=is_folder)

    def _add(self, path: str, name: str, context: _Context, *, is_folder: bool) -> None:
        tree = self._tree
        if is_folder:
            self._listed.add(path)
            self._pending.append((path, context))
        elif name.endswith(".py") or not name.endswith(_SUFFIXES):
            self._listed.add(path)
            is_test = context.in_tests or conventions.is_test_file(name)
            (tree.tests if is_test else tree.sources).append(path)
            if name in ("manage.py", "setup.py"):
                tree.manifests.append(path)
        elif conventions.is_schema(name):
            tree.schemas.append(path)
        elif conventions.is_project_marker(name) or basename(parent(path)) == "requirements":
            tree.manifests.append(path)


def _enter(context: _Context, path: str, name: str, *, is_folder: bool) -> _Context:
    """Return the context of an entry, given that of its folder."""
    for rules in () if context.is_ignored else context.gitignores:
        if (is_ignored := rules.verdict(path, name, is_folder=is_folder)) is not None:
            context = context._replace(is_ignored=is_ignored)
            break
    if is_folder and name.startswith("."):
        return context._replace(is_hidden=True)
    if is_folder and conventions.is_test_folder(name):
        return context._replace(in_tests=True)
    return context


def _is_folder(entry: _Entry) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _read_gitignore(location: str, entries: Collection[str]) -> list[str]:
    try:
        lines = decode_other(read_bytes(f"{location}/.gitignore")).split("\n")
    except SourceError:
        return []
    if "pyvenv.cfg" in entries and conventions.holds_project(entries):
        # `python -m venv .` writes a pattern that hides the project along with the environment.
        return [line for line in lines if line != "*"]
    return lines
