"""Lowers the expressions that always evaluate all their operands."""

from __future__ import annotations

from typing import Literal

import libcst as cst

from stripelint.syntax import ir
from stripelint.syntax.builder import Builder, ExpressionRules
from stripelint.syntax.positions import Place

MAX_CHAIN = 32
"""Longer chains are cut with temporaries, so that whatever reads the IR can use recursion."""

_CONSTANTS = {"True": True, "False": False, "None": None}
_LINKS = frozenset({cst.Attribute, cst.Call, cst.Subscript})
_SEQUENCES: dict[type, tuple[Literal["list", "set"], str, str]] = {
    cst.List: ("list", "[", "]"),
    cst.Set: ("set", "{", "}"),
}
_OPERATORS: dict[type, str] = {
    cst.Add: "+",
    cst.Subtract: "-",
    cst.Multiply: "*",
    cst.MatrixMultiply: "@",
    cst.Divide: "/",
    cst.FloorDivide: "//",
    cst.Modulo: "%",
    cst.Power: "**",
    cst.LeftShift: "<<",
    cst.RightShift: ">>",
    cst.BitAnd: "&",
    cst.BitOr: "|",
    cst.BitXor: "^",
}


def target(builder: Builder, node: cst.BaseExpression) -> ir.Expr:
    """Lowers the left of an assignment, or the like in `for`, `with` and `del`."""
    lowered: ir.Expr
    if type(node) is cst.Name:
        lowered = ir.Name(builder.bind(node))
    elif type(node) is cst.StarredElement:
        lowered = ir.Starred(target(builder, node.value))
    elif type(node) is cst.Tuple:
        lowered = ir.Seq("tuple", _targets(builder, node))
    elif type(node) is cst.List:
        builder.take("[")
        lowered = ir.Seq("list", _targets(builder, node))
        builder.take("]")
    else:
        note_mutation(builder, node)
        return builder.expression(node)
    if node.rpar:
        builder.close(node.rpar)
    return lowered


def _targets(builder: Builder, node: cst.Tuple | cst.List) -> list[ir.Expr]:
    return [
        target(builder, item if type(item) is cst.StarredElement else item.value)
        for item in node.elements
    ]


def header_target(
    builder: Builder, node: cst.BaseExpression, place: Place
) -> tuple[ir.Expr, list[ir.Instruction]]:
    """Lowers the target of a `for` or `with`, and gives what must open the body."""
    outer = builder.divert()
    lowered = target(builder, node)
    code = builder.resume(outer)
    if not code:
        return lowered, code
    # In `for f().x in xs`, the call runs on each turn, after the item has been produced.
    name = builder.temporary()
    return ir.Name(name), [*code, ir.Assign(*place, lowered, builder.read(name))]


def note_mutation(builder: Builder, node: cst.BaseExpression) -> None:
    """Records that the variable at the root of a chain such as `x.a[k].b` may change."""
    while True:
        if type(node) is cst.Attribute or type(node) is cst.Subscript:
            node = node.value
        elif type(node) is cst.Call:
            node = node.func
        else:
            break
    if type(node) is cst.Name and node.value not in builder.scope.renames:
        builder.scope.mutates.add(node.value)


def _name(builder: Builder, node: cst.Name) -> ir.Expr:
    name = node.value
    if name in _CONSTANTS:
        return ir.Const(*builder.cursor.take_placed(name), _CONSTANTS[name])
    builder.take(name)
    builder.vocabulary.words.add(name)
    scope = builder.scope
    if scope.renames:
        name = scope.renames.get(name, name)
    scope.reads.append(name)
    return ir.Name(name)


def _chain(builder: Builder, node: cst.Attribute | cst.Call | cst.Subscript) -> ir.Expr:
    """Lowers `a.b(c)[d]` from the inside out, without recursion."""
    links = [node]
    root = node.func if type(node) is cst.Call else node.value  # type: ignore[union-attr]
    while type(root) in _LINKS:
        link: cst.Attribute | cst.Call | cst.Subscript = root  # type: ignore[assignment]
        links.append(link)
        root = link.func if type(link) is cst.Call else link.value  # type: ignore[union-attr]

    mark = len(builder.cursor.taken)
    value = builder.expression(root)
    line, column = place = builder.cursor.place_of(mark)
    depth = 0
    for link in reversed(links):
        if depth == MAX_CHAIN:
            value, depth = builder.spill(value, place), 0
        depth += 1
        if type(link) is cst.Attribute:
            value = ir.Attr(line, column, value, builder.word(link.attr))
        elif type(link) is cst.Call:
            value, depth = _call(builder, link, value, place), 0
        elif type(link) is cst.Subscript:
            value = ir.Index(line, column, value, _subscript(builder, link))
        if link.rpar and link is not node:
            builder.close(link.rpar)
    return value


def _call(builder: Builder, node: cst.Call, callee: ir.Expr, place: Place) -> ir.Name:
    args: list[ir.Expr] = []
    keywords: list[ir.Keyword] = []
    for arg in node.args:
        if arg.keyword is not None:
            keywords.append(ir.Keyword(builder.word(arg.keyword), builder.expression(arg.value)))
        elif not arg.star:
            args.append(builder.expression(arg.value))
        elif arg.star == "*":
            args.append(ir.Starred(builder.expression(arg.value)))
        else:
            keywords.append(ir.Keyword(None, builder.expression(arg.value)))
    builder.take(")")
    result = builder.temporary()
    builder.code.append(ir.Call(*place, result, callee, args, keywords))
    return builder.read(result)


