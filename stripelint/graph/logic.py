"""Three-valued evaluation of conditions: true, false, or `None` for "could be either"."""

import operator
import re
from collections.abc import Callable
from typing import Any, TypeAlias

from stripelint.graph.values import (
    COUNT,
    RECEIPT,
    Bound,
    Caught,
    Class,
    Const,
    Func,
    Module,
    Object,
    Partial,
    Payload,
    Record,
    Ref,
    Result,
    Seq,
    Term,
    Union,
    Unknown,
    Value,
    is_none,
)

Assumption: TypeAlias = Callable[[Value], Value | None]
"""Gives what a value is assumed to be, or `None` to leave it as it is."""

SOMETHING = Term("something", (), (), 0)
"""A row that is there, or a count above zero."""
NOTHING = Term("nothing", (), (), 0)
"""No row, in whichever way the store says so: `None`, zero or an empty list."""
TRUTHY = Term("truthy", (), (), 0)
UNSETTLED = Term("unsettled", (), (), 0)
FALSY = Term("falsy", (), (), 0)

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "is": operator.eq,
    "is not": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda left, right: left in right,
    "not in": lambda left, right: left not in right,
}
NEGATED = {"!=": "==", "is not": "is", "not in": "in"}
_OPPOSITES = {"==": "!=", "<": ">=", ">": "<=", "in": "not in"}
OPPOSITES = _OPPOSITES | {second: first for first, second in _OPPOSITES.items()}
_STATUS = re.compile(r"(?:INSERT 0|UPDATE|DELETE) ([01])")
"""What PostgreSQL says of a write, and asyncpg returns. It ends in the number of rows."""
_IN_EVERY_EVENT = ((), ("id",), ("created",), ("data", "object"), ("data", "object", "id"))
_SAME_TRUTH = frozenset(("bool", "len", "int", "float", "any", "all"))


def no_assumption(_: Value) -> None:
    return None


def truth(value: Value, assume: Assumption = no_assumption) -> bool | None:
    if assumed := assume(value):
        return truth(assumed)
    match value:
        case Const():
            return bool(value.value)
        case Term():
            return _term_truth(value, assume)
        case Seq(exact=True):
            return bool(value.items)
        case Record():
            return True if value.fields else None if value.rest else False
        case Union():
            return _agreed([truth(option, assume) for option in value.options])
        case Func() | Class() | Module() | Partial() | Object(kind="instance"):
            return True
        case Payload() if value.path in _IN_EVERY_EVENT:
            return True
    return None


def truth_if(value: Value, part: Value, assumed: Value) -> bool | None:
    return truth(value, {part: assumed}.get)


def compare(op: str, left: Value, right: Value, assume: Assumption = no_assumption) -> bool | None:
    if op in NEGATED:
        return _negate(compare(NEGATED[op], left, right, assume))
    is_count = isinstance(left, Result) and left.path == (COUNT,)
    if is_none(right) and (is_count or (isinstance(left, Term) and left.op in (RECEIPT, "int"))):
        return False
    given = left
    left, right = _resolve(left, assume), _resolve(right, assume)
    if isinstance(left, Union):
        inner = assume if left is given else no_assumption
        return _agreed([compare(op, option, right, inner) for option in left.options])
    if op in ("is", "==") and isinstance(left, Class) and isinstance(right, Class):
        return left is right
    if op in ("is", "==") and any(map(_is_sentinel, (left, right))):
        is_opaque = any(isinstance(each, Unknown | Term) for each in (left, right))
        return None if is_opaque else left == right
    if op == "in" and isinstance(right, Seq):
        found = [compare("==", given, item, assume) for item in right.items]
        return any_true(found) if right.exact else None
    if isinstance(left, Const) and isinstance(right, Const):
        try:
            return bool(COMPARISONS[op](left.value, right.value))
        except TypeError:
            return None
    if isinstance(right, Const):
        return _against_constant(op, left, right, assume if left is given else no_assumption)
    if left == right and op != "in" and not (isinstance(left, Term) and not left.args):
        return op in ("==", "is", "<=", ">=")
    return None


def _against_constant(op: str, left: Value, right: Const, assume: Assumption) -> bool | None:
    if right.value is None and op in ("==", "is"):
        if left is NOTHING:
            return True
        never_none = isinstance(left, Seq | Record | Object | Bound | Caught) or (
            isinstance(left, Ref) and left.name.endswith("()") and left.last[:1].isupper()
        )
        return False if never_none or truth(left, assume) else None
    if (left is SOMETHING or left is NOTHING) and right.value in (0, 1):
        return bool(COMPARISONS[op](int(left is SOMETHING), right.value))
    if (
        left in (SOMETHING, NOTHING)
        and op == "=="
        and (said := _STATUS.fullmatch(str(right.value)))
    ):
        return (left is SOMETHING) == (said[1] == "1")
    if left is NOTHING and op in ("==", "is") and right.value:
        return False
    if isinstance(right.value, bool) and op in ("==", "is") and isinstance(left, Term):
        return _agreed([None if (t := truth(left, assume)) is None else t == right.value])
    return None


def _is_sentinel(value: Value) -> bool:
    return isinstance(value, Ref) and value.name == "builtins.object()"


def _resolve(value: Value, assume: Assumption) -> Value:
    if isinstance(value, Term) and value.op == RECEIPT:
        value = value.args[0]
    value = assume(value) or value
    if isinstance(value, Term) and value.op in ("len", "int") and value.args:
        inner = _resolve(value.args[0], assume)
        if inner is SOMETHING or inner is NOTHING:
            return inner
    if isinstance(value, Term) and value.op == "choice" and len(value.args) == 3:
        holds = truth(value.args[0], assume)
        return Union(value.args[1:]) if holds is None else value.args[1 if holds else 2]
    if isinstance(value, Term) and value.op == "or" and value.args:
        first = _resolve(value.args[0], assume)
        if first is not value.args[0] and truth(first) is not False:
            return first
    return value


def _term_truth(value: Term, assume: Assumption) -> bool | None:
    if not value.args and value in (SOMETHING, NOTHING, TRUTHY, FALSY):
        return value in (SOMETHING, TRUTHY)
    if value.op == RECEIPT:
        return True
    if value.op == "not":
        return _negate(truth(value.args[0], assume))
    if value.op in _SAME_TRUTH and value.args:
        return truth(value.args[0], assume)
    if value.op in COMPARISONS:
        return compare(value.op, value.args[0], value.args[1], assume)
    if value.op == "or":
        return any_true([truth(arg, assume) for arg in value.args])
    if value.op == "and":
        return all_true([truth(arg, assume) for arg in value.args])
    if value.op == "text" and any(isinstance(arg, Const) and arg.value for arg in value.args):
        return True
    return None


def _negate(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


def any_true(answers: list[bool | None]) -> bool | None:
    return True if True in answers else None if None in answers else False


def all_true(answers: list[bool | None]) -> bool | None:
    return False if False in answers else None if None in answers else True


def _agreed(answers: list[bool | None]) -> bool | None:
    return answers[0] if len(set(answers)) == 1 else None
