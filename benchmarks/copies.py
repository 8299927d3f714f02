"""Reads a project's folder, and makes cheap copies of it."""

import os
import shutil
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.folders import write
from benchmarks.rewrites.program import Rewritten

_NOT_COPIED = {".git", ".hg", "node_modules", "__pycache__"}
# Where a name of the Python code may be used from outside it.
_TEXTS = tuple(
    """.sql .prisma .html .jinja .jinja2 .j2 .txt .xml .toml .ini .cfg .yml .yaml .sh Procfile
    Dockerfile""".split()
)


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._paths = sorted(self._walk(""))

    def read(self) -> dict[str, str]:
        """The texts that a rewrite may need. A link or an undecodable module is only copied."""
        texts = {}
        for path in self._paths:
            file = self._root / path
            if file.is_symlink():
                continue
            if path.endswith(".py"):
                with suppress(SyntaxError, UnicodeError), tokenize.open(file) as stream:
                    texts[path] = stream.read()
            elif path.endswith(_TEXTS):
                texts[path] = file.read_text(encoding="utf-8", errors="surrogateescape")
        return texts

    def copy(self, target: Path, rewritten: Rewritten) -> None:
        # This makes the copy a project of its own, wherever it is.
        (target / ".git").mkdir(parents=True)
        # These come first and are never linked, since a write would reach the original.
        write(target, rewritten.texts)
        for folder in rewritten.folders:
            for path in self._paths:
                if folder + path not in rewritten.texts:
                    _link(self._root / path, target / folder / path)

    def _walk(self, folder: str) -> Iterator[str]:
        with os.scandir(self._root / folder) as entries:
            for entry in entries:
                if entry.name in _NOT_COPIED:
                    continue
                if entry.is_symlink() or entry.is_file():
                    yield folder + entry.name
                elif entry.is_dir() and not _is_environment(Path(entry.path)):
                    yield from self._walk(f"{folder}{entry.name}/")


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() and not any(folder.glob("*.py"))


def _link(file: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(file, copy, follow_symlinks=False)
    except OSError:
        # Another file system, or another user's file.
        shutil.copy(file, copy, follow_symlinks=False)
