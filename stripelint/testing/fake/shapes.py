"""Takes the shape of each object from the installed SDK's types."""

import inspect
from contextlib import suppress
from functools import cache
from typing import Any, get_args

from stripelint.testing.fake.params import Json, Refusal

# Optional in the SDK's types because Stripe leaves them out unless asked. They are never null.
_ABSENT = {
    "charge": {"refunds"},
    "checkout.session": {"line_items"},
    "customer": {"cash_balance", "sources", "subscriptions", "tax", "tax_ids"},
    "invoice": {"confirmation_secret", "payments"},
    "price": {"currency_options", "tiers"},
}


def completed(obj: Json) -> Json:
    """Give `obj` a null for each nullable field that it lacks, as Stripe does."""
    return _fill(obj, sdk_class(obj["object"]), _ABSENT.get(obj["object"], set()))


@cache
def sdk_class(kind: str) -> Any:
    import stripe

    found = type(stripe.convert_to_stripe_object({"object": kind}, api_mode="V1"))
    if found is stripe.StripeObject:
        raise ValueError(f"The Stripe SDK has no object called {kind!r}.")
    return found


def subject_of(event_type: str) -> str:
    """The kind of object in an event: a `dispute` in `charge.dispute.created`."""
    words = event_type.split(".")[:-1]
    for start in range(len(words)):
        with suppress(ValueError):
            return str(sdk_class(".".join(words[start:])).OBJECT_NAME)
    raise Refusal(f"The Stripe SDK has no object for an event called {event_type!r}.")


def _fill(obj: Json, cls: Any, absent: set[str]) -> Json:
    for name in _nullable(cls):
        if name not in absent:
            obj.setdefault(name, None)
    for name, inner in cls._inner_class_types.items():
        if isinstance(obj.get(name), dict):
            _fill(obj[name], inner, set())
    return obj


@cache
def _nullable(cls: Any) -> tuple[str, ...]:
    fields = inspect.get_annotations(cls)
    return tuple(
        name for name, hint in fields.items() if type(None) in get_args(hint) and name != "deleted"
    )
