"""Indexes that code makes and drops outside a migration, as it does in MongoDB."""

from __future__ import annotations

import math
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from stripelint.graph.steps import Resource
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import code_of, instructions, spellings
from stripelint.syntax import ir

_MAKING = ("create_index", "create_unique_constraint", "IndexModel", "ensure_index")
CALLS = (*_MAKING, "drop_index")
MAY_MATTER = re.compile(
    rb"create_unique_constraint|drop_index|unique\s*=\s*True|expireAfterSeconds"
)
_DOWN = re.compile(r"down|rollback|revert|backward|undo")
_DATABASE = re.compile(r"(?i)(.*_)?(db|database)")


class Index(NamedTuple):
    columns: frozenset[str]
    is_unique: bool
    lifetime: float | None
    """For how many seconds after the time in its column a document is kept."""


def replay(m: Machine, path: str, resource: Resource, indexes: dict[str, Index]) -> bool:
    """Change `indexes`, which go by their names, as a file does.

    Says whether the outcome is sure: what a script drops, another file may make again at the next
    start.
    """
    module = m.program.module(path)
    functions = (each.function for each in m.program.definitions(path))
    bodies = [each.body for each in functions if not _DOWN.match(each.name)]
    bodies += [code_of(module)] if module else []
    bodies += [code_of(c) for body in bodies[-1:] for c in _classes(body, resource)]
    earlier = set(indexes.values())
    for call in (n for body in bodies for n in instructions(body) if isinstance(n, ir.Call)):
        method = next(spellings(call.callee), "")
        if method not in CALLS or _collection(call) not in ("", resource.key):
            continue
        given = {each.name: each.value for each in call.keywords}
        listed = (arg for arg in reversed(call.args) if isinstance(arg, ir.Seq | ir.Const))
        columns = list(_strings(next(listed, None)))
        usual = "_".join(f"{each}_1" for each in columns)
        if method != "drop_index":
            is_unique = getattr(given.get("unique"), "value", None) is True
            indexes[next(_strings(given.get("name")), usual)] = Index(
                frozenset(columns),
                is_unique or method == "create_unique_constraint",
                _number(given.get("expireAfterSeconds")),
            )
        elif columns:
            for name in (columns[0].replace("_-1", "_1"), usual):
                indexes.pop(name, None)
    is_numbered = posixpath.basename(path)[:1].isdigit()
    return is_numbered or {each for each in earlier if each.is_unique} <= set(indexes.values())


def _collection(call: ir.Call) -> str:
    """That of `db.orders.create_index` and `db["orders"].create_index`. Others may be any."""
    owner = call.callee.value if isinstance(call.callee, ir.Attr) else None
    if not isinstance(owner, ir.Attr | ir.Index):
        return ""
    name = owner.name if isinstance(owner, ir.Attr) else next(_strings(owner.index), "")
    return Resource(name).key if _DATABASE.fullmatch(next(spellings(owner.value), "")) else ""


def _classes(body: list[ir.Instruction], resource: Resource) -> Iterator[ir.Class]:
    """Those at any depth, but for the models of other collections."""
    for node in body:
        if not isinstance(node, ir.Class):
            continue
        names = (node.name, *(() if resource.model else spellings(node.body)))
        if resource.label in names or "Document" not in spellings(node.bases):
            yield node
            yield from _classes(code_of(node), resource)


def _strings(node: ir.Expr | None) -> Iterator[str]:
    if isinstance(node, ir.Const) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ir.Seq):
        for item in node.items:
            yield from _strings(item)


def _number(node: ir.Expr | None) -> float | None:
    if isinstance(node, ir.BinOp) and node.op == "*":
        return math.prod(_number(each) or 0 for each in (node.left, node.right)) or None
    return node.value if isinstance(node, ir.Const) and isinstance(node.value, int) else None
