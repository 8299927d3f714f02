"""A change as a unified diff that is safe to print."""

import difflib
import re
from collections.abc import Collection

from stripelint.report.masking import Masker, mask_path
from stripelint.report.terminal import escape
from stripelint.syntax.secrets import conceal

# As `patch` counts lines. `str.splitlines` would also break at a form feed.
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# What a patch needs verbatim, and a terminal takes no harm from.
_KEPT = re.compile(r"(\t|\r?\n\Z|(?<=\A[-+])\ufeff)")


def unified(path: str, old: str, new: str, secrets: Collection[str]) -> str:
    """Return the changed lines alone.

    There is no context: any literal nearby may be a secret that only another file shows to be one.
    """
    masker = Masker(secrets)
    name = escape(mask_path(path))
    # `patch` ends a name at the first space, unless a tab follows it.
    name += "\t" if " " in name else ""
    old, new = conceal(old, secrets), conceal(new, secrets)
    _, _, *hunks = difflib.unified_diff(_LINE.findall(old), _LINE.findall(new), n=0)
    lines = [f"--- {name}\n", f"+++ {name}\n"]
    for line in hunks:
        shown = line if line.startswith("@@") else _printable(line[0] + masker.mask(line[1:]))
        lines.append(shown if line.endswith("\n") else f"{shown}\n\\ No newline at end of file\n")
    return "".join(lines)


def _printable(line: str) -> str:
    parts = _KEPT.split(line)
    return "".join(part if index % 2 else escape(part) for index, part in enumerate(parts))
