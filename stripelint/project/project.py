"""The files of one project, as the later steps see them."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeAlias

from stripelint.cache import Store, digest
from stripelint.cache.trail import Lookup, Topic, Trail
from stripelint.project.contents import Contents
from stripelint.project.conventions import PIN_SUFFIXES, is_schema
from stripelint.project.discovery import TEST_CODE, discover
from stripelint.project.imports import ImportResolver, ModuleRef
from stripelint.project.layout import Layout
from stripelint.project.paths import ancestors, is_within, join
from stripelint.project.production import production_code
from stripelint.project.reading import (
    MAX_DATA_SIZE,
    MAX_FILE_SIZE,
    SourceError,
    decode_other,
    decode_python,
    encode_python,
    searchable,
)
from stripelint.project.root import real_path
from stripelint.project.sdk import PinFinder, SdkVersion, configured_version
from stripelint.project.searches import Query
from stripelint.project.services import Service, services

Overlay: TypeAlias = Mapping[Path, str | bytes | None]
"""Contents that stand in for those on disk. `None` takes a file away."""


class Project:
    """Files are identified by their POSIX path relative to the root, and listed in sorted order.

    `exclude` holds gitignore-style patterns, and so does `include_tests`, for files that count as
    sources although they look like tests. `sdk_version`, a version or a range, overrides every
    pin; a malformed one raises ValueError. `named` holds the paths that the user asked about. They
    are read although git ignores them, or although their names do not end in `.py`.
    `overlay` holds the unsaved contents of files, which need not exist on disk. `restored`
    names those of them that come from a commit, which git may no longer track.
    """

    def __init__(
        self,
        root: Path,
        *,
        exclude: Sequence[str] = (),
        include_tests: Sequence[str] = (),
        source_roots: Sequence[str] = (),
        sdk_version: str | None = None,
        named: Sequence[Path] = (),
        overlay: Overlay | None = None,
        restored: Collection[Path] = (),
    ) -> None:
        self.root = real_path(root)
        self._source_roots = source_roots
        self._configured_sdk = None if sdk_version is None else configured_version(sdk_version)
        unsaved = {
            file: encode_python(text) if isinstance(text, str) else text
            for path, text in (overlay or {}).items()
            if (file := self._identify(path, exists=text is not None))
        }
        asked = {name for name in map(self.relative, named) if name is not None}
        tracked = list(filter(None, map(self.relative, restored)))
        self._tree = discover(self.root, exclude, asked, unsaved, tracked)
        self._unsaved = frozenset(unsaved)
        if include_tests:
            self._adopt_tests(include_tests)
        self.schemas = self._tree.schemas
        self.borrowed: frozenset[str] = frozenset()
        """In the view of a service, the sources that belong to another."""
        self.folder = ""
        """In the view of a service, where that lies."""
        self.manifests = self._tree.manifests
        self.settings_folders = [
            folder
            for folder in self._tree.settings_folders
            if any(is_within(file, folder) for file in self._tree.sources)
        ]
        """The folders with code that have a file that may hold settings."""
        self._contents = Contents(self.root, self._tree.sources, unsaved)

    @cached_property
    def sources(self) -> list[str]:
        """Finding them takes a search, which is quick inside `indexed`."""
        return sorted([*self._tree.sources, *self._production])

    @cached_property
    def tests(self) -> list[str]:
        return [file for file in self._tree.tests if file not in self._production]

    def services(self) -> list["Project"]:
        """Return a view of each service: this project, as if it held no other.

        What the views read and search counts as consulted here.
        """
        layout = Layout(self, self._imports, self.sources)
        found = services(layout, (*self.sources, *self.tests, *self.schemas))
        return [self] if len(found) == 1 else [self._view(service) for service in found]

    def relative(self, path: Path) -> str | None:
        """Return the identifier of a path: "" for the root, None for one outside the project."""
        # The second form keeps the name of a link whose target lies outside.
        for location in (real_path(path), real_path(path.parent) / path.name):
            if location.is_relative_to(self.root) and location.name != "..":
                return "/".join(location.relative_to(self.root).parts)
        return None

    def skipped(self, path: Path) -> str | None:
        """Say why a path is not analysed. A folder is, as long as one source in it is."""
        name = self.relative(path)
        if name is None:
            return "outside the project"
        for place in (name, *ancestors(name)):
            if reason := self._tree.skipped.get(place):
                return reason
        if name in self._source_set or any(is_within(file, name) for file in self.sources):
            return None
        if any(is_within(file, name) for file in self.tests):
            return TEST_CODE
        if name not in self.schemas and (
            name in self._unsaved or (path.is_file() and not _is_input(name))
        ):
            return "not a Python file"
        return self._why_empty(name)

    def data(self, file: str) -> bytes:
        """Return the bytes of a file, for a search: none if `text` would refuse to read it."""
        try:
            return searchable(self._bytes(file))
        except SourceError:
            return b""

    def text(self, file: str) -> str:
        """Return the text of a file, without a BOM and with LF line ends. Raises SourceError."""
        return (decode_python if self.is_python(file) else decode_other)(self._bytes(file))

    def is_python(self, file: str) -> bool:
        return file.endswith(".py") or file in self._source_set

    def unread_schemas(self) -> dict[str, str]:
        """Map the schemas that were needed so far and could not be read to the reason."""
        return self._contents.refused(self.schemas, MAX_DATA_SIZE)

    def unreadable(self) -> dict[str, str]:
        """Map the sources and folders that no search can see into to the reason."""
        return dict(sorted((self._contents.unreadable() | self._tree.unlisted).items()))

    def search(self, query: Query) -> list[str]:
        known = self._source_set
        return [file for file in self._contents.search(query) if file in known]

    def matching(self, pattern: re.Pattern[bytes]) -> list[str]:
        """Return the sources whose bytes match, including those past the size limit."""
        return self.search(Query.of(pattern))

    def commenting(self, pattern: re.Pattern[bytes]) -> list[str]:
        """As `matching`, but comments count too."""
        return self.search(Query.of(pattern)._replace(kind="comment"))

    def bare(self, file: str) -> bytes:
        """As `data`, without the comments and docstrings. It is no source of line numbers."""
        return self._contents.bare(file)

    def count(self, pattern: bytes, file: str) -> int:
        """Count the matches in `bare`. Unlike that, most edits leave it alone. No groups."""
        return len(re.findall(pattern, self._contents.bare(file, pattern)))

    def containing(self, word: str, *, ignore_case: bool = False) -> list[str]:
        """Return the sources whose bytes hold the word, also as part of a longer one."""
        return self.search(Query.word(word, ignore_case=ignore_case))

    def defining(self, name: str) -> list[str]:
        """Return the sources that have a function, method or class of this name."""
        return self.search(Query("definition", name))

    def resolve(self, importer: str, module: str, level: int) -> ModuleRef | None:
        """Return what an import refers to, or None if that is not part of the project."""
        return self._imports.resolve(importer, module, level)

    def submodule(self, package: ModuleRef, name: str) -> ModuleRef | None:
        return self._imports.submodule(package, name)

    def dotted(self, file: str) -> str:
        """Return the most likely module name of a file."""
        return self._imports.dotted(file)

    def ships_with(self, file: str, other: str) -> bool:
        """Whether the nearest folder with requirements above one file holds another too."""
        return is_within(other, self._imports.service_root(file))

    def sdk(self, file: str) -> SdkVersion:
        """Return the `stripe` pin that governs a file."""
        return self._configured_sdk or self._pins.version(file)

    def pin(self, package: str, file: str) -> SdkVersion:
        """Return the pin of another package."""
        return PinFinder(self._tree.manifests, self._contents.data, package).version(file)

    def indexed(self, store: Store) -> AbstractContextManager[None]:
        """Within this, a search that the last run made too reads only the changed files."""
        return self._contents.indexed(store)

    def code(self, file: str) -> str:
        """As `text`, but not noted in `consulted`: the caller answers for what depends on it."""
        return decode_python(self._contents.peek(file))

    def version(self, file: str) -> str:
        """Return a digest of a file, without noting it in `consulted`."""
        try:
            return digest(self._contents.peek(file))
        except SourceError as error:
            return error.reason

    def consulted(self) -> tuple[list[tuple[str, int]], list[Query]]:
        """Return the reads and the searches so far."""
        return sorted(self._contents.reads), sorted(self._contents.queries)

    def fingerprint(self, reads: Sequence[tuple[str, int]], queries: Sequence[Query]) -> str:
        """Return a digest of the layout, and of what these reads and searches give now."""
        return digest(self.layout(), self._contents.fingerprint(reads, queries))

    def layout(self) -> str:
        """Return a digest of which files there are."""
        listings = (self.sources, self.tests, self.schemas, self._tree.manifests)
        return digest(
            *("\0".join(files) for files in (*listings, sorted(self.borrowed))),
            repr((self._import_roots, self._configured_sdk, self._tree.links, self.unreadable())),
            self.folder,
        )

    @property
    def trail(self) -> Trail:
        """Where each read and search is noted."""
        return self._contents.trail

    @trail.setter
    def trail(self, trail: Trail) -> None:
        self._contents.trail = trail

    @property
    def ambient(self) -> set[Lookup]:
        """The reads that resolving imports and pins has taken, which are on no trail."""
        return self._contents.ambient

    def answer(self, lookup: Lookup) -> str:
        """Return a digest of what a read or a search gives now."""
        return self._contents.digest_of(lookup)

    def consult(self, lookups: Iterable[Lookup]) -> None:
        """Note in `consulted` what recalled work has read and searched for."""
        for each in lookups:
            self._contents.consult(each)

    def _view(self, service: Service) -> "Project":
        view = copy(self)
        view.sources, view.tests, view.schemas = (
            [file for file in files if file in service.files]
            for files in (self.sources, self.tests, self.schemas)
        )
        view.borrowed, view.folder = service.borrowed, service.folder
        view._source_set = frozenset(view.sources)
        view._imports = view._resolver(service.folder)
        return view

    def _resolver(self, service: str = "") -> ImportResolver:
        tree = replace(self._tree, sources=self.sources, tests=self.tests)
        return ImportResolver(tree, self.root.name, self._import_roots, self._importing, service)

    def _importing(self, file: str) -> bytes:
        return searchable(self._contents.for_all(Topic.IMPORTS, file))

    def _identify(self, path: Path, *, exists: bool) -> str | None:
        if exists:
            return self.relative(path)
        # Taking a link away leaves its target.
        folder = self.relative(path.parent)
        return None if folder is None else join(folder, path.name)

    def _adopt_tests(self, patterns: Sequence[str]) -> None:
        from pathspec import GitIgnoreSpec

        adopted = set(GitIgnoreSpec.from_lines(patterns).match_files(self._tree.tests))
        self._tree.sources = sorted([*self._tree.sources, *map(str, adopted)])
        self._tree.tests = [file for file in self._tree.tests if file not in adopted]

    def _bytes(self, file: str) -> bytes:
        return self._contents.data(file, MAX_DATA_SIZE if is_schema(file) else MAX_FILE_SIZE)

    def _why_empty(self, folder: str) -> str | None:
        """Explain a folder without sources by what was left out of it."""
        for place, reason in sorted(self._tree.skipped.items()):
            if is_within(place, folder) and _holds_python(self.root / place):
                return reason
        return None

    @cached_property
    def _production(self) -> set[str]:
        resolver = ImportResolver(
            self._tree, self.root.name, self._import_roots, self._contents.peek
        )
        found = production_code(self._tree, self._contents, resolver)
        self._contents.extend(found)
        return found

    @cached_property
    def _source_set(self) -> frozenset[str]:
        return frozenset(self.sources)

    @cached_property
    def _import_roots(self) -> list[str]:
        roots = [self.relative(self.root / folder) for folder in self._source_roots]
        return [root for root in roots if root is not None]

    @cached_property
    def _imports(self) -> ImportResolver:
        return self._resolver()

    @cached_property
    def _pins(self) -> PinFinder:
        return PinFinder(
            self._tree.manifests, partial(self._contents.for_all, Topic.BYTES), "stripe"
        )


def _is_input(file: str) -> bool:
    """Whether verdicts may rest on a file that is not code: a pin, the settings or a baseline."""
    return file.endswith((*PIN_SUFFIXES, ".json"))


def _holds_python(path: Path) -> bool:
    return path.suffix == ".py" or any(
        name.endswith(".py") for _, _, names in os.walk(path) for name in names
    )
