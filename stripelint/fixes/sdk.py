"""Recognises calls to the SDK by how they are written."""

from typing import NamedTuple

import libcst as cst

from stripelint.fixes.source import Source, argument, dotted, method_name
from stripelint.libraries.stripe import stripe_api

# `verify_header` is absent: it gives no event, and takes no bytes before SDK 15.6.
_EVENT_PARSERS = ("construct_event", "parse_event_notification", "parse_thin_event")


class Endpoint(NamedTuple):
    method: stripe_api.Method
    is_service: bool
    """Whether it is called on a `StripeClient`, which takes parameters and options as dicts."""

    def params(self, call: cst.Call) -> cst.Arg | None:
        return argument(call, self.method.ids, "params")


def endpoint(source: Source, call: cst.Call) -> Endpoint | None:
    package, _, name = source.qualified(call.func).partition(".")
    if package == "stripe":
        method = stripe_api.legacy_method(name)
        return Endpoint(method, is_service=False) if method else None
    names = dotted(call.func)
    # Without `v1`, only the assignment tells the SDK's client from a project's own.
    start = names.index("v1") if "v1" in names else 1 if _is_client(source, call.func) else None
    method = None if start is None else stripe_api.service_method(".".join(names[start:]))
    return Endpoint(method, is_service=True) if method else None


def parses_event(source: Source, call: cst.Call) -> bool:
    is_sdk = source.qualified(call.func).startswith("stripe.") or _is_client(source, call.func)
    return is_sdk and method_name(call) in _EVENT_PARSERS


def _is_client(source: Source, node: cst.BaseExpression) -> bool:
    while isinstance(node, cst.Attribute):
        node = node.value
    if not isinstance(node, cst.Name):
        return False
    value = source.value_of(node) if source.bindings(node) else source.global_value(node)
    return isinstance(value, cst.Call) and source.qualified(value.func) == "stripe.StripeClient"
