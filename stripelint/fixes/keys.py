"""Whether a key that has had no effect so far is fit to take effect.

A key that two operations share makes Stripe drop the second, which is worse than having no key.
"""

import re

import libcst as cst

from stripelint import guesses
from stripelint.fixes.source import Source, inside, literal

# Things that are paid, or paid back, one by one; not users, plans or products.
_OPERATIONS = {
    *("booking", "charge", "event", "intent", "invoice", "item", "order"),
    *(
        "payment",
        "payout",
        "purchase",
        "refund",
        "reservation",
        "transaction",
        "transfer",
        "withdrawal",
    ),
}
_FRESH = re.compile(r"uuid|ulid|rand|token_|time|now|today", re.IGNORECASE)


def names_one_operation(source: Source, call: cst.Call, key: cst.BaseExpression) -> bool:
    """True for the like of `f"refund-{order.id}"`, which is also safe to evaluate twice."""
    template = source.value_of(key)
    if not isinstance(template, cst.FormattedString):
        return False
    fields = [p.expression for p in template.parts if isinstance(p, cst.FormattedStringExpression)]
    paths = [_path(each) for each in fields]
    ids = [root for root, words in paths if root and _is_operation_id(words)]
    return (
        len(fields) < len(template.parts)
        and all(root and _is_steady(source, root) for root, _ in paths)
        and bool(ids)
        and _varies_with_loops(source, call, ids)
        and not _is_used_elsewhere(source, call, key, template)
    )


def _path(node: cst.BaseExpression) -> tuple[cst.Name | None, tuple[str, ...]]:
    """The variable that `a.b["c"]` starts from, and all three names."""
    match node:
        case cst.Name():
            return node, (node.value,)
        case cst.Attribute():
            root, words = _path(node.value)
            return root, (*words, node.attr.value)
        case cst.Subscript(slice=[cst.SubscriptElement(slice=cst.Index(value=index))]):
            root, words = _path(node.value)
            if name := literal(index):
                return root, (*words, name)
    return None, ()


def _is_operation_id(path: tuple[str, ...]) -> bool:
    words = guesses.words("_".join(path[-2:] if path[-1] in ("id", "pk") else path[-1:]))
    rest = words - {"id", "pk"}
    return rest != words and bool(rest) and rest - {"stripe", "line"} <= _OPERATIONS


def _is_steady(source: Source, name: cst.Name) -> bool:
    """Whether a variable is given one value, which owes nothing to chance or the clock."""
    if len(source.bindings(name)) != 1:
        return False
    value = source.value_of(name)
    if value is name:
        binding = source.bindings(name)[0]
        return isinstance(binding, cst.Param) or isinstance(source.parent(binding), cst.For)
    is_constant = not inside(value, cst.Name)
    return not is_constant and not _FRESH.search(source.code(value))


def _varies_with_loops(source: Source, call: cst.Call, ids: list[cst.Name]) -> bool:
    loops = (cst.For, cst.While, cst.BaseComp)
    loop = next((each for each in source.ancestors(call) if isinstance(each, loops)), None)
    return loop is None or (
        isinstance(loop, cst.For) and any(source.bindings(each) == [loop.target] for each in ids)
    )


def _is_used_elsewhere(
    source: Source, call: cst.Call, key: cst.BaseExpression, template: cst.FormattedString
) -> bool:
    """Whether the file spells the same key for something other than this call."""
    same: list[cst.CSTNode] = [
        each
        for each in inside(source.module, cst.FormattedString)
        if each is not template and source.code(each)[2:-1] == source.code(template)[2:-1]
    ]
    if isinstance(key, cst.Name):
        same += source.reads(key)
    return any(call not in source.ancestors(each) for each in same)
