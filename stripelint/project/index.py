"""Keep the answers to searches between runs, so that only changed files are read again."""

import json
import os
import time
from collections.abc import Collection, Iterable, Mapping

from stripelint.cache import Store, code_version, digest, stamp
from stripelint.project.searches import Query

SETTLING_NS = 2 * 10**9
"""A file this young could change again within one tick of a coarse file system's clock."""


class Index:
    def __init__(self, store: Store, root: str, files: Iterable[str]) -> None:
        self._store = store
        self._key = digest("index", code_version("project"), root)
        self._stamps = dict(stamps(root, files))
        stored = store.read(self._key)
        old, answers, digests = json.loads(stored or "[{}, [], {}]")
        self._old_stamps: dict[str, str] = old
        self.unchanged = {
            file for file, now in self._stamps.items() if self._old_stamps.get(file) == now
        }
        """The files for which `answers` still holds."""
        self.answers: dict[Query, list[str]] = {Query(*query): found for query, found in answers}
        self.digests: dict[str, str] = {
            file: each for file, each in digests.items() if file in self.unchanged
        }
        """Of the files that a verdict read. The caller adds to it."""
        self._known_digests = len(self.digests)

    def save(self, answers: Mapping[Query, list[str]], unreadable: Collection[str]) -> None:
        """Replace what is stored. An unreadable file may open next time, with no change to it."""
        kept = {file: now for file, now in self._stamps.items() if file not in unreadable}
        digests = {file: each for file, each in self.digests.items() if file in kept}
        has_grown = len(digests) > self._known_digests or answers.keys() - self.answers.keys()
        if kept != self._old_stamps or has_grown:
            entry = [kept, list(answers.items()), digests]
            self._store.write(self._key, json.dumps(entry).encode())


def stamps(root: str, files: Iterable[str]) -> Iterable[tuple[str, str]]:
    settled = time.time_ns() - SETTLING_NS
    for file in files:
        try:
            status = os.stat(f"{root}/{file}")  # noqa: PTH116 (a `Path` would treble the cost)
        except OSError:
            continue
        if status.st_ctime_ns < settled and status.st_mtime_ns < settled:
            yield file, stamp(status)
