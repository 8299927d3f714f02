"""Reduce sqlglot's tree to statement summaries. `sql.py` normalises the text first."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import sqlglot
from sqlglot import exp

from stripelint.graph import conditions, logic
from stripelint.graph.conditions import UNREAD, Clause, Condition
from stripelint.libraries.stores.sql_summary import Constant, Predicate, Statement, Term
from stripelint.libraries.stores.sql_tokens import HOLE, identifier
from stripelint.libraries.stores.tables import ADVISORY_LOCKS

# A node of sqlglot's tree. Its children are untyped, and its base class varies between releases.
Node = Any

_OPERATORS = {
    exp.EQ: "==",
    exp.NullSafeEQ: "==",
    exp.Is: "==",
    exp.NEQ: "!=",
    exp.NullSafeNEQ: "!=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
_ALWAYS = exp.Literal.number(1).eq(1)
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Functions, by the name that `_function` gives them.
_ADDITIONS = _names("add sub dpipe concat dateadd datesub adddate subdate timestampadd arrayappend")
_CLOCKS = _names(
    "now currenttimestamp currentdate currenttime localtimestamp clocktimestamp sysdate curdate "
    "statementtimestamp transactiontimestamp utctimestamp uuid genrandomuuid uuidgeneratev4 rand "
    "random randomblob"
)
_CLOCKS_WITHOUT_ARGUMENTS = _names("unixtimestamp unixepoch")


def parse(sql: str) -> list[Statement]:
    """The summaries of one statement, or none if no dialect can read it."""
    logger = logging.getLogger("sqlglot")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        for dialect in ("postgres", "mysql", "sqlite"):
            try:
                return list(_statements(sqlglot.parse_one(sql, read=dialect)))
            # On malformed text sqlglot also raises built-in errors, or leaves gaps in the tree.
            except Exception:
                continue
        return []
    finally:
        logger.disabled = was_disabled


def _statements(node: Node) -> Iterator[Statement]:
    common = {cte.alias.lower(): cte.this for cte in node.find_all(exp.CTE)}
    writes: list[str] = []
    for name, query in common.items():
        if not isinstance(query, exp.Query) or query.args.get("locks") or _lock_call(query):
            yield from (_after(each, query, writes) for each in _statement(query))
            writes += [] if isinstance(query, exp.Query) else [name]
    for statement in (_after(each, node, writes) for each in _statement(node)):
        # Reading from a WITH query is reading the table behind it.
        if statement.verb == "select" and statement.table in common and not statement.follows:
            for source in _statement(common[statement.table]):
                yield replace(
                    statement, table=source.table, condition=source.condition + statement.condition
                )
        else:
            yield statement


def _after(statement: Statement, node: Node, writes: list[str]) -> Statement:
    """A statement that takes its rows from the last write of its WITH clause."""
    own = node.find_ancestor(exp.CTE)
    uses = (each for each in node.find_all(exp.Table) if [identifier(each.name)] == writes[-1:])
    if not any(e.find_ancestor(exp.CTE) is own and not e.find_ancestor(exp.Not) for e in uses):
        return statement
    tests = tuple(each for each in statement.condition if each is not UNREAD)
    return replace(statement, follows=True, condition=tests)


def _statement(node: Node) -> Iterator[Statement]:
    node = _unwrap(node)
    while isinstance(node, exp.SetOperation):
        node = _unwrap(node.this)
    if isinstance(node, exp.Select):
        statement = _select(node)
    elif isinstance(node, exp.Insert):
        statement = _insert(node)
    elif isinstance(node, exp.Update):
        values = _assignments(node.expressions, {})
        statement = Statement("update", _table(node), _returning(node), values, _where(node, {}))
        statement = replace(statement, picks_unlocked=_picks_unlocked(node, values))
    elif isinstance(node, exp.Delete):
        statement = Statement("delete", _table(node), _returning(node), condition=_where(node, {}))
    else:
        return
    yield replace(statement, partial=any(map(_hides_structure, node.find_all(exp.Identifier))))


def _picks_unlocked(update: Node, values: Mapping[str, Term]) -> bool:
    """After waiting for a row, PostgreSQL tests the update's own condition again, and no other."""
    tested = {
        column.find_ancestor(exp.Select, exp.Update)
        for clause in update.find_all(exp.Where)
        for column in clause.find_all(exp.Column)
        if identifier(column.name) in values
    }
    return bool(tested) and all(
        isinstance(each, exp.Select)
        and _table(each) == _table(update)
        and not each.args.get("locks")
        for each in tested
    )


