"""What a change to a file does to the settings."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from stripelint.config.files import SHARED_FILE, settings_table
from stripelint.config.settings import ConfigError
from stripelint.project.conventions import SETTINGS_FILES
from stripelint.project.history import Change

Table = Mapping[str, object]


def changed_tables(change: Change) -> tuple[Table | None, Table | None] | None:
    """Return a file's old and new settings, if they differ. An empty table differs from none."""
    if change.path.name not in (*SETTINGS_FILES, SHARED_FILE):
        return None
    now = change.path.read_bytes() if change.path.is_file() else None
    old, new = _table(change.before, change.path), _table(now, change.path)
    return None if old == new else (old, new)


def _table(content: bytes | None, path: Path) -> Table | None:
    # Broken settings are reported by the run that reads them.
    with suppress(ConfigError):
        return None if content is None else settings_table(content, path)
    return None
