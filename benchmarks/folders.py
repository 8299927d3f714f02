"""The folders of projects: named on the command line, or written from texts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


def write(root: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8", errors="surrogateescape")


@contextmanager
def temporary(files: Mapping[str, str]) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        write(Path(folder), files)
        yield Path(folder)
