"""Gives objects the shapes of an older API version. The account keeps those of the newest."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from stripelint.testing.errors import NotModelled
from stripelint.testing.fake.params import Json
from stripelint.testing.fake.shapes import retired

OLDEST_SDK = (2, 51)
"""The first release after the oldest API version."""
OLDEST = "2020-08-27"
BASIL = "2025-03-31"
_LATEST_CHARGE = "2022-11-15"
AUGUST_2022 = "2022-08-01"
"""Before it, a session starts with its payment intent, and an invoice with the pending items."""
# SDKs below 6 ask for no version.
_WRITTEN_FOR = {2: OLDEST, 3: OLDEST, 4: AUGUST_2022}


@cache
def sdk() -> tuple[int, int]:
    # The SDK's modules became private in version 7.
    name = "stripe._version" if find_spec("stripe._version") else "stripe.version"
    major, minor, *_ = import_module(name).VERSION.split(".")
    return int(major), int(minor)


def current() -> str:
    """That of the webhook's endpoint, which is taken to be the one that the SDK is set to."""
    import stripe

    return checked(stripe.api_version or _WRITTEN_FOR.get(sdk()[0], _LATEST_CHARGE))


def checked(version: str) -> str:
    if version < OLDEST:
        raise NotModelled(f"The fake Stripe models API versions from {OLDEST} on, not {version}.")
    return version


def reshape(shown: Json, objects: Mapping[str, Json], version: str) -> None:
    """Change `shown`, a copy of one of `objects`. What it gains may be those objects themselves."""
    # What a test's own route returns is as the test wants it.
    if (own := objects.get(shown["id"])) is None or own.get("deleted"):
        return
    for name in retired(shown["object"], version):
        shown.setdefault(name, None)
    # Stripe sends these in every version, although the SDK's types leave them out.
    if shown["object"] == "subscription" and "items" in own:
        first, *others = own["items"]["data"]
        shown.update({name: None if others else first[name] for name in ("plan", "quantity")})
        shown["items"] = own["items"] | {"total_count": 1 + len(others)}
    if version >= BASIL:
        return
    match shown["object"]:
        case "subscription" if "items" in own:
            for name in ("current_period_start", "current_period_end"):
                shown[name] = own["items"]["data"][0][name]
            _drop(shown, "billing_mode", "billing_schedules")
        case "subscription_item":
            _drop(shown, "current_period_start", "current_period_end")
        case "invoice" if "_subscription" in own:
            intent = objects.get(own.get("_intent", ""), {})
            details = (own["parent"] or {}).get("subscription_details", {"metadata": None})
            shown.update(
                charge=intent.get("latest_charge"),
                paid=own["status"] == "paid",
                paid_out_of_band=own.get("_out_of_band", False),
                payment_intent=intent.get("id"),
                subscription=own["_subscription"],
                subscription_details={"metadata": details["metadata"]},
                total_tax_amounts=[],
            )
            _drop(shown, "parent", "total_taxes", "amount_overpaid")
        case "line_item" | "invoiceitem" if "_price" in own:
            shown.update(price=objects[own["_price"]], plan=own.get("_plan"), tax_rates=[])
            if shown["object"] == "line_item":
                parent = own["parent"]
                shown.update(parent[parent["type"]], tax_amounts=[])
                shown["type"] = "subscription" if shown["plan"] else "invoiceitem"
            else:
                shown["subscription"] = own["_subscription"]
            _drop(shown, "parent", "pricing", "subtotal")
        case "product" if "features" in shown:
            shown["features"] = []
        case "payment_intent":
            shown["invoice"] = own.get("_invoice")
            if version < _LATEST_CHARGE:
                shown["charges"] = _linked(objects, "charge", "payment_intent", own)
        case "charge":
            shown["invoice"] = objects.get(own["payment_intent"], {}).get("_invoice")
            if version < _LATEST_CHARGE:
                shown["refunds"] = _linked(objects, "refund", "charge", own)


def _drop(shown: Json, *names: str) -> None:
    for name in names:
        shown.pop(name, None)


def _linked(objects: Mapping[str, Json], kind: str, link: str, parent: Json) -> Json:
    data = [o for o in objects.values() if o["object"] == kind and o[link] == parent["id"]][::-1]
    url = f"/v1/{kind}s?{link}={parent['id']}"
    return {"object": "list", "data": data, "has_more": False, "total_count": len(data), "url": url}
