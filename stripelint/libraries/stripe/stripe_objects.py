"""Events, and objects fetched from Stripe: their fields and their methods."""

from __future__ import annotations

from typing import NamedTuple, TypeGuard

from msgspec.structs import replace

from stripelint.graph.steps import Inspect, StripeCall
from stripelint.graph.values import (
    ELEMENT,
    NONE,
    TRUE,
    Const,
    Path,
    Payload,
    Ref,
    Request,
    Result,
    Seq,
    SignatureMatch,
    Site,
    Unknown,
    Value,
    derived,
)
from stripelint.interpreter import attributes, containers, operators, strings
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import known
from stripelint.libraries.stripe import payments, stripe_api, stripe_calls, thin, verification

SNAPSHOT = ("data", "object")
EVERY_PAGE = "$pages"
_RELATED = stripe_api.Method("fetch_related_object", "get", "{}", 1, None, False)
_OPENS = ("PaymentIntent.create", "Invoice.create", "Subscription.create")
_OWN_TYPE = ("object", "OBJECT_NAME")
_CONVERTERS = frozenset("to_dict to_dict_recursive _to_dict_recursive model_dump dict json".split())


class Typed(NamedTuple):
    """What a path into an event or a fetched object leads to."""

    kind: str
    """As in `FieldType.kind`."""
    object: str | None
    is_link: bool = False


_ENVELOPE: dict[Path, Typed] = {
    (): Typed("object", None),
    ("data",): Typed("object", None),
    ("data", "previous_attributes"): Typed("mapping", None),
}


def field(m: Machine, state: State, subject: Payload | Result, name: str, site: Site) -> Value:
    if (
        name == "type"
        and isinstance(subject, Payload)
        and not subject.path
        and m.run.scenarios.types
    ):
        if state.inspected is not subject.origin:
            m.emit(state, Inspect(site=site, origin=subject.origin))
            state.inspected = subject.origin
        if stripe_api.is_stripe_type(m.run.scenarios.types[0]):
            m.notice_webhook()
        return m.run.scenarios.event_type
    if name == "related_object" and isinstance(subject, Payload) and not subject.path:
        m.use("field", subject, name, site)
        # It holds the id that a snapshot would.
        return replace(subject, path=SNAPSHOT)
    if name == "snapshot_event" and isinstance(subject, Payload) and not subject.path:
        # The id of its twin, which is as good a key to know a repeat by.
        return replace(subject, path=("id",))
    if name in _OWN_TYPE and isinstance(subject, Payload) and subject.path == SNAPSHOT:
        typed = type_of(subject, m.run.scenarios.types)
        if typed and typed.object:
            return Const(typed.object)
    m.use("page" if name in ("has_more", "next_page") else "field", subject, name, site)
    return attributes.extended(subject, name)


def is_instance(
    m: Machine, state: State, subject: Value, kinds: tuple[Value, ...], site: Site
) -> Value | None:
    """`isinstance` of a thin event, whose class follows from its type."""
    names = [each.last for each in kinds if isinstance(each, Ref) and each.package == "stripe"]
    if not (
        isinstance(subject, Payload)
        and not subject.path
        and len(names) == len(kinds)
        and all(map(thin.is_event_class, names))
    ):
        return None
    kind = field(m, state, subject, "type", site)
    return operators.fold(lambda given: any(thin.is_instance(given, n) for n in names), kind)


def stored_snapshot(m: Machine, subject: Value) -> Value | None:
    """`.data.object` of something that a worker loaded, which can only be the stored event."""
    event = m.run.event
    path: Path = getattr(subject, "path", ())
    if event is None or path[-1:] != ("data",) or isinstance(subject, Payload):
        return None
    return replace(event, path=SNAPSHOT)


def call_method(
    m: Machine, state: State, subject: Payload | Result, name: str, arguments: Arguments, site: Site
) -> Value | None:
    if name in payments.DICT_METHODS:
        containers.used_as_dict(m, subject, f".{name}()", site)
    else:
        m.use("method", subject, name, site)
    if name in ("get", "pop") and (key := arguments.get(0)):
        return containers.item(m, state, subject, key, site, arguments.get(1) or NONE)
    if name in _CONVERTERS:
        return replace(subject, plain=True)
    if name == "auto_paging_iter":
        m.use("page", subject, name, site)
        return attributes.extended(subject, EVERY_PAGE)
    if name in ("items", "values", "keys"):
        part = derived(subject)
        return Seq((Seq((part, part)) if name == "items" else part,), exact=False)
    # Stripe spells every status in lower case.
    if name == "copy" or (name == "lower" and "".join(subject.path[-1:]).endswith("status")):
        return subject
    if (
        isinstance(subject, Payload)
        and not subject.path
        and (fetched := _fetch(m, state, subject, name, site))
    ):
        return fetched
    if method := _own_method(m, subject, name):
        own_id = attributes.extended(subject, "id")
        given = arguments.preceded_by(own_id)
        return stripe_calls.legacy(m, state, method, given, site, inherited=stripe_calls.UNSEEN)
    # Anything else may write to Stripe, or be the project's own, as on a row of dj-stripe's.
    is_http = isinstance(subject, Result) and subject.plain
    is_pure = is_http or (name in known.PURE_METHODS and name != "update")
    return strings.call_method(m, state, subject, name, arguments) if is_pure else None