def _select(node: Node) -> Statement:
    selected = tuple(map(_result_name, node.expressions))
    if node.args.get("group") or node.args.get("having"):
        # Such a count has no row when there is nothing to count.
        selected = tuple("1" if each == "$count" else each for each in selected)
    source = _source(node)
    if call := _lock_call(node):
        keys = {str(index): _term(key, {}) for index, key in enumerate(call.expressions)}
        return Statement("lock", selected=(_function(call),), values=keys)
    # `SELECT EXISTS (SELECT ...)` and `SELECT ... FROM (SELECT ...)` read what the inner one does.
    inner = next((each for each in (source or node).find_all(exp.Select) if each is not node), None)
    if inner and not isinstance(source, exp.Table):
        statement = _select(inner)
        return replace(
            statement, selected=selected, condition=statement.condition + _where(node, {})
        )
    locks = any(lock.args.get("update") for lock in node.args.get("locks") or ())
    return Statement("select", _table(node), selected, condition=_where(node, {}), locks=locks)


def _insert(node: Node) -> Statement:
    source = _unwrap(node.expression)
    row = []
    if isinstance(source, exp.Values):
        row = source.expressions[0].expressions
    elif isinstance(source, exp.Select):
        row = source.expressions
    names = [identifier(column.name) for column in node.this.expressions]
    if not names:
        names = [str(index) for index in range(len(row))]
    # With a hole for several names or values, the two lists no longer line up.
    terms = [_term(each, {}) for each in row] if len(row) == len(names) else [Term()] * len(names)
    values = {name: term for name, term in zip(names, terms, strict=True) if name}
    statement = Statement("insert", _table(node), _returning(node), values)

    alternative = str(node.args.get("alternative")).lower()
    if conflict := node.args.get("conflict"):
        return _with_conflict(statement, conflict)
    if alternative == "replace":
        return replace(statement, on_conflict="update", updates=values, replaces=True)
    if alternative == "ignore" or node.args.get("ignore"):
        return replace(statement, on_conflict="ignore")
    for exists in source.find_all(exp.Exists) if source else ():
        if isinstance(exists.parent, exp.Not):
            tests = conditions.leaves(_where(exists.this, {}))
            keys = tuple(test.column for test in tests if test.op == "==")
            return replace(statement, on_conflict="look", conflict_columns=keys)
    return statement


def _with_conflict(statement: Statement, clause: Node) -> Statement:
    targets = [key.find(exp.Identifier) for key in clause.args.get("conflict_keys") or ()]
    keys = tuple(identifier(target.name) for target in targets if target)
    updates = _assignments(clause.expressions, statement.values)
    # MySQL's way to say DO NOTHING is `ON DUPLICATE KEY UPDATE id = id`.
    changes = {name: term for name, term in updates.items() if term != Term(columns=(name,))}
    if not clause.expressions or (clause.args.get("duplicate") and updates and not changes):
        return replace(statement, on_conflict="ignore", conflict_columns=keys)
    where = _where(clause, statement.values)
    return replace(
        statement, on_conflict="update", conflict_columns=keys, updates=updates, condition=where
    )


def _assignments(nodes: Iterable[Node], inserted: Mapping[str, Term]) -> dict[str, Term]:
    pairs: list[tuple[Node, Node]] = []
    for node in nodes:
        if isinstance(node, exp.EQ) and isinstance(node.this, exp.Tuple):
            pairs.extend(zip(node.this.expressions, node.expression.expressions, strict=False))
        elif isinstance(node, exp.EQ):
            pairs.append((node.this, node.expression))
    return {name: _term(value, inserted) for key, value in pairs if (name := identifier(key.name))}


def _source(node: Node) -> Node:
    if not isinstance(node, exp.Select):
        return node.this.this if isinstance(node.this, exp.Schema) else node.this
    return next((each.this for each in node.iter_expressions() if isinstance(each, exp.From)), None)


def _table(node: Node) -> str:
    source = _source(node)
    return identifier(source.name) if isinstance(source, exp.Table) else ""


