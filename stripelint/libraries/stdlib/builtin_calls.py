"""Python's built-in functions."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.steps import Query, is_sdk_object
from stripelint.graph.values import (
    NONE,
    TRUE,
    UNKNOWN,
    Caught,
    Class,
    Const,
    Module,
    Object,
    Payload,
    PerType,
    Ref,
    Request,
    Result,
    Seq,
    Site,
    Super,
    Union,
    Unknown,
    Value,
    derived,
    is_none,
    join,
    options,
    sources,
    term,
    text_of,
)
from stripelint.interpreter import (
    assignments,
    attributes,
    branches,
    classes,
    containers,
    floats,
    operators,
    scopes,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import settings
from stripelint.libraries.stores import queries
from stripelint.libraries.stripe import payments


def call(m: Machine, state: State, name: str, arguments: Arguments, site: Site) -> Answer | None:
    first, second = arguments.get(0), arguments.get(1)
    if isinstance(first, Query) and name in ("list", "len", "bool", "any", "next", "sorted"):
        first = queries.read_now(m, state, first, site)
    match name:
        case "print":
            return NONE
        case "dict":
            return _dict(m, state, first, arguments, site)
        case "list" | "set" | "frozenset" | "tuple" | "sorted" | "reversed" | "iter":
            if isinstance(first, Result) and all(part.startswith("$") for part in first.path):
                m.use("walk", first, "", site)
                return first
            return containers.new_list(containers.elements(m, state, first or Seq(()), site))
        case "super" if m.frame.func and m.frame.func.owner:
            func = m.frame.func
            own = (
                state.variables.get(func.function.params[0].name) if func.function.params else None
            )
            return Super(own or UNKNOWN, m.frame.func.owner)
        case "range":
            return term("range", *arguments.positional)
        case _ if first is None:
            return None
        case "str" | "bytes" | "staticmethod":
            return (
                operators.fold(str, first) or first
                if not is_none(first) and name == "str"
                else first
            )
        case "int":
            return floats.to_int(m, first, site)
        case "float":
            return operators.fold(float, first) or floats.declared(first)
        case "round" | "abs" | "min" | "max":
            return term(name, *arguments.positional)
        case "bool" | "callable":
            answer = branches.decide(m, state, first)
            return term("bool", first) if answer is None else Const(answer)
        case "len":
            held = state.freeze(first, 1)
            return (
                Const(len(held.items))
                if isinstance(held, Seq) and held.exact
                else term("len", held)
            )
        case "any" | "all":
            items = containers.elements(m, state, first, site).items
            return term("or" if name == "any" else "and", *items) if items else Const(name == "all")
        case "next" | "anext":
            items = containers.elements(m, state, first, None).items
            return join((*items, *([second] if second else []))) if items else second or UNKNOWN
        case "sum":
            item = containers.any_of(containers.elements(m, state, first, site))
            for atom in sources(item):
                m.use("total", atom, name, site)
            return operators.binary(state, "+", item, UNKNOWN)
        case "enumerate":
            held = containers.elements(m, state, first, site)
            return Seq(tuple(Seq((derived(item), item)) for item in held.items), held.exact)
        case "getattr" if second:
            return _getattr(m, state, first, second, arguments.get(2), site)
        case "hasattr" if second:
            return _hasattr(m, state, first, second, site)
        case "setattr" if second and len(arguments.positional) == 3:
            for subject in options(first):
                column = text_of(second) or "*"
                assignments.set_attribute(m, state, subject, column, arguments.positional[2], site)
            return NONE
        case "isinstance" if second:
            return _isinstance(m, first, second, site)
        case "type":
            return classes.class_of(first)
    return None


def _dict(m: Machine, state: State, first: Value | None, arguments: Arguments, site: Site) -> Value:
    if isinstance(first, Payload | Result | Request) and not arguments.keywords:
        containers.used_as_dict(m, first, "dict()", site)
        return first if isinstance(first, Request) else replace(first, plain=True)
    return containers.new_dict(containers.entries(state, first or NONE), arguments.record())


def _getattr(
    m: Machine, state: State, subject: Value, key: Value, default: Value | None, site: Site
) -> Value:
    if isinstance(key, PerType):
        found = m.run.scenarios.decide(
            key, lambda name: name if _has(m, state, subject, str(name)) else None
        )
        if found is None:
            state.crashed = default is None and _has(m, state, subject, "") is not None
            return default or UNKNOWN
        key = Const(str(found))
    name = text_of(key)
    if name is None:
        return Unknown("getattr", sources=derived(subject, key).sources)
    if isinstance(subject, Ref) and (
        setting := settings.from_object(m, subject, name, site, default)
    ):
        return setting
    if default and (is_none(subject) or _has(m, state, subject, name) is False):
        return default
    return attributes.get(m, state, subject, name, site, as_item=default is not None)


def _has(m: Machine, state: State, subject: Value, name: str) -> bool | None:
    """Whether a module or an instance of the project has an attribute; `None` if unknown."""
    if isinstance(subject, Module) and subject.ref.file:
        return name in scopes.namespace_of(m, subject.ref.file).binders
    cls = (
        subject
        if isinstance(subject, Class)
        else subject.cls
        if isinstance(subject, Object)
        else None
    )
    if cls is None:
        return None
    if state.load(subject, name) or any(
        name in c.members.binders for c in classes.ancestry(m, cls)
    ):
        return True
    return (
        False
        if name.startswith(("handle", "on_", "_"))
        or not name
        or (not classes.library_bases(m, cls) and not classes.declared_fields(cls))
        else None
    )


def _hasattr(m: Machine, state: State, subject: Value, key: Value, site: Site) -> Value:
    if isinstance(key, PerType):
        return Const(
            m.run.scenarios.decide(key, lambda name: bool(_has(m, state, subject, str(name))))
        )
    name = text_of(key) or ""
    if isinstance(subject, Payload | Result) and name in payments.DICT_METHODS:
        return _is_dict(m, subject, site)
    if name == "to_dict" and (isinstance(subject, Payload) or is_sdk_object(subject)):
        return Const(is_sdk_object(subject))
    return TRUE if _has(m, state, subject, name) else UNKNOWN


def _isinstance(m: Machine, subject: Value, kind: Value, site: Site) -> Value:
    kinds = kind.items if isinstance(kind, Seq) else options(kind)
    if (
        isinstance(subject, Object | Result)
        and (cls := classes.class_of(subject))
        and not getattr(subject, "path", ())
    ):
        return TRUE if any(each in classes.ancestry(m, cls) for each in kinds) else UNKNOWN
    builtins = {each.last for each in kinds if isinstance(each, Ref)}
    if isinstance(subject, Const | PerType) and len(builtins) == len(kinds):
        return Const(type(subject.value if isinstance(subject, Const) else "").__name__ in builtins)
    if isinstance(subject, Object) and subject.kind in builtins:
        return TRUE
    if builtins <= {"dict", "Mapping"} and builtins and isinstance(subject, Payload | Result):
        return _is_dict(m, subject, site)
    return term("isinstance", subject) if isinstance(subject, Caught | Union) else UNKNOWN


def _is_dict(m: Machine, subject: Payload | Result, site: Site) -> Value:
    if is_sdk_object(subject):
        is_new = m.project.sdk(site.path).at_least(payments.OBJECTS_ARE_NOT_DICTS)
        return UNKNOWN if is_new is None else Const(not is_new)
    return TRUE if isinstance(subject, Payload) and len(subject.path) < 3 else UNKNOWN
