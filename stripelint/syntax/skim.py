"""Reads the words and strings of some code from its tokens, as lowering it would give them."""

from __future__ import annotations

import keyword
import re

from stripelint.syntax.builder import Vocabulary
from stripelint.syntax.lexicon import COMMENT, NAME_CHARACTER, STRING, brackets
from stripelint.syntax.literals import unescape

_PREFIX = rf"(?<!{NAME_CHARACTER})[rRbBuUfFtT]{{1,2}}"
_LITERAL = rf"(?:{_PREFIX})?(?:{STRING})"
_PIECE = re.compile(rf"{COMMENT}|({_PREFIX})?({STRING})")
# Each match is a stretch of plain code, and the comment or the adjacent strings that end it.
_STRETCH = re.compile(
    rf"""([^"'#]*+)(?:{COMMENT}|((?:{STRING})(?:(?:\s|\\\n|{COMMENT})*+{_LITERAL})*+)|\Z)"""
)
_TRAILING_PREFIX = re.compile(rf"{_PREFIX}\Z")
_WORD = re.compile(rf"(?:[0-9][0-9_]*+(?:\.(?=[eE][-+0-9]|[jJ]\b))?\w*+|({NAME_CHARACTER}++))")
_FIELD = re.compile(
    rf"""((?:[^{{}}]++|\{{\{{|\}}\}})*+)"""
    rf"""(?:\{{((?:[^"'#()\[\]{{}}!:]++|!=|{STRING}|{brackets(3)})++)(?:!\w)?(?::[^{{}}]*+)?\}}|\Z)"""
)
_KEYWORDS = frozenset(keyword.kwlist)


class IrregularError(Exception):
    """Only a parser can tell what the code says."""


def skim(code: str) -> tuple[Vocabulary, set[str]]:
    """Gives the vocabulary of `code`, and the keywords in it."""
    vocabulary = Vocabulary()
    _read(code, vocabulary)
    vocabulary.words.discard("")
    keywords = vocabulary.words & _KEYWORDS
    vocabulary.words -= keywords
    return vocabulary, keywords


def _read(code: str, vocabulary: Vocabulary) -> None:
    plain = []
    for stretch, strings in _STRETCH.findall(code):
        if strings:
            found = _TRAILING_PREFIX.search(stretch, len(stretch) - 2)
            prefix = found[0] if found else ""
            stretch = stretch.removesuffix(prefix)
            _read_strings(prefix + strings, vocabulary)
        plain.append(stretch)
    vocabulary.words.update(_WORD.findall(" ".join(plain)))


def _read_strings(adjacent: str, vocabulary: Vocabulary) -> None:
    run: list[str] = []
    for prefix, token in _PIECE.findall(adjacent):
        if not token:
            continue
        prefix = prefix.lower()
        width = 3 if token.startswith(token[0] * 3) else 1
        body = token[width:-width]
        if "f" not in prefix and "t" not in prefix:
            run.append(unescape(body, prefix))
            continue
        for text, expression in _fields(body):
            if text:
                run.append(unescape(text.replace("{{", "{").replace("}}", "}"), prefix))
            if expression:
                _end_run(run, vocabulary)
                _read(expression, vocabulary)
    _end_run(run, vocabulary)


def _fields(body: str) -> list[tuple[str, str]]:
    """Splits an f-string into its texts, each with the expression after it."""
    if "\\N" in body:
        raise IrregularError
    fields, offset = [], 0
    while offset < len(body):
        match = _FIELD.match(body, offset)
        if match is None:
            raise IrregularError
        fields.append((match[1], match[2]))
        offset = match.end()
    return fields


def _end_run(run: list[str], vocabulary: Vocabulary) -> None:
    if run:
        vocabulary.add_string("".join(run))
        run.clear()