def _returning(node: Node) -> tuple[str, ...]:
    clause = node.args.get("returning")
    given = map(_unwrap, clause.expressions) if clause else ()
    return tuple(_result_name(e) if _literals(e) or _is_plain(e) else "" for e in given)


def _is_plain(node: Node) -> bool:
    return isinstance(node, exp.Column | exp.Star) and node.name.lower() != "xmax"


def _result_name(node: Node) -> str:
    value = _unwrap(node)
    if isinstance(value, exp.Coalesce) and not node.alias:
        value = _unwrap(value.this)
    if isinstance(value, exp.Count | exp.Exists):
        return "$count"
    if _literals(value):
        return "1"
    return identifier(node.alias or value.output_name)


def _lock_call(node: Node) -> Node:
    calls = node.find_all(exp.Anonymous)
    return next((each for each in calls if _function(each) in ADVISORY_LOCKS), None)


def _hides_structure(name: Node) -> bool:
    """Whether this is a hole that may stand for more than one table or one value."""
    if HOLE not in name.name or isinstance(name.parent, exp.Table):
        return False
    column = name.parent
    return not (isinstance(column.parent, exp.Predicate) and column.arg_key == "expression")


def _where(node: Node, inserted: Mapping[str, Term]) -> Condition[Predicate]:
    clause = node.args.get("where")
    return tuple(_predicates(clause.this, inserted)) if clause else ()


def _predicates(node: Node, inserted: Mapping[str, Term]) -> Condition[Predicate]:
    node = _unwrap(node)
    if isinstance(node, exp.Or):
        return conditions.any_of(_predicates(each, inserted) for each in node.flatten())
    if isinstance(node, exp.And):
        # `WHERE 1 = 1 AND ...` is there for the clauses that follow to be optional.
        operands = (each for each in node.flatten() if each != _ALWAYS)
        return tuple(clause for each in operands for clause in _predicates(each, inserted))
    if isinstance(node, exp.Not):
        return conditions.negated(_predicates(node.this, inserted), _opposite)
    return tuple(_tests(node, inserted)) or (UNREAD,)


def _opposite(test: Predicate) -> Predicate:
    return replace(test, op=logic.OPPOSITES[test.op])


def _tests(node: Node, inserted: Mapping[str, Term]) -> Iterator[Clause[Predicate]]:
    if isinstance(node, exp.In):
        options = [each for each in node.iter_expressions() if each is not node.this]
        yield from _comparison(node.this, "in", options, inserted)
    elif isinstance(node, exp.Between):
        yield from _comparison(node.this, ">=", [node.args["low"]], inserted)
        yield from _comparison(node.this, "<=", [node.args["high"]], inserted)
    elif op := _OPERATORS.get(type(node)):
        left, right = node.this, node.expression
        if node.args.get("negate"):
            op = logic.OPPOSITES[op]
        if isinstance(right, exp.Any | exp.All) or _function(right) == "all":
            op = {"==": "in", "!=": "not in"}.get(op, op)
            right = next(each for each in right.iter_expressions())
        elif not _term(left, inserted).columns:
            left, op, right = right, _MIRRORED.get(op, op), left
        yield from _comparison(left, op, [right], inserted)
    elif isinstance(node, exp.Column | exp.Coalesce):
        yield from _comparison(node, "==", [exp.true()], inserted)

    # A claim often picks its row in a subquery: `WHERE id = (SELECT id ... WHERE status = 'new')`.
    if isinstance(node, exp.In | exp.EQ) and (query := node.find(exp.Select)):
        outer = node.find_ancestor(exp.Select, exp.Update, exp.Delete)
        if outer and _table(query) == _table(outer):
            yield from _where(query, inserted)


def _comparison(
    left: Node, op: str, right: list[Node], inserted: Mapping[str, Term]
) -> Iterator[Predicate]:
    if isinstance(left, exp.Tuple) and len(right) == 1 and isinstance(right[0], exp.Tuple):
        for column, value in zip(left.expressions, right[0].expressions, strict=False):
            yield from _comparison(column, op, [value], inserted)
    elif not left.find(exp.Select) and (columns := _term(left, inserted).columns):
        yield Predicate(columns[0], op, _term_of(right, inserted))


