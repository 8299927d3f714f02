"""Which function answers which request."""

from collections.abc import Callable

from stripelint.testing.fake import (
    catalogue,
    checkout,
    invoices,
    payments,
    reading,
    subscriptions,
    wallets,
)
from stripelint.testing.fake.account import Account
from stripelint.testing.fake.params import Json, metadata

_COLLECTIONS = {
    "/v1/billing_portal/sessions": "billing_portal.session",
    "/v1/charges": "charge",
    "/v1/checkout/sessions": "checkout.session",
    "/v1/customers": "customer",
    "/v1/events": "event",
    "/v1/invoice_payments": "invoice_payment",
    "/v1/invoices": "invoice",
    "/v1/payment_intents": "payment_intent",
    "/v1/payment_methods": "payment_method",
    "/v1/prices": "price",
    "/v1/products": "product",
    "/v1/refunds": "refund",
    "/v1/setup_intents": "setup_intent",
    "/v1/subscription_items": "subscription_item",
    "/v1/subscriptions": "subscription",
    "/v1/transfers": "transfer",
}

CREATORS: dict[str, Callable[[Account, Json], Json]] = {
    "charge": payments.create_charge,
    "checkout.session": checkout.create_session,
    "customer": catalogue.create_customer,
    "payment_intent": payments.create_intent,
    "price": catalogue.create_price,
    "product": catalogue.create_product,
    "refund": payments.create_refund,
    "subscription": subscriptions.create_subscription,
    "transfer": payments.create_transfer,
}
# For these, `FakeStripe.add` takes an object's fields and not a request's parameters.
_REQUESTED = CREATORS | {
    "billing_portal.session": wallets.create_portal_session,
    "setup_intent": wallets.create_setup,
}


def _methods(account: Account, customer: Json, params: Json) -> Json:
    url = f"/v1/customers/{customer['id']}/payment_methods"
    return reading.select(account, "payment_method", params | {"customer": customer["id"]}, url)


def _embedded(field: str) -> Callable[[Account, Json, Json], Json]:
    return lambda _, obj, params: reading.page(obj[field]["data"], params, obj[field]["url"])


# By method, kind and what follows the id in the path.
_ACTIONS: dict[tuple[str, str, str], Callable[[Account, Json, Json], Json]] = {
    ("GET", "checkout.session", "line_items"): _embedded("_line_items"),
    ("POST", "checkout.session", "expire"): checkout.expire_session,
    ("POST", "customer", ""): catalogue.update_customer,
    ("DELETE", "customer", ""): subscriptions.delete_customer,
    ("GET", "customer", "payment_methods"): _methods,
    ("GET", "invoice", "lines"): _embedded("lines"),
    ("POST", "invoice", "pay"): subscriptions.pay_invoice,
    ("POST", "invoice", "void"): invoices.void_invoice,
    ("POST", "payment_intent", ""): payments.update_intent,
    ("POST", "payment_intent", "cancel"): payments.cancel_intent,
    ("POST", "payment_intent", "capture"): payments.capture_intent,
    ("POST", "payment_intent", "confirm"): subscriptions.confirm_intent,
    ("POST", "payment_method", "attach"): wallets.attach,
    ("POST", "payment_method", "detach"): wallets.detach,
    ("POST", "setup_intent", "confirm"): wallets.confirm_setup,
    ("POST", "subscription", ""): subscriptions.update_subscription,
    ("DELETE", "subscription", ""): subscriptions.cancel_subscription,
}


def answer(account: Account, method: str, path: str, params: Json) -> Json | None:
    """The object that a request returns, or None when the fake has no such endpoint."""
    base = next((base for base in _COLLECTIONS if f"{path}/".startswith(f"{base}/")), None)
    if base is None:
        return None
    kind = _COLLECTIONS[base]
    id_, _, action = path.removeprefix(base).removeprefix("/").partition("/")
    if id_ in ("search", "create_preview", "upcoming"):
        return None
    if not id_:
        if method == "GET":
            return reading.select(account, kind, params, base)
        return _REQUESTED[kind](account, params) if kind in _REQUESTED else None
    if (kind, action) == ("payment_method", "attach"):
        wallets.named_method(account, id_)
    if (method, kind, action) in _ACTIONS:
        return _ACTIONS[method, kind, action](account, account.get(kind, id_), params)
    if (method, action) == ("GET", ""):
        return account.get(kind, id_)
    if (method, action) == ("POST", "") and params.keys() <= {"metadata", "expand"}:
        obj = account.get(kind, id_)
        obj["metadata"] = metadata(params, obj.get("metadata"))
        return obj
    return None
