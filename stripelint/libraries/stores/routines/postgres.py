"""Runs the statements of a PostgreSQL function, with its variables as their parameters."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from stripelint.graph.conditions import AnyOf, Clause, Unread
from stripelint.graph.steps import Connection, Filter
from stripelint.graph.values import (
    TRUE,
    UNKNOWN,
    Column,
    Const,
    Record,
    Result,
    Site,
    Value,
    derived,
    term,
)
from stripelint.interpreter import containers, operators
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import effects
from stripelint.libraries.stores import raw_sql, sql
from stripelint.libraries.stores.description import Gives
from stripelint.libraries.stores.routines import plpgsql
from stripelint.libraries.stores.routines.program import Call
from stripelint.libraries.stores.sql_tokens import tokens

_FLAGS = re.IGNORECASE | re.DOTALL
_OWN = "$routine:"
_ASSIGNMENT = re.compile(r"(?:get\s+diagnostics\s+)?([\w.]+)\s*:?=(.*)", _FLAGS)
_INTO = re.compile(r"(?<!insert\s)\binto\s+(?:strict\s+)?(\w+(?:\s*,\s*\w+)*)", _FLAGS)
_EXISTS = re.compile(r"\bexists\s*(?=\()", _FLAGS)
_FIELD = re.compile(r"\b(\w+)\.(\w+)\b")
_LISTS_COLUMNS = re.compile(r"""(?:\binto\s+[\w."]+\s*|\bconflict\s*)\([\w",\s]*\Z""", _FLAGS)


def run(
    m: Machine,
    state: State,
    function: plpgsql.Function,
    given: Arguments,
    site: Site,
    connection: Connection,
) -> Outcomes:
    named = {name.lower(): value for name, value in given.keywords.items()}
    for position, name in enumerate(function.parameters):
        value = given.get(position) or named.get(name) or derived(*given.more_keywords)
        state.variables[_OWN + name] = state.variables[f"{_OWN}${position + 1}"] = value
    return Call(m, _Body(m, site, connection), site, connection).run(state, function.program)


@dataclass
class _Body:
    m: Machine
    site: Site
    connection: Connection

    def do(self, state: State, text: str) -> None:
        if assignment := _ASSIGNMENT.fullmatch(text):
            state.variables[_OWN + assignment[1].lower()] = self.value(state, assignment[2])
            return
        into = _INTO.search(text)
        row = self._send(state, _INTO.sub("", re.sub(r"(?i)^perform\b", "SELECT", text), 1))
        state.variables[f"{_OWN}found"] = state.variables[f"{_OWN}row_count"] = row
        names = re.findall(r"\w+", into[1].lower()) if into else []
        selected = getattr(row.step, "selected", ()) if isinstance(row, Result) else ()
        for position, name in enumerate(names):
            is_whole = len(names) == 1 and (len(selected) > 1 or "*" in selected)
            value = row if is_whole else self._item(state, row, position)
            state.variables[_OWN + name] = value

    def value(self, state: State, text: str) -> Value:
        text = text.strip()
        if sql.looks_like_sql(text):
            return self._item(state, self._send(state, text), 0)
        if re.match(r"(?i)jsonb?_build_object\s*\(", text):
            parts = plpgsql.arguments(text)
            pairs = zip(parts[::2], parts[1::2], strict=False)
            return Record(tuple((key.strip("'"), self.value(state, each)) for key, each in pairs))
        if re.match(r"(?i)(not\b|exists\s*\()", text):
            return self.test(state, text)
        if re.match(r"(?i)\(\s*select\b", text) and text.endswith(")"):
            return self.value(state, text[1:-1])
        source, given = self._bound(state, f"UPDATE t SET v = {text}")
        read = raw_sql.queries(state, derived(), source, Arguments([given]), is_sqlite=False)
        return next((value for query in read for _, value in query.values), UNKNOWN)

    def test(self, state: State, text: str) -> Value:
        answers: dict[str, Value] = {}
        while (match := _EXISTS.search(text)) and (inner := _bracketed(text[match.end() :])):
            answers[name := f"answer_{len(answers)}"] = self._send(state, inner[1:-1])
            text = f"{text[: match.start()]} {name} {text[match.end() + len(inner) :]}"
        text, variables = self._flattened(state, text)
        source = f"SELECT 1 FROM t WHERE {text}"
        read = raw_sql.queries(state, derived(), source, Arguments(), is_sqlite=False)
        clauses = [clause for query in read for clause in query.condition]
        return self._all(state, clauses or [Unread()], variables | answers)

    def _all(
        self, state: State, clauses: Iterable[Clause[Filter]], variables: Mapping[str, Value]
    ) -> Value:
        found = [self._holds(state, each, variables) for each in clauses]
        return found[0] if len(found) == 1 else term("and", *found)

    def _holds(self, state: State, clause: Clause[Filter], variables: Mapping[str, Value]) -> Value:
        if isinstance(clause, AnyOf):
            return term("or", *(self._all(state, each, variables) for each in clause.options))
        if isinstance(clause, Unread) or clause.column not in variables:
            return derived(*variables.values())
        left, right = variables[clause.column], clause.value
        right = variables.get(right.name, UNKNOWN) if isinstance(right, Column) else right
        if clause.op in ("==", "!=") and _is_flag(right):
            is_wanted = (right == TRUE) == (clause.op == "==")
            return left if is_wanted else term("not", left)
        return operators.compare(self.m, state, clause.op, left, right, self.site)

    def _item(self, state: State, row: Value, key: int | str) -> Value:
        return containers.item(self.m, state, row, Const(key), self.site)

    def _send(self, state: State, text: str) -> Value:
        source, given = self._bound(state, text)
        arguments = Arguments([given])
        if raw_sql.is_opaque(source, arguments if given.fields else Arguments()):
            name = re.findall(r"(\w+)\s*\(|$", text)[0] or "the function"
            return effects.unread(self.m, state, name, (given,), self.site)
        found = raw_sql.queries(state, derived(), source, arguments, is_sqlite=False)
        sent = raw_sql.send(self.m, state, found, self.site, self.connection, lambda _: Gives.ROW)
        return sent or UNKNOWN

    def _flattened(self, state: State, text: str) -> tuple[str, dict[str, Value]]:
        """The variables, with one more for each field of a record that the text reads."""
        own = ((k, v) for k, v in state.variables.items() if k.startswith(_OWN))
        variables = {name.removeprefix(_OWN): value for name, value in own}

        def flatten(match: re.Match[str]) -> str:
            record, column = match[1].lower(), match[2].lower()
            if record not in variables:
                return match[0]
            variables[f"{record}__{column}"] = self._item(state, variables[record], column)
            return f"{record}__{column}"

        return _FIELD.sub(flatten, text), variables

    def _bound(self, state: State, text: str) -> tuple[str, Record]:
        """A statement with a placeholder for each variable, and their values."""
        text, variables = self._flattened(state, text)
        source = ""
        used: dict[str, Value] = {}
        pieces = [each.text for each in tokens(text)]
        for at, piece in enumerate(pieces):
            following = "".join(pieces[at + 1 : at + 3]).lstrip()
            if piece.lower() not in variables or _is_column(source, following):
                source += piece
                continue
            used[name := f"v{len(used)}"] = variables[piece.lower()]
            source += f" :{name} "
        return source, Record(tuple(used.items()))


def _is_flag(value: Value) -> bool:
    return isinstance(value, Const) and isinstance(value.value, bool)


def _is_column(before: str, after: str) -> bool:
    """Whether a name can only be that of a column or a function, although a variable has it."""
    is_assigned = after.startswith("=") and re.search(r"(?i)(\bset\s|,)\s*\Z", before)
    is_listed = _LISTS_COLUMNS.search(before)
    return bool(is_assigned or is_listed or before.endswith(".") or after.startswith("("))


def _bracketed(text: str) -> str:
    """The text up to the bracket that closes its first."""
    found, depth = "", 0
    for _, token in tokens(text):
        found += token
        if not (depth := depth + (token == "(") - (token == ")")):
            return found
    return ""
