"""Conditions that are written as text: DynamoDB's expressions, and PostgREST's filters."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from stripelint.graph import conditions
from stripelint.graph.conditions import UNREAD, Condition
from stripelint.graph.steps import Filter
from stripelint.graph.values import (
    FALSE,
    NONE,
    TRUE,
    UNKNOWN,
    Const,
    Seq,
    Setting,
    Term,
    Value,
    text_of,
)
from stripelint.interpreter import operators

HOLE = re.compile(r"\0(\d+)\0")
POSTGREST_OPERATORS = {"eq": "==", "is": "==", "neq": "!=", "in": "in"}
POSTGREST_OPERATORS |= {"lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_WORDS = {"true": TRUE, "false": FALSE, "null": NONE}
_MAX_NESTING = 40


def _split(text: str, separator: str) -> list[str]:
    """The parts between the separators that stand outside all brackets."""
    parts, depth, start = [], 0, 0
    for match in re.finditer(rf"[()]|{separator}", text, re.IGNORECASE):
        depth += (match[0] == "(") - (match[0] == ")")
        if depth == 0 and match[0] != ")":
            parts.append(text[start : match.start()])
            start = match.end()
    return [*parts, text[start:]]


def _all(parts: list[str], read: Callable[[str], Condition[Filter]]) -> Condition[Filter]:
    return tuple(clause for part in parts for clause in read(part))


def dynamodb(text: str, given: Mapping[str, Value]) -> Condition[Filter]:
    """`given` holds what the placeholders stand for."""

    def test(name: str, op: str, value: Value) -> Condition[Filter]:
        return (Filter(text_of(given.get(name)) or name, op, value),)

    def read(part: str) -> Condition[Filter]:
        part = part.strip()
        if len(options := _split(part, r"\bOR\b")) > 1:
            return conditions.any_of(map(read, options))
        if len(parts := _split(part, r"\bAND\b")) > 1:
            return _all(parts, read)
        if match := re.match(r"(?i)NOT\b", part):
            return conditions.negated(read(part[match.end() :]), Filter.opposite)
        if part.startswith("(") and part.endswith(")"):
            return read(part[1:-1])
        if match := re.fullmatch(r"([#\w.]+)\s*(<>|<=|>=|=|<|>)\s*(:\w+)", part):
            op = {"=": "==", "<>": "!="}.get(match[2], match[2])
            return test(match[1], op, given.get(match[3], UNKNOWN))
        if match := re.fullmatch(r"attribute_(not_)?exists\s*\(\s*([#\w.]+)\s*\)", part):
            return test(match[2], "==" if match[1] else "!=", NONE)
        if match := re.fullmatch(r"(?i)([#\w.]+)\s+IN\s*\(([^)]*)\)", part):
            listed = (given.get(each.strip(), UNKNOWN) for each in match[2].split(","))
            return test(match[1], "in", Seq(tuple(listed)))
        if match := re.fullmatch(r"contains\s*\(\s*([#\w.]+)\s*,\s*(:\w+)\s*\)", part):
            return test(match[1], "==", given.get(match[2], UNKNOWN))
        return (UNREAD,)

    if len(re.findall(r"(?i)\(|\bNOT\b", text)) > _MAX_NESTING:
        return (UNREAD,)
    between = r"(?i)(?<![#\w.])([#\w.]+)\s+BETWEEN\s+(:\w+)\s+AND\s+(:\w+)"
    return read(re.sub(between, r"(\1 >= \2 AND \1 <= \3)", text))


def postgrest(name: str, test: str, holes: list[Value]) -> Condition[Filter]:
    """One parameter of a URL: `status=not.eq.paid`, or `or=(n.lt.1,and(a.eq.1,b.is.null))`."""

    def read(part: str) -> Condition[Filter]:
        match = re.fullmatch(r"\s*((?:not\.)?(?:or|and))(\(.*\))\s*", part, re.DOTALL)
        column, rest = match.groups() if match else part.strip().partition(".")[::2]
        return postgrest(column, rest, holes)

    if name.startswith("not.") or test.startswith("not."):
        inner = postgrest(name.removeprefix("not."), test.removeprefix("not."), holes)
        return conditions.negated(inner, Filter.opposite)
    op, _, operand = test.partition(".")
    if name in ("or", "and") and test.startswith("(") and test.count("(") <= _MAX_NESTING:
        parts = _split(test[1:-1], ",")
        return conditions.any_of(map(read, parts)) if name == "or" else _all(parts, read)
    if HOLE.search(name) or name in ("or", "and"):
        return (Filter("", "?", filled(name + test, holes)),)
    if op not in POSTGREST_OPERATORS:
        return (UNREAD,)
    listed = Seq(tuple(filled(each, holes) for each in operand.strip("()").split(",")))
    value = listed if op == "in" else filled(operand, holes)
    return (Filter(name, POSTGREST_OPERATORS[op], value),)


def spelled(value: Value, holes: list[Value]) -> str:
    """A text, with a number for each part that is not known."""
    if isinstance(value, Term) and value.op == "text":
        return "".join(spelled(part, holes) for part in value.args)
    if (text := text_of(value.default if isinstance(value, Setting) else value)) is not None:
        return text.replace("\0", "")
    holes.append(value)
    return f"\0{len(holes) - 1}\0"


def filled(text: str, holes: list[Value]) -> Value:
    pieces = enumerate(HOLE.split(text))
    parts = [holes[int(each)] if n % 2 else Const(each) for n, each in pieces if each]
    return _WORDS.get(text) or (parts[0] if len(parts) == 1 else operators.text(parts))
