"""The calls that a migration written in Python makes, with the arguments that are plain to see.

A migration is a script of literals, so it is read straight through: each branch once, and each loop
over a literal list in full.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from stripelint.interpreter.program import code_of
from stripelint.libraries.stores.migrations.changes import Change
from stripelint.libraries.stores.migrations.ddl import sql_changes
from stripelint.libraries.stores.sql_tokens import HOLE
from stripelint.syntax import ir

# These give back their text: `op.f(name)`, `sa.text(sql)`, `dedent(sql)`.
_WRAPPERS = frozenset(("f", "conv", "text", "DDL", "dedent", "str"))
_LOGGERS = frozenset(("print", "debug", "info", "warning", "error", "write"))
_MAX_DEPTH = 8
_MAX_STEPS = 100_000
_MAX_TEXT = 1_000_000


@dataclass(frozen=True, eq=False, slots=True)
class Call:
    """A call to a library, and so also what it returned."""

    name: str
    receiver: Value
    args: list[Value]
    keywords: dict[str, Value]

    def argument(self, position: int | None, keyword: str) -> Value:
        if position is not None and position < len(self.args):
            return self.args[position]
        return self.keywords.get(keyword)

    def word(self, position: int | None, keyword: str) -> str:
        return word(self.argument(position, keyword))


Value: TypeAlias = "str | bool | list[Value] | dict[str, Value] | Call | ir.Function | None"
"""`None` is also what is not known."""


def word(value: Value) -> str:
    """A name in lower case, or "" if it is not known."""
    return value.lower() if isinstance(value, str) and HOLE not in value else ""


def items(value: Value) -> list[Value]:
    return value if isinstance(value, list) else [] if value is None else [value]


def words(value: Value) -> tuple[str, ...]:
    """Some names, or none if one is not known."""
    found = tuple(map(word, items(value)))
    return found if all(found) else ()


def executed(call: Call) -> Iterator[Change]:
    """What a call does if it runs SQL, through `op`, a cursor or a helper from elsewhere."""
    if call.name not in _LOGGERS:
        for text in (*call.args, *call.keywords.values()):
            yield from sql_changes(text) if isinstance(text, str) else ()


@dataclass(slots=True)
class Script:
    names: dict[str, Value] = field(default_factory=dict)
    """Those of the module and, as `Class.name`, of its classes."""
    _calls: list[Call] = field(default_factory=list)
    _steps: int = 0

    @classmethod
    def of(cls, module: ir.Module) -> Script:
        script = cls()
        script._run(code_of(module), script.names, 0)
        return script

    def calls(self, function: Value) -> list[Call]:
        """The calls that running a function makes, through the helpers of the same file too."""
        self._calls = []
        if isinstance(function, ir.Function):
            self._run(function.body, dict(self.names), 0)
        return self._calls

    def _run(self, code: Iterable[ir.Instruction], names: dict[str, Value], depth: int) -> None:
        for node in code:
            self._steps += 1
            if self._steps > _MAX_STEPS:
                return
            match node:
                case ir.Function():
                    names[node.name] = node
                case ir.Class():
                    members = dict(names)
                    self._run(code_of(node), members, depth)
                    bound = (name for unit in node.body for name in unit.binds)
                    names.update({f"{node.name}.{name}": members.get(name) for name in bound})
                case ir.Call():
                    names[node.target] = self._call(node, names, depth)
                case ir.Assign() if node.value:
                    _bind(node.target, _value(node.value, names), names)
                case ir.Return() if node.value:
                    names["return"] = _value(node.value, names)
                case ir.With():
                    _bind(node.target, _value(node.manager, names), names)
                    self._run(node.body, names, depth)
                case ir.For():
                    source = _value(node.source, names)
                    for item in source if isinstance(source, list) else [None]:
                        _bind(node.target, item, names)
                        self._run(node.body, names, depth)
                case ir.If():
                    for body in (*(arm.body for arm in node.arms), node.otherwise):
                        self._run(body, names, depth)
                case ir.Try():
                    self._run((*node.body, *node.otherwise, *node.final), names, depth)

    def _call(self, node: ir.Call, names: dict[str, Value], depth: int) -> Value:
        args = list(_values(node.args, names))
        keywords = {each.name: _value(each.value, names) for each in node.keywords if each.name}
        match node.callee:
            case ir.Attr():
                name, receiver = node.callee.name, _value(node.callee.value, names)
            case ir.Name():
                name, receiver = node.callee.id, None
            case _:
                return None
        if isinstance(helper := _value(node.callee, names), ir.Function) and depth < _MAX_DEPTH:
            parameters = [each.name for each in helper.params]
            given = dict.fromkeys(parameters) | dict(zip(parameters, args, strict=False))
            inner = names | given | keywords | {"return": None}
            self._run(helper.body, inner, depth + 1)
            return inner["return"]
        if isinstance(receiver, str):
            # SQL is read with holes for the fields that `format` fills.
            return receiver if name in ("format", "strip") else None
        if name in _WRAPPERS and args:
            return args[0]
        self._calls.append(call := Call(name, receiver, args, keywords))
        return call


def _bind(target: ir.Expr | None, value: Value, names: dict[str, Value]) -> None:
    if isinstance(target, ir.Name):
        names[target.id] = value
    elif isinstance(target, ir.Seq):
        known = iter(value if isinstance(value, list) else ())
        for item in target.items:
            _bind(item, next(known, None), names)


def _values(nodes: Iterable[ir.Expr], names: dict[str, Value]) -> Iterator[Value]:
    for node in nodes:
        if isinstance(node, ir.Starred):
            yield from (items(_value(node.value, names)) or [None])[:_MAX_STEPS]
        else:
            yield _value(node, names)


def _value(node: ir.Expr, names: dict[str, Value]) -> Value:
    match node:
        case ir.Const(value=str() | bool() as value):
            return value
        case ir.Name():
            return names.get(node.id)
        case ir.Seq():
            return list(_values(node.items, names))
        case ir.Dict():
            pairs = zip(node.keys, node.values, strict=True)
            return {word(_value(key, names)): _value(value, names) for key, value in pairs if key}
        case ir.Text():
            return _joined(list(_values(node.parts, names)))
        case ir.BinOp(op="+"):
            parts = list(_values((node.left, node.right), names))
            if any(isinstance(part, list) for part in parts):
                return [item for part in parts for item in items(part)][:_MAX_STEPS]
            return _joined(parts)
        case ir.Lambda():
            return node.function
    return None


def _joined(parts: list[Value]) -> str:
    return "".join(part if isinstance(part, str) else HOLE for part in parts)[:_MAX_TEXT]
