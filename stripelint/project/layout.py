"""Who imports what, and who defines which table, answered from as few files as may be."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Protocol

from stripelint.project import references, signs
from stripelint.project.comments import without_comments
from stripelint.project.imports import ImportResolver
from stripelint.project.paths import basename, is_within, join
from stripelint.project.reading import SourceError
from stripelint.project.searches import Query


class Reader(Protocol):
    def data(self, file: str) -> bytes: ...

    def search(self, query: Query) -> list[str]: ...


class Layout:
    def __init__(self, reader: Reader, resolver: ImportResolver, sources: Iterable[str]) -> None:
        self.sources = frozenset(sources)
        self.resolver = resolver
        self._reader = reader
        self._read: dict[str, bytes] = {}
        self._tables: dict[str, set[bytes]] = {}
        self._named: dict[str, list[references.Reference]] = {}
        self._imported: dict[str, bool] = {}

    def read(self, file: str) -> bytes:
        """A file's bytes, without the comments if it is code. Each pair of rivals asks again."""
        if file not in self._read:
            self._read[file] = b""
            with suppress(SourceError):
                data = self._reader.data(file)
                self._read[file] = without_comments(data) if file in self.sources else data
        return self._read[file]

    def search(self, query: Query) -> set[str]:
        return set(self._reader.search(query))

    def tables(self, file: str) -> set[bytes]:
        if file not in self._tables:
            self._tables[file] = signs.tables(self.read(file))
        return self._tables[file]

    def is_imported(self, folder: str) -> bool:
        """Whether code outside a folder reaches into it by its name, which makes it a package."""
        if folder not in self._imported:
            name = basename(folder)
            # The first search is much quicker, and nearly always finds an importer if there is one.
            queries = (Query.word(f"from {name}."), Query.referring([name]))
            self._imported[folder] = self.resolver.is_subpackage(folder) or any(
                self._reaches_into(user, folder)
                for query in queries
                for user in self._reader.search(query)
                if not is_within(user, folder)
            )
        return self._imported[folder]

    def used(self, users: set[str], pool: set[str], top: str) -> set[str]:
        """Return the files of the pool that the users import, directly or not."""
        # A name that the users have themselves means their own module.
        names = _names(pool & self.sources, top, depth=4) - _names(users, top)
        pending = sorted(self.search(Query.referring(names)) & users) if names else []
        found: set[str] = set()
        for user in pending:
            for reference in self._references(user):
                files = pool.intersection(self.resolver.files(user, reference)) - found
                found |= files
                pending += sorted(files)
        return found

    def _references(self, file: str) -> list[references.Reference]:
        if file not in self._named:
            self._named[file] = list(references.references(self.read(file)))
        return self._named[file]

    def _reaches_into(self, user: str, folder: str) -> bool:
        for reference in self._references(user):
            if basename(folder) in reference.name.split("."):
                # A string such as "archive.zip" is no use of the package `archive`.
                own = None if reference.is_import else join(folder, "__init__.py")
                # Not a module that was found by its own name, as if the folder were on `sys.path`.
                for module, file in self.resolver.modules(user, reference):
                    inside = file[len(folder) :].removesuffix("/__init__.py").count("/")
                    if is_within(file, folder) and file != own and module.count(".") >= inside:
                        return True
        return False


def _names(files: Iterable[str], top: str, depth: int | None = None) -> set[str]:
    paths = (file[len(top) :].lstrip("/").removesuffix(".py") for file in files)
    return {name for path in paths for name in path.split("/")[:depth]}
