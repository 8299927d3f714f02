"""Lowers functions, lambdas and classes, and splits module and class bodies into units."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import libcst as cst

from stripelint.syntax import ir
from stripelint.syntax.builder import (
    Builder,
    ExpressionRules,
    Scope,
    Span,
    StatementRules,
    Vocabulary,
)
from stripelint.syntax.parse import parse_annotation
from stripelint.syntax.positions import Place


def units(
    builder: Builder, body: Sequence[cst.BaseStatement | cst.BaseSmallStatement]
) -> list[ir.Unit]:
    """Lowers the body of a module or class."""
    scope, whole = builder.scope, builder.vocabulary
    lowered = []
    for line in body:
        for node in line.body if type(line) is cst.SimpleStatementLine else (line,):
            builder.vocabulary = own = Vocabulary()
            outer = builder.divert()
            builder.statement(node)
            if code := builder.resume(outer):
                names = sorted(scope.binds), sorted(scope.mutates)
                lowered.append(ir.Unit(code, *names, sorted(own.words), sorted(own.strings)))
                whole.update(own)
            scope.binds.clear()
            scope.mutates.clear()
    builder.vocabulary = whole
    return lowered


def annotation(builder: Builder, node: cst.Annotation) -> ir.Thunk:
    value = node.annotation
    if type(value) is not cst.SimpleString:
        return builder.thunk(value)
    held = parse_annotation(value.raw_value)
    if held is None:
        return builder.thunk(value)
    builder.take(value.value)
    with builder.cursor.inside_string(len(value.prefix) + len(value.quote)):
        thunk = builder.thunk(held)
    builder.close(value.rpar)
    return thunk


def skip_type_parameters(builder: Builder, node: cst.TypeParameters | None) -> None:
    if node is None:
        return
    builder.take("[")
    for item in node.params:
        builder.word(item.param.name)
        if isinstance(item.param, cst.TypeVar) and item.param.bound is not None:
            builder.thunk(item.param.bound)
        if item.default is not None:
            builder.thunk(item.default)
    builder.take("]")


def _parameter(
    builder: Builder, node: cst.Param, kind: Literal["positional", "keyword", "*", "**"]
) -> ir.Param:
    return ir.Param(
        builder.word(node.name),
        kind,
        None if node.annotation is None else annotation(builder, node.annotation),
        None if node.default is None else builder.thunk(node.default),
    )


def _parameters(builder: Builder, node: cst.Parameters) -> list[ir.Param]:
    params = [_parameter(builder, p, "positional") for p in (*node.posonly_params, *node.params)]
    if type(node.star_arg) is cst.Param:
        params.append(_parameter(builder, node.star_arg, "*"))
    for param in node.kwonly_params:
        params.append(_parameter(builder, param, "keyword"))
    if node.star_kwarg is not None:
        params.append(_parameter(builder, node.star_kwarg, "**"))
    return params


def _enter(builder: Builder, name: str, function: Vocabulary | None) -> Scope:
    """Opens the scope of a definition, and gives the one to `_leave` it for."""
    outer = builder.scope
    outer.has_closures = True
    builder.scope = Scope(f"{outer.prefix}{name}.", function)
    return outer


def _leave(builder: Builder, outer: Scope) -> Scope:
    builder.settle_reads()
    inner, builder.scope = builder.scope, outer
    if outer.prefix:
        # What a closure reads may belong to the function around it.
        outer.reads += [name for name in inner.last_read if name[0] != "$"]
    return inner


def _assemble(
    builder: Builder,
    place: Place,
    name: str,
    scope: Scope,
    *,
    params: list[ir.Param],
    returns: ir.Thunk | None,
    decorators: list[ir.Thunk],
    body: list[ir.Instruction] | ir.Deferred,
) -> ir.Function:
    return ir.Function(
        *place,
        name=name,
        qualname=builder.scope.prefix + name,
        end_line=builder.cursor.line(),
        params=params,
        returns=returns,
        decorators=decorators,
        inside=body if isinstance(body, ir.Deferred) else ir.Body(body, scope.last_read),
        is_generator=scope.is_generator,
        has_closures=scope.has_closures,
        outer_names=sorted(scope.outer_names),
        own_words=sorted(builder.vocabulary.words),
        own_strings=sorted(builder.vocabulary.strings),
    )


def _function(builder: Builder, node: cst.FunctionDef) -> None:
    around = builder.vocabulary
    builder.vocabulary = own = Vocabulary()
    decorators = [builder.thunk(item.decorator) for item in node.decorators]
    if decorators:
        around.update(own)

    if node.asynchronous is not None:
        builder.take("async")
    builder.take("def")
    name = node.name.value
    place = builder.cursor.take_placed(name)
    builder.scope.binds.add(name)
    skip_type_parameters(builder, node.type_parameters)
    params = _parameters(builder, node.params)
    builder.take(")")
    returns = None
    if node.returns is not None:
        builder.take("->")
        returns = annotation(builder, node.returns)
    builder.settle_reads()

    outer = _enter(builder, name, own)
    span = builder.spans.pop(place[0], None)
    body = _put_off(builder, span) if span else builder.block(node.body)
    scope = _leave(builder, outer)
    function = _assemble(
        builder,
        place,
        name,
        scope,
        params=params,
        returns=returns,
        decorators=decorators,
        body=body,
    )
    function.is_async = node.asynchronous is not None
    builder.code.append(function)
    builder.vocabulary = around
    if outer.function is not None:
        outer.function.update(own)


def _put_off(builder: Builder, span: Span) -> ir.Deferred:
    builder.cursor.skip_to(span.end)
    builder.vocabulary.update(span.vocabulary)
    builder.scope.has_closures = span.has_lambda
    return ir.Deferred(builder.cursor.locate(span.start)[0])


def _lambda(builder: Builder, node: cst.Lambda) -> ir.Expr:
    around = builder.vocabulary
    builder.vocabulary = Vocabulary()
    place = builder.cursor.take_placed("lambda")
    params = _parameters(builder, node.params)

    outer = _enter(builder, "<lambda>", None)
    shadowed = {param.name for param in params}
    builder.scope.renames = {old: new for old, new in outer.renames.items() if old not in shadowed}
    result = builder.thunk(node.body)
    body = [*result.code, ir.Return(result.line, result.column, result.value)]
    scope = _leave(builder, outer)
    function = _assemble(
        builder, place, "<lambda>", scope, params=params, returns=None, decorators=[], body=body
    )
    around.update(builder.vocabulary)
    builder.vocabulary = around
    return ir.Lambda(function)


def _class(builder: Builder, node: cst.ClassDef) -> None:
    decorators = [builder.thunk(item.decorator) for item in node.decorators]
    builder.take("class")
    name = node.name.value
    place = builder.cursor.take_placed(name)
    builder.scope.binds.add(name)
    skip_type_parameters(builder, node.type_parameters)

    bases: list[ir.Thunk] = []
    keywords: dict[str, ir.Thunk] = {}
    for arg in (*node.bases, *node.keywords):
        keyword = None if arg.keyword is None else builder.word(arg.keyword)
        thunk = builder.thunk(arg.value)
        if arg.star == "*":
            thunk.value = ir.Starred(thunk.value)
        if keyword is not None or arg.star == "**":
            keywords[keyword or "**"] = thunk
        else:
            bases.append(thunk)
    if isinstance(node.rpar, cst.RightParen):
        builder.take(")")
    builder.settle_reads()

    outer = _enter(builder, name, builder.scope.function)
    body = units(builder, node.body.body)
    _leave(builder, outer)
    qualname = outer.prefix + name
    builder.code.append(ir.Class(*place, name, qualname, bases, keywords, decorators, body))


EXPRESSIONS: ExpressionRules = {cst.Lambda: _lambda}
STATEMENTS: StatementRules = {cst.FunctionDef: _function, cst.ClassDef: _class}
