"""Python that is not in a `.py` file: scripts without that suffix, and notebooks."""

import json
import os
import re

from stripelint.project.paths import basename
from stripelint.project.reading import SourceError, read_bytes

NOTEBOOK = ".ipynb"

_ALWAYS = (".pyw", ".wsgi")
_SHEBANG = re.compile(rb"(?:\xef\xbb\xbf)?#!.*\b(?:python|pypy|uv run)")
_IMPORT = re.compile(rb"^(?:import [\w., ]+|from [\w.]+ import .+?)\r?$", re.MULTILINE)
_MAGIC = re.compile(r"(\s*)[%!](?!=)[A-Za-z]")
# Other cell magics, such as `%%bash` and `%%sql`, hold another language.
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!time|capture|prun)")


def is_python(path: str, *, is_named: bool) -> bool:
    """Whether a file without `.py` is to be read as Python."""
    if path.endswith(_ALWAYS) or (is_named and path.endswith(NOTEBOOK)):
        return True
    has_suffix = "." in basename(path)
    # Opening every file would take longer than the walk, and what is deployed can be executed.
    if not is_named and (has_suffix or not os.access(path, os.X_OK)):
        return False
    try:
        data = read_bytes(path)
    except SourceError:
        return False
    if data.startswith(b"#!") or has_suffix or not is_named:
        return _SHEBANG.match(data) is not None
    return _IMPORT.search(data) is not None


def notebook_code(data: bytes) -> bytes:
    """Return a notebook's code, with each line where the notebook's own text has it.

    That is possible when each line of code has a line of JSON, as Jupyter writes it. Otherwise the
    cells follow one another.
    """
    try:
        cells = [
            ("".join(cell["source"]).splitlines(), cell["cell_type"] == "code")
            for cell in json.loads(data)["cells"]
        ]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise SourceError("not a notebook in Jupyter's format") from error
    starts = [number for number, row in enumerate(data.split(b"\n"), 1) if b'"source": [' in row]
    if len(starts) != len(cells):
        starts = [0] * len(cells)
    code: list[str] = []
    for start, (lines, is_code) in zip(starts, cells, strict=True):
        if is_code and lines and not _OTHER_LANGUAGE.match(lines[0]):
            code += [""] * (start - len(code))
            code += map(_without_magic, lines)
    return "\n".join([*code, ""]).encode(errors="replace")


def _without_magic(line: str) -> str:
    magic = _MAGIC.match(line.replace("%%", "%", 1))
    return f"{magic[1]}pass" if magic else line
