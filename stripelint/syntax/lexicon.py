"""Pieces of regular expressions for Python's tokens, which the quick scanners share."""

_MAX_BRACKETS = 12

# `[0-9A-Za-z_]` and all beyond ASCII. Spelt as a range, that takes milliseconds to compile.
NAME_CHARACTER = r"[^\x00-/:-@\[-^`{-\x7f]"
COMMENT = r"\#[^\n]*+"

STRING = "|".join(
    rf"{q * 3}(?:[^{q}\\]++|\\[\s\S]|{q}(?!{q * 2}))*+{q * 3}"
    rf"|{q}(?!{q * 2})(?:[^{q}\\\n]++|\\[\s\S])*+{q}"
    for q in "\"'"
)


def brackets(depth: int) -> str:
    inner = f"|{brackets(depth - 1)}" if depth > 1 else ""
    return rf"""[(\[{{](?:[^"'#()\[\]{{}}]++|{STRING}|{COMMENT}{inner})*+[)\]}}]"""


CODE = rf"""(?:[^"'#()\[\]{{}}\\\n]++|{brackets(_MAX_BRACKETS)}|{STRING}|\\\n)*+"""
"""Matches a logical line, up to the comment at its end."""
