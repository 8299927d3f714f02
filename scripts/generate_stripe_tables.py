"""Regenerate `stripelint/libraries/stripe/stripe_api.json` from the source of Stripe's Python SDK.

The SDK's types are generated from Stripe's OpenAPI data, so its releases are a history of the API.
"""

from __future__ import annotations

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

from sdk_source import OLDEST_MAJOR, Call, Field, Sdk, breaks, ends_of_majors
from table_files import by_owner, write

OUTPUT = Path(__file__).parents[1] / "stripelint" / "libraries" / "stripe" / "stripe_api.json"


# The fields whose values are recorded: those that code branches on.
BRANCHED_ON = re.compile(r"(\w+_)?status|billing_reason|collection_method|interval|mode")


# Values that the types leave out: the field is a plain `str`, or only old API versions send them.
UNTYPED_VALUES = {
    "dispute.status": "charge_refunded",
    "payment_intent.status": "requires_source requires_source_action",
    "payout.status": "canceled failed in_transit paid pending",
    "refund.status": "canceled failed pending requires_action succeeded",
    "setup_intent.status": "requires_source requires_source_action",
}

# Event families whose name does not give the name of their object. None: it varies.
EVENT_OBJECTS = {
    "account.external_account": None,
    "application_fee.refund": "fee_refund",
    "customer.source": None,
    "source.transaction": "source_transaction",
}

# Removed before the SDK had types: (first major that sends a later API version, API version).
UNTYPED_REMOVALS = {"payment_intent.charges": (6, "2022-11-15", "list_object charge")}

# Where the data of a removed field is now.
INSTEAD = {
    "charge.invoice": "`InvoicePayment.list`, filtered by the payment intent",
    "checkout.session.shipping_details": "`collected_information.shipping_details`",
    "credit_note.refund": "`refunds`",
    "credit_note.tax_amounts": "`total_taxes`",
    "discount.coupon": "`source.coupon`",
    "invoice.charge": "`payments.data[i].payment`",
    "invoice.discount": "`discounts`",
    "invoice.paid": "`status`",
    "invoice.payment_intent": "`payments.data[i].payment.payment_intent`",
    "invoice.quote": "`parent.quote_details.quote`",
    "invoice.subscription": "`parent.subscription_details.subscription`",
    "invoice.subscription_details": "`parent.subscription_details`",
    "invoice.tax": "`total_taxes`",
    "invoice.total_tax_amounts": "`total_taxes`",
    "invoiceitem.plan": "`pricing.price_details.price`",
    "invoiceitem.price": "`pricing.price_details.price`",
    "invoiceitem.subscription": "`parent.subscription_details.subscription`",
    "line_item.invoice_item": "`parent.invoice_item_details.invoice_item`",
    "line_item.plan": "`pricing.price_details.price`",
    "line_item.price": "`pricing.price_details.price`",
    "line_item.proration": "`parent.subscription_item_details.proration`",
    "line_item.subscription_item": "`parent.subscription_item_details.subscription_item`",
    "line_item.tax_amounts": "`taxes`",
    "line_item.type": "`parent.type`",
    "payment_intent.charges": "`latest_charge`",
    "payment_intent.invoice": "`InvoicePayment.list`, filtered by the payment intent",
    "product.features": "`marketing_features`",
    "promotion_code.coupon": "`promotion.coupon`",
    "subscription.current_period_end": '`["items"].data[i].current_period_end`',
    "subscription.current_period_start": '`["items"].data[i].current_period_start`',
    "subscription.discount": "`discounts`",
}

# Second spellings of an endpoint, which never give it its name.
ALIASES = {"Account.persons", "ApplicationFee.refund", "Subscription.delete"}


def event_object(event_type: str, objects: set[str]) -> str | None:
    family = event_type.rpartition(".")[0]
    if family in EVENT_OBJECTS:
        return EVENT_OBJECTS[family]
    candidates = (family, family.replace("_", ".", 1), family.rpartition(".")[2])
    return next((name for name in candidates if name in objects), None)


def removals(releases: list[Sdk], fields: list[dict[str, Field]]) -> dict[str, list[int | str]]:
    found = {name: (major, api) for name, (major, api, _) in UNTYPED_REMOVALS.items()}
    for (old, before), (new, after) in pairwise(zip(releases, fields, strict=True)):
        if not breaks(old, new):
            continue
        for name in before.keys() - after.keys() - fields[-1].keys():
            # When a whole object goes, there is nothing left to read the field from.
            owner = name.rpartition(".")[0]
            if owner in after or f"{owner}.object" in after:
                found[name] = (new.major, new.api_version)
    if stale := INSTEAD.keys() - found.keys():
        raise SystemExit(f"INSTEAD names fields that were not removed: {sorted(stale)}")
    return {name: [*removal, INSTEAD.get(name, "")] for name, removal in found.items()}


def field_tables(releases: list[Sdk]) -> dict[str, Any]:
    fields = [sdk.fields() for sdk in releases]
    kinds = {name: kind for name, (_, _, kind) in UNTYPED_REMOVALS.items()}
    values = {name: set(text.split()) for name, text in UNTYPED_VALUES.items()}
    for name, each in (row for table in fields for row in table.items()):
        # Nested text and numbers are most of the API, and no rule asks about them.
        if each.kind and not (each.is_nested and each.kind == "scalar"):
            kinds[name] = each.kind
        else:
            kinds.pop(name, None)
        if each.values and BRANCHED_ON.fullmatch(name.rpartition(".")[2]):
            values.setdefault(name, set()).update(each.values)
    return {
        "fields": by_owner({name: kind.replace(f" {name}", " .") for name, kind in kinds.items()}),
        "values": {name: " ".join(sorted(each)) for name, each in values.items()},
        "removed": removals(releases, fields),
    }


def method_tables(releases: list[Sdk]) -> dict[str, Any]:
    newest = releases[-1]
    services = dict(newest.service_calls("_v1_services.py", ""))
    services.update(newest.service_calls("_v2_services.py", "v2."))
    served = {call.endpoint for call in services.values()}
    legacy: dict[str, Call] = {}
    for sdk in reversed(releases):
        legacy |= {name: call for name, call in sdk.legacy_calls(served) if name not in legacy}

    # An endpoint takes the first of its names: the newest SDK's, and a legacy one if there is one.
    endpoints: dict[str, list[str | bool | None]] = {}
    for name, call in sorted((legacy | services).items(), key=lambda row: row[0] in ALIASES):
        endpoints.setdefault(call.endpoint, [name, call.returns, call.is_list])
    return {
        "endpoints": endpoints,
        "legacy": {name: call.endpoint for name, call in legacy.items()},
        "services": {name: call.endpoint for name, call in services.items()},
    }


def tables(releases: list[Sdk]) -> dict[str, Any]:
    """Everything that `stripe_api.py` reads, from releases in order of age."""
    newest = releases[-1]
    resources = {public: name for sdk in releases for public, (name, _) in sdk.resources.items()}
    objects = set(resources.values())
    return {
        "generated_from": {"sdk": newest.version, "api": newest.api_version},
        "events": {name: event_object(name, objects) for r in releases for name in r.event_types()},
        "thin_events": {name: held for r in releases for name, held in r.thin_events().items()},
        "resources": resources,
        **field_tables(releases),
        **method_tables(releases),
    }


def main() -> None:
    write(OUTPUT, tables(ends_of_majors(OLDEST_MAJOR)))


if __name__ == "__main__":
    main()
