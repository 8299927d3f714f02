"""Lets a request that is refused leave no trace."""

from typing import Any

from stripelint.testing.fake.params import Json


class Objects(dict[str, Json]):
    """By id. While `saved` is set, it keeps each object as it was when first looked at."""

    saved: dict[int, tuple[Any, Any]] | None = None

    def __getitem__(self, id_: str) -> Json:
        obj = super().__getitem__(id_)
        self.save(obj)
        return obj

    def save(self, value: Any) -> None:
        if (
            self.saved is not None
            and isinstance(value, dict | list)
            and id(value) not in self.saved
        ):
            self.saved[id(value)] = value, value.copy()
            for inner in value.values() if isinstance(value, dict) else value:
                self.save(inner)

    def restore(self) -> None:
        """In place, since objects hold one another and a story holds some too."""
        for value, was in (self.saved or {}).values():
            value.clear()
            (value.update if isinstance(value, dict) else value.extend)(was)
