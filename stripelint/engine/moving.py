"""Moves the places in an analysis to where their code stands after an edit."""

import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

from stripelint.findings import Analysis, Position
from stripelint.syntax.shapes import Move

_BARE_LINE = re.compile(r"\blines? \d")


class _LostError(Exception):
    """It is not known where some line has gone."""


def moved(analysis: Analysis, moves: Mapping[str, Move]) -> Analysis | None:
    paths = "|".join(map(re.escape, moves)) or "(?!)"
    spelled = re.compile(rf"(?<![\w./-])({paths}):(\d+)")

    def line(path: str, old: int, column: int = 1) -> int:
        new = moves[path].line(old, column) if path in moves else old
        if new is None:
            raise _LostError
        return new

    def move(it: Any) -> Any:
        if type(it) is str:
            if _BARE_LINE.search(it):
                raise _LostError
            return spelled.sub(lambda found: f"{found[1]}:{line(found[1], int(found[2]))}", it)
        if type(it) is Position:
            return it._replace(line=line(*it))
        if type(it) is tuple:
            return tuple(map(move, it))
        if not is_dataclass(it) or isinstance(it, type):
            return it
        parts = {each.name: move(getattr(it, each.name)) for each in fields(it)}
        if "line" in parts:
            parts["line"] = line(parts["path"], parts["line"], parts.get("column", 1))
        return replace(it, **parts)

    try:
        result: Analysis = move(analysis)
    except _LostError:
        return None
    return result
