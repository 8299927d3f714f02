"""Keep the bytes of a project's files, and note what is asked about them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from stripelint.cache import Store, digest
from stripelint.project.index import Index
from stripelint.project.reading import (
    MAX_FILE_SIZE,
    SourceError,
    TooLargeError,
    read_bytes,
    too_large,
)
from stripelint.project.searches import Haystack, Query


class Contents:
    """`data` and `search` note their arguments. `peek` and `fingerprint` do not."""

    def __init__(
        self, root: Path, sources: Sequence[str], unsaved: Mapping[str, bytes | None]
    ) -> None:
        self.reads: set[tuple[str, int]] = set()
        """Each file that was read, with the limit on its size."""
        self.queries: set[Query] = set()
        self._root = str(root)
        self._sources = sources
        self._unsaved = unsaved
        self._files: dict[tuple[str, int], bytes | SourceError] = {}
        self._answers: dict[Query, list[str]] = {}
        self._index: Index | None = None

    @contextmanager
    def indexed(self, store: Store) -> Iterator[None]:
        """Start from the answers of the last run, and leave those of this one for the next."""
        if self._files or self._index:
            # The bytes that are held may be older than the stamps that the index would take.
            yield
            return
        on_disk = [file for file in self._sources if file not in self._unsaved]
        self._index = Index(store, self._root, on_disk)
        yield
        self._index.save(self._answers, self.unreadable())

    def data(self, file: str, limit: int = MAX_FILE_SIZE) -> bytes:
        self.reads.add((file, limit))
        return self.peek(file, limit)

    def peek(self, file: str, limit: int = MAX_FILE_SIZE) -> bytes:
        data = self._load(file, limit)
        if isinstance(data, SourceError):
            raise data.with_traceback(None)
        return data

    def search(self, query: Query) -> list[str]:
        self.queries.add(query)
        return list(self._answer(query))

    def unreadable(self) -> dict[str, str]:
        return {
            file: error.reason
            for file in self._changed_files()
            if isinstance(error := self._load(file), SourceError)
            and not isinstance(error, TooLargeError)
        }

    def fingerprint(self, reads: Sequence[tuple[str, int]], queries: Sequence[Query]) -> str:
        """Return a digest of what these reads and searches give now."""
        loaded = (self._load(file, limit) for file, limit in reads)
        return digest(
            *(data if isinstance(data, bytes) else f"\0{data.reason}" for data in loaded),
            *("\0".join(self._answer(query)) for query in queries),
        )

    def _answer(self, query: Query) -> list[str]:
        if query not in self._answers:
            if (index := self._index) and query in index.answers:
                found = [file for file in index.answers[query] if file in index.unchanged]
                found += self._changed.search(query)
            else:
                found = self._whole.search(query)
            self._answers[query] = sorted(found)
        return self._answers[query]

    def _load(self, file: str, limit: int = MAX_FILE_SIZE) -> bytes | SourceError:
        key = (file, limit)
        if key not in self._files:
            if (data := self._unsaved.get(file)) is not None:
                self._files[key] = data if len(data) <= limit else too_large(limit)
            elif file in self._unsaved:
                self._files[key] = SourceError("deleted")
            else:
                try:
                    self._files[key] = read_bytes(f"{self._root}/{file}", limit)
                except SourceError as error:
                    self._files[key] = error
        return self._files[key]

    def _changed_files(self) -> list[str]:
        unchanged = self._index.unchanged if self._index else ()
        return [file for file in self._sources if file not in unchanged]

    @cached_property
    def _whole(self) -> Haystack:
        return Haystack(self._root, self._sources, self._load)

    @cached_property
    def _changed(self) -> Haystack:
        return Haystack(self._root, self._changed_files(), self._load)
