"""Finding and reading the file that holds the settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stripelint.config.settings import Config, ConfigError
from stripelint.config.table import parse_table
from stripelint.project.conventions import SETTINGS_FILES
from stripelint.project.history import Undo
from stripelint.project.reading import decode_other

SHARED_FILE = "pyproject.toml"


def find_config(folder: Path, undo: Undo | None = None) -> Config:
    """Return the settings nearest to an absolute folder, looking upwards, or the defaults."""
    for candidate in (folder, *folder.parents):
        if config := read_config(candidate, undo):
            return config
    return Config()


def read_config(folder: Path, undo: Undo | None = None) -> Config | None:
    """Return the settings that this very folder holds, or held before some changes, if any."""
    for name in (*SETTINGS_FILES, SHARED_FILE):
        path = folder / name
        if undo and path in undo:
            config = None if (old := undo[path]) is None else _settings(old, path, folder)
        else:
            config = _load(path, folder) if path.is_file() else None
        if config:
            return config
    return None


def named_config(path: Path) -> Config:
    """Return the settings in a file of any name. As in Ruff, its paths start where the user is."""
    if config := _load(path.parent.resolve() / path.name, Path.cwd().resolve()):
        return config
    raise ConfigError(f"{path}: has no [tool.stripelint] table.")


def _load(path: Path, base: Path) -> Config | None:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}.") from error
    return _settings(content, path, base)


def _settings(content: bytes, path: Path, base: Path) -> Config | None:
    table = settings_table(content, path)
    if table is None:
        return None
    return parse_table(
        table, path, base, " in [tool.stripelint]" if path.name == SHARED_FILE else ""
    )


def settings_table(content: bytes, path: Path) -> Mapping[str, Any] | None:
    """Return the part of a file that holds stripelint's settings, unchecked, if it has one."""
    text = decode_other(content)
    if path.name != SHARED_FILE:
        return _parse(text, path)
    # A broken file that never mentions us is some other tool's to complain about.
    tools = _parse(text, path).get("tool") if "stripelint" in text else None
    if not isinstance(tools, Mapping) or "stripelint" not in tools:
        return None
    if not isinstance(table := tools["stripelint"], Mapping):
        raise ConfigError(f"{path}: `tool.stripelint` must be a table.")
    return table


def _parse(text: str, path: Path) -> dict[str, Any]:
    import tomli

    # A name that lost a letter would match nothing, without a word.
    if "\N{REPLACEMENT CHARACTER}" in text:
        raise ConfigError(f"{path}: not valid TOML: it is not in UTF-8.")
    try:
        return tomli.loads(text)
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path}: not valid TOML: {error}.") from error
