"""A parsed file, and the questions that a fix asks about it."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TypeVar

import libcst as cst
from libcst import matchers, metadata

from stripelint.findings import Finding
from stripelint.fixes.edits import Edit, UncertainError, require
from stripelint.fixes.facts import Place
from stripelint.syntax.parse import parse_module

N = TypeVar("N", bound=cst.CSTNode)


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        self.module = parse_module(text)
        # Positions are those of the code that libcst would print.
        require(self.module.code == text)
        wrapper = metadata.MetadataWrapper(self.module, unsafe_skip_copy=True)
        self._ranges = wrapper.resolve(metadata.PositionProvider)
        self._parents = wrapper.resolve(metadata.ParentNodeProvider)
        self._scopes = wrapper.resolve(metadata.ScopeProvider)
        self._line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def span(self, node: cst.CSTNode) -> tuple[int, int]:
        """The offsets of a node, with any parentheses round it."""
        first = last = node
        if isinstance(node, cst.BaseExpression) and node.lpar:
            first, last = node.lpar[0], node.rpar[-1]
        start, end = self._ranges[first].start, self._ranges[last].end
        return self._offset(start.line, start.column), self._offset(end.line, end.column)

    def place(self, call: cst.Call) -> Place:
        start = self._ranges[call].start
        return Place(start.line, start.column + 1)

    def code(self, node: cst.CSTNode) -> str:
        return self.text[slice(*self.span(node))]

    def replace(self, node: cst.CSTNode, text: str) -> Edit:
        start, end = self.span(node)
        require(not inside(node, cst.Comment))
        return Edit(start, end, text)

    def append(self, node: cst.CSTNode, text: str) -> Edit:
        _, end = self.span(node)
        return Edit(end, end, text)

    def on_line(self, line: int, kind: type[N]) -> list[N]:
        return [
            node
            for node, place in self._ranges.items()
            if place.start.line == line and isinstance(node, kind)
        ]

    def calls_at(self, finding: Finding) -> list[cst.Call]:
        """The calls that start at a finding's place, the innermost first."""
        offset = self._offset(min(finding.line, len(self._line_starts)), finding.column - 1)
        calls = [
            call
            for call in self.on_line(finding.line, cst.Call)
            if offset in (self.span(call)[0], self.span(call.func)[0])
        ]
        return sorted(calls, key=self.span)

    def parent(self, node: cst.CSTNode) -> cst.CSTNode:
        return self._parents[node]

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while node is not self.module:
            node = self.parent(node)
            yield node

    def function(self, node: cst.CSTNode) -> cst.FunctionDef | cst.Lambda | None:
        functions = (n for n in self.ancestors(node) if isinstance(n, cst.FunctionDef | cst.Lambda))
        return next(functions, None)

    def qualified(self, node: cst.BaseExpression) -> str:
        """The imported or built-in thing that a dotted name stands for; empty if not just one."""
        if isinstance(node, cst.Attribute):
            owner = self.qualified(node.value)
            return owner and f"{owner}.{node.attr.value}"
        if not isinstance(node, cst.Name) or not (scope := self._scopes.get(node)):
            return ""
        names = scope.get_qualified_names_for(node.value)
        is_local = any(each.source is metadata.QualifiedNameSource.LOCAL for each in names)
        return "" if is_local or len(names) != 1 else next(iter(names)).name

    def is_builtin(self, name: str, where: cst.CSTNode) -> bool:
        scope = self._scopes.get(where)
        bindings = scope[name] if scope else set()
        return (
            bool(bindings)
            and all(isinstance(each, metadata.BuiltinAssignment) for each in bindings)
            and not inside(self.module, cst.ImportStar)
        )

    def bindings(self, name: cst.Name) -> list[cst.CSTNode]:
        """What gives a function's variable its values; nothing for a module's or a class's."""
        scope = self._scopes.get(name)
        return [
            each.node
            for each in (scope[name.value] if scope else ())
            if isinstance(each, metadata.Assignment)
            and isinstance(each.scope, metadata.FunctionScope | metadata.ComprehensionScope)
        ]

    def assigned(self, binding: cst.CSTNode) -> cst.BaseExpression | None:
        """The value in `name = value`."""
        target = self.parent(binding)
        if isinstance(target, cst.AssignTarget):
            statement = self.parent(target)
            if isinstance(statement, cst.Assign) and len(statement.targets) == 1:
                return statement.value
        return None

    def variable_for(self, value: cst.CSTNode) -> cst.Name | None:
        """The name in `name = value`, inside a function."""
        match self.parent(value):
            case cst.Assign(targets=[cst.AssignTarget(target=cst.Name() as name)]):
                return name if self.bindings(name) else None
        return None

    def value_of(self, node: cst.BaseExpression) -> cst.BaseExpression:
        """What a variable that its function assigns just once holds; any other node itself."""
        if isinstance(node, cst.Name) and len(bindings := self.bindings(node)) == 1:
            value = self.assigned(bindings[0])
            if value and self.function(value) is self.function(node):
                return value
        return node

    def global_value(self, name: cst.Name) -> cst.BaseExpression | None:
        """What a variable of the module holds, if it is assigned just once."""
        binding = self._only_binding(name)
        return self.assigned(binding) if binding else None

    def definition(self, name: cst.Name) -> cst.FunctionDef | None:
        """The function of this file that a name always stands for."""
        binding = self._only_binding(name)
        return binding if isinstance(binding, cst.FunctionDef) else None

    def is_stored(self, node: cst.CSTNode) -> bool:
        """Whether an expression is assigned to or deleted."""
        return getattr(self.parent(node), "target", None) is node

    def reads(self, name: cst.Name) -> list[cst.Name]:
        """Every use of a function's variable, nested functions included."""
        bindings = set(self.bindings(name))
        require(bindings)
        return [
            each
            for each in inside(self.function(next(iter(bindings))) or self.module, cst.Name)
            if each.value == name.value
            and each not in bindings
            and not self._is_label(each)
            and set(self.bindings(each)) == bindings
        ]

    def _only_binding(self, name: cst.Name) -> cst.CSTNode | None:
        scope = self._scopes.get(name)
        match list(scope[name.value] if scope else ()):
            case [metadata.Assignment(node=binding)]:
                return binding
        return None

    def _is_label(self, name: cst.Name) -> bool:
        parent = self.parent(name)
        return getattr(parent, "attr", None) is name or getattr(parent, "keyword", None) is name

    def _offset(self, line: int, column: int) -> int:
        return self._line_starts[line - 1] + column


