"""Customers, products, prices and plans."""

import re
from typing import Any

from stripelint.testing.errors import NotModelled
from stripelint.testing.fake.account import Account
from stripelint.testing.fake.params import Json, Refusal, integer, metadata, picked, required
from stripelint.testing.fake.shapes import completed

DEFAULT_AMOUNT = 1000
_CUSTOMER_FIELDS = ("address", "description", "email", "invoice_settings", "name", "phone")


def new_customer(account: Account, params: Json) -> Json:
    return account.create(
        "customer",
        balance=0,
        delinquent=False,
        metadata=metadata(params),
        preferred_locales=[],
        tax_exempt="none",
        **{"invoice_settings": {}} | picked(params, "id", *_CUSTOMER_FIELDS),
    )


def create_customer(account: Account, params: Json) -> Json:
    customer = new_customer(account, params)
    account.emit("customer.created", customer)
    return customer


def update_customer(account: Account, customer: Json, params: Json) -> Json:
    with account.updating("customer.updated", customer):
        customer.update(picked(params, *_CUSTOMER_FIELDS))
        customer["metadata"] = metadata(params, customer["metadata"])
        completed(customer)
    return customer


def create_tax_id(account: Account, customer: Json, params: Json) -> Json:
    given = {name: required(params, name) for name in ("type", "value")}
    tax_id = account.create("tax_id", customer=customer["id"], **given)
    account.emit("customer.tax_id.created", tax_id)
    return tax_id


def named_customer(account: Account, params: Json) -> str | None:
    """The request's customer. One that the account has not met is taken to exist already."""
    id_: str | None = params.get("customer") or None
    if id_ is None:
        return None
    if id_ not in account.objects:
        new_customer(account, {"id": id_})
    if account.get("customer", id_, "customer").get("deleted"):
        raise Refusal(f"No such customer: '{id_}'", code="resource_missing", param="customer")
    return id_


def create_product(account: Account, params: Json) -> Json:
    product = account.create(
        "product",
        active=True,
        images=[],
        marketing_features=[],
        metadata=metadata(params),
        name=required(params, "name"),
        type="service",
        updated=account.now,
        **picked(params, "id", "description"),
    )
    if terms := params.get("default_price_data"):
        product["default_price"] = create_price(account, terms | {"product": product["id"]})["id"]
    return product


def create_price(account: Account, params: Json) -> Json:
    if decimal := re.fullmatch(r"(\d+)(\.0*)?", str(params.get("unit_amount_decimal"))):
        params = params | {"unit_amount": decimal[1]}
    elif "unit_amount_decimal" in params or "tiers" in params:
        raise NotModelled("The fake Stripe has no tiers, and no fractions of a cent.")
    amount, currency = integer(params, "unit_amount"), str(required(params, "currency")).lower()
    recurring: dict[str, Any] | None = None
    if params.get("recurring"):
        recurring = {
            "interval": required(params["recurring"], "interval"),
            "interval_count": integer(params["recurring"], "interval_count", 1, least=1),
            "usage_type": params["recurring"].get("usage_type", "licensed"),
        }
        if recurring["interval"] not in ("day", "week", "month", "year"):
            raise Refusal("The interval must be day, week, month or year.", param="recurring")
    product = params.get("product")
    if product not in account.objects:
        data = params.get("product_data") or {"id": product, "name": "Product"}
        product = create_product(account, data)["id"]
    return account.create(
        "price",
        active=True,
        billing_scheme="per_unit",
        currency=currency,
        metadata=metadata(params),
        product=product,
        recurring=recurring,
        type="recurring" if recurring else "one_time",
        unit_amount=amount,
        unit_amount_decimal=str(amount),
        **picked(params, "id", "lookup_key", "nickname"),
    )


def create_plan(account: Account, params: Json) -> Json:
    """A plan is a recurring price under an older name."""
    terms = params | {"unit_amount": params.get("amount"), "recurring": params}
    if isinstance(params.get("product"), dict):
        terms["product_data"] = terms.pop("product")
    return plan_of(create_price(account, terms))


def plan_of(price: Json) -> Json:
    same = ("id", "active", "billing_scheme", "created", "currency", "livemode", "metadata")
    plan = {name: price[name] for name in (*same, "nickname", "product")}
    plan |= {
        name: price["recurring"][name] for name in ("interval", "interval_count", "usage_type")
    }
    amounts = {"amount": price["unit_amount"], "amount_decimal": price["unit_amount_decimal"]}
    return completed(plan | amounts | {"object": "plan"})


def price_defaults(*, recurring: bool) -> Json:
    monthly = {"interval": "month"} if recurring else None
    return {"unit_amount": DEFAULT_AMOUNT, "currency": "usd", "recurring": monthly}


def named_price(account: Account, line: Json, *, recurring: bool) -> Json:
    """The price of a line. One that the account has not met is taken to exist already."""
    if "price_data" in line:
        return create_price(account, line["price_data"])
    id_ = line.get("plan") or line.get("pricing", {}).get("price") or required(line, "price")
    if id_ not in account.objects:
        create_price(account, price_defaults(recurring=recurring) | {"id": id_})
    return account.get("price", id_, "price")
