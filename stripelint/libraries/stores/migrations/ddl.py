"""Find what SQL does to tables and their unique keys.

This reads tokens and not sqlglot's tree. Schemas are full of vendor types and clauses that a full
parser rejects, and one of those must not hide the key declared beside it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from stripelint.libraries.stores.migrations import changes as c
from stripelint.libraries.stores.sql_tokens import HOLE, identifier, split, tokens

# A statement as a list of lower-case tokens, with a nested list for each pair of parentheses.
# Quoted names keep their quotes, so that a column named "unique" is not taken for the keyword.
Clause = list["str | Clause"]

# Most of a dump is rows, which are not worth tokenising.
_MAY_CHANGE = re.compile(
    r"(?:\s|--[^\n]*|/\*.*?\*/)*+(?!insert|copy).*?\b(?:table|unique|index)\b",
    re.IGNORECASE | re.DOTALL,
)
# goose, sql-migrate, dbmate, node-pg-migrate, Play, MyBatis and tern keep both ways in one file.
_SECTION = re.compile(
    r"""^(?:--|\#\ ---)[ \t-]*(?:
        (?:\+goose\ +|\+migrate\ +|migrate:)(?P<way>up|down)\b.*
      | !?(?P<heading>up|down)(?:s|\ migration)?:?[ \t-]*
      | //\ ?@undo.* | create\ above\ /\ drop\ below.*
    )$""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_ABOUT_UNIQUE = re.compile(r"'u'|unique", re.IGNORECASE)
_PARTIAL_INDEX = re.compile(r"(?is)\bunique\s+index\b[^;']{0,999}?\)\s*where\b(.*)")
_NOT_PLAIN = re.compile(r"(?i)\bor\b|\bnot\b(?!\s+null)|<>|!=")
_EQUALS_TEXT = re.compile(
    r"""(?i)\b([a-z]\w*+)["`)]*+(?:::\w++)?\s*+(?:=|in\s*\()\s*+((?:'[^']*+'\s*+,?\s*+)++)"""
)
_TABLE_CONSTRAINTS = ("primary", "unique")
_OTHER_CONSTRAINTS = ("check", "exclude", "foreign")
_KEY_WORDS = ("constraint", "index", "key")
_NOISE = ("if", "not", "exists", "only", "column", "concurrently", "[", "]")
_MAX_NESTING = 50


def sql_changes(text: str) -> Iterator[c.Change]:
    """What the text does, in order."""
    return _script(forward_part(text))


def forward_part(text: str) -> str:
    """The text without the sections that undo the migration."""
    return "\n;".join(_sections(text))


def _sections(text: str) -> Iterator[str]:
    start: int | None = 0
    for mark in _SECTION.finditer(text):
        if start is not None:
            yield text[start : mark.start()]
        start = mark.end() if (mark["way"] or mark["heading"] or "").lower() == "up" else None
    if start is not None:
        yield text[start:]


def _script(text: str, *, nested: bool = False) -> Iterator[c.Change]:
    for source in filter(_MAY_CHANGE.match, split(text)):
        stack: list[Clause] = [[]]
        for kind, token in tokens(source):
            top = stack[-1]
            # Migrations change keys conditionally, in `DO $$ ... $$` and with `EXECUTE '...'`.
            if kind == "body" and not nested and stack[0][:1] == ["do"]:
                yield from _block(token.split("$", 2)[2])
            elif kind == "string" and (
                top[-1:] == ["execute"] or stack[0][-3:] == ["execute", "format", []]
            ):
                yield from _script(token[1:-1], nested=True)
            elif token == "(" and len(stack) < _MAX_NESTING:
                stack.append([])
                top.append(stack[-1])
            elif token == ")" and len(stack) > 1:
                stack.pop()
            elif kind != "space" and token.lower() not in _NOISE:
                top.append(token.lower())
        partial = _PARTIAL_INDEX.search(source)
        for change in _statement(stack[0]):
            if partial and isinstance(change, c.AddKey):
                yield replace(change, only=only_where(partial[1]))
            else:
                yield change


def only_where(condition: str) -> c.Only:
    """What a partial index asks of a row, as far as that is plain: `kind = 'refund' AND ...`."""
    if _NOT_PLAIN.search(condition):
        return ()
    return tuple(
        (column.lower(), frozenset(re.findall(r"'([^']*)'", texts.lower())))
        for column, texts in _EQUALS_TEXT.findall(condition)
    )


def _block(body: str) -> Iterator[c.Change]:
    # A block that looks up the name to drop is mostly after a check or a foreign key.
    is_about_keys = _ABOUT_UNIQUE.search(body)
    for change in _script(body, nested=True):
        if is_about_keys or not isinstance(change, c.DropKey) or change.name:
            yield change


