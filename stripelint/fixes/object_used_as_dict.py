"""PAY703: convert with `to_dict()`.

A conversion gives plain dicts all the way down, which have no attributes, and what is not converted
has no `get`. So the object must come from the SDK in this function, and each part of it be followed
until it is text or a number.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import libcst as cst

from stripelint.findings import Finding
from stripelint.fixes import dict_methods, sdk
from stripelint.fixes.edits import Edit, UncertainError, require
from stripelint.fixes.facts import Facts
from stripelint.fixes.source import Source, dotted, inside, literal, method_name, only

_CONVERT = ".to_dict()"
_READERS = ("get", "items", "keys", "values")
_ANY = "*"
_ENVELOPE = (("data",), ("data", "object"))


@dataclass(frozen=True, slots=True)
class _Part:
    """The object that the SDK gave, or something inside it."""

    is_event: bool
    holds_plain: Callable[[str], bool]
    path: tuple[str, ...] = ()
    is_converted: bool = False
    through: frozenset[str] = frozenset()
    """The variables that it has passed."""

    @property
    def is_object(self) -> bool:
        """Whether it is one whatever the event's type, and whatever was expanded."""
        own = self.path[2:] if self.is_event and self.path[:2] == _ENVELOPE[1] else self.path
        return own in ((), ("metadata",)) or (self.is_event and self.path in _ENVELOPE)

    @property
    def is_metadata(self) -> bool:
        return self.path[-1:] == ("metadata",)

    @property
    def is_plain(self) -> bool:
        """Whether it is text, a number or `None`, which a conversion leaves as it is."""
        if not self.path:
            return False
        *owner, name = self.path
        is_text = name == "id" or owner[-1:] == ["metadata"]
        return is_text or (self.is_event and self.path == ("type",)) or self.holds_plain(name)

    def field(self, name: str | None) -> "_Part":
        return replace(self, path=(*self.path, name or _ANY))


def fix(source: Source, facts: Facts, finding: Finding) -> list[Edit]:
    try:
        return _converted(source, facts, finding)
    except UncertainError:
        return dict_methods.fix(source, facts, finding)


def _converted(source: Source, facts: Facts, finding: Finding) -> list[Edit]:
    uses = [each for each in source.calls_at(finding) if method_name(each) in _READERS]
    require(uses)
    origin = _origin(source, uses[0])
    call = origin.expression if isinstance(origin, cst.Await) else origin
    if not isinstance(call, cst.Call):
        raise UncertainError
    is_event = source.qualified(call.func) == "stripe.Webhook.construct_event"
    endpoint = sdk.endpoint(source, call)
    require(is_event or (endpoint and not endpoint.method.is_list))
    edits = _follow(source, origin, _Part(is_event, partial(facts.is_plain, source.place(call))))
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
            case cst.BooleanOperation(operator=cst.Or(), right=cst.Dict(elements=[])):
                node = node.left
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
    parent = source.parent(node)
    if source.is_stored(node):
        # A change to the copy would not reach the object.
        require(not part.is_converted)
        return []
    if name := source.variable_for(node):
        return _variable(source, name, part)
    if part.is_plain:
        require(getattr(parent, "attr", None) is None or _is_text_method(parent))
        return []
    match parent:
        case cst.Attribute():
            call = source.parent(parent)
            if isinstance(call, cst.Call) and call.func is parent:
                return _method(source, node, call, part)
            require(not part.is_converted)
            return _follow(source, parent, part.field(parent.attr.value))
        case cst.Subscript(slice=[cst.SubscriptElement(slice=index)]) if parent.value is node:
            return _follow(source, parent, part.field(literal(getattr(index, "value", None))))
        case cst.ComparisonTarget(operator=cst.In() | cst.NotIn()) | cst.Expr():
            return []
        case cst.Comparison(comparisons=[cst.ComparisonTarget(cst.Is() | cst.IsNot())]):
            return []
    # Unlike an empty dict, an empty object is true.
    require(part.is_converted or not part.is_object)
    match parent:
        case cst.BooleanOperation():
            return _follow(source, parent, part)
        case cst.If() | cst.UnaryOperation(operator=cst.Not()):
            return []
    raise UncertainError


def _is_text_method(node: cst.CSTNode) -> bool:
    """Any other attribute of an id shows that the code takes it for an object."""
    return isinstance(node, cst.Attribute) and hasattr(str, node.attr.value)


def _variable(source: Source, name: cst.Name, part: _Part) -> list[Edit]:
    require(name.value not in part.through)
    part = replace(part, through=part.through | {name.value})
    if not (part.is_converted or part.is_plain):
        _held(source, name)
    return [edit for each in source.reads(name) for edit in _follow(source, each, part)]


def _method(source: Source, node: cst.BaseExpression, call: cst.Call, part: _Part) -> list[Edit]:
    name = method_name(call)
    if name == "to_dict" and part.is_object and not part.is_converted:
        return []
    # Any other field may be an id, a plain dict or `None`.
    require(name in _READERS and (part.is_converted or part.is_object))
    edits = [] if part.is_converted else [source.append(node, _CONVERT)]
    if name != "get":
        require(name == "keys" or part.is_metadata)
        return edits
    key = literal(only(call.args[:1]).value)
    return edits + _follow(source, call, replace(part.field(key), is_converted=True))
