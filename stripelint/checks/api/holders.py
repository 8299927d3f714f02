"""What one expression in a function stands for, such as `self.api` or `get_sdk()`.

Only what leads to it is run, so it may stand in a branch or an `except` clause that no run takes.
"""

from stripelint.checks.api.conditions import Body
from stripelint.graph.values import UNKNOWN, Site, Unknown, Value, join
from stripelint.interpreter import attributes, calls, classes, hints, scopes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Frame, Machine
from stripelint.interpreter.program import Definition
from stripelint.syntax import ir

_MAX_STEPS = 24


def value(m: Machine, path: str, definition: Definition | None, body: Body, node: ir.Node) -> Value:
    """The arguments of calls are left unknown."""
    scope, owner = (
        scopes.enclosing_scope(m, definition)
        if definition
        else (scopes.namespace_of(m, path), None)
    )
    params = {each.name: each for each in definition.function.params} if definition else {}
    site, steps = Site(path, 0, 0, ""), iter(range(_MAX_STEPS))

    def of(node: ir.Node) -> Value:
        if next(steps, None) is None:
            return UNKNOWN
        match node:
            case ir.Attr():
                return attributes.get(m, state, of(node.value), node.name, site)
            case ir.Call():
                given = Arguments(
                    [UNKNOWN for _ in node.args], {e.name: UNKNOWN for e in node.keywords if e.name}
                )
                return calls.in_place(m, state, of(node.callee), given, site)
            case ir.Import():
                return scopes.imported(m, node)
            case ir.Name() if assigned := body.definitions(node):
                return join([of(each) for each in assigned])
            case ir.Name(id="self" | "cls") if owner:
                return classes.unbuilt(owner) if node.id == "self" else owner
            case ir.Name() if param := params.get(node.id):
                hint = param.annotation
                return hints.refine(m, scope, hint, Unknown(node.id)) if hint else UNKNOWN
            case ir.Name():
                return scopes.lookup(m, scope, node.id)
        return UNKNOWN

    with m.scratch(Frame(path, scope)) as state:
        return of(node)
