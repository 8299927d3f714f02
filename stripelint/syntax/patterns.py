"""Rewrites `match` as an `if` chain."""

from __future__ import annotations

import libcst as cst

from stripelint.syntax import ir
from stripelint.syntax.builder import Builder, StatementRules, copy
from stripelint.syntax.conditions import condition, join
from stripelint.syntax.positions import Place

_MATCH_THEMSELVES = frozenset(
    kind.__name__
    for kind in (bool, bytearray, bytes, dict, float, frozenset, int, list, set, str, tuple)
)
"""In `case str(x)`, `x` is the subject itself rather than one of its attributes."""


def _match(builder: Builder, node: cst.Match) -> None:
    place = builder.cursor.take_placed("match")
    value = builder.expression(node.subject)
    subject = builder.spill(value, place).id
    builder.settle_reads()
    length = None
    if isinstance(value, ir.Seq) and not any(isinstance(item, ir.Starred) for item in value.items):
        length = None if value.kind == "set" else len(value.items)

    arms: list[ir.Arm] = []
    otherwise: list[ir.Instruction] = []
    for case in node.cases:
        case_place = builder.cursor.take_placed("case")
        tests = _pattern(builder, case.pattern, builder.read(subject), case_place, length)
        if case.guard is not None:
            builder.take("if")
            tests.append(condition(builder, case.guard))
        body = builder.block(case.body)
        if case is node.cases[-1] and case.guard is None and _is_irrefutable(case.pattern):
            captures = [step for test in tests if isinstance(test, ir.Thunk) for step in test.code]
            otherwise = captures + body
        else:
            arms.append(ir.Arm(_all(tests, case_place), body))
    builder.code += [ir.If(*place, arms, otherwise)] if arms else otherwise


def _is_irrefutable(node: cst.MatchPattern) -> bool:
    return isinstance(node, cst.MatchAs) and (node.pattern is None or _is_irrefutable(node.pattern))


def _all(tests: list[ir.Condition], place: Place) -> ir.Condition:
    return join("and", tests) if tests else ir.Thunk(*place, [], ir.Const(*place, True))


def _unknown(what: str, subject: ir.Expr, place: Place) -> ir.Thunk:
    return ir.Thunk(*place, [], ir.Unsupported(what, [copy(subject)]))


def _pattern(
    builder: Builder,
    node: cst.MatchPattern,
    subject: ir.Expr,
    place: Place,
    length: int | None = None,
) -> list[ir.Condition]:
    """Gives the tests that must all hold for `subject`, of `length` items if known, to match."""
    tests: list[ir.Condition]
    if isinstance(node, cst.MatchValue | cst.MatchSingleton):
        # The parentheses of these are those of their value, which closes them itself.
        test = builder.thunk(node.value)
        op = "==" if isinstance(node, cst.MatchValue) else "is"
        test.value = ir.Compare(test.line, test.column, op, copy(subject), test.value)
        return [test]
    if isinstance(node, cst.MatchOr):
        choices = [
            _pattern(builder, item.pattern, subject, place, length) for item in node.patterns
        ]
        tests = [join("or", [_all(choice, place) for choice in choices])]
    elif isinstance(node, cst.MatchAs):
        tests = _pattern(builder, node.pattern, subject, place, length) if node.pattern else []
        if node.pattern is not None:
            builder.take("as")
        tests += _capture(builder, node.name, subject)
    elif isinstance(node, cst.MatchClass):
        tests = _class(builder, node, subject)
    elif isinstance(node, cst.MatchMapping):
        tests = _mapping(builder, node, subject)
    else:
        assert isinstance(node, cst.MatchList | cst.MatchTuple)
        tests = _sequence(builder, node, subject, place, length)
    builder.close(node.rpar)
    return tests


def _capture(builder: Builder, node: cst.Name | None, value: ir.Expr) -> list[ir.Condition]:
    if node is None:
        builder.take("_")
        return []
    mark = len(builder.cursor.taken)
    target = ir.Name(builder.bind(node))
    place = builder.cursor.place_of(mark)
    return [ir.Thunk(*place, [ir.Assign(*place, target, copy(value))], ir.Const(*place, True))]


def _class(builder: Builder, node: cst.MatchClass, subject: ir.Expr) -> list[ir.Condition]:
    test = builder.thunk(node.cls)
    place = test.line, test.column
    result = builder.temporary()
    callee = builder.read("isinstance")
    test.code.append(ir.Call(*place, result, callee, [copy(subject), test.value], []))
    test.value = builder.read(result)

    tests: list[ir.Condition] = [test]
    is_builtin = isinstance(node.cls, cst.Name) and node.cls.value in _MATCH_THEMSELVES
    for position, item in enumerate(node.patterns):
        part = subject if is_builtin else ir.Attr(*place, copy(subject), f"${position}")
        tests += _pattern(builder, item.value, part, place)
    for keyword in node.kwds:
        part = ir.Attr(*place, subject, builder.word(keyword.key))
        tests += _pattern(builder, keyword.pattern, part, place)
    builder.take(")")
    return tests


def _mapping(builder: Builder, node: cst.MatchMapping, subject: ir.Expr) -> list[ir.Condition]:
    place = builder.cursor.take_placed("{")
    tests: list[ir.Condition] = []
    for item in node.elements:
        key = builder.thunk(item.key)
        at = key.line, key.column
        part = ir.Index(*at, subject, copy(key.value))
        # Any other pattern implies that the key is there. Testing it as well would only hide, from
        # the cases that follow, which values have been ruled out.
        if key.code or _is_irrefutable(item.pattern):
            tests.append(ir.Thunk(*at, key.code, ir.Compare(*at, "in", key.value, copy(subject))))
        tests += _pattern(builder, item.pattern, part, at)
    if not node.elements:
        tests.append(_unknown("mapping pattern", subject, place))
    if node.rest is not None:
        tests += _capture(builder, node.rest, ir.Unsupported("rest of a mapping", [subject]))
    builder.take("}")
    return tests


def _sequence(
    builder: Builder,
    node: cst.MatchList | cst.MatchTuple,
    subject: ir.Expr,
    place: Place,
    length: int | None,
) -> list[ir.Condition]:
    has_brackets = isinstance(node, cst.MatchList) and node.lbracket is not None
    if has_brackets:
        place = builder.cursor.take_placed("[")
    count = len(node.patterns)
    tests: list[ir.Condition] = []
    if length != count:
        has_star = any(isinstance(item, cst.MatchStar) for item in node.patterns)
        size = builder.temporary()
        measure = ir.Call(*place, size, builder.read("len"), [copy(subject)], [])
        wanted = ir.Const(*place, count - has_star)
        fits = ir.Compare(*place, ">=" if has_star else "==", builder.read(size), wanted)
        tests.append(ir.Thunk(*place, [measure], fits))

    shift = 0
    for index, item in enumerate(node.patterns):
        if isinstance(item, cst.MatchStar):
            shift = -count
            end = ir.Const(*place, index + 1 - count) if index + 1 < count else None
            rest = ir.Index(*place, subject, ir.Slice(ir.Const(*place, index), end))
            tests += _capture(builder, item.name, rest)
        else:
            part = ir.Index(*place, subject, ir.Const(*place, index + shift))
            tests += _pattern(builder, item.value, part, place)
    if has_brackets:
        builder.take("]")
    return tests


STATEMENTS: StatementRules = {cst.Match: _match}
