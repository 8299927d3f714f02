"""Reading an attribute, or a key that is spelled like one."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.steps import Effect, Query, StripeCall
from stripelint.graph.values import (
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
    Payload,
    PerType,
    Record,
    Ref,
    Request,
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
)
from stripelint.interpreter import classes, scopes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import settings
from stripelint.libraries.stores import rows
from stripelint.libraries.stripe import stripe_objects
from stripelint.libraries.web import exchange, frameworks

MAX_NAME = 200


def get(
    m: Machine, state: State, subject: Value, name: str, site: Site, *, as_item: bool = False
) -> Value:
    if state.heap and not isinstance(subject, Object) and (stored := state.load(subject, name)):
        return stored
    if name == "object" and (snapshot := stripe_objects.stored_snapshot(m, subject)):
        return snapshot
    match subject:
        case Ref():
            return _of_library(m, subject, name, site)
        case Module():
            return scopes.module_member(m, subject.ref, name)
        case Object(kind="instance"):
            return classes.instance_attribute(m, state, subject, name, site)
        case Class():
            return classes.class_attribute(m, state, subject, name, site)
        case Payload() | Result(step=StripeCall()):
            return stripe_objects.field(m, state, subject, name, site)
        case Result(step=Effect()):
            return rows.field(m, state, subject, name, site, as_item)
        case Request():
            return exchange.request_attribute(m, state, subject, name, site)
        case Union():
            found = (o for o in subject.options if o != NONE)
            return join(get(m, state, o, name, site, as_item=as_item) for o in found)
        case Term(op="and"):
            return get(m, state, subject.args[-1], name, site, as_item=as_item)
        case Func() if name == "__name__":
            return Const(subject.function.name)
        case Const() | PerType() | Setting() if name == "value":
            return subject
        case Fresh() if name in ("year", "month", "day"):
            return derived()
        case Fresh():
            return subject
        case Query() if name in ("c", "columns"):
            return Unknown("$columns")
        case Unknown(name="$columns"):
            return Column(name)
        case Query() if not subject.resource.name:
            return replace(subject, resource=subject.resource._replace(name=name))
        case Object() | Seq() | Record() | Query() | Func() | Super() | Column():
            return Bound(subject, name)
    return extended(subject, name)


def extended(subject: Value, name: str) -> Value:
    """A part of something that has no model of its own."""
    match subject:
        case Payload() | Result() | Unknown():
            return replace(subject, path=extend(subject.path, name))
        case Ref():
            return replace(subject, name=f"{subject.name[:MAX_NAME]}.{name}")
        case ClientInput():
            return subject
    return Unknown("", (name,), sources(subject))


def _of_library(m: Machine, subject: Ref, name: str, site: Site) -> Value:
    if subject.name.endswith("()") and (passed := subject.argument(None, name)):
        return passed
    if status := frameworks.status_constant(subject.name, name):
        return Const(status)
    if setting := settings.from_object(m, subject, name, site):
        return setting
    return exchange.proxied(extended(subject, name))
