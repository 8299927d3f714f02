"""Rule out files by the literal text that a regular expression cannot match without.

`re` tries most patterns at every offset, which is some twenty times slower than looking for a word.
So a search asks it only about the files that hold such words.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from importlib import import_module
from typing import Any, TypeAlias

Holding: TypeAlias = Callable[[bytes, bool, Collection[str]], Collection[str]]
"""Picks, among some files, those that hold a text. The flag says to ignore case."""
_Needs: TypeAlias = list["list[bytes | _Needs]"]
"""Every match holds something of each inner list: a text, or what another part needs."""

_MIN_LENGTH = 2
_MAX_SPELLINGS = 4
_REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")


def candidates(
    source: bytes, flags: int, files: Collection[str], holding: Holding
) -> Collection[str]:
    """Return the files in which a pattern may match."""
    needs, ignores_case = _parsed(source, flags)

    def meeting(need: bytes | _Needs, among: Collection[str]) -> Collection[str]:
        if isinstance(need, bytes):
            return holding(need, ignores_case, among)
        for choices in need:
            among = {file for each in choices for file in meeting(each, among)} if among else ()
        return among

    return meeting(needs, files)


@lru_cache(maxsize=512)
def _parsed(source: bytes, flags: int) -> tuple[_Needs, bool]:
    try:
        parsed = import_module("re._parser").parse(source, flags)
        return _needs(parsed), bool(parsed.state.flags & re.IGNORECASE)
    except (AttributeError, ImportError, TypeError, ValueError):
        # The parser is private to `re`. Should it change, searches only get slower.
        return [], False


def _needs(sequence: Sequence[tuple[Any, Any]]) -> _Needs:
    """The most telling first, since the others are looked for only where that was found."""
    found = [each for each in _parts(sequence) if _length(each) >= _MIN_LENGTH]
    return sorted(found, key=_length, reverse=True)


def _length(choices: Iterable[bytes | _Needs]) -> int:
    return min(
        len(each) if isinstance(each, bytes) else max(map(_length, each), default=0)
        for each in choices
    )


def _parts(sequence: Sequence[tuple[Any, Any]]) -> Iterator[list[bytes | _Needs]]:
    spellings = [b""]
    for operator, operand in sequence:
        letters = _letters(operator.name, operand)
        if not 0 < len(spellings) * len(letters) <= _MAX_SPELLINGS:
            yield [*spellings]
            spellings = [b""]
        if 0 < len(letters) <= _MAX_SPELLINGS:
            spellings = [each + bytes([letter]) for each in spellings for letter in letters]
        elif operator.name == "SUBPATTERN":
            _, added_flags, _, inner = operand
            yield from () if added_flags else _parts(inner)
        elif operator.name in _REPEATS:
            least, _, inner = operand
            yield from _parts(inner) if least else ()
        elif operator.name == "BRANCH":
            yield [_needs(branch) for branch in operand[1]]
    yield [*spellings]


def _letters(operator: str, operand: Any) -> list[int]:
    if operator == "IN" and all(kind.name == "LITERAL" for kind, _ in operand):
        return [letter for _, letter in operand]
    return [operand] if operator == "LITERAL" else []
