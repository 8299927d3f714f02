"""Gives objects the shapes of an older API version. The account keeps those of the newest."""

from collections.abc import Mapping

from stripelint.testing.errors import NotModelled
from stripelint.testing.fake.params import Json

OLDEST = "2020-08-27"
BASIL = "2025-03-31"
_LATEST_CHARGE = "2022-11-15"


def current() -> str:
    """That of the webhook's endpoint, which is taken to be the one that the SDK is set to."""
    import stripe

    return checked(stripe.api_version)


def checked(version: str) -> str:
    if version < OLDEST:
        raise NotModelled(f"The fake Stripe models API versions from {OLDEST} on, not {version}.")
    return version


def reshape(shown: Json, objects: Mapping[str, Json], version: str) -> None:
    """Change `shown`, a copy of one of `objects`. What it gains may be those objects themselves."""
    # What a test's own route returns is as the test wants it.
    if version >= BASIL or (own := objects.get(shown["id"])) is None:
        return
    match shown["object"]:
        case "subscription":
            first = own["items"]["data"][0]
            for name in ("current_period_start", "current_period_end", "plan", "quantity"):
                shown[name] = first[name]
            shown["discount"] = None
            _drop(shown, "billing_mode", "billing_schedules")
        case "subscription_item":
            _drop(shown, "current_period_start", "current_period_end")
        case "invoice" if "_subscription" in own:
            intent = objects.get(own.get("_intent", ""), {})
            details = own["parent"]["subscription_details"]
            shown.update(
                charge=intent.get("latest_charge"),
                discount=None,
                paid=own["status"] == "paid",
                payment_intent=intent.get("id"),
                subscription=details["subscription"],
                subscription_details={"metadata": details["metadata"]},
                tax=None,
            )
            _drop(shown, "parent", "total_taxes", "amount_overpaid")
        case "line_item" if "_plan" in own:
            shown.update(own["parent"]["subscription_item_details"], type="subscription")
            shown.update(price=objects[own["_plan"]["id"]], plan=own["_plan"])
            _drop(shown, "parent", "pricing", "subtotal")
        case "checkout.session":
            shown["shipping_details"] = None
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
