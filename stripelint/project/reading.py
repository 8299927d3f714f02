"""Read and decode files without trusting their type, size or encoding."""

import json
import os
import re
import stat
from importlib.util import decode_source
from io import BytesIO, TextIOWrapper
from pathlib import Path

MAX_FILE_SIZE = 2 * 1024 * 1024
MAX_DATA_SIZE = 64 * 1024 * 1024
"""For a lock file, a dump of a database or a notebook, of which little is code."""

# Without O_NONBLOCK, opening a pipe waits for a writer.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_CODING = re.compile(r"\A((?:.*\n)??[ \t\f]*#.*?coding)[:=]")
_SEARCH_WINDOW = 8 * 1024 * 1024
_SEARCH_OVERLAP = 64 * 1024


class SourceError(Exception):
    """A file cannot be read as text."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class TooLargeError(SourceError):
    """A file is readable, but past the size limit."""


def too_large(limit: int) -> TooLargeError:
    return TooLargeError(f"larger than {limit // 2**20} MB")


def read_bytes(path: str, limit: int = MAX_FILE_SIZE) -> bytes:
    try:
        descriptor = os.open(path, _OPEN_FLAGS)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise SourceError("not a regular file")
            if status.st_size > limit:
                raise too_large(limit)
            data = os.read(descriptor, status.st_size)
            while len(data) < status.st_size and (
                rest := os.read(descriptor, status.st_size - len(data))
            ):
                data += rest
            return data
        finally:
            os.close(descriptor)
    except OSError as error:
        raise SourceError(f"unreadable: {error.strerror}") from error


def search_large_file(path: str, pattern: re.Pattern[bytes]) -> bool:
    """Search a file of any size in bounded memory."""
    try:
        with Path(path).open("rb") as stream:
            tail = b""
            while chunk := stream.read(_SEARCH_WINDOW):
                if pattern.search(searchable(tail + chunk)):
                    return True
                tail = chunk[-_SEARCH_OVERLAP:]
    except OSError:
        # Unknown is not absent: the caller goes on to read the file, and reports the failure.
        return True
    return False


def searchable(data: bytes) -> bytes:
    """Return bytes in which ASCII words can be found, also if the file is in UTF-16 or UTF-32."""
    return data.replace(b"\0", b"")


def decode_python(data: bytes) -> str:
    """Decode as the interpreter does: UTF-8, unless one of the first two lines says otherwise."""
    if b"\0" in data:
        raise SourceError("UTF-16 or binary, which Python cannot run; save it as UTF-8")
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise SourceError(_why_undecodable(data)) from error


def _why_undecodable(data: bytes) -> str:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = len(data[: error.start + 1].splitlines())
        return f"line {line} is not valid UTF-8, nor in a known encoding that the file declares"
    return "it is not in a known encoding that it declares"


def encode_python(text: str) -> bytes:
    """Return bytes that decode to an editor's text, whichever encoding it declares."""
    return _CODING.sub(r"\1 ", text).encode(errors="surrogatepass")


def decode_other(data: bytes) -> str:
    """Decode a schema or a configuration file, in any form of Unicode."""
    # One accented letter in a comment must not hide a constraint or a pin.
    return TextIOWrapper(BytesIO(data), json.detect_encoding(data), errors="replace").read()
