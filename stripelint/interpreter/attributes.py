"""Reading an attribute, or a key that is spelled like one."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.steps import Query
from stripelint.graph.values import (
    LOST_CODE,
    NONE,
    Bound,
    Class,
    ClientInput,
    Column,
    Const,
    Fresh,
    Func,
    Module,
    Object,
    Partial,
    Payload,
    PerType,
    Record,
    Ref,
    Result,
    Seq,
    Setting,
    Site,
    Super,
    Term,
    Union,
    Unknown,
    Value,
    derived,
    extend,
    join,
    sources,
    term,
)
from stripelint.interpreter import classes, enums, functions, scopes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State

MAX_NAME = 200


def get(
    m: Machine, state: State, subject: Value, name: str, site: Site, *, as_item: bool = False
) -> Value:
    if not isinstance(subject, Object) and (stored := state.load(subject, name)):
        return stored
    if isinstance(subject, Ref) and (passed := _passed_to(subject, name)):
        return passed
    if isinstance(subject, Result) and (own := enums.of_column(m, state, subject, name, site)):
        return own
    if modelled := m.hooks.attribute(m, state, subject, name, site, as_item):
        return modelled
    match subject:
        case Ref():
            found = extended(subject, name)
            return m.hooks.reference(m, state, found) or found
        case Module():
            return scopes.module_member(m, subject.ref, name)
        case Object(kind="instance"):
            return classes.instance_attribute(m, state, subject, name, site)
        case Class():
            return classes.class_attribute(m, state, subject, name, site)
        case Union():
            present = (o for o in subject.options if o != NONE)
            return join(get(m, state, o, name, site, as_item=as_item) for o in present)
        case Term(op="and"):
            return get(m, state, subject.args[-1], name, site, as_item=as_item)
        case Term(op="choice", args=(test, *arms)):
            parts = [get(m, state, each, name, site) for each in arms]
            is_constant = all(isinstance(each, Const) for each in parts)
            return term("choice", test, *parts) if is_constant else extended(subject, name)
        case Func() if own := functions.attribute(m, state, subject, name):
            return own
        case Term() if subject is LOST_CODE:
            return subject
        case Const() | PerType() | Setting() if name == "value":
            return subject
        case Const() | PerType() if own := enums.attribute(m, state, subject, name, site):
            return own
        case Fresh() if name in ("year", "month", "day"):
            return derived()
        case Fresh():
            return subject
        case Object() | Seq() | Record() | Query() | Func() | Partial() | Super() | Column():
            return Bound(subject, name)
    return extended(subject, name)


def extended(subject: Value, name: str) -> Value:
    """A part of something that has no model of its own."""
    match subject:
        case Payload() | Result() | Unknown():
            return replace(subject, path=extend(subject.path, name))
        case Ref():
            return replace(subject, name=f"{subject.name[:MAX_NAME]}.{name}", is_outcome=False)
        case ClientInput():
            return subject
    return Unknown("", (name,), sources(subject))


def _passed_to(made: Ref, name: str) -> Value | None:
    """A library's object usually keeps a keyword under the same name."""
    return made.argument(None, name) if made.name.endswith("()") else None
