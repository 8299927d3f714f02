"""Summarise the SQL that a project runs, for SQLite, PostgreSQL and MySQL.

Placeholders and dialect quirks are rewritten to one form first, since the driver is rarely known.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import count

from stripelint.libraries.stores.sql_summary import OnConflict, Predicate, Statement, Term, Verb
from stripelint.libraries.stores.sql_tokens import HOLE, Token, identifier, split, tokens

__all__ = [
    "HOLE",
    "Predicate",
    "Statement",
    "Term",
    "looks_like_sql",
    "statements",
]

_FLAGS = re.IGNORECASE | re.DOTALL | re.VERBOSE
_TABLE = r"""(?:[\w"`{}]+\.)*+(?P<table>[\w"`{}]+)"""

# Each verb needs the grammar that follows it, or "Update failed" and "Select a plan" would match.
_SQL = re.compile(
    r"""(?:\s|\(|--[^\n]*|/\*.*?\*/)*+(?:
        select\s(?:.*?\sfrom\s|\s*(?:[\w.]+\(|exists\b|\d+\s*;?\s*$))
      | (?:insert|replace|merge)\s+(?:\w+\s+){0,2}into\s
      | update\s+(?:\S+\s+){1,3}(?:set|join)\s
      | delete\s+from\s
      | with\s+(?:recursive\s+)?[^\s(]++\s*+(?:\([^()]*\)\s*)?as\b\s*+(?:\w++\s*+){0,2}\(
      | create\s+(?:\w+\s+)?(?:table|index)\s
      | (?:alter|drop|lock)\s+tables?\s
      | set\s+(?:local\s+)?[\w.]+\s*(?:=|to\s) | set\s+(?:transaction|session)\s
      | (?:(?:release\s+|rollback\s+to\s+)?savepoint|rollback\s+to)\s+\w+\s*;?\s*$
      | call\s+[\w.]+\s*\(
      | do\s+\$ | pragma\s+\w+\s*=
      | (?:begin|start\s+transaction|commit|rollback)
        (?:\s+(?:immediate|exclusive|deferred|transaction|work))*(?:\s*(?:;|$)|\s+isolation\s)
    )""",
    _FLAGS,
)

# "Select a plan from the list" is valid SQL, but nobody capitalises SQL like that.
_SENTENCE = re.compile(r"\s*[A-Z][a-z]+\b[^=*(_]*+\Z")

# How a statement begins, which is all there is to go by when it cannot be parsed.
_OPENINGS: tuple[tuple[Verb, re.Pattern[str]], ...] = (
    ("lock", re.compile(r"begin\s+(?:immediate|exclusive)\b", _FLAGS)),
    ("lock", re.compile(rf"lock\s+(?:tables?\s+)?(?:only\s+)?{_TABLE}", _FLAGS)),
    ("begin", re.compile(r"begin\b|start\s+transaction\b", _FLAGS)),
    ("commit", re.compile(r"commit\b|end(?:\s+transaction)?$", _FLAGS)),
    # Rolling back to a savepoint leaves the transaction open.
    ("rollback", re.compile(r"rollback\b(?!.*\bto\b)", _FLAGS)),
    ("insert", re.compile(rf"(?:insert|merge)\s+(?:\w+\s+){{0,2}}into\s+{_TABLE}", _FLAGS)),
    ("update", re.compile(rf"update\s+(?:(?:or\s+\w+|only|ignore)\s+)?{_TABLE}", _FLAGS)),
    ("delete", re.compile(rf"delete\b.*?\bfrom\s+(?:only\s+)?{_TABLE}", _FLAGS)),
    ("select", re.compile(rf"[(\s]*select\b(?:.*?\bfrom\s+{_TABLE})?", _FLAGS)),
)

_CONFLICTS: tuple[tuple[OnConflict, re.Pattern[str]], ...] = (
    ("update", re.compile(r"\b(?:or\s+replace|(?:do|key|then)\s+update)\b", _FLAGS)),
    ("ignore", re.compile(r"\b(?:ignore\s+into|do\s+nothing|not\s+(?:exists|matched))\b", _FLAGS)),
)

_PYFORMAT = re.compile(r"(?<!%)%(?:\(\w+\))?s\b")

# A hole that follows a complete operand stands for whole clauses: `WHERE id = ? {and_unpaid}`.
_CLAUSE_HOLE = re.compile(
    rf"""(?P<before>[')]|:\w++|\b(?:\d+|null|true|false|insert|{HOLE})
        |\b(?:from|join)\s+[\w."]++)\s*{HOLE}\b""",
    _FLAGS,
)

# Text that can be dropped or respelled to suit the parser, with no change to the summary.
_RESPELLINGS = (
    (re.compile(r"^replace\s+into\b", _FLAGS), "INSERT OR REPLACE INTO"),
    (re.compile(r"^update\s+(?:or\s+\w+|ignore)\b", _FLAGS), "UPDATE"),
    (re.compile(r"(?<=\bvalues)\s+:p_\w+", _FLAGS), f" ({HOLE})"),  # `execute_values`
    (re.compile(r"\binterval\s*(?=__text__)", _FLAGS), ""),
    (re.compile(r"\block\s+in\s+share\s+mode\b", _FLAGS), "FOR SHARE"),
)


def looks_like_sql(text: str) -> bool:
    """Whether text begins as a statement does. Cheap enough to ask of every string."""
    return _SQL.match(text) is not None and _SENTENCE.match(text) is None


@lru_cache(maxsize=4096)
def statements(text: str) -> tuple[Statement, ...]:
    """The statements in a text, and the writes in their WITH clauses, in order. Never raises."""
    positions = count()
    found: list[Statement] = []
    for source in split(text):
        if sql := _normalise(list(tokens(source)), positions):
            found.extend(_summarise(sql))
    return tuple(found)


def _summarise(sql: str) -> list[Statement]:
    outline = _outline(sql)
    if outline.partial:
        # Importing sqlglot takes longer than analysing a small project.
        from stripelint.libraries.stores.sql_parser import parse

        trimmed = sql
        while (shorter := _CLAUSE_HOLE.sub(r"\g<before> ", trimmed)) != trimmed:
            trimmed = shorter
        if parsed := parse(trimmed):
            return parsed if trimmed == sql else [replace(each, partial=True) for each in parsed]
    return [outline]


def _outline(sql: str) -> Statement:
    """What can be told without parsing. It is `partial` if parsing would tell more."""
    for verb, opening in _OPENINGS:
        if match := opening.match(sql):
            conflicts = (kind for kind, clause in _CONFLICTS if clause.search(sql))
            return Statement(
                verb,
                identifier(match.groupdict().get("table") or ""),
                on_conflict=next(conflicts, "error") if verb == "insert" else "error",
                locks=re.search(r"\bfor\s+update\b", sql, _FLAGS) is not None,
                partial=verb in ("select", "insert", "update", "delete"),
            )
    return Statement("other", partial=sql.lower().startswith(("with", "call", HOLE)))


def _normalise(source: list[Token], positions: Iterator[int]) -> str:
    """PostgreSQL-like text in which each placeholder is `:p_<name or position>`."""
    styles = {text[0] for kind, text in source if kind == "placeholder"}
    pieces = []
    for kind, text in source:
        if kind == "placeholder":
            # Beside placeholders of another style, `?` is PostgreSQL's JSON operator.
            is_operator = text == "?" and styles & {"%", "$", ":"}
            pieces.append(text if is_operator else _placeholder(text, positions))
        elif kind == "string":
            pieces.append(_string(text, positions, interpolated="%" in styles))
        elif kind == "quoted":
            pieces.append(f'"{text[1:-1]}"')
        else:
            pieces.append("%" if text == "%%" else text)
    sql = "".join(pieces).strip()
    for pattern, spelling in _RESPELLINGS:
        sql = pattern.sub(spelling, sql)
    return sql


def _placeholder(text: str, positions: Iterator[int]) -> str:
    name = text[2:-2] if text.startswith("%") else text[1:]
    if not name:
        name = str(next(positions))
    elif re.fullmatch(r"[1-9][0-9]{0,4}", name):
        name = str(int(name) - 1)
    return f" :p_{name} "


def _string(text: str, positions: Iterator[int], *, interpolated: bool) -> str:
    """psycopg2 and PyMySQL fill placeholders inside quotes too: `INTERVAL '%s days'`."""
    inside = _PYFORMAT.findall(text) if interpolated else []
    if inside or HOLE in text:
        return f"__text__({', '.join(_placeholder(each, positions) for each in inside)})"
    return "'" + re.sub(r"\\(['\\])", lambda m: "''" if m[1] == "'" else m[0], text[1:-1]) + "'"
