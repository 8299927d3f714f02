"""Reads and runs a Redis script. Its expressions are respelled, and parsed as Python's."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from stripelint.graph.values import (
    NONE,
    TRUE,
    UNKNOWN,
    Const,
    Seq,
    Site,
    Term,
    Value,
    derived,
    is_none,
    term,
    text_of,
)
from stripelint.interpreter import containers, operators
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import effects
from stripelint.libraries.stores import queries, tables, transactions
from stripelint.libraries.stores.routines.program import Call, Line, Word, nested

_OWN = "$script:"
_TOKEN = re.compile(r"""--[^\n]*|'[^'\n]*'|"[^"\n]*"|\w+|~=|\.\.|.|\n""")
_RESPELLED = {"nil": "None", "true": "True", "false": "False", "~=": "!=", "..": "@"}
_RESPELLED |= {"{": "[", "}": "]", "\n": " "}
_WORDS = {"if": Word.IF, "elseif": Word.ELSE_IF, "return": Word.RETURN}
_WORDS |= dict.fromkeys(("then", "local", ";", "\n"), Word.DO)
_WHOLE_LINES = {"else": Word.ELSE, "end": Word.END}
_WHOLE_LINES |= dict.fromkeys(("for", "while", "repeat", "function", "goto"), Word.UNKNOWN)
_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">"}
_COMPARISONS |= {ast.GtE: ">="}
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}
_METHODS = {"del": "delete"}
_GIVE_NUMBERS = frozenset("exists hexists sismember setnx hsetnx sadd srem del".split())
_MAX_EXPRESSION = 500


@lru_cache(maxsize=256)
def read(script: str) -> list[Line] | None:
    lines = [each for each in _lines(script) if each.text or each.word is not Word.DO]
    return nested(lines) if all(_parsed(each.text) for each in lines) else None


def _lines(script: str) -> Iterator[Line]:
    line, depth = Line(Word.DO), 0
    for token in (each for each in _TOKEN.findall(script) if not each.startswith("--")):
        depth += (token in "({[") - (token in ")}]")
        is_open = depth or line.word in (Word.IF, Word.ELSE_IF)
        if token not in _WORDS | _WHOLE_LINES or (token == "\n" and is_open):
            line.text += _RESPELLED.get(token, token)
            continue
        yield Line(line.word, line.text.strip())
        yield from [Line(_WHOLE_LINES[token])] if token in _WHOLE_LINES else ()
        line = Line(_WORDS.get(token, Word.DO))
    yield Line(line.word, line.text.strip())


def _parsed(text: str) -> ast.Expr | ast.Assign | None:
    if len(text) > _MAX_EXPRESSION:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            [statement] = ast.parse(text or "None").body
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return None
    is_plain = isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)
    is_read = is_plain or isinstance(statement, ast.Expr)
    return statement if is_read and isinstance(statement, ast.Expr | ast.Assign) else None


def run(
    m: Machine, state: State, script: list[Line], keys: Value, values: Value, site: Site
) -> Outcomes:
    """Redis runs nothing else meanwhile, as if a lock were held until the script's end."""

    def body(start: State) -> Outcomes:
        start.variables |= {f"{_OWN}KEYS": keys, f"{_OWN}ARGV": values}
        store, connection = tables.REDIS.name, tables.REDIS.connection
        transactions.exclude_others(m, start, site, store, connection)
        return Call(m, _Script(m, site), site, connection).run(start, script)

    return transactions.around(m, state, site, body, tables.REDIS)


@dataclass
class _Script:
    m: Machine
    site: Site

    def do(self, state: State, text: str) -> None:
        value, statement = self.value(state, text), _parsed(text)
        if isinstance(statement, ast.Assign):
            state.variables[_OWN + ast.unparse(statement.targets[0])] = value

    def value(self, state: State, text: str) -> Value:
        return self._value(state, each.value) if (each := _parsed(text)) else UNKNOWN

    def test(self, state: State, text: str) -> Value:
        return _truth(self.value(state, text))

    def _value(self, state: State, node: ast.expr) -> Value:
        operands = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
        parts = [self._value(state, each) for each in operands if isinstance(each, ast.expr)]
        match node:
            case ast.Constant(value=str() | int() | float() | None as constant):
                return Const(constant)
            case ast.Name():
                return state.variables.get(_OWN + node.id, UNKNOWN)
            case ast.Subscript(slice=ast.Constant(value=int(position))) if position > 0:
                return containers.item(self.m, state, parts[0], Const(position - 1), self.site)
            case ast.List():
                return Seq(tuple(parts))
            case ast.UnaryOp(op=ast.Not()):
                return term("not", _truth(parts[0]))
            case ast.BoolOp():
                return term("or" if isinstance(node.op, ast.Or) else "and", *map(_truth, parts))
            case ast.Compare(ops=[op]) if type(op) in _COMPARISONS:
                return self._compare(state, _COMPARISONS[type(op)], parts[0], parts[1])
            case ast.BinOp(op=ast.MatMult()):
                return operators.text(parts)
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return operators.binary(state, _OPERATORS[type(node.op)], parts[0], parts[1])
            case ast.Call(func=ast.Name(id="tonumber" | "tostring")) if parts:
                return parts[0]
            case ast.Call(func=ast.Attribute(attr="call" | "pcall")) if parts:
                return self._command(state, (text_of(parts[0]) or "").lower(), parts[1:])
        return derived(*parts)

    def _compare(self, state: State, op: str, left: Value, right: Value) -> Value:
        """Redis gives `false` for what is not there."""
        is_false = isinstance(right, Const) and right.value is False
        return operators.compare(self.m, state, op, left, NONE if is_false else right, self.site)

    def _command(self, state: State, command: str, given: Sequence[Value]) -> Value:
        name, arguments = _METHODS.get(command, command), Arguments(list(given))
        if name not in tables.REDIS.ops:
            return effects.unread(self.m, state, command.upper(), tuple(given), self.site)
        if name == "set":
            words = [(text_of(each) or "").lower() for each in given[2:]]
            keywords = dict(zip(words, (*given[3:], TRUE), strict=False))
            keywords |= {each: TRUE for each in words if each in ("nx", "xx", "get")}
            arguments = Arguments(list(given[:2]), keywords)
        query = replace(queries.start(tables.REDIS), is_enlisted=True)
        result = queries.call_method(self.m, state, query, name, arguments, self.site)
        result = result if isinstance(result, Value) else UNKNOWN
        return term("int", result) if command in _GIVE_NUMBERS else result


def _truth(value: Value) -> Value:
    """In Lua zero is true."""
    if isinstance(value, Const) and not (is_none(value) or value.value is False):
        return TRUE
    return TRUE if isinstance(value, Term) and value.op == "int" else value
