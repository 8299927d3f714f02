"""The tables and unique keys of a Prisma schema."""

import re
from collections.abc import Iterator

from stripelint.libraries.stores.migrations.changes import AddKey, Change, CreateTable

_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*')
_MODEL = re.compile(r"^[ \t]*model\s+(\w+)\s*\{(.*?)^[ \t]*\}", re.MULTILINE | re.DOTALL)
_FIELD = re.compile(r"^[ \t]*(\w+)[ \t]+\w(.*)", re.MULTILINE)
_KEY = re.compile(r"@@(?:unique|id)\s*\([^\[\]]*\[([^\]]*)\]")
_MAP = r'map\(\s*(?:name:\s*)?"([^"]*)"'


def prisma_changes(schema: str) -> Iterator[Change]:
    """The keys of each model.

    Raw SQL uses the names given by `@map` and `@@map`, and the Prisma client the model's own, so a
    model that is mapped has a table for each spelling.
    """
    for model, body in _MODEL.findall(_COMMENT.sub(r"\1", schema)):
        fields = dict(_FIELD.findall(body))
        keys = [[name] for name, rest in fields.items() if re.search(r"@(?:id|unique)\b", rest)]
        for group in _KEY.findall(body):
            keys.append(re.findall(r"\w+", re.sub(r"\(.*?\)", "", group)))
        columns = {name: _mapped("@", rest) or name for name, rest in fields.items()}
        stored = [[columns.get(name, name) for name in key] for key in keys]
        yield from _table(_mapped("@@", body) or model, stored)
        yield from _table(model, keys)


def _mapped(prefix: str, text: str) -> str | None:
    match = re.search(prefix + _MAP, text)
    return match[1] if match else None


def _table(name: str, keys: list[list[str]]) -> Iterator[Change]:
    yield CreateTable(name.lower())
    for key in keys:
        yield AddKey(name.lower(), tuple(column.lower() for column in key))
