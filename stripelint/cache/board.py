"""Where a process and its forks leave work for one another. It needs Linux."""

import os
import struct
from collections import defaultdict

_HEADER = struct.Struct("32sQ")


class Board:
    """A file in memory to which each process only appends, so that none ever waits for a lock.

    Keys come from `digest`.
    """

    def __init__(self) -> None:
        import fcntl

        self._file = os.memfd_create("stripelint")
        fcntl.fcntl(self._file, fcntl.F_SETFL, os.O_APPEND)
        self._seen = 0
        self._places: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def post(self, key: str, data: bytes) -> None:
        os.write(self._file, _HEADER.pack(key.encode(), len(data)) + data)

    def take(self, key: str) -> list[bytes]:
        """What any process has posted under a key, since this one last took it."""
        end = os.fstat(self._file).st_size
        while (start := self._seen + _HEADER.size) <= end:
            posted, size = _HEADER.unpack(os.pread(self._file, _HEADER.size, self._seen))
            if start + size > end:
                break
            self._places[posted.decode()].append((size, start))
            self._seen = start + size
        return [os.pread(self._file, *place) for place in self._places.pop(key, ())]

    def close(self) -> None:
        os.close(self._file)
