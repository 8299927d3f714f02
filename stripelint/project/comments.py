"""Takes the comments and docstrings out of source, so that no search is swayed by them."""

import re

_QUOTES = (b'"', b"'")
_TRIPLE = b"|".join(
    rb"%b(?:[^%b\\]++|\\.|%b(?!%b))*+%b" % (q * 3, q, q, q * 2, q * 3) for q in _QUOTES
)
_SINGLE = b"|".join(rb"%b(?:[^%b\\\n]++|\\.)*+%b" % (q, q, q) for q in _QUOTES)
_DOCSTRING = (
    rb"(?:\A|:(?=[ \t]*+[#\r\n]))(?:\s|#[^\n]*+)*+[rRuU]?(?:%b)(?=[ \t]*+(?:[#\r\n]|\Z))" % _TRIPLE
)
_PIECE = re.compile(rb"(%b|#[^\r\n]*+)|%b|%b" % (_DOCSTRING, _TRIPLE, _SINGLE), re.DOTALL)


def without_comments(data: bytes) -> bytes:
    """Every line keeps its number."""
    return _PIECE.sub(_blanked, data)


def _blanked(piece: re.Match[bytes]) -> bytes:
    said = piece[1]
    return piece[0] if said is None else b":" * said.startswith(b":") + b"\n" * said.count(b"\n")


def is_plainly_code(data: bytes, offset: int) -> bool:
    """A quick way to tell that a place is in no comment and no docstring. It may say no to code."""
    is_commented = data.find(b"#", data.rfind(b"\n", 0, offset) + 1, offset) >= 0
    return not (
        is_commented or data.count(b'"""', 0, offset) % 2 or data.count(b"'''", 0, offset) % 2
    )
