"""The tables on which a write sets off more than the write."""

from __future__ import annotations

import re
from collections.abc import Iterator

from stripelint.graph.steps import Effect, Resource
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.interpreter.machine import Machine
from stripelint.libraries.stores import schema, tables

_FLAGS = re.IGNORECASE | re.DOTALL
_NAME = r"""(?:[\w"`]+\.)?["`]?(\w+)["`]?"""
_MENTION = re.compile(rb"(?i)trigger\s[^;]{0,200}?\b(?:before|after|instead\s+of)\s+[iud]")
_TRIGGER = re.compile(
    rf"\btrigger\s[^;]{{0,200}}?\b(?:before|after|instead\s+of)\s+((?:insert|update|delete)\b"
    rf"[^;]{{0,500}}?)\bon\s+{_NAME}"
    rf"(?:[^;]*?\bexecute\s+(?:function|procedure)\s+{_NAME}|[^;]*?\bbegin\b(.*?)\bend\b)?",
    _FLAGS,
)
_FUNCTION = re.compile(
    rf"\bfunction\s+{_NAME}\s*\(\s*\)\s*returns\s+trigger\b[^$]*(\$\w*\$)(.*?)\2", _FLAGS
)
_STAMPS = re.compile(
    r"(?:(?:begin\b|end\b|return\s+new\b|--[^\n]*\n|[\s;]"
    r"|(?:new\.|update\s+\S+\s+set\s+)\S+?\s*:?=\s*"
    r"(?:now|current_timestamp|clock_timestamp|timezone|datetime)\b(?:\([^;=]*\))?"
    r"(?:\s+where\b[^;]*)?\s*;))++",
    _FLAGS,
)
"""A body that only notes when the row was changed."""
_VERBS = {Kind.INSERT: "insert", Kind.SET: "update", Kind.DELETE: "delete"}
_NOT_SQL = (tables.REDIS.name, tables.CACHE.name, tables.MEMORY.name, tables.FILE.name)


def is_fired_by(m: Machine, write: Effect) -> bool:
    """One that a later migration drops counts too, since most are then made again."""
    if write.kind not in _VERBS or write.store in _NOT_SQL or not write.resource.key:
        return False
    verbs = [_VERBS[write.kind], *(["update"] if write.conflict is Conflict.UPDATE else [])]
    # Django puts the name of the app before the model's.
    is_named = str.endswith if write.store == tables.DJANGO.name else str.__eq__
    found: list[tuple[str, str]] = m.memo("triggers", lambda: list(_triggers(m)), [])
    return any(
        is_named(table, write.resource.key) and any(verb in events for verb in verbs)
        for table, events in found
    )


def _triggers(m: Machine) -> Iterator[tuple[str, str]]:
    sources = schema.sources_of(m)
    paths = (*m.project.schemas, *m.project.matching(_MENTION))
    texts = [sources.text(path) for path in paths] if sources else []
    bodies: dict[str, list[str]] = {"moddatetime": [";"]}
    for name, _, body in (each for text in texts for each in _FUNCTION.findall(text)):
        bodies.setdefault(name.lower(), []).append(body)
    for events, table, function, own in (each for text in texts for each in _TRIGGER.findall(text)):
        if not all(map(_STAMPS.fullmatch, bodies.get(function.lower(), [own]))):
            yield Resource(table).key, events.lower()
