"""PAY703, where no conversion is certain: spell each call so that it needs no dict.

`in` and `[]` mean for a Stripe object what they mean for a dict, in every release. So this is right
whatever else reaches the line, which `getattr` would not be.
"""

from typing import NamedTuple

import libcst as cst

from stripelint.findings import Finding
from stripelint.fixes.edits import Edit, UncertainError, require
from stripelint.fixes.facts import Facts
from stripelint.fixes.source import Source, inside, literal, method_name

_NEEDS_NO_BRACKETS = (cst.Assign, cst.AnnAssign, cst.Return, cst.Arg, cst.DictElement, cst.Element)


class _Lookup(NamedTuple):
    value: str
    conditions: list[str]


def fix(source: Source, facts: Facts, finding: Finding) -> list[Edit]:
    # In an ordinary run, a finding stands for all the uses of its object, wherever they are.
    require(facts.is_upgrade)
    calls = [
        call
        for call in source.on_line(finding.line, cst.Call)
        if facts.fails_as_dict(source.place(call)) or _gets_inside(source, facts, call)
    ]
    gets = [each for each in calls if method_name(each) == "get"]
    inner = {part for each in gets for part in inside(each.func, cst.Call)}
    edits = [_spelled_out(source, each) for each in gets if each not in inner]
    for call in calls:
        if method_name(call) == "to_dict_recursive" and isinstance(call.func, cst.Attribute):
            edits.append(source.replace(call.func.attr, "to_dict"))
    require(edits)
    return edits


def _gets_inside(source: Source, facts: Facts, call: cst.Call) -> bool:
    """`(a.get("b") or {}).get("c")`, which the analysis places inside the bracket."""
    return any(facts.fails_as_dict(source.place(each)) for each in inside(call.func, cst.Call))


def _spelled_out(source: Source, call: cst.Call) -> Edit:
    value, conditions = _lookup(source, call)
    default = call.args[1].value if len(call.args) > 1 else None
    # It is no longer evaluated when the key is there.
    require(default is None or not inside(default, cst.Call))
    require(not isinstance(default, cst.NamedExpr | cst.Await | cst.Yield))
    text = f"{value} if {' and '.join(conditions)} else {source.code(default) if default else None}"
    require("\n" not in text)
    parent = source.parent(call)
    is_bare = (
        isinstance(parent, _NEEDS_NO_BRACKETS) and not call.lpar and not getattr(parent, "star", "")
    )
    return source.replace(call, text if is_bare else f"({text})")


def _lookup(source: Source, node: cst.BaseExpression) -> _Lookup:
    match node:
        case cst.Call(func=cst.Attribute(value=owner, attr=cst.Name("get")), args=[key, *rest]):
            require(len(rest) < 2 and not any(each.keyword or each.star for each in node.args))
            require(literal(key.value) is not None or isinstance(key.value, cst.Name))
            value, conditions = _owner(source, owner)
            name = source.code(key.value)
            return _Lookup(f"{value}[{name}]", [*conditions, f"{name} in {value}"])
    raise UncertainError


def _owner(source: Source, node: cst.BaseExpression) -> _Lookup:
    """Where it falls back to an empty dict, the whole chain gives its default."""
    match node:
        case cst.Call(args=[_, default]) if _is_empty(default.value):
            return _lookup(source, node)
        case cst.BooleanOperation(left=left, operator=cst.Or(), right=right) if _is_empty(right):
            is_get = isinstance(left, cst.Call)
            require(
                not isinstance(left, cst.Call) or all(_is_empty(e.value) for e in left.args[1:])
            )
            value, conditions = _lookup(source, left) if is_get else _owner(source, left)
            return _Lookup(value, [*conditions, value])
    require(_is_plain(node))
    return _Lookup(source.code(node), [])


def _is_empty(node: cst.BaseExpression) -> bool:
    return isinstance(node, cst.Dict | cst.List | cst.Tuple) and not node.elements


def _is_plain(node: cst.BaseExpression) -> bool:
    """Whether it can be evaluated twice, or not at all."""
    match node:
        case cst.Attribute():
            return _is_plain(node.value)
        case cst.Subscript(slice=[cst.SubscriptElement(slice=cst.Index(value=index))]):
            return _is_plain(node.value) and _is_plain(index)
    return isinstance(node, cst.Name | cst.SimpleString | cst.Integer | cst.Float)
