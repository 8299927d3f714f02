"""PAY703: convert with `to_dict()`.

The finding stands for every use of one object as a dict, so all of them have to be mended. That is
certain only when the object comes from the SDK in this function, and never leaves it.
"""

from dataclasses import dataclass, replace

import libcst as cst

from stripelint.findings import Finding
from stripelint.fixes import sdk
from stripelint.fixes.edits import Edit, UncertainError, require
from stripelint.fixes.source import Source, dotted, inside, literal, method_name, only
from stripelint.libraries.stripe import payments

_CONVERT = ".to_dict()"
_READERS = ("get", "items", "keys", "values")
_ANY = "*"
_ENVELOPE = (("data",), ("data", "object"))


@dataclass(frozen=True, slots=True)
class _Part:
    """The object that the SDK gave, or something inside it."""

    is_event: bool
    path: tuple[str, ...] = ()
    is_converted: bool = False
    through: frozenset[str] = frozenset()
    """The variables that it has passed."""

    @property
    def is_object(self) -> bool:
        """Whether it is one whatever the event's type, and whatever was expanded."""
        own = self.path[2:] if self.is_event and self.path[:2] == _ENVELOPE[1] else self.path
        return own in ((), ("metadata",)) or (self.is_event and self.path in _ENVELOPE)

    def field(self, name: str | None) -> "_Part":
        return replace(self, path=(*self.path, name or _ANY))


def fix(source: Source, finding: Finding) -> list[Edit]:
    uses = [each for each in source.calls_at(finding) if method_name(each) in _READERS]
    require(uses)
    origin = _origin(source, uses[0])
    call = origin.expression if isinstance(origin, cst.Await) else origin
    if not isinstance(call, cst.Call):
        raise UncertainError
    is_event = source.qualified(call.func) == "stripe.Webhook.construct_event"
    endpoint = sdk.endpoint(source, call)
    require(is_event or (endpoint and not endpoint.method.is_list))
    edits = _follow(source, origin, _Part(is_event))
    require(edits)
    return edits


def _origin(source: Source, node: cst.BaseExpression) -> cst.BaseExpression:
    """What a chain of fields and variables starts from."""
    seen = set()
    while node not in seen:
        seen.add(node)
        match node:
            case cst.Attribute() | cst.Subscript():
                node = node.value
            case cst.Call(func=cst.Attribute(value=owner, attr=method)) if method.value in _READERS:
                node = owner
            case cst.Name():
                node = _held(source, node)
            case _:
                return node
    raise UncertainError


def _held(source: Source, name: cst.Name) -> cst.BaseExpression:
    """A variable's value. Several branches may assign it, if they all say the same."""
    values = [source.assigned(each) for each in source.bindings(name)]
    # `event = None` before a `try` is overwritten before any field can be read.
    values = [each for each in values if each is None or dotted(each) != ("None",)]
    spelled = {each and source.code(each) for each in values}
    if len(spelled) != 1 or values[0] is None:
        raise UncertainError
    # Two calls make two objects, each with a finding of its own.
    require(len(values) == 1 or not inside(values[0], cst.Call))
    return values[0]


def _follow(source: Source, node: cst.BaseExpression, part: _Part) -> list[Edit]:
    """The conversions that all the uses of `node`, which holds `part`, need."""
    if name := source.variable_for(node):
        return _variable(source, name, node, part)
    match parent := source.parent(node):
        case cst.Attribute():
            call = source.parent(parent)
            if isinstance(call, cst.Call) and call.func is parent:
                return _method(source, node, call, part)
            require(not part.is_converted)
            return _follow(source, parent, part.field(parent.attr.value))
        case cst.Subscript(slice=[cst.SubscriptElement(slice=index)]) if parent.value is node:
            return _follow(source, parent, part.field(literal(getattr(index, "value", None))))
        case cst.BooleanOperation() if part.is_converted or not part.is_object:
            return _follow(source, parent, part)
        case cst.For() | cst.CompFor() if not part.is_object and parent.iter is node:
            items = [r for each in inside(parent.target, cst.Name) for r in source.reads(each)]
            return [edit for each in items for edit in _follow(source, each, part.field(None))]
        case cst.ComparisonTarget(operator=cst.In() | cst.NotIn()) | cst.Expr():
            return []
        case cst.Comparison(comparisons=[cst.ComparisonTarget(cst.Is() | cst.IsNot())]):
            return []
        case cst.AssignTarget() | cst.AugAssign() | cst.Del():
            # A change to the copy would not reach the object.
            require(not part.is_converted or getattr(parent, "value", None) is node)
    require(not part.is_object)
    return []


def _variable(source: Source, name: cst.Name, value: cst.BaseExpression, part: _Part) -> list[Edit]:
    if name.value in part.through:
        require(not part.is_object)
        return []
    part = replace(part, through=part.through | {name.value})
    if part.is_object:
        _held(source, name)

    def uses(held: _Part) -> list[Edit]:
        return [edit for each in source.reads(name) for edit in _follow(source, each, held)]

    edits = uses(part)
    # One conversion reads better than several, where no use needs the object. Not of `metadata`,
    # which may be `None` here and be tested before each use.
    is_whole = part.is_object and part.path[-1:] != ("metadata",)
    if len(set(edits)) > 1 and is_whole and not isinstance(value, cst.Await):
        try:
            uses(replace(part, is_converted=True))
        except UncertainError:
            return edits
        return [source.append(value, _CONVERT)]
    return edits


def _method(source: Source, node: cst.BaseExpression, call: cst.Call, part: _Part) -> list[Edit]:
    name = method_name(call)
    if name not in _READERS:
        require(name not in payments.DICT_METHODS)
        # Plain data has none of the SDK's methods.
        require(not part.is_converted or (not part.is_object and hasattr(str, name)))
        return []
    # Any other field may be an id, a plain dict or `None`.
    require(part.is_converted or part.is_object)
    edits = [] if part.is_converted else [source.append(node, _CONVERT)]
    if name != "get":
        return edits
    key = literal(only(call.args[:1]).value)
    return edits + _follow(source, call, replace(part.field(key), is_converted=True))
