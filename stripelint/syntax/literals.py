"""Lowers numbers and strings."""

from __future__ import annotations

import math
import re
import sys
import unicodedata

import libcst as cst

from stripelint.syntax import ir
from stripelint.syntax.builder import Builder, ExpressionRules

_MAX_INTEGER = 2**63 - 1
"""The cache's format holds no more."""

_BYTES_ESCAPES = r"[0-7]{1,3}|x[0-9a-fA-F]{2}|[\n\\'\"abfnrtv]"
_BYTES_ESCAPE = re.compile(rf"\\({_BYTES_ESCAPES})")
_TEXT_ESCAPE = re.compile(
    rf"\\({_BYTES_ESCAPES}|u[0-9a-fA-F]{{4}}|U[0-9a-fA-F]{{8}}|N\{{[\w -]+\}})"
)
_SHORT_ESCAPES = dict(zip("\\'\"abfnrtv", "\\'\"\a\b\f\n\r\t\v", strict=True)) | {"\n": ""}
_REPLACEMENT = "\N{REPLACEMENT CHARACTER}"


def _integer(builder: Builder, node: cst.Integer) -> ir.Expr:
    place = builder.cursor.take_placed(node.value)
    try:
        value = int(node.value, 0)
    except ValueError:  # Python refuses to convert thousands of digits.
        return ir.Unsupported("large integer", [])
    return ir.Const(*place, value) if value <= _MAX_INTEGER else ir.Unsupported("large integer", [])


def _float(builder: Builder, node: cst.Float) -> ir.Expr:
    place = builder.cursor.take_placed(node.value)
    value = float(node.value)
    return ir.Const(*place, value) if math.isfinite(value) else ir.Unsupported("infinity", [])


def _imaginary(builder: Builder, node: cst.Imaginary) -> ir.Expr:
    builder.take(node.value)
    return ir.Unsupported("complex number", [])


def _ellipsis(builder: Builder, _node: cst.Ellipsis) -> ir.Expr:
    builder.take("...")
    return ir.Unsupported("ellipsis", [])


def _escaped_character(match: re.Match[str]) -> str:
    escape = match[1]
    if escape in _SHORT_ESCAPES:
        return _SHORT_ESCAPES[escape]
    if escape[0] == "N":
        try:
            return unicodedata.lookup(escape[2:-1])
        except KeyError:  # The name may be from a newer Unicode than ours.
            return _REPLACEMENT
    point = int(escape, 8) if escape[0].isdigit() else int(escape[1:], 16)
    # A surrogate has no UTF-8 form, so it could be neither cached nor printed.
    return _REPLACEMENT if 0xD800 <= point <= 0xDFFF or point > sys.maxunicode else chr(point)


def unescape(body: str, prefix: str) -> str:
    """Unlike `ast.literal_eval`, this never warns about the analysed code's escapes."""
    if "\\" not in body or "r" in prefix:
        return body
    return (_BYTES_ESCAPE if "b" in prefix else _TEXT_ESCAPE).sub(_escaped_character, body)


def _string_value(node: cst.SimpleString) -> str:
    token = node.value
    quote = token[-1]
    prefix = token.index(quote)
    width = 3 if token.startswith(quote * 3, prefix) else 1
    return unescape(token[prefix + width : -width], token[:prefix].lower())


def _string(builder: Builder, node: cst.SimpleString) -> ir.Expr:
    value = _string_value(node)
    builder.vocabulary.add_string(value)
    return ir.Const(*builder.cursor.take_placed(node.value), value)


def _text(
    builder: Builder, node: cst.ConcatenatedString | cst.FormattedString | cst.TemplatedString
) -> ir.Expr:
    """Lowers an f-string, a t-string, or a run of adjacent strings."""
    pieces: list[cst.BaseString] = []
    rest: cst.BaseString = node
    while isinstance(rest, cst.ConcatenatedString):
        pieces.append(rest.left)
        rest = rest.right
    pieces.append(rest)

    mark = len(builder.cursor.taken)
    parts: list[ir.Expr] = []
    run: list[ir.Const] = []

    def end_run() -> None:
        if run:
            value = "".join([str(piece.value) for piece in run])
            builder.vocabulary.add_string(value)
            parts.append(ir.Const(run[0].line, run[0].column, value))
            run.clear()

    for piece in pieces:
        if isinstance(piece, cst.SimpleString):
            run.append(ir.Const(*builder.cursor.take_placed(piece.value), _string_value(piece)))
            continue
        assert isinstance(piece, cst.FormattedString | cst.TemplatedString)
        builder.take(piece.start)
        for part in piece.parts:
            if isinstance(part, cst.FormattedStringText | cst.TemplatedStringText):
                value = unescape(part.value.replace("{{", "{").replace("}}", "}"), piece.prefix)
                run.append(ir.Const(*builder.cursor.take_placed(part.value), value))
            else:
                end_run()
                parts.append(_field(builder, part))
        builder.take(piece.end)
    end_run()

    if all(isinstance(piece, cst.SimpleString) for piece in pieces):
        return parts[0]
    return ir.Text(*builder.cursor.place_of(mark), parts)


def _field(builder: Builder, node: cst.CSTNode) -> ir.Expr:
    """Lowers the `{value!r:spec}` of an f-string or t-string."""
    assert isinstance(node, cst.FormattedStringExpression | cst.TemplatedStringExpression)
    builder.take("{")
    parts = [builder.expression(node.expression)]
    if node.conversion:
        builder.take(node.conversion)
    if node.format_spec is not None:
        builder.take(":")
        for part in node.format_spec:
            if isinstance(part, cst.FormattedStringText | cst.TemplatedStringText):
                parts.append(ir.Const(*builder.cursor.take_placed(part.value), part.value))
            else:
                parts.append(_field(builder, part))
    builder.take("}")
    if node.format_spec or node.equal or node.conversion not in (None, "s"):
        return ir.Unsupported("formatted value", parts)
    return parts[0]


EXPRESSIONS: ExpressionRules = {
    cst.Integer: _integer,
    cst.Float: _float,
    cst.Imaginary: _imaginary,
    cst.Ellipsis: _ellipsis,
    cst.SimpleString: _string,
    cst.ConcatenatedString: _text,
    cst.FormattedString: _text,
    cst.TemplatedString: _text,
}
