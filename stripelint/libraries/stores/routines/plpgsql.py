"""Finds a function in the project's SQL, and reads its body: PL/pgSQL, or plain SQL."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from stripelint.interpreter.machine import Machine
from stripelint.libraries.stores import schema
from stripelint.libraries.stores.migrations.ddl import forward_part
from stripelint.libraries.stores.routines.program import Line, Word, nested
from stripelint.libraries.stores.sql_tokens import split, tokens

_FLAGS = re.IGNORECASE | re.DOTALL
_CREATE = re.compile(
    r'create\s+(?:or\s+replace\s+)?(?:function|procedure)\s+(?:"?\w+"?\.)?"?(\w+)"?\s*\(', _FLAGS
)
_PARAMETER = re.compile(r'\s*(?:(?:in|inout|variadic)\s+)?"?(\w*)', _FLAGS)
_DECLARATION = re.compile(r"(\w+)\s.*?(?:(?::?=|\bdefault\b)(.*))?", _FLAGS)
_OPENINGS = (
    (re.compile(r"begin\b()", _FLAGS), Word.BEGIN),
    (re.compile(r"if\b(.*?)\bthen\b", _FLAGS), Word.IF),
    (re.compile(r"else?if\b(.*?)\bthen\b", _FLAGS), Word.ELSE_IF),
    (re.compile(r"else\b()", _FLAGS), Word.ELSE),
    (re.compile(r"exception\s+when\s+unique_violation\s+then\b()", _FLAGS), Word.ON_DUPLICATE),
)
"""What may stand before a statement with no semicolon between."""
_STATEMENTS = (
    (re.compile(r"end(?:\s+if)?()", _FLAGS), Word.END),
    (re.compile(r"(?:raise\s+(?:notice|log|info|debug|warning)\b.*|null|)()", _FLAGS), None),
    (re.compile(r"raise\b.*()", _FLAGS), Word.RAISE),
    (re.compile(r"return\s+query\s+(select\b.*)", _FLAGS), Word.DO),
    (re.compile(r"return\b(?!\s+(?:query|next)\b)(.*)", _FLAGS), Word.RETURN),
    (
        re.compile(
            r"((?:select|insert|update|delete|with|perform|lock|get)\b.*|[\w.]+\s*:?=.*)", _FLAGS
        ),
        Word.DO,
    ),
)


class Function(NamedTuple):
    parameters: tuple[str, ...]
    program: list[Line]


def find(m: Machine, name: str) -> Function | None:
    """Its last definition, if that can be read and calls no other function of the project."""
    defined: dict[str, str] = m.memo("functions", lambda: dict(_definitions(m)), {})
    if sources := schema.sources_of(m):
        m.run.files.update(each for each in _paths(m) if sources.mentions(each, [name.lower()]))
    definition = defined.get(name.lower(), "")
    is_alone = defined.keys().isdisjoint(re.findall(r"\b(\w++)\"?\s*\(", definition.lower()))
    return _read(definition) if definition and is_alone else None


def _paths(m: Machine) -> list[str]:
    sources = schema.sources_of(m)
    return [each for each in sources.in_order() if each.endswith(".sql")] if sources else []


def _definitions(m: Machine) -> Iterator[tuple[str, str]]:
    """Each name, with the text from its parameters on."""
    sources = schema.sources_of(m)
    for text in map(sources.text, _paths(m)) if sources else ():
        for statement in split(forward_part(text)) if _CREATE.search(text) else ():
            if _CREATE.search(statement) and (match := _CREATE.match(plain := _plain(statement))):
                yield match[1].lower(), plain[match.end() - 1 :]


def _plain(text: str) -> str:
    """Without its comments."""
    return "".join(each.text for each in tokens(text)).strip()


@lru_cache(maxsize=256)
def _read(definition: str) -> Function | None:
    bodies = [text.split("$", 2)[2] for kind, text in tokens(definition) if kind == "body"]
    if not bodies:
        return None
    statements = [_plain(each) for each in split(bodies[0].rsplit("$", 2)[0])]
    if re.search(r"""\blanguage\s+['"]?sql\b""", definition, _FLAGS):
        *others, last = [each for each in statements if each] or [""]
        lines = [*(Line(Word.DO, each) for each in others), Line(Word.RETURN, last)]
    else:
        lines = list(_lines(statements))
    listed = arguments(definition)
    names = (match[1].lower() for each in listed if (match := _PARAMETER.match(each)))
    program = nested(lines)
    return Function(tuple(each for each in names if each != "out"), program) if program else None


def arguments(text: str) -> list[str]:
    """What stands between the commas of the first parentheses."""
    found, depth = [""], 0
    for _, token in tokens(text):
        depth -= token == ")"
        if depth == 0 and token == ")":
            break
        if depth == 1 and token == ",":
            found.append("")
        elif depth:
            found[-1] += token
        depth += token == "("
    return [each.strip() for each in found if each.strip()]


def _lines(statements: list[str]) -> Iterator[Line]:
    is_declaring = False
    for statement in statements:
        text = statement
        while opening := _opening(text):
            is_declaring = False
            text = opening[1]
            yield opening[0]
        if text[:8].lower() == "declare ":
            is_declaring, text = True, text[8:]
        if is_declaring and (declared := _DECLARATION.fullmatch(text)):
            text = f"{declared[1]} := {declared[2] or 'null'}"
        matches = ((pattern.fullmatch(text), word) for pattern, word in _STATEMENTS)
        match, word = next((each for each in matches if each[0]), (None, Word.UNKNOWN))
        if word:
            yield Line(word, match[1].strip() if match else "")


def _opening(text: str) -> tuple[Line, str] | None:
    for pattern, word in _OPENINGS:
        if match := pattern.match(text):
            return Line(word, match[1].strip()), text[match.end() :].strip()
    return None
