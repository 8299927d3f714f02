"""Which function answers which request."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from stripelint.testing.fake import (
    billing,
    catalogue,
    checkout,
    connect,
    disputes,
    invoices,
    payments,
    reading,
    records,
    shapes,
    subscriptions,
    thin,
    wallets,
)
from stripelint.testing.fake.account import Account
from stripelint.testing.fake.params import Json, Refusal, metadata
from stripelint.testing.fake.search import search

Endpoint: TypeAlias = Callable[[Account, Json], Json]
Action: TypeAlias = Callable[[Account, Json, Json], Json]
"""Also takes the object whose id is in the path."""

CREATORS: dict[str, Endpoint] = {
    "charge": payments.create_charge,
    "checkout.session": checkout.create_session,
    "customer": catalogue.create_customer,
    "payment_intent": payments.create_intent,
    "price": catalogue.create_price,
    "product": catalogue.create_product,
    "refund": payments.create_refund,
    "subscription": subscriptions.create_subscription,
    "transfer": connect.create_transfer,
}
# For these, `FakeStripe.add` takes an object's fields and not a request's parameters.
_REQUESTED: dict[str, Endpoint] = CREATORS | {
    "account": connect.create_account,
    "invoice": invoices.create_invoice,
    "invoiceitem": invoices.create_item,
    "payment_method": payments.create_method,
    "payout": connect.create_payout,
    "plan": catalogue.create_plan,
    "setup_intent": wallets.create_setup,
    "subscription_schedule": billing.create_schedule,
    **{kind: partial(records.create, kind) for kind in records.KINDS},
    "file": records.create_file,
    "payment_link": checkout.create_link,
}
_WHOLE_PATHS: dict[tuple[str, str], Endpoint] = {
    ("GET", "/v1/account"): connect.own_account,
    ("POST", "/v1/account_links"): connect.account_link,
    ("GET", "/v1/balance"): connect.balance,
    ("POST", "/v1/billing/meter_events"): billing.report_meter_event,
    ("POST", "/v1/billing_portal/sessions"): wallets.create_portal_session,
    ("POST", "/v1/customer_sessions"): wallets.create_customer_session,
    ("POST", "/v1/invoices/create_preview"): subscriptions.preview_invoice,
    ("GET", "/v1/invoices/upcoming"): subscriptions.preview_invoice,
    ("GET", "/v1/plans"): reading.plans,
}
# Every real account has these, so to find none would be false.
_STRIPES_OWN = ("country_spec", "exchange_rate", "tax_code")


def _embedded(field: str) -> Action:
    return lambda _, obj, params: reading.page(obj[field]["data"], params, obj[field]["url"])


# By method, kind and what follows the id in the path.
_ACTIONS: dict[tuple[str, str, str], Action] = {
    ("POST", "account", "login_links"): connect.login_link,
    ("GET", "checkout.session", "line_items"): _embedded("_line_items"),
    ("POST", "checkout.session", "expire"): checkout.expire_session,
    ("POST", "customer", ""): catalogue.update_customer,
    ("DELETE", "customer", ""): subscriptions.delete_customer,
    ("POST", "customer", "sources"): wallets.create_source,
    ("POST", "customer", "tax_ids"): catalogue.create_tax_id,
    ("POST", "dispute", ""): disputes.update_dispute,
    ("POST", "dispute", "close"): disputes.accept_dispute,
    ("POST", "invoice", ""): invoices.update_invoice,
    ("DELETE", "invoice", ""): invoices.delete_invoice,
    ("POST", "invoice", "finalize"): invoices.finalize,
    ("GET", "invoice", "lines"): _embedded("lines"),
    ("POST", "invoice", "mark_uncollectible"): invoices.write_off,
    ("POST", "invoice", "pay"): subscriptions.pay_invoice,
    ("POST", "invoice", "send"): invoices.send_invoice,
    ("POST", "invoice", "void"): invoices.void_invoice,
    ("POST", "payment_intent", ""): payments.update_intent,
    ("POST", "payment_intent", "cancel"): payments.cancel_intent,
    ("POST", "payment_intent", "capture"): payments.capture_intent,
    ("POST", "payment_intent", "confirm"): subscriptions.confirm_intent,
    ("GET", "payment_link", "line_items"): _embedded("_line_items"),
    ("POST", "payment_method", "attach"): wallets.attach,
    ("POST", "payment_method", "detach"): wallets.detach,
    ("GET", "plan", ""): lambda _, price, __: catalogue.plan_of(price),
    ("POST", "setup_intent", ""): wallets.update_setup,
    ("POST", "setup_intent", "confirm"): wallets.confirm_setup,
    ("POST", "subscription", ""): subscriptions.update_subscription,
    ("DELETE", "subscription", ""): subscriptions.cancel_subscription,
    ("POST", "subscription_item", ""): subscriptions.change_item,
    ("DELETE", "subscription_item", ""): subscriptions.delete_item,
    ("POST", "subscription_item", "usage_records"): billing.report_usage,
    ("POST", "subscription_schedule", ""): billing.update_schedule,
    ("POST", "subscription_schedule", "release"): billing.release_schedule,
    ("POST", "transfer", ""): connect.update_transfer,
    ("POST", "transfer", "reversals"): connect.reverse_transfer,
    ("GET", "v2.core.event", ""): lambda _, event, __: thin.notification(event) | {"data": {}},
    **{
        ("POST", kind, ""): records.update
        for kind in ("account", "payment_method", "price", "product", *records.KINDS)
    },
    **{
        ("DELETE", kind, ""): records.delete
        for kind in ("account", "coupon", "product", "webhook_endpoint")
    },
}
# Two views of one object.
_STORED_AS = {"plan": "price", "v2.core.event": "event"}


def find(method: str, path: str) -> Endpoint | None:
    if (method, path) in _WHOLE_PATHS:
        return _WHOLE_PATHS[method, path]
    base, kind, (id_, action, child) = _parts(path)
    if not kind or kind in _STRIPES_OWN:
        return None
    if not id_ and method == "GET":
        return lambda account, params: reading.select(account, kind, params, base)
    if not id_:
        return _REQUESTED.get(kind) if method == "POST" else None
    if (method, id_) == ("GET", "search"):
        return partial(search, kind, path)
    act = None if child else _ACTIONS.get((method, kind, action))
    if act is None and (kind, action) in reading.CHILDREN and (child or method == "GET"):
        is_served = method != "POST" or action == "sources"
        act = partial(_child, method, action, child) if is_served else None
    if act is None and (method, action) == ("GET", ""):
        return lambda account, _: account.get(kind, id_)
    return act and partial(_act, act, _STORED_AS.get(kind, kind), id_)


def answer(account: Account, method: str, path: str, params: Json) -> Json | None:
    """The object that a request returns, or None when the fake has no such endpoint."""
    if endpoint := find(method, path):
        return endpoint(account, params)
    _, kind, (id_, action, _) = _parts(path)
    if (
        kind
        and id_
        and (method, action) == ("POST", "")
        and params.keys() <= {"metadata", "expand"}
    ):
        obj = account.get(kind, id_)
        obj["metadata"] = metadata(params, obj.get("metadata"))
        return obj
    return None


def _parts(path: str) -> tuple[str, str, list[str]]:
    """The collection, its kind, and the three parts that may follow it."""
    base = path
    while base and base not in shapes.collections():
        base = base.rpartition("/")[0]
    rest = path.removeprefix(base).removeprefix("/").split("/", 2)
    return base, shapes.collections().get(base, ""), [*rest, "", ""][:3]


def _act(act: Action, kind: str, id_: str, account: Account, params: Json) -> Json:
    if act is wallets.attach:
        wallets.named_method(account, id_)
    if (obj := account.get(kind, id_)).get("deleted"):
        raise Refusal(f"No such {kind}: '{id_}'", 404, code="resource_missing", param="id")
    return act(account, obj, params)


def _child(method: str, name: str, id_: str, account: Account, obj: Json, params: Json) -> Json:
    if not id_:
        return reading.children(account, obj, name, params)
    kind, link = reading.CHILDREN[obj["object"], name]
    if (child := account.get(kind, id_)).get(link) != obj["id"]:
        raise Refusal(f"{id_} does not belong to {obj['id']}.", 404, code="resource_missing")
    if method == "POST":
        return wallets.update_source(account, child, params)
    return account.remove(child) if method == "DELETE" else child
