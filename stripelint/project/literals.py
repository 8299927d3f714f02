"""Find the files that hold some bytes. After many searches, an index of names narrows them down."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property

_NAME = re.compile(rb"\w+")
_KEEP_NAMES = bytes(byte if _NAME.match(bytes([byte])) else ord(" ") for byte in range(256))
_PASSES_BEFORE_INDEXING = 24
"""Indexing costs about twice as much as this many searches of every file."""
_FEW_FILES = 60
_MIN_INDEXED = 4
"""A shorter piece is a part of too many names."""


class Literals:
    def __init__(self, data: Mapping[str, bytes]) -> None:
        self.data = data
        self._searched = 0
        self._holders: dict[bytes, set[str]] = {}

    def holding(self, text: bytes, among: Collection[str]) -> list[str]:
        piece = max(_NAME.findall(text), key=len, default=b"")
        is_busy = self._searched > _PASSES_BEFORE_INDEXING * len(self.data)
        if is_busy and len(among) > _FEW_FILES and len(piece) >= _MIN_INDEXED:
            holders = self._with_name(piece)
            among = holders if among is self.data else holders.intersection(among)
            if piece == text:
                return list(among)
        self._searched += len(among)
        data = self.data
        # `in` first tries to read the text as an integer, which takes longer than a small file.
        return [file for file in among if data[file].find(text) >= 0]

    def _with_name(self, piece: bytes) -> set[str]:
        if piece not in self._holders:
            names, end = self._names, 0
            found = self._holders[piece] = set()
            while (place := names.find(piece, end)) >= 0:
                end = names.find(b" ", place)
                found.update(self._index[names[names.rfind(b" ", 0, place) + 1 : end]])
        return self._holders[piece]

    @cached_property
    def _index(self) -> dict[bytes, list[str]]:
        index = defaultdict(list)
        for file, data in self.data.items():
            for name in set(data.translate(_KEEP_NAMES).split()):
                index[name].append(file)
        return index

    @cached_property
    def _names(self) -> bytes:
        return b" ".join((*self._index, b""))
