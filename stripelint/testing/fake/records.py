"""Objects that only keep what they are given: they move no money, and have no life of their own."""

import copy
from pathlib import PurePath

from stripelint.testing.fake.account import Account
from stripelint.testing.fake.params import Json, metadata, required, typed

# For each kind, the parameters that it needs, and the fields that it starts with.
KINDS: dict[str, tuple[tuple[str, ...], Json]] = {
    "apple_pay_domain": (("domain_name",), {}),
    "billing.meter": (
        ("default_aggregation", "display_name", "event_name"),
        {
            "customer_mapping": {"event_payload_key": "stripe_customer_id", "type": "by_id"},
            "status": "active",
            "status_transitions": {},
            "updated": 0,
            "value_settings": {"event_payload_key": "value"},
        },
    ),
    "billing_portal.configuration": (("features",), {"active": True, "is_default": False}),
    "coupon": ((), {"duration": "once", "times_redeemed": 0, "valid": True}),
    "payment_link": (
        ("line_items",),
        {
            "active": True,
            "after_completion": {"type": "hosted_confirmation"},
            "allow_promotion_codes": False,
            "automatic_tax": {"enabled": False},
            "billing_address_collection": "auto",
            "custom_fields": [],
            "custom_text": {},
            "customer_creation": "if_required",
            "payment_method_collection": "always",
            "phone_number_collection": {"enabled": False},
            "shipping_options": [],
            "submit_type": "auto",
            "tax_id_collection": {"enabled": False, "required": "never"},
            "url": "https://buy.invalid/",
        },
    ),
    "promotion_code": ((), {"active": True, "code": "PROMO", "times_redeemed": 0}),
    "tax_rate": (("display_name", "inclusive", "percentage"), {"active": True}),
    "token": ((), {"type": "card", "used": False}),
    "webhook_endpoint": (("enabled_events", "url"), {"secret": "whsec_fake", "status": "enabled"}),
}
_NOT_FIELDS = ("bank_account", "card", "expand", "line_items", "metadata")


def create(kind: str, account: Account, params: Json) -> Json:
    needed, defaults = KINDS[kind]
    for name in needed:
        required(params, name)
    return account.create(kind, **copy.deepcopy(defaults) | _fields(params, {}))


def create_file(account: Account, params: Json) -> Json:
    upload = required(params, "file")
    suffix = PurePath(upload["filename"]).suffix.removeprefix(".").lower()
    file = account.create(
        "file", purpose=required(params, "purpose"), type=suffix or None, **upload
    )
    account.emit("file.created", file)
    return file


def update(account: Account, obj: Json, params: Json) -> Json:
    with account.updating(f"{obj['object']}.updated", obj):
        obj.update({name: value for name, value in _fields(params, obj).items() if name in obj})
    return obj


def delete(account: Account, obj: Json, params: Json) -> Json:
    return account.remove(obj)


def _fields(params: Json, obj: Json) -> Json:
    given = {name: typed(value, name) for name, value in params.items() if name not in _NOT_FIELDS}
    return given | {"metadata": metadata(params, obj.get("metadata"))}
