"""Find the unique keys that a schema declares, in SQL or in Prisma's language.

This reads tokens and not sqlglot's tree. Schemas are full of vendor types and clauses that a full
parser rejects, and one of those must not hide the key declared beside it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from stripelint.libraries.stores.sql_tokens import HOLE, identifier, split, tokens


@dataclass(frozen=True)
class TableKeys:
    """The sets of columns that are unique in a table. Names are in lower case."""

    table: str
    unique: tuple[frozenset[str], ...]
    created: bool
    """The text defines the whole table, so a key that is not listed is known to be missing."""


# A statement as a list of lower-case tokens, with a nested list for each pair of parentheses.
# Quoted names keep their quotes, so that a column named "unique" is not taken for the keyword.
Clause = list["str | Clause"]

# Most of a dump is rows, which are not worth tokenising.
_MAY_DECLARE = re.compile(
    r"(?:\s|--[^\n]*|/\*.*?\*/)*+(?!insert|copy).*?\b(?:table|unique)\b", re.IGNORECASE | re.DOTALL
)
_TABLE_CONSTRAINTS = ("primary", "unique")
_OTHER_CONSTRAINTS = ("check", "exclude", "foreign")
_NOISE = ("if", "not", "exists", "only", "column", "[", "]")
_MAX_NESTING = 50


def declared_keys(ddl: str) -> list[TableKeys]:
    """One entry for each table that the text creates or gives a unique key.

    Drops are ignored: a key that was ever declared is listed.
    """
    merged: dict[str, TableKeys] = {}
    for statement in _statements(ddl):
        for found in _declarations(statement, merged):
            known = merged.get(found.table, found)
            keys = tuple(dict.fromkeys(key for key in known.unique + found.unique if key))
            merged[found.table] = TableKeys(found.table, keys, known.created or found.created)
    return [each for each in merged.values() if each.table and (each.created or each.unique)]


def _statements(text: str, *, nested: bool = False) -> Iterator[Clause]:
    for source in filter(_MAY_DECLARE.match, split(text)):
        stack: list[Clause] = [[]]
        for kind, token in tokens(source):
            top = stack[-1]
            # Migrations add keys conditionally, in `DO $$ ... $$` and with `EXECUTE '...'`.
            if kind == "body" and not nested and stack[0][:1] == ["do"]:
                yield from _statements(token.split("$", 2)[2], nested=True)
            elif kind == "string" and top[-1:] == ["execute"]:
                yield from _statements(token[1:-1], nested=True)
            elif token == "(" and len(stack) < _MAX_NESTING:
                stack.append([])
                top.append(stack[-1])
            elif token == ")" and len(stack) > 1:
                stack.pop()
            elif kind != "space" and token.lower() not in _NOISE:
                top.append(token.lower())
        yield stack[0]


def _declarations(statement: Clause, earlier: Mapping[str, TableKeys]) -> Iterator[TableKeys]:
    for index, word in enumerate(statement):
        if word not in ("table", "index"):
            continue
        before = statement[max(0, index - 3) : index]
        rest = statement[index + 1 :]
        if word == "table" and "create" in before:
            yield _create_table(*_name(rest))
        elif word == "table" and before[-1:] == ["alter"]:
            table, actions = _name(rest)
            # SQLite cannot add a constraint, so migrations build a new table and rename it.
            if actions[:2] == ["rename", "to"] and table in earlier:
                yield replace(earlier[table], table=_name(actions[2:])[0])
            added = [action[1:] for action in _items(actions) if action[0] in ("add", "modify")]
            yield TableKeys(
                table, tuple(key for each in added for key in _keys(each)), created=False
            )
        elif word == "index" and "create" in before and "unique" in before and "on" in rest:
            table, rest = _name(rest[rest.index("on") + 1 :])
            yield TableKeys(table, (_columns(rest),), created=False)


def _create_table(table: str, rest: Clause) -> TableKeys:
    # `AS SELECT`, `LIKE`, `PARTITION OF` and holes take the definition from somewhere else.
    items = _items(rest[0]) if rest and isinstance(rest[0], list) else []
    complete = bool(items) and not any(item[0] == "like" or HOLE in item for item in items)
    return TableKeys(table, tuple(key for item in items for key in _keys(item)), complete)


def _keys(item: Clause) -> Iterator[frozenset[str]]:
    """The key that a column definition or a table constraint declares."""
    if item[:1] == ["constraint"]:
        item = item[1:] if item[1:2] in (["unique"], ["primary"]) else item[2:]
    if not item or item[0] in _OTHER_CONSTRAINTS:
        return
    if item[0] in _TABLE_CONSTRAINTS:
        yield _columns(item)
    elif isinstance(item[0], str) and ("unique" in item or ("primary", "key") in pairwise(item)):
        yield frozenset([identifier(item[0])]) - {""}


def _columns(clause: Clause) -> frozenset[str]:
    """The columns in the first parentheses."""
    group = next((part for part in clause if isinstance(part, list)), [])
    names = frozenset(map(_column, _items(group)))
    return frozenset() if "" in names else names


def _column(item: Clause) -> str:
    """The column of an index element: `email DESC`, `email(191)` or `lower(email)`."""
    for part in item[:2]:
        if isinstance(part, list) and part and not str(part[0]).isdigit():
            return _column(part)
    return identifier(item[0]) if isinstance(item[0], str) else ""


def _name(clause: Clause) -> tuple[str, Clause]:
    """A table's name without its schema, and what follows it."""
    while clause[1:2] == ["."]:
        clause = clause[2:]
    return identifier(clause[0]) if clause and isinstance(clause[0], str) else "", clause[1:]


