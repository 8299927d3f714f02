"""PAY604: take the float's error off the product before it is cut.

`round(x * 100)` would also round a real fraction of a cent up, so that three shares of a total
could come to more than the total.
"""

import libcst as cst

from stripelint.findings import Finding
from stripelint.fixes.edits import Edit, UncertainError, require
from stripelint.fixes.facts import Facts
from stripelint.fixes.source import Source, only

# Stripe's amounts have at most nine digits, where a float's error is below a millionth.
_DIGITS = 6


def fix(source: Source, facts: Facts, finding: Finding) -> list[Edit]:
    # A line gets one finding, which says nothing about a second product on it.
    call = only([each for each in source.on_line(finding.line, cst.Call) if _cuts_product(each)])
    require(source.is_builtin("int", call) and source.is_builtin("round", call))
    name = source.variable_for(call)
    user = only([*{_receiver(source, each) for each in (source.reads(name) if name else [call])}])
    require(facts.only_sets_price(source.place(call), of=source.place(user)))
    start, end = source.span(call.args[0].value)
    return [Edit(start, start, "round("), Edit(end, end, f", {_DIGITS})")]


def _receiver(source: Source, amount: cst.CSTNode) -> cst.Call:
    """The call that is given an amount, alone or inside a dict or a list."""
    for each in source.ancestors(amount):
        if isinstance(each, cst.Call):
            return each
        require(isinstance(each, cst.Arg | cst.Dict | cst.DictElement | cst.List | cst.Element))
    raise UncertainError


def _cuts_product(call: cst.Call) -> bool:
    match call:
        case cst.Call(
            func=cst.Name("int"),
            args=[cst.Arg(cst.BinaryOperation(left, cst.Multiply(), right), keyword=None, star="")],
        ):
            return any(
                isinstance(each, cst.Integer | cst.Float) and each.evaluated_value == 100
                for each in (left, right)
            )
    return False
