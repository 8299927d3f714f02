"""What Stripe's API offers: events, methods and fields.

The data is `stripe_api.json`, which `scripts/generate_stripe_tables.py` derives from the SDK.
An *object name* is the value of a resource's `object` field, such as "checkout.session".
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, Literal

from stripelint.graph.values import OTHER


@dataclass(frozen=True)
class Method:
    """One endpoint, however the call to it is spelled."""

    name: str
    """The legacy spelling, such as "Refund.create"; the service one where there is no other."""
    verb: str
    path: str
    """With `{}` for each id."""
    ids: int
    """How many leading arguments are ids, when it is called on a class or a service."""
    returns: str | None
    """An object name; for a list or a search, that of its items."""
    is_list: bool


@dataclass(frozen=True)
class FieldType:
    """What a field holds."""

    kind: Literal["scalar", "decimal", "object", "list_object", "array", "mapping"]
    object: str | None
    """What it, or each of its items, is. One that is no resource is named by its path."""
    is_link: bool = False
    """Whether an id stands in for that object, unless the field is expanded."""


@dataclass(frozen=True)
class Removal:
    """When a field or a parameter left the API."""

    sdk: int
    """The first SDK major whose pinned API version lacks it."""
    api_version: str
    instead: str
    """Where the data is now, with code in backticks, or ""."""


# Instance methods that have no class method of the same name.
_INSTANCE_ALIASES = {"save": "modify", "refresh": "retrieve"}

_LINKS: dict[str, Any] = {"link": "object", "links": "array"}

# The SDK's types do not tell these from other optional fields; the API reference and changelog do.
_ON_REQUEST = {
    name: Removal(sdk, api_version, "")
    for sdk, api_version, names in (
        (0, "", "checkout.session.line_items checkout.session.total_details.breakdown"),
        (0, "", "payment_link.line_items quote.line_items"),
        (0, "", "invoice.confirmation_secret invoice.payments"),
        (0, "", "coupon.applies_to coupon.currency_options price.currency_options"),
        (0, "", "customer.cash_balance customer.tax"),
        (6, "2020-08-27", "customer.sources customer.subscriptions customer.tax_ids"),
        (6, "2020-08-27", "plan.tiers price.tiers"),
        (6, "2022-11-15", "charge.refunds"),
    )
    for name in names.split()
}

_PLURAL = re.compile(r"(?:(?<=ss)|(?<=x))es$|s$")
_URL = re.compile(r"(?:https?://(?:api|files|meter-events)\.stripe\.com)?/?(v\d/[^?#]*)")


@cache
def _tables() -> dict[str, Any]:
    tables: dict[str, Any] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return tables


def generated_from() -> tuple[str, str]:
    """The newest SDK version that the tables cover, and its API version."""
    source = _tables()["generated_from"]
    return source["sdk"], source["api"]


@cache
def event_types() -> frozenset[str]:
    """Snapshot event types, retired ones included: endpoints on old API versions still get them."""
    return frozenset(_tables()["events"])


@cache
def thin_event_types() -> frozenset[str]:
    """Types of the events that carry a reference instead of a snapshot."""
    return frozenset(_tables()["thin_events"])


def event_object(event_type: str) -> str | None:
    """The object name of an event's `data.object` or related object, if it is always the same."""
    tables = _tables()
    name: str | None = tables["events"].get(event_type) or tables["thin_events"].get(event_type)
    return name


def resource_object(public: str) -> str | None:
    """The object name of a class such as "checkout.Session"."""
    name: str | None = _tables()["resources"].get(public)
    return name


def owners_of_methods() -> set[str]:
    """The last name before each method, as in `Session` and `sessions`."""
    return {owner for owner, _ in _endings()}


def is_method(owner: str, name: str) -> bool:
    """Whether some spelling of a method ends so, as in `sessions` and `expire`."""
    return (owner, name.removesuffix("_async")) in _endings()


def legacy_method(dotted: str) -> Method | None:
    """The method at `stripe.<dotted>`, such as "checkout.Session.retrieve_async"."""
    return _method(_tables()["legacy"].get(dotted.removesuffix("_async")))


def service_method(dotted: str) -> Method | None:
    """The method at `StripeClient(...).<dotted>`, such as "v1.refunds.create"."""
    return _method(_tables()["services"].get(dotted.removeprefix("v1.").removesuffix("_async")))


def service_of(class_name: str) -> str | None:
    """Where a client has an instance of a class: "v1.refunds" for "RefundService"."""
    public = "".join(part for part in class_name.split(".") if not part.startswith("_"))
    return _service_classes().get(public.replace("_", "").lower())


def singular(plural: str) -> str:
    return f"{plural[:-3]}y" if plural.endswith("ies") else _PLURAL.sub("", plural)