def _term(node: Node, inserted: Mapping[str, Term]) -> Term:
    return _term_of([node], inserted)


def _term_of(nodes: Iterable[Node], inserted: Mapping[str, Term]) -> Term:
    """The term for an expression, or for a list of them."""
    nodes = [_unwrap(node) for node in nodes]
    if len(nodes) == 1 and (name := _inserted_column(nodes[0])):
        return inserted.get(name, Term())
    parts = [part for node in nodes for part in node.dfs()]
    reused = [inserted.get(name, Term()) for part in parts if (name := _inserted_column(part))]
    params = [_param(part) for part in parts if isinstance(part, exp.Placeholder)]
    columns = [identifier(part.name) for part in parts if _is_stored(part)]
    sums = [part for part in parts if _is_addition(part)]
    literals = [_literals(node) for node in nodes]
    return Term(
        params=tuple(dict.fromkeys([*params, *(each for term in reused for each in term.params)])),
        columns=tuple(dict.fromkeys(columns)),
        literals=tuple(each for some in literals for each in some) if all(literals) else (),
        # `GREATEST(expires, NOW() + INTERVAL '1 day')` does not build on the stored value.
        arithmetic=any(not columns or any(map(_is_stored, each.dfs())) for each in sums),
        clock=any(map(_is_clock, parts)) or any(term.clock for term in reused),
    )


def _unwrap(node: Node) -> Node:
    while isinstance(node, exp.Paren | exp.Cast | exp.Alias | exp.Subquery):
        node = node.this
    return node


def _param(node: Node) -> int | str:
    name = str(node.name).removeprefix("p_")
    return int(name) if name.isdecimal() else name


def _literals(node: Node) -> tuple[Constant, ...]:
    if isinstance(node, exp.Array | exp.Tuple):
        return _term_of(node.expressions, {}).literals
    if isinstance(node, exp.Null | exp.Boolean) or node.is_string:
        return (node.to_py(),)
    if node.is_number:
        number = node.to_py()
        return (number if isinstance(number, int) else float(number),)
    # SQLite and MySQL take "paid" for a string. Whoever quotes names quotes both sides.
    if isinstance(node, exp.Column) and node.this.args.get("quoted") and not node.table:
        other = node.parent.this if isinstance(node.parent, exp.Predicate) else None
        if isinstance(other, exp.Column) and not other.this.args.get("quoted"):
            return (node.name,)
    return ()


def _function(node: Node) -> str:
    """A name that is the same whether or not sqlglot has a class for the function."""
    return str(node.name if isinstance(node, exp.Anonymous) else node.key).lower().replace("_", "")


def _inserted_column(node: Node) -> str | None:
    """The `x` of `EXCLUDED.x`, or of MySQL's `VALUES(x)` and `new.x`."""
    if isinstance(node, exp.Anonymous) and _function(node) == "values":
        return identifier(node.expressions[0].name)
    if isinstance(node, exp.Column) and node.table and (insert := node.find_ancestor(exp.Insert)):
        row_alias = insert.expression.alias if insert.expression else ""
        if node.table.lower() in ("excluded", row_alias.lower()):
            return identifier(node.name)
    return None


def _is_stored(node: Node) -> bool:
    return (
        isinstance(node, exp.Column)
        and identifier(node.name) not in ("", "default", "*")
        and not (_inserted_column(node) or _inserted_column(node.parent))
        and not (_is_clock(node) or _literals(node))
    )


def _is_addition(node: Node) -> bool:
    operands = list(node.iter_expressions())
    if isinstance(node, exp.DPipe):
        # On JSON, `||` merges, and merging twice changes nothing.
        return "json" not in node.sql().lower()
    if _function(node) in ("date", "datetime"):  # SQLite: `datetime(expires, '+30 days')`.
        modifiers = operands[1:]
        return any(not each.is_string or each.name.startswith(("+", "-")) for each in modifiers)
    return _function(node) in _ADDITIONS


def _is_clock(node: Node) -> bool:
    if node.is_string:
        return node.name.lower() == "now" and isinstance(node.parent, exp.Func)
    if isinstance(node, exp.Column):
        return node.name.lower() in ("utc_timestamp", "localtimestamp")
    name = _function(node)
    return name in _CLOCKS or (name in _CLOCKS_WITHOUT_ARGUMENTS and not node.expressions)
