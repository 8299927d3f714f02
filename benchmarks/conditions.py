"""Loads modules so that each of their conditions can be switched off while they run."""

import ast
import sys
from collections.abc import Collection, Iterator, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple

_SWITCH = "_switch_"


class Condition(NamedTuple):
    file: str
    function: str
    line: int
    text: str
    when_off: bool

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: `{self.text}` always {self.when_off}"


class Switchboard(MetaPathFinder):
    """A condition is an early exit, a filter, or an operand of `and` or `or`.

    In a module of `predicates` it is a whole public function.
    """

    def __init__(self, modules: Collection[str], predicates: Collection[str]) -> None:
        if loaded := sys.modules.keys() & {*modules, *predicates}:
            raise RuntimeError(f"already imported: {', '.join(sorted(loaded))}")
        self._modules, self._predicates = modules, predicates
        self.conditions: list[Condition] = []
        self.off: Collection[int] = ()
        self.fired: set[int] = set()
        """Those that have come out otherwise than they would when off."""

    def __call__(self, number: int, value: object) -> object:
        when_off = self.conditions[number].when_off
        if bool(value) is when_off:
            return value
        self.fired.add(number)
        if number not in self.off:
            return value
        # An `or` of doubts must still give a text.
        return "" if isinstance(value, str) and not when_off else when_off

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        is_wanted = name in self._modules or name in self._predicates
        spec = PathFinder.find_spec(name, path, target) if is_wanted else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin, self)
        return spec

    def compiled(self, name: str, path: Path) -> CodeType:
        tree = ast.parse(path.read_bytes())
        found = dict(_results(tree) if name in self._predicates else _conditions(tree))
        numbers = {node: number for number, node in enumerate(found, len(self.conditions))}
        functions = (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef))
        homes = {node: each.name for each in functions for node in ast.walk(each)}
        self.conditions += [
            Condition(path.name, homes.get(node, ""), node.lineno, *described)
            for node, described in found.items()
        ]
        _Wiring(numbers).visit(tree)
        return compile(ast.fix_missing_locations(tree), path, "exec")


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, board: Switchboard) -> None:
        super().__init__(name, path)
        self._board = board

    def exec_module(self, module: ModuleType) -> None:
        setattr(module, _SWITCH, self._board)
        exec(self._board.compiled(self.name, Path(self.path)), vars(module))


class _Wiring(ast.NodeTransformer):
    def __init__(self, numbers: dict[ast.expr, int]) -> None:
        self._numbers = numbers

    def visit(self, node: ast.AST) -> ast.AST:
        self.generic_visit(node)
        if not (isinstance(node, ast.expr) and node in self._numbers):
            return node
        arguments = [ast.Constant(self._numbers[node]), node]
        return ast.copy_location(ast.Call(ast.Name(_SWITCH, ast.Load()), arguments, []), node)


def _conditions(tree: ast.Module) -> Iterator[tuple[ast.expr, tuple[str, bool]]]:
    for node in ast.walk(tree):
        match node:
            case ast.BoolOp(op=op, values=found):
                when_off = isinstance(op, ast.And)
            case ast.comprehension(ifs=found):
                when_off = True
            case ast.If(body=[*_, ast.Return() | ast.Continue()]) | ast.If(orelse=[_, *_]):
                found, when_off = [node.test], False
            case ast.If():
                found, when_off = [node.test], True
            case _:
                continue
        for each in found:
            is_split = isinstance(each, ast.BoolOp) and isinstance(each.op, ast.And) is when_off
            text = ast.unparse(each)
            # Without a test of its type, the next line would only crash.
            if not (is_split or (_is_type_test(each) and when_off is not text.startswith("not "))):
                yield each, (text, when_off)


def _is_type_test(node: ast.expr) -> bool:
    inner = node.operand if isinstance(node, ast.UnaryOp) else node
    return isinstance(inner, ast.Call) and ast.unparse(inner.func) == "isinstance"


def _results(tree: ast.Module) -> Iterator[tuple[ast.expr, tuple[str, bool]]]:
    for function in (each for each in tree.body if isinstance(each, ast.FunctionDef)):
        is_predicate = function.returns is not None and ast.unparse(function.returns) == "bool"
        if is_predicate and not function.name.startswith("_"):
            function.decorator_list = []  # A cache would outlast the switch.
            for node in ast.walk(function):
                if isinstance(node, ast.Return) and node.value:
                    yield node.value, (function.name, False)