@cache
def _service_classes() -> dict[str, str]:
    paths = sorted({name.rpartition(".")[0] for name in _tables()["services"]})
    return {
        "".join((*words, "service")).replace("_", ""): path if "v2." in path else f"v1.{path}"
        for path in paths
        for words in product(*((part, singular(part)) for part in path.split(".")))
    }


def spellings(name: str) -> list[str]:
    """Each way to write a method: on its class, and on its service."""
    return _spellings()[name]


@cache
def methods_of(classes: tuple[str, ...]) -> frozenset[tuple[str, str]]:
    """The last two names in each way to write a method of these classes."""
    own = (each for name, each in _spellings().items() if name.rpartition(".")[0] in classes)
    split = (dotted.split(".") for each in own for dotted in each)
    return frozenset((parts[-2], parts[-1]) for parts in split)


@cache
def _spellings() -> dict[str, list[str]]:
    tables = _tables()
    found: dict[str, list[str]] = {}
    for dotted, endpoint in (*tables["legacy"].items(), *tables["services"].items()):
        found.setdefault(tables["endpoints"][endpoint][0], []).append(dotted)
    return found


def class_name(object_name: str) -> str | None:
    return _class_names().get(object_name)


def instance_method(object_name: str, method: str) -> Method | None:
    """The method that a fetched object offers under this name, in any SDK."""
    method = method.removesuffix("_async")
    if (object_name, method) == ("charge", "refund"):  # As in SDK 2, which has no types to read.
        return legacy_method("Refund.create")
    return legacy_method(f"{class_name(object_name)}.{_INSTANCE_ALIASES.get(method, method)}")


def http_method(verb: str, url_or_path: str) -> Method | None:
    """The method behind a plain HTTP request. Any text may stand where the path has an id."""
    match = _URL.match(url_or_path)
    if match is None:
        return None
    segments = ["", *match[1].rstrip("/").split("/")]
    fitting = [
        template
        for template in _path_templates().get((verb.lower(), len(segments)), ())
        if all(part in ("{}", given) for part, given in zip(template, segments, strict=True))
    ]
    if not fitting:
        return None
    # "/v1/charges/search" also fits "/v1/charges/{}".
    closest = min(fitting, key=lambda template: template.count("{}"))
    return _method(f"{verb.lower()} {'/'.join(closest)}")


def field_type(object_name: str, field: str) -> FieldType | None:
    """What a field holds or, if it has been removed, used to hold."""
    return fields_of(object_name).get(field)


@cache
def fields_of(object_name: str) -> Mapping[str, FieldType]:
    """All but the text and numbers of a nested object."""
    found = {}
    for row, names in _tables()["fields"].get(object_name, {}).items():
        kind, _, held = row.partition(" ")
        for name in names.split():
            own = f"{object_name}.{name}" if held == "." else held or None
            found[name] = FieldType(_LINKS.get(kind, kind), own, is_link=kind in _LINKS)
    return found


def field_values(object_name: str, field: str) -> list[str]:
    """All that a status or the like has been in any API version; empty if that is not known."""
    values: str = _tables()["values"].get(f"{object_name}.{field}", "")
    return values.split()


def only_on_request(object_name: str, field: str) -> Removal | None:
    """From when a field is sent only if `expand` names it."""
    return _ON_REQUEST.get(f"{object_name}.{field}")


def removed_field(object_name: str, field: str) -> Removal | None:
    """When a field was removed, if the newest SDK still lacks it."""
    row = _tables()["removed"].get(f"{object_name}.{field}")
    return Removal(*row) if row else None


def _method(endpoint: str | None) -> Method | None:
    if endpoint is None:
        return None
    verb, path = endpoint.split(" ")
    name, returns, is_list = _tables()["endpoints"][endpoint]
    return Method(name, verb, path, path.count("{}"), returns, is_list)


@cache
def _endings() -> set[tuple[str, str]]:
    names = (name.split(".") for style in ("legacy", "services") for name in _tables()[style])
    return {(parts[-2], parts[-1]) for parts in names}


@cache
def _class_names() -> dict[str, str]:
    return {name: public for public, name in _tables()["resources"].items()}


@cache
def _path_templates() -> dict[tuple[str, int], list[list[str]]]:
    """Split paths, by verb and length."""
    templates: dict[tuple[str, int], list[list[str]]] = {}
    for endpoint in _tables()["endpoints"]:
        verb, path = endpoint.split(" ")
        segments = path.split("/")
        templates.setdefault((verb, len(segments)), []).append(segments)
    return templates


@cache
def every_type() -> tuple[str, ...]:
    return (OTHER, *sorted(event_types()))


def is_stripe_type(text: str) -> bool:
    return text in event_types() or text in thin_event_types()