def inside(node: cst.CSTNode, kind: type[N]) -> list[N]:
    """The nodes of one kind in a tree, its root included."""
    found = matchers.findall(node, matchers.MatchIfTrue(lambda each: isinstance(each, kind)))
    return [each for each in found if isinstance(each, kind)]


def only(items: Sequence[N]) -> N:
    if len(items) != 1:
        raise UncertainError
    return items[0]


def dotted(node: cst.CSTNode) -> tuple[str, ...]:
    """The names that an expression ends with, as in `get_client().v1.refunds`."""
    if isinstance(node, cst.Attribute):
        return (*dotted(node.value), node.attr.value)
    return (node.value,) if isinstance(node, cst.Name) else ()


def method_name(call: cst.Call) -> str:
    return call.func.attr.value if isinstance(call.func, cst.Attribute) else ""


def literal(node: cst.CSTNode | None) -> str | None:
    value = node.evaluated_value if isinstance(node, cst.SimpleString) else None
    return value if isinstance(value, str) else None


def argument(call: cst.Call, position: int | None, *keywords: str) -> cst.Arg | None:
    """An argument of a call that unpacks nothing."""
    require(not any(each.star for each in call.args))
    for index, each in enumerate(call.args):
        if each.keyword.value in keywords if each.keyword else index == position:
            return each
    return None


def entries(node: cst.CSTNode) -> dict[str, cst.DictElement]:
    """The entries of a dict display whose keys are all written out."""
    if not isinstance(node, cst.Dict):
        raise UncertainError
    found = {
        key: each
        for each in node.elements
        if isinstance(each, cst.DictElement) and (key := literal(each.key)) is not None
    }
    require(len(found) == len(node.elements))
    return found