def _items(clause: Clause) -> list[Clause]:
    items: list[Clause] = [[]]
    for part in clause:
        if part == ",":
            items.append([])
        else:
            items[-1].append(part)
    return [item for item in items if item]


_PRISMA_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*')
_PRISMA_MODEL = re.compile(r"^[ \t]*model\s+(\w+)\s*\{(.*?)^[ \t]*\}", re.MULTILINE | re.DOTALL)
_PRISMA_FIELD = re.compile(r"^[ \t]*(\w+)[ \t]+\w(.*)", re.MULTILINE)
_PRISMA_KEY = re.compile(r"@@(?:unique|id)\s*\([^\[\]]*\[([^\]]*)\]")
_PRISMA_MAP = r'map\(\s*(?:name:\s*)?"([^"]*)"'


def prisma_keys(schema: str) -> list[TableKeys]:
    """The keys of each model.

    Raw SQL uses the names given by `@map` and `@@map`, and the Prisma client the model's own, so a
    model that is mapped has an entry for each spelling: the database's first.
    """
    found: list[TableKeys] = []
    for model, body in _PRISMA_MODEL.findall(_PRISMA_COMMENT.sub(r"\1", schema)):
        fields = dict(_PRISMA_FIELD.findall(body))
        keys = [[name] for name, rest in fields.items() if re.search(r"@(?:id|unique)\b", rest)]
        for group in _PRISMA_KEY.findall(body):
            keys.append(re.findall(r"\w+", re.sub(r"\(.*?\)", "", group)))
        columns = {name: _mapped("@", rest) or name for name, rest in fields.items()}
        stored = [[columns.get(name, name) for name in key] for key in keys]
        spellings = [
            _prisma_table(_mapped("@@", body) or model, stored),
            _prisma_table(model, keys),
        ]
        found.extend(dict.fromkeys(spellings))
    return found


def _mapped(prefix: str, text: str) -> str | None:
    match = re.search(prefix + _PRISMA_MAP, text)
    return match[1] if match else None


def _prisma_table(name: str, keys: list[list[str]]) -> TableKeys:
    unique = tuple(frozenset(column.lower() for column in key) for key in keys)
    return TableKeys(name.lower(), unique, created=True)
