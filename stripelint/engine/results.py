"""Keeps the analysis of a project, with all that it depended on."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec import Raw, Struct, msgpack

from stripelint.cache import Store, code_version, digest
from stripelint.declarations import Declarations
from stripelint.findings import Analysis
from stripelint.project import Project, Query

# A run with named paths may analyse the project twice: as it is, and as it was at the last commit.
_KEPT = 3


class Use(Struct, array_like=True):
    """How an analysis used one module."""

    text: str
    """A digest of the file."""
    segments: list[int]
    """Which parts of it were read."""
    ir: str
    """A digest of what those say, and of where they stand."""


class Result(Struct, array_like=True):
    reads: list[tuple[str, int]]
    queries: list[Query]
    fingerprint: str
    modules: dict[str, Use]
    analysis: Analysis


class Results:
    """The last few results for one project with one set of declarations."""

    def __init__(self, store: Store, project: Project, declarations: Declarations) -> None:
        self.store = store
        self._project = project
        self._key = digest("result", code_version(), str(project.root), repr(declarations))
        self._stored = msgpack.decode(store.read(self._key) or msgpack.encode([]), type=list[Raw])

    def recall(self) -> Result | None:
        """A result for which the project still answers alike.

        Its modules may have been edited, if it is the latest and no other fits better.
        """
        latest = None
        for stored in self._stored:
            result = msgpack.decode(stored, type=Result)
            latest = latest or result
            if not self.edited(result) and self._answers_alike(result):
                return result
        return latest if latest and self._answers_alike(latest) else None

    def _answers_alike(self, result: Result) -> bool:
        return self._project.fingerprint(result.reads, result.queries) == result.fingerprint

    def edited(self, result: Result) -> list[str]:
        return [
            path for path, use in result.modules.items() if self._project.version(path) != use.text
        ]

    def keep(self, analysis: Analysis, modules: Mapping[str, Use]) -> Result:
        reads, queries = self._project.consulted()
        fingerprint = self._project.fingerprint(reads, queries)
        result = Result(reads, queries, fingerprint, dict(modules), analysis)
        self.replace(result)
        return result

    def version(self, result: Result) -> str:
        """A name for all that a result rests on, which an edit that it survives leaves alone."""
        modules = (use.ir or use.text for _, use in sorted(result.modules.items()))
        return digest(self._key, result.fingerprint, *modules)

    def replace(self, result: Result) -> None:
        # A path that is not valid Unicode cannot be encoded.
        with suppress(UnicodeEncodeError):
            self.store.write(self._key, msgpack.encode([result, *self._stored][:_KEPT]))
