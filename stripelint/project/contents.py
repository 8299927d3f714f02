"""Keep the bytes of a project's files, and note what is asked about them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from stripelint.cache import Store, digest
from stripelint.cache.trail import READS, Lookup, Topic, Trail
from stripelint.project import scripts
from stripelint.project.comments import without_comments
from stripelint.project.index import Index, stamps
from stripelint.project.reading import (
    MAX_DATA_SIZE,
    MAX_FILE_SIZE,
    SourceError,
    TooLargeError,
    read_bytes,
    searchable,
    too_large,
)
from stripelint.project.references import imports
from stripelint.project.searches import Haystack, Query


class Contents:
    """`data` and `search` note their arguments. `peek`, `answer` and `fingerprint` do not."""

    def __init__(
        self, root: Path, sources: Sequence[str], unsaved: Mapping[str, bytes | None]
    ) -> None:
        self.reads: set[tuple[str, int]] = set()
        """Each file that was read, with the limit on its size."""
        self.queries: set[Query] = set()
        self.trail = Trail()
        self.ambient: set[Lookup] = set()
        """What was read for answers that are remembered, and so may bear on any work."""
        self._root = str(root)
        self._sources = sources
        self._unsaved = unsaved
        self._files: dict[tuple[str, int], bytes | SourceError] = {}
        self._bare: dict[str, bytes] = {}
        self._stamps: dict[str, str | None] = {}
        self._answers: dict[Query, list[str]] = {}
        self._index: Index | None = None
        self._later = Haystack(self._root, (), self._load)

    def extend(self, files: Iterable[str]) -> None:
        """Search these files too. They are few, and stay out of the index."""
        self._later = Haystack(self._root, files, self._load)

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
        self.trail.note(lookup := Lookup(Topic.BYTES, file, limit))
        self.consult(lookup)
        return self.peek(file, limit)

    def bare(self, file: str, pattern: bytes = b"") -> bytes:
        """Without the comments. With a pattern, the caller may use only what that matches."""
        lookup = Lookup(Topic.CODE, file, MAX_FILE_SIZE, pattern.decode("latin-1"))
        self.trail.note(lookup)
        self.consult(lookup)
        return self._stripped(file)

    def _stripped(self, file: str) -> bytes:
        if file not in self._bare:
            # A file that cannot be read has no code. It is reported where it is parsed.
            data = self._load(file, MAX_FILE_SIZE)
            self._bare[file] = without_comments(searchable(data)) if type(data) is bytes else b""
        return self._bare[file]

    def for_all(self, topic: Topic, file: str, limit: int = MAX_FILE_SIZE) -> bytes:
        """As `data`, for a caller that remembers what it makes of it."""
        self.ambient.add(lookup := Lookup(topic, file, limit))
        self.consult(lookup)
        return self.peek(file, limit)

    def consult(self, lookup: Lookup) -> None:
        topic, subject, number, text = lookup
        if topic is Topic.SEARCH:
            self.queries.add(Query(subject, text, number))
        elif topic in READS:
            self.reads.add((subject, number))
            if number > MAX_FILE_SIZE:
                # Before the read, so that the stamp is never newer than the bytes.
                self._large_stamp(subject)

    def digest_of(self, lookup: Lookup) -> str:
        """What a search or a read gives now."""
        topic, subject, number, text = lookup
        if topic is Topic.SEARCH:
            return digest("\0".join(self.answer(Query(subject, text, number))))
        if topic is Topic.CODE and isinstance(self._load(subject, number), bytes):
            code = self._stripped(subject)
            lines = re.findall(text.encode("latin-1"), code) if text else code.splitlines()
            return digest(b"\n".join(filter(None, map(bytes.rstrip, lines))))
        if topic is Topic.IMPORTS and isinstance(data := self._load(subject, number), bytes):
            return digest(repr(sorted(set(imports(data)))))
        return self._state(subject, number) if topic in READS else ""

    def peek(self, file: str, limit: int = MAX_FILE_SIZE) -> bytes:
        data = self._load(file, limit)
        if isinstance(data, SourceError):
            raise data.with_traceback(None)
        return data

    def search(self, query: Query) -> list[str]:
        self.trail.note(Lookup(Topic.SEARCH, query.kind, query.flags, query.text))
        self.queries.add(query)
        return self.answer(query)

    def answer(self, query: Query) -> list[str]:
        return sorted([*self._answer(query), *self._later.search(query)])

    def refused(self, files: Iterable[str], limit: int) -> dict[str, str]:
        """Map those of the files that were asked for and could not be read to the reason."""
        return {
            file: error.reason
            for file in files
            if (file, limit) in self.reads
            and isinstance(error := self._load(file, limit), SourceError)
        }

    def unreadable(self) -> dict[str, str]:
        return {
            file: error.reason
            for file in self._changed_files()
            if isinstance(error := self._load(file), SourceError)
            and not isinstance(error, TooLargeError)
        }

    def fingerprint(self, reads: Sequence[tuple[str, int]], queries: Sequence[Query]) -> str:
        """Return a digest of what these reads and searches give now."""
        return digest(
            "\0".join(self._state(file, limit) for file, limit in reads),
            *("\0".join(self.answer(query)) for query in queries),
        )

    def _state(self, file: str, limit: int) -> str:
        if limit > MAX_FILE_SIZE and (settled := self._large_stamp(file)):
            return settled
        known = self._index.digests if self._index else {}
        if file not in known:
            if isinstance(data := self._load(file, limit), SourceError):
                return f"\0{data.reason}"
            known[file] = digest(data)
        return known[file]

    def _large_stamp(self, file: str) -> str | None:
        """Hashing a dump of a database would take longer than the rest of a warm run."""
        if file not in self._stamps:
            is_large = isinstance(self._load(file), TooLargeError) and file not in self._unsaved
            self._stamps[file] = dict(stamps(self._root, [file])).get(file) if is_large else None
        return self._stamps[file]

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
            try:
                self._files[key] = self._read(file, limit)
            except SourceError as error:
                self._files[key] = error
        return self._files[key]

    def _read(self, file: str, limit: int) -> bytes:
        is_notebook = file.endswith(scripts.NOTEBOOK)
        if (data := self._unsaved.get(file)) is None:
            if file in self._unsaved:
                raise SourceError("deleted")
            data = read_bytes(f"{self._root}/{file}", MAX_DATA_SIZE if is_notebook else limit)
        data = scripts.notebook_code(data) if is_notebook else data
        if len(data) > limit:
            raise too_large(limit)
        return data

    def _changed_files(self) -> list[str]:
        unchanged = self._index.unchanged if self._index else ()
        return [file for file in self._sources if file not in unchanged]

    @cached_property
    def _whole(self) -> Haystack:
        return Haystack(self._root, self._sources, self._load)

    @cached_property
    def _changed(self) -> Haystack:
        return Haystack(self._root, self._changed_files(), self._load)
