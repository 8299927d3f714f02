"""Split SQL of any dialect into statements and tokens, without parsing it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

HOLE = "__hole__"
"""Stands for a piece of an f-string whose text is not known."""

# A backslash escapes a quote in MySQL but not elsewhere, so `\'` ends the string where what follows
# looks like SQL again, as in `ESCAPE '\' AND`.
_STRING = r"'(?:[^'\\]++|''|\\\\|\\'(?![\s,);]|\Z)|\\)*+(?:'|\Z)"
_COMMENT = r"--[^\n]*|\#[ \t][^\n]*|/\*.*?(?:\*/|\Z)"
_QUOTED = r'"[^"]*+"|`[^`]*+`'
_BODY = r"(?<![\w$])\$(?P<tag>(?:[A-Za-z_]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z)"

# `? 'key'`, `?|` and `?&` are PostgreSQL's JSON operators; `::text` is a cast.
_PLACEHOLDER = r"%(?:\(\w+\))?[sdb](?![^\W_])|\?(?!\s*'|&|\|[^|])\d*|(?<![\w:@<\]])[:@$]\w+"

# The rows that follow `COPY ... FROM stdin` in a dump are not SQL.
_BOUNDARY = re.compile(
    rf"{_STRING}|{_COMMENT}|{_QUOTED}|{_BODY}|(?P<end>;(?:(?<=stdin;).*?(?:\n\\\.|\Z))?)", re.DOTALL
)

_TOKEN = re.compile(
    rf"""
      (?P<space>\s+|{_COMMENT})
    | (?P<string>{_STRING})
    | (?P<quoted>{_QUOTED})
    | (?P<body>{_BODY})
    | (?P<placeholder>{_PLACEHOLDER})
    | (?P<word>\w+)
    | (?P<field>\{{\w*\}})
    | (?P<symbol>%%|.)
    """,
    re.DOTALL | re.VERBOSE,
)


class Token(NamedTuple):
    """A piece of SQL. `kind` is the name of a group in `_TOKEN`."""

    kind: str
    text: str


def split(text: str) -> Iterator[str]:
    """The text between the semicolons that end statements."""
    start = 0
    for match in _BOUNDARY.finditer(text):
        if match["end"]:
            yield text[start : match.start()]
            start = match.end()
    yield text[start:]


def tokens(text: str) -> Iterator[Token]:
    """Every token, with a single blank for each comment or run of white space."""
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup or "symbol"
        # `{table}` is for `str.format` or `psycopg.sql.SQL` to fill; `${n}` numbers a placeholder.
        if kind == "field" or (kind == "placeholder" and HOLE in match[0]):
            yield Token("word", HOLE)
        else:
            yield Token(kind, " " if kind == "space" else match[0])


def identifier(text: str) -> str:
    """A name in lower case and without quotes, or "" if part of it is not known."""
    return "" if HOLE in text else text.strip('"`').lower()
