"""Keeps the analysis of a project, with all that it depended on."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct, msgpack

from stripelint.cache import Store, code_version, digest
from stripelint.declarations import Declarations
from stripelint.findings import Analysis
from stripelint.project import Project, Query


class Use(Struct, array_like=True):
    """How an analysis used one module."""

    text: str
    """A digest of the file."""
    bodies: list[tuple[int, int]]
    """The first and last lines of each body that was read after the outline."""
    ir: str
    """A digest of the outline and of those bodies."""


class Result(Struct, array_like=True):
    reads: list[tuple[str, int]]
    queries: list[Query]
    fingerprint: str
    modules: dict[str, Use]
    analysis: Analysis


class Results:
    """The last result for one project with one set of declarations."""

    def __init__(self, store: Store, project: Project, declarations: Declarations) -> None:
        self._store = store
        self._project = project
        self._key = digest("result", code_version(), str(project.root), repr(declarations))

    def recall(self) -> Result | None:
        """The result, if the project still answers alike. Its modules may have been edited."""
        stored = self._store.read(self._key)
        if stored is None:
            return None
        result = msgpack.decode(stored, type=Result)
        now = self._project.fingerprint(result.reads, result.queries)
        return result if now == result.fingerprint else None

    def edited(self, result: Result) -> list[str]:
        return [
            path for path, use in result.modules.items() if self._project.version(path) != use.text
        ]

    def keep(self, analysis: Analysis, modules: Mapping[str, Use]) -> None:
        reads, queries = self._project.consulted()
        fingerprint = self._project.fingerprint(reads, queries)
        self.replace(Result(reads, queries, fingerprint, dict(modules), analysis))

    def replace(self, result: Result) -> None:
        # A path that is not valid Unicode cannot be encoded.
        with suppress(UnicodeEncodeError):
            self._store.write(self._key, msgpack.encode(result))
