"""Other ways to write the same decision."""

import ast

from benchmarks.rewrites import nodes
from benchmarks.rewrites.program import Program

_OPPOSITES: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
}


def invert(program: Program) -> None:
    """Negate the test of each `if` and swap its arms."""
    for source in program.sources():
        for node in nodes.find(source.tree, ast.If):
            match node.test:
                case ast.UnaryOp(ast.Not(), operand):
                    node.test = operand
                case ast.Compare(left, [op], right) if (
                    type(op) in _OPPOSITES and program.random.random() < 0.5
                ):
                    node.test = ast.Compare(left, [_OPPOSITES[type(op)]()], right)
                case test:
                    node.test = ast.UnaryOp(ast.Not(), test)
            node.body, node.orelse = node.orelse or [ast.Pass()], node.body
            program.changed(source)


def if_to_match(program: Program) -> None:
    """Turn each `if`/`elif` chain that compares one value with strings into a `match`."""

    class Transformer(ast.NodeTransformer):
        def visit_If(self, node: ast.If) -> ast.AST:
            if new := _as_match(program, node):
                program.notes[new] = program.notes[node]
                program.changed(source)
            return self.generic_visit(new or node)

    for source in program.sources():
        Transformer().visit(source.tree)


def _as_match(program: Program, node: ast.If) -> ast.Match | None:
    subject = None
    cases = []
    rest: list[ast.stmt] = [node]
    while len(rest) == 1 and isinstance(branch := rest[0], ast.If):
        match branch.test:
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as op], [value]):
                values = [value]
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [ast.Tuple([_, *_] as items)]):
                values = items
            case _:
                break
        if not all(isinstance(v, ast.Constant) and isinstance(v.value, str) for v in values):
            break
        # A `match` evaluates its subject once, which would drop a repeated call.
        if subject and (ast.dump(left) != ast.dump(subject) or nodes.find(left, ast.Call)):
            break
        subject = left
        body, rest = branch.body, branch.orelse
        if isinstance(op, ast.NotEq | ast.NotIn):
            body, rest = rest or [ast.Pass()], body
        cases.append(ast.match_case(ast.MatchOr([ast.MatchValue(v) for v in values]), None, body))
        program.stands_for(cases[-1], branch)
    if subject is None:
        return None
    if rest:
        cases.append(ast.match_case(ast.MatchAs(), None, rest))
    return ast.Match(subject, cases)
