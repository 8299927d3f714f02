"""Which of an editor's texts stand in for the files on disk."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stripelint.engine.session import Session
from stripelint.project import SourceError
from stripelint.project.conventions import PIN_SUFFIXES, SCHEMA_SUFFIXES
from stripelint.project.reading import (
    MAX_DATA_SIZE,
    decode_other,
    decode_python,
    encode_python,
    read_bytes,
)

BOM = "\ufeff"
LINE_END = re.compile(r"\r\n?|\n")
"""As both Python and the protocol have it. `splitlines` also splits at a form feed and more."""


def plain(text: str) -> str:
    """Return an editor's text as the analysis would read it."""
    return LINE_END.sub("\n", text.removeprefix(BOM))


def saved_text(file: Path) -> str | None:
    with suppress(SourceError):
        data = read_bytes(str(file), MAX_DATA_SIZE)
        return (decode_python if _is_code(file) else decode_other)(data)
    return None


@dataclass(slots=True)
class _Buffer:
    saved: str | None = None
    """The last text that was the same as the file's."""
    stand_in: str | None = None
    """The last unsaved text that parsed, unless the file's own has been seen since."""


class Buffers:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._known: dict[Path, _Buffer] = {}

    def overlay(self, texts: Mapping[Path, str]) -> dict[Path, str]:
        """Return the texts to analyse in place of files, given all that are open.

        Half a statement would take every finding that rests on its file away, so while unsaved
        text does not parse, the last that did is analysed.
        """
        self._known = {file: self._known.get(file, _Buffer()) for file in texts}
        unsaved = {}
        for file, text in texts.items():
            if self._is_unsaved(file, plain(text)):
                unsaved[file] = plain(text)
            else:
                self._known[file].stand_in = None
        self._session.set_private(bool(unsaved))
        for file, text in unsaved.items():
            if not _is_code(file) or self._parses(file, text):
                self._known[file].stand_in = text
        stand_ins = {file: self._known[file].stand_in for file in unsaved}
        return {file: text for file, text in stand_ins.items() if text is not None}

    def _is_unsaved(self, file: Path, text: str) -> bool:
        buffer = self._known[file]
        if text == saved_text(file):
            buffer.saved = text
            return False
        # An editor keeps a file open after a checkout or a rename has taken it away.
        return text != buffer.saved or file.exists()

    def _parses(self, file: Path, text: str) -> bool:
        try:
            return self._session.parses(file, decode_python(encode_python(text)))
        except SourceError:
            return False


def _is_code(file: Path) -> bool:
    return not file.name.endswith((*PIN_SUFFIXES, *SCHEMA_SUFFIXES, ".json"))