def _subscript(builder: Builder, node: cst.Subscript) -> ir.Expr:
    builder.take("[")
    indices = [_index(builder, element.slice) for element in node.slice]
    builder.take("]")
    is_tuple = type(node.slice[0].comma) is cst.Comma or type(indices[0]) is ir.Starred
    return ir.Seq("tuple", indices) if is_tuple else indices[0]


def _index(builder: Builder, node: cst.BaseSlice) -> ir.Expr:
    if type(node) is cst.Index:
        value = builder.expression(node.value)
        return ir.Starred(value) if node.star else value
    assert isinstance(node, cst.Slice)
    bounds = ir.Slice(optional(builder, node.lower), optional(builder, node.upper))
    if node.step is None:
        return bounds
    parts = [bound for bound in (bounds.lower, bounds.upper) if bound is not None]
    return ir.Unsupported("slice with a step", [*parts, builder.expression(node.step)])


def optional(builder: Builder, node: cst.BaseExpression | None) -> ir.Expr | None:
    return None if node is None else builder.expression(node)


def _binary(builder: Builder, node: cst.BinaryOperation) -> ir.Expr:
    """Lowers `a + b + c` from the inside out, without recursion."""
    links = [node]
    while type(root := links[-1].left) is cst.BinaryOperation:
        links.append(root)

    mark = len(builder.cursor.taken)
    value = builder.expression(root)
    place = builder.cursor.place_of(mark)
    for depth, link in enumerate(reversed(links)):
        if depth and depth % MAX_CHAIN == 0:
            value = builder.spill(value, place)
        operator = _OPERATORS[type(link.operator)]
        builder.take(operator)
        value = ir.BinOp(*place, operator, value, builder.expression(link.right))
        if link is not node:
            builder.close(link.rpar)
    return value


def _unary(builder: Builder, node: cst.UnaryOperation) -> ir.Expr:
    operator = type(node.operator)
    if operator is cst.Not:
        builder.take("not")
        return ir.Not(builder.expression(node.expression))
    if operator is cst.BitInvert:
        builder.take("~")
        return ir.Unsupported("bitwise inversion", [builder.expression(node.expression)])
    if operator is cst.Plus:
        builder.take("+")
        return builder.expression(node.expression)
    place = builder.cursor.take_placed("-")
    operand = builder.expression(node.expression)
    if type(operand) is ir.Const and isinstance(operand.value, int | float):
        return ir.Const(*place, -operand.value)
    return ir.BinOp(*place, "-", ir.Const(*place, 0), operand)


def _items(builder: Builder, node: cst.Tuple | cst.List | cst.Set) -> list[ir.Expr]:
    return [
        builder.expression(item if type(item) is cst.StarredElement else item.value)
        for item in node.elements
    ]


def _tuple(builder: Builder, node: cst.Tuple) -> ir.Expr:
    return ir.Seq("tuple", _items(builder, node))


def _list_or_set(builder: Builder, node: cst.List | cst.Set) -> ir.Expr:
    kind, opening, closing = _SEQUENCES[type(node)]
    builder.take(opening)
    items = _items(builder, node)
    builder.take(closing)
    return ir.Seq(kind, items)


def _starred(builder: Builder, node: cst.StarredElement) -> ir.Expr:
    return ir.Starred(builder.expression(node.value))


def _dict(builder: Builder, node: cst.Dict) -> ir.Expr:
    keys: list[ir.Expr | None] = []
    values: list[ir.Expr] = []
    builder.take("{")
    for entry in node.elements:
        keys.append(builder.expression(entry.key) if type(entry) is cst.DictElement else None)
        values.append(builder.expression(entry.value))
    builder.take("}")
    return ir.Dict(keys, values)


def _await(builder: Builder, node: cst.Await) -> ir.Expr:
    builder.take("await")
    result = builder.expression(node.expression)
    if isinstance(node.expression, cst.Call):
        for call in builder.code[-1:]:
            if type(call) is ir.Call:
                call.is_awaited = True
    return result


def _walrus(builder: Builder, node: cst.NamedExpr) -> ir.Expr:
    assert isinstance(node.target, cst.Name)
    mark = len(builder.cursor.taken)
    name = builder.bind(node.target)
    value = builder.expression(node.value)
    builder.code.append(ir.Assign(*builder.cursor.place_of(mark), ir.Name(name), value))
    return builder.read(name)


def _yield(builder: Builder, node: cst.Yield) -> ir.Expr:
    place = builder.cursor.take_placed("yield")
    builder.scope.is_generator = True
    if isinstance(node.value, cst.From):
        builder.take("from")
        source = builder.expression(node.value.item)
        item = builder.temporary()
        body: list[ir.Instruction] = [ir.Yield(*place, builder.read(item))]
        builder.code.append(ir.For(*place, ir.Name(item), source, body, []))
    else:
        value = optional(builder, node.value)
        builder.code.append(ir.Yield(*place, value))
    return ir.Unsupported("yield", [])


EXPRESSIONS: ExpressionRules = {
    cst.Name: _name,
    cst.Attribute: _chain,
    cst.Call: _chain,
    cst.Subscript: _chain,
    cst.BinaryOperation: _binary,
    cst.UnaryOperation: _unary,
    cst.Tuple: _tuple,
    cst.List: _list_or_set,
    cst.Set: _list_or_set,
    cst.StarredElement: _starred,
    cst.Dict: _dict,
    cst.Await: _await,
    cst.NamedExpr: _walrus,
    cst.Yield: _yield,
}