def _statement(words: Clause) -> Iterator[c.Change]:
    at = next((index for index, word in enumerate(words) if word in ("table", "index")), 0)
    before, rest = words[max(0, at - 4) : at], words[at + 1 :]
    match words[max(0, at - 1) : at + 1]:
        case [_, "table"] if "create" in before:
            yield from _create_table(*_name(rest))
        case [_, "index"] if "create" in before and "unique" in before and "on" in rest:
            on = rest.index("on")
            table, after = _name(rest[on + 1 :])
            yield c.AddKey(table, _columns(after), _name(rest[:on])[0])
        case ["alter", "table"]:
            table, actions = _name(rest)
            for action in _items(actions):
                yield from _alter_table(table, action)
        case ["alter", "index"]:
            name, action = _name(rest)
            if action[:2] == ["rename", "to"]:
                yield c.RenameKey("", name, _name(action[2:])[0])
        # `ALTER PUBLICATION p DROP TABLE t` leaves the table.
        case ["drop", "table"] if "alter" not in before:
            yield from (c.DropTable(_name(item)[0]) for item in _items(rest))
        case ["drop", "index"]:
            for name, after in map(_name, _items(rest)):
                yield c.DropKey(_name(after[1:])[0] if after[:1] == ["on"] else "", name)
        case ["rename", "table"]:
            for table, after in map(_name, _items(rest)):
                yield c.RenameTable(table, _name(after[1:])[0])


def _create_table(table: str, rest: Clause) -> Iterator[c.Change]:
    # `AS SELECT`, `LIKE`, `PARTITION OF` and holes take the definition from somewhere else.
    items = _items(rest[0]) if rest and isinstance(rest[0], list) else []
    complete = bool(items) and not any(item[0] == "like" or HOLE in item for item in items)
    constants = frozenset(
        _name(item)[0]
        for item in items
        if any(word == "default" and str(after).startswith("'") for word, after in pairwise(item))
    )
    yield c.CreateTable(table, complete, constants)
    for item in items:
        yield from _keys(table, item)


def _alter_table(table: str, action: Clause) -> Iterator[c.Change]:
    match action:
        case ["add", "constraint", str(new), *_, "using", "index", str(old)]:
            yield c.RenameKey(table, _word(old), _word(new))
        case ["add" | "modify", *item]:
            yield from _keys(table, item)
        case ["change", str(old), str(new), *rest]:
            yield c.RenameColumn(table, _word(old), _word(new))
            yield from _keys(table, [new, *rest])
        case ["drop", "primary", "key", *_]:
            yield c.DropKey(table, c.PRIMARY)
        # A column may be called `key`, and the name of a constraint may be appended at run time.
        case ["drop", kind, *rest] if kind == "constraint" or (rest and kind in _KEY_WORDS):
            yield c.DropKey(table, _name(rest)[0])
        case ["drop", str(column)] | ["drop", str(column), "cascade" | "restrict"]:
            yield c.DropColumn(table, _word(column))
        case ["rename", kind, str(old), "to", str(new)] if kind in _KEY_WORDS:
            yield c.RenameKey(table, _word(old), _word(new))
        case ["rename", str(old), "to", str(new)]:
            yield c.RenameColumn(table, _word(old), _word(new))
        case ["rename", "to" | "as", *new] | ["rename", *new]:
            yield c.RenameTable(table, _name(new)[0])


def _keys(table: str, item: Clause) -> Iterator[c.AddKey]:
    """The keys that a column definition or a table constraint declares."""
    name = ""
    if item[:1] == ["constraint"]:
        is_named = item[1:2] not in (["unique"], ["primary"])
        name, item = _name(item[1:]) if is_named else ("", item[1:])
    if not item or item[0] in _OTHER_CONSTRAINTS:
        return
    if item[0] in _TABLE_CONSTRAINTS:
        match item:  # MySQL names the index.
            case ["unique", *_, str(index), list()] if index not in ("key", "index", "distinct"):
                name = _word(index)
        if columns := _columns(item):
            yield c.AddKey(table, columns, name, is_primary=item[0] == "primary")
    elif column := _name(item[:1])[0]:
        for at, (word, after) in enumerate(pairwise([*item, ""])):
            if word == "unique" or (word, after) == ("primary", "key"):
                name = _name(item[at - 1 :])[0] if at > 1 and item[at - 2] == "constraint" else ""
                yield c.AddKey(table, (column,), name, is_primary=word == "primary")


def _columns(clause: Clause) -> tuple[str, ...]:
    """The columns in the first parentheses."""
    group = next((part for part in clause if isinstance(part, list)), [])
    names = tuple(map(_column, _items(group)))
    return () if "" in names else names


def _column(item: Clause) -> str:
    """The column of an index element: `email DESC`, `email(191)` or `lower(email)`."""
    for part in item[:2]:
        if isinstance(part, list) and part and not str(part[0]).isdigit():
            return _column(part)
    return identifier(item[0]) if isinstance(item[0], str) else ""


def _name(clause: Clause) -> tuple[str, Clause]:
    """A name without its schema, and what follows it."""
    while clause[1:2] == ["."]:
        clause = clause[2:]
    return _word(clause[0]) if clause and isinstance(clause[0], str) else "", clause[1:]


def _word(token: str) -> str:
    """A name, or "" for a placeholder, as in `format('DROP INDEX %I', name)`."""
    return "" if token.startswith(("%", ":", "?")) else identifier(token)


def _items(clause: Clause) -> list[Clause]:
    items: list[Clause] = [[]]
    for part in clause:
        if part == ",":
            items.append([])
        else:
            items[-1].append(part)
    return [item for item in items if item]
