"""What type annotations say about values that are otherwise unknown."""

from __future__ import annotations

from stripelint.graph.steps import Unresolved
from stripelint.graph.values import (
    LOST_CODE,
    UNKNOWN,
    Class,
    Func,
    Object,
    Partial,
    Record,
    Ref,
    Result,
    Seq,
    Term,
    Union,
    Unknown,
    Value,
    is_none,
    sources,
    term,
)
from stripelint.interpreter import classes, containers, enums, floats, hierarchy, scopes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import NOWHERE, REST
from stripelint.syntax import ir

_TRANSPARENT = ("Optional", "Annotated", "Union", "Mapped", "Final", "ClassVar", "|")


_LISTS = ("list", "sequence", "iterable", "collection", "tuple")


def refine(m: Machine, scope: scopes.Scope, annotation: ir.Thunk, value: Value) -> Value:
    """Use an annotation where the value itself says less."""
    if isinstance(annotation.value, ir.Name) and annotation.value.id == "float":
        return floats.declared(value)
    is_opaque = isinstance(value, Unknown) or (
        isinstance(value, Result) and isinstance(value.step, Unresolved)
    )
    if is_opaque:
        return instance_of(m, scopes.evaluate_in(m, scope, annotation), value)
    # A container or a registry in a library hands out the project's own objects.
    if value is LOST_CODE or (
        isinstance(value, Ref) and value.site and not value.last[:1].isupper()
    ):
        kind = named_type(scopes.evaluate_in(m, scope, annotation))
        if isinstance(kind, Class) and not m.hooks.is_model(m, NOWHERE, kind):
            return instance_of(m, kind, value)
    return value


def named_type(declared: Value | None) -> Value | None:
    """The class in `X`, `X | None`, `Optional[X]` or `Annotated[X, ...]`."""
    if isinstance(declared, Union):
        return named_type(next((each for each in declared.options if not is_none(each)), None))
    if isinstance(declared, Term) and declared.op in _TRANSPARENT and declared.args:
        return named_type(declared.args[0])
    return declared


def instance_of(m: Machine, declared: Value | None, unknown: Value) -> Value:
    kind = named_type(declared)
    if modelled := m.hooks.typed(m, NOWHERE, kind, unknown):
        return modelled
    match kind:
        case Class() as cls if not classes.derives_from(m, cls, "TypedDict", *enums.BASES):
            subject = classes.unbuilt(cls)
            if classes.derives_from(m, cls, "BaseModel") and sources(unknown):
                subject.fields[REST] = unknown
            return subject
        case Term(args=(Class() as cls, *_)) if kind.op.lower() in _LISTS:
            made = hierarchy.every_implementation(m, cls)
            return containers.new_list(Seq(tuple(made))) if made else unknown
        case Term(op="Callable", args=(given, Class() as cls)) if NOWHERE.freeze(given) == Seq(()):
            return Partial(Ref("typing.cast"), (cls, classes.unbuilt(cls)), ())
        case Ref(name="builtins.float"):
            return term("float", unknown)
        case Ref(name="decimal.Decimal"):
            return term("decimal", unknown)
    return unknown


def of(m: Machine, subject: Func | Class) -> Object:
    """The `__annotations__` of a function or a class."""
    if isinstance(subject, Class):
        names = classes.field_names(m, subject)
        found = [(name, classes.annotation(m, subject, name) or UNKNOWN) for name in names]
    else:
        thunks = [(each.name, each.annotation) for each in subject.function.params]
        found = [
            (name, scopes.evaluate_in(m, subject.scope, thunk))
            for name, thunk in (*thunks, ("return", subject.function.returns))
            if thunk
        ]
    return containers.new_dict(Record(tuple(found)))
