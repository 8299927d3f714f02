"""Lays the generated tables out as JSON."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any


def by_owner(rows: dict[str, str]) -> dict[str, dict[str, str]]:
    """`{"a.b": "x", "a.c": "x"}` as `{"a": {"x": "b c"}}`, which is a fraction of the size."""
    found: dict[str, dict[str, str]] = {}
    for name, value in sorted(rows.items()):
        owner, _, member = name.rpartition(".")
        row = found.setdefault(owner, {})
        row[value] = f"{row[value]} {member}" if value in row else member
    return found


def _render(data: dict[str, Any]) -> str:
    """JSON with one sorted row to a line, so that a diff reads as a changelog."""
    sections = []
    for title, table in sorted(data.items()):
        if isinstance(table, dict):
            rows = [f"{json.dumps(key)}: {json.dumps(table[key])}" for key in sorted(table)]
            brackets = "{}"
        else:
            rows, brackets = [json.dumps(row) for row in table], "[]"
        sections.append(f'"{title}": {brackets[0]}\n' + ",\n".join(rows) + f"\n{brackets[1]}")
    return "{\n" + ",\n".join(sections) + "\n}\n"


def write(file: Path, data: dict[str, Any]) -> None:
    file.write_text(_render(data), encoding="utf-8", newline="\n")
