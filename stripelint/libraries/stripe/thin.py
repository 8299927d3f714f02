"""Thin events, which name their object instead of holding a snapshot of it.

Most are the twin of a snapshot event, under the same name after `v1.`. An endpoint gets one form or
the other, and the SDK has parsers for each.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import Enum
from functools import cache

from stripelint.graph.values import OTHER
from stripelint.libraries.stripe import stripe_api
from stripelint.project import Project, signs

PREFIXES = ("v1.", "v2.")
REFUSES_OTHER_FORM = 15
"""The SDK major from which a parser raises `ValueError` on the form that it is not for."""
REFERENCE_FIELDS = ("id", "type", "url")
"""All that a `related_object` holds."""
_UNKNOWN_CLASS = "UnknownEventNotification"


class Form(Enum):
    SNAPSHOT = "snapshot"
    THIN = "thin"


_PARSERS = {
    **dict.fromkeys(("construct_event", "construct_event_without_verification"), Form.SNAPSHOT),
    **dict.fromkeys(
        "parse_event_notification parse_event_notification_without_verification parse_thin_event "
        "from_json handle".split(),
        Form.THIN,
    ),
}


def form_of(event_type: str) -> Form:
    return Form.THIN if event_type.startswith(PREFIXES) else Form.SNAPSHOT


def forms_taken(parsers: Iterable[str]) -> set[Form]:
    """Empty if the body is only read as JSON, which may be either."""
    return {_PARSERS[each] for each in parsers if each in _PARSERS}


def possible_types(project: Project) -> tuple[str, ...]:
    """The types to run a handler for. Thin ones are many, and only code that knows them cares."""
    is_known = project.matching(signs.THIN_EVENT)
    return stripe_api.every_type() + (_thin_types() if is_known else ())


@cache
def _thin_types() -> tuple[str, ...]:
    return tuple(sorted(stripe_api.thin_event_types()))


def arriving(types: tuple[str, ...], parsers: Iterable[str]) -> tuple[str, ...]:
    """Those of a class of types that get through a handler's parser."""
    forms = forms_taken(parsers) or {Form.SNAPSHOT}
    return tuple(each for each in types if each == OTHER or form_of(each) in forms)


def meaning(event_type: str) -> str:
    """The snapshot event that says the same as a thin one, or else the type itself."""
    twin = event_type.removeprefix("v1.")
    return twin if twin in stripe_api.event_types() else event_type


def respell(text: str) -> str:
    """Put the thin name for each snapshot type that a message quotes."""

    def twin(match: re.Match[str]) -> str:
        return f"v1.{match[0]}" if f"v1.{match[0]}" in stripe_api.thin_event_types() else match[0]

    return re.sub(r"(?<=`)[a-z_.]+(?=`)", twin, text)


def type_named(name: str) -> str | None:
    """The type behind `V1InvoicePaidEvent`, its `...Notification`, or `on_v1_invoice_paid`."""
    stem = re.sub(r"^on_|Event(Notification)?$", "", name)
    return _by_letters().get(_letters(stem)) if stem != name else None


@cache
def _by_letters() -> dict[str, str]:
    return {_letters(each.replace("[", "including")): each for each in _thin_types()}


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def is_event_class(name: str) -> bool:
    return name == _UNKNOWN_CLASS or type_named(name) is not None


def is_instance(event_type: str, class_name: str) -> bool:
    if class_name == _UNKNOWN_CLASS:
        return not stripe_api.is_stripe_type(event_type)
    return event_type == type_named(class_name)
