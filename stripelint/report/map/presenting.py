"""Makes a map fit to show: secrets masked, and paths relative to the working directory."""

import os
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Any

from stripelint.report.map.data import Overview
from stripelint.report.masking import Masker, mask_path


def present(overview: Overview, root: Path, masker: Masker) -> Overview:
    # By walking the data, so that a field that is added later cannot be forgotten.
    def shown(value: Any, name: str = "") -> Any:
        if isinstance(value, str) and not isinstance(value, Enum):
            return _relative(root / value) if name == "path" else masker.mask(value)
        if isinstance(value, tuple):
            return tuple(map(shown, value))
        if isinstance(value, dict):
            return {key: shown(each) for key, each in value.items()}
        if is_dataclass(value) and not isinstance(value, type):
            own = {each.name: shown(getattr(value, each.name), each.name) for each in fields(value)}
            return replace(value, **own)
        return value

    result: Overview = shown(overview)
    return result


def _relative(path: Path) -> str:
    # The working directory may be gone, or on another drive.
    with suppress(OSError, ValueError):
        path = Path(os.path.relpath(path))
    return mask_path(path.as_posix())