def _fetch(m: Machine, state: State, event: Payload, name: str, site: Site) -> Value | None:
    """A thin event asks Stripe for the rest."""
    if name.removesuffix("_async") == "fetch_event":
        return event if state.verified else verification.by_refetching(m, state, site)
    if name.removesuffix("_async") != "fetch_related_object":
        return None
    kinds = {stripe_api.event_object(each) for each in m.run.scenarios.types}
    kind = kinds.pop() if len(kinds) == 1 else None
    method = (stripe_api.instance_method(kind, "retrieve") if kind else None) or _RELATED
    return stripe_calls.legacy(
        m,
        state,
        method,
        Arguments([replace(event, path=(*SNAPSHOT, "id"))]),
        site,
        inherited=stripe_calls.UNSEEN,
    )


def _own_method(m: Machine, subject: Payload | Result, name: str) -> stripe_api.Method | None:
    if name == "create" and subject.path and subject.path[-1] in payments.CREATED_THROUGH_LISTS:
        return stripe_api.legacy_method(payments.CREATED_THROUGH_LISTS[subject.path[-1]])
    typed = type_of(subject, m.run.scenarios.types)
    return stripe_api.instance_method(typed.object, name) if typed and typed.object else None


def is_whole_response(value: Value) -> bool:
    """Whether a value is an object or a page that was fetched, or a list of that page's items.

    A payment or a subscription that was just made counts too: its caller may go on to collect it.
    """
    if isinstance(value, Seq):
        return any(map(is_whole_response, value.items))
    return (
        isinstance(value, Result)
        and isinstance(value.step, StripeCall)
        and (value.step.method.verb == "get" or value.step.method.name in _OPENS)
        and value.path in ((), ("data",), (ELEMENT,), ("data", ELEMENT))
    )


def is_for_caller_to_judge(atom: Value) -> bool:
    """Whether a part of an answer can be misused: a status, or an item of a list's first page."""
    if not (isinstance(atom, Result) and isinstance(atom.step, StripeCall) and atom.path):
        return False
    if atom.step.method.is_list and ELEMENT in atom.path[:2] and EVERY_PAGE not in atom.path:
        return True
    return atom.step.method.verb == "get" and atom.path[-1].endswith("status")


def type_of(value: Value, event_types: tuple[str, ...]) -> Typed | None:
    if isinstance(value, Payload):
        if value.path[:2] != SNAPSHOT:
            return _ENVELOPE.get(value.path)
        names = {stripe_api.event_object(each) for each in event_types}
        return _walk(Typed("object", names.pop() if len(names) == 1 else None), value.path[2:])
    if isinstance(value, Result) and isinstance(value.step, StripeCall):
        method = value.step.method
        return _walk(
            Typed("list_object" if method.is_list else "object", method.returns), value.path
        )
    return None


def _walk(typed: Typed, path: Path) -> Typed | None:
    for name in path:
        if typed.kind == "list_object" and name in ("data", EVERY_PAGE):
            typed = Typed("array", typed.object)
        elif typed.kind in ("list_object", "array") and name in (ELEMENT, "0"):
            typed = Typed("object", typed.object, typed.is_link)
        elif name == "metadata":
            typed = Typed("mapping", None)
        elif typed.kind == "object" and typed.object:
            found = stripe_api.field_type(typed.object, name)
            if found is None:
                return None
            typed = Typed(found.kind, found.object, found.is_link)
        else:
            return None
    return typed


def _is_from_stripe(value: Value) -> TypeGuard[Payload | Result]:
    return isinstance(value, Payload) or (
        isinstance(value, Result) and isinstance(value.step, StripeCall)
    )


def _attribute(
    m: Machine, state: State, subject: Value, name: str, site: Site, as_item: bool
) -> Value | None:
    if name == "object" and (snapshot := stored_snapshot(m, subject)):
        return snapshot
    return field(m, state, subject, name, site) if _is_from_stripe(subject) else None


def _method(
    m: Machine, state: State, subject: Value, name: str, arguments: Arguments, site: Site
) -> Value | None:
    if not _is_from_stripe(subject):
        return None
    return call_method(m, state, subject, name, arguments, site)


def _reexported(
    m: Machine, state: State, subject: Ref, name: str, site: Site, as_item: bool
) -> Value | None:
    return Ref("json") if (subject.name, name) == ("stripe.util", "json") else None


def _set_attribute(
    m: Machine, state: State, subject: Ref, name: str, value: Value, site: Site
) -> None:
    if (subject.name, name) == ("stripe", "api_key"):
        m.use("api_key", value, name, site)


def _tested(m: Machine, state: State, value: Payload, site: Site) -> Value | None:
    """Every invoice has a period, so what stands after `invoice.period_end or` is never used."""
    if value.path != (*SNAPSHOT, "period_end"):
        return None
    owner = type_of(replace(value, path=SNAPSHOT), m.run.scenarios.types)
    return TRUE if owner and owner.object == "invoice" else None


def register(hooks: Hooks) -> None:
    hooks.tested.add(_tested, Payload)
    hooks.set_attribute.add(_set_attribute, Ref)
    hooks.attribute.add(_attribute, Payload, Result, Unknown, Request)
    hooks.attribute.add(_reexported, Ref)
    hooks.method.add(_method, Payload, Result)
    hooks.branched.add(verification.by_hand, SignatureMatch)
