"""PAY603: loop over `auto_paging_iter()`.

The loop then reaches the account's whole history, so it may do nothing but copy each item to its
own row. A graph does not show what is only kept in memory, so each statement is checked too.
"""

from dataclasses import dataclass

import libcst as cst

from stripelint.findings import Finding
from stripelint.fixes import sdk
from stripelint.fixes.edits import Edit, UncertainError, require
from stripelint.fixes.facts import Facts, Place
from stripelint.fixes.source import Source, dotted, entries, inside, literal, only

_FULL_PAGE = "100"
_CURSORS = frozenset(("starting_after", "ending_before", "page"))
_ACTIVE = (cst.Call, cst.NamedExpr, cst.Yield, cst.Await)


def fix(source: Source, facts: Facts, finding: Finding) -> list[Edit]:
    call = only([each for each in source.calls_at(finding) if sdk.endpoint(source, each)])
    endpoint = sdk.endpoint(source, call)
    assert endpoint
    params = _params(call, endpoint)
    # A smaller limit may mean "the latest five".
    is_meant_as_all = "limit" not in params or source.code(params["limit"]) == _FULL_PAGE
    require(endpoint.method.is_list and is_meant_as_all and _CURSORS.isdisjoint(params))

    awaited = source.parent(call)
    page: cst.BaseExpression = awaited if isinstance(awaited, cst.Await) else call
    if name := source.variable_for(page):
        only(source.bindings(name))
        page = only(source.reads(name))
    walked = _data_of(source, page)
    loop = source.parent(walked)
    if not isinstance(loop, cst.For) or loop.asynchronous or not isinstance(loop.target, cst.Name):
        raise UncertainError
    require(source.function(loop) is source.function(call))
    # After the loop, the variable holds the last item.
    require(all(loop.body in source.ancestors(each) for each in source.reads(loop.target)))
    place = source.place(call)
    body = _Body(source, facts.copies_from(place), facts.followed_from(place))
    require(body.copies and body.only_copies(loop.body))
    require(not walked.lpar or walked is page)
    require(page.lpar or not isinstance(page, cst.Await))

    edits = [Edit(source.span(page)[1], source.span(walked)[1], ".auto_paging_iter()")]
    if isinstance(awaited, cst.Await):
        # A plain `for` would fetch the other pages with blocking calls.
        start, _ = source.span(loop)
        edits.append(Edit(start, start, "async "))
    return edits


def _params(call: cst.Call, endpoint: sdk.Endpoint) -> dict[str, cst.BaseExpression]:
    if endpoint.is_service:
        given = endpoint.params(call)
        return {key: each.value for key, each in entries(given.value).items()} if given else {}
    require(all(each.keyword for each in call.args))
    return {each.keyword.value: each.value for each in call.args if each.keyword}


def _data_of(source: Source, page: cst.BaseExpression) -> cst.BaseExpression:
    match parent := source.parent(page):
        case cst.Attribute(attr=cst.Name("data")):
            return parent
        case cst.Subscript(slice=[cst.SubscriptElement(slice=cst.Index(value=key))]):
            return parent if literal(key) == "data" else page
    return page


@dataclass(frozen=True, slots=True)
class _Body:
    """Reads the statements that a pass of the loop runs."""

    source: Source
    copies: set[Place]
    followed: set[str]

    def only_copies(self, node: cst.CSTNode | None, *within: cst.FunctionDef) -> bool:
        """Whether some code does nothing but test, print, log and make the calls at `copies`."""
        match node:
            case None | cst.Pass() | cst.Continue() | cst.Expr(cst.SimpleString()):
                return True
            case cst.BaseSuite() | cst.SimpleStatementLine():
                return all(self.only_copies(each, *within) for each in node.body)
            case cst.Else():
                return self.only_copies(node.body, *within)
            case cst.If() if _is_passive(node.test):
                return all(self.only_copies(each, *within) for each in (node.body, node.orelse))
            case cst.Expr(cst.Call() as call) | cst.Expr(cst.Await(cst.Call() as call)):
                return self._is_copy(call, within)
        return False

    def _is_copy(self, call: cst.Call, within: tuple[cst.FunctionDef, ...]) -> bool:
        chain = inside(call, cst.Call)
        if not all(_is_passive(arg) for each in chain for arg in each.args):
            return False
        if isinstance(call.func, cst.Name) and (helper := self.source.definition(call.func)):
            is_plain = helper not in within and not helper.decorators
            return is_plain and self.only_copies(helper.body, *within, helper)
        # In `rows(item).update()`, the place of the update is that of a helper too.
        is_direct = all(self.followed.isdisjoint(dotted(each.func)[-1:]) for each in chain)
        return is_direct and (
            self.source.place(call) in self.copies or _logs(self.source, call.func)
        )


def _is_passive(node: cst.CSTNode) -> bool:
    return not any(inside(node, kind) for kind in _ACTIVE)


def _logs(source: Source, callee: cst.BaseExpression) -> bool:
    if isinstance(callee, cst.Attribute) and isinstance(callee.value, cst.Name):
        logger = source.global_value(callee.value)
        return isinstance(logger, cst.Call) and source.qualified(logger.func) == "logging.getLogger"
    return source.qualified(callee) == "builtins.print"
