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
_CODE = rb"""(?:[^:#"']++|(?!%b):|%b|%b|["'])*+""" % (_DOCSTRING, _TRIPLE, _SINGLE)
# Each match is a stretch of code, and what is said after it.
_STRETCH = re.compile(
    rb"((?=%b)|%b)(%b|#[^\r\n]*+|\Z)" % (_DOCSTRING, _CODE, _DOCSTRING), re.DOTALL
)


def without_comments(data: bytes) -> bytes:
    """Every line keeps its number."""
    return b"".join(
        code + b":" * said.startswith(b":") + b"\n" * said.count(b"\n")
        for code, said in _STRETCH.findall(data)
    )


def is_plainly_code(data: bytes, offset: int) -> bool:
    """A quick way to tell that a place is in no comment and no docstring. It may say no to code."""
    is_commented = data.find(b"#", data.rfind(b"\n", 0, offset) + 1, offset) >= 0
    return not (
        is_commented or data.count(b'"""', 0, offset) % 2 or data.count(b"'''", 0, offset) % 2
    )
