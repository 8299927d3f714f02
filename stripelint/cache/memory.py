"""A store for a process that runs many analyses."""

from collections.abc import Container

from stripelint.cache.store import Store


class MemoryStore(Store):
    """Holds what it reads and writes, in front of the store on disk, if there is one."""

    def __init__(self, disk: Store | None) -> None:
        self.writes_through = True
        self._disk = disk
        self._entries: dict[str, bytes] = {}

    def read(self, key: str) -> bytes | None:
        if key not in self._entries and self._disk and (data := self._disk.read(key)):
            self._entries[key] = data
        return self._entries.get(key)

    def write(self, key: str, data: bytes) -> None:
        self._entries[key] = data
        if self._disk and self.writes_through:
            self._disk.write(key, data)

    def keep_only(self, keys: Container[str]) -> None:
        self._entries = {key: data for key, data in self._entries.items() if key in keys}

    def close(self) -> None:
        if self._disk:
            self._disk.close()
