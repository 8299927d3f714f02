"""Checkout sessions, and what a customer does with one."""

from stripelint.testing.fake import catalogue, payments, records, subscriptions, versions, wallets
from stripelint.testing.fake.account import DAY, Account, listing
from stripelint.testing.fake.params import (
    Json,
    Refusal,
    TooLate,
    integer,
    metadata,
    picked,
    required,
)
from stripelint.testing.fake.shapes import completed

_FIELDS = (
    "cancel_url",
    "client_reference_id",
    "customer_creation",
    "customer_email",
    "return_url",
    "success_url",
    "ui_mode",
)
PARAMETERS = frozenset(
    (
        *_FIELDS,
        "customer",
        "line_items",
        "metadata",
        "mode",
        "payment_intent_data",
        "setup_intent_data",
        "subscription_data",
    )
)
"""Those of a new session that have any effect."""


def create_session(account: Account, params: Json) -> Json:
    mode = required(params, "mode")
    if mode not in ("payment", "setup", "subscription"):
        raise Refusal(f"There is no {mode} mode.", param="mode")
    lines = [] if mode == "setup" else required(params, "line_items")
    items = [_item(account, line, mode) for line in lines]
    total = sum(item["amount_total"] for item in items) if items else None
    session = account.create(
        "checkout.session",
        amount_subtotal=total,
        amount_total=total,
        automatic_tax={"enabled": False},
        currency=items[0]["currency"] if items else params.get("currency"),
        custom_fields=[],
        custom_text={},
        customer=catalogue.named_customer(account, params),
        expires_at=account.now + DAY,
        metadata=metadata(params),
        mode=mode,
        payment_method_types=["card"],
        payment_status="no_payment_required" if mode == "setup" else "unpaid",
        shipping_options=[],
        status="open",
        total_details={"amount_discount": 0, "amount_shipping": 0, "amount_tax": 0},
        _params=params,
        **{name: value and str(value) for name, value in picked(params, *_FIELDS).items()},
    )
    if mode == "setup":
        given = params.get("setup_intent_data", {}) | {"customer": session["customer"]}
        session["setup_intent"] = wallets.create_setup(account, given)["id"]
    elif mode == "payment" and total and versions.current() < versions.AUGUST_2022:
        _intent_of(account, session)
    session["url"] = f"https://checkout.invalid/{session['id']}"
    session["client_secret"] = f"{session['id']}_secret_fake" if "return_url" in params else None
    session["_line_items"] = listing(items, f"/v1/checkout/sessions/{session['id']}/line_items")
    return session


def create_link(account: Account, params: Json) -> Json:
    link = records.create("payment_link", account, params)
    # A price that the account has not met is taken for a single payment.
    items = [_item(account, line, "link") for line in params["line_items"]]
    link["currency"] = items[0]["currency"]
    link["_line_items"] = listing(items, f"/v1/payment_links/{link['id']}/line_items")
    return link


def expire_session(account: Account, session: Json, params: Json) -> Json:
    if session["status"] != "open":
        raise TooLate(f"{session['id']} is {session['status']}, not open.")
    session.update(status="expired", url=None)
    account.emit("checkout.session.expired", session)
    return session


def _intent_of(account: Account, session: Json) -> Json:
    """The payment of a session in payment mode, which since 2022 exists only once it is tried."""
    if session["payment_intent"] is None:
        terms = {name: session[name] for name in ("currency", "customer")}
        given = session["_params"].get("payment_intent_data", {})
        intent = payments.create_intent(
            account, given | terms | {"amount": session["amount_total"]}
        )
        session["payment_intent"] = intent["id"]
    return account.objects[session["payment_intent"]]


def begin_payment(account: Account, session: Json) -> Json:
    _identify(account, session)
    intent = _intent_of(account, session)
    intent["customer"] = session["customer"]
    return intent


def subscribe(account: Account, session: Json) -> Json:
    """Complete a session in subscription mode, and return the subscription."""
    _identify(account, session)
    params = session["_params"].get("subscription_data", {}) | {"customer": session["customer"]}
    params |= {"items": [], "add_invoice_items": []}
    for item in session["_line_items"]["data"]:
        line = {"price": item["price"]["id"], "quantity": item["quantity"]}
        params["items" if item["price"]["recurring"] else "add_invoice_items"].append(line)
    params["default_payment_method"] = wallets.new_card(account, session["customer"])["id"]
    if versions.current() >= versions.BASIL:
        subscription = subscriptions.create_paid_subscription(account, params)
    else:
        params["payment_behavior"] = "default_incomplete"
        subscription = subscriptions.create_subscription(account, params)
    invoice = account.objects[subscription["latest_invoice"]]
    if invoice["status"] == "open":
        subscriptions.collect(account, invoice)
    session.update(
        subscription=subscription["id"], invoice=invoice["id"], amount_total=invoice["total"]
    )
    # A trial's invoice is for nothing, and is paid like any other.
    complete(account, session, "paid")
    return subscription


def complete(account: Account, session: Json, payment_status: str) -> None:
    _identify(account, session)
    session.update(status="complete", payment_status=payment_status, url=None)
    account.emit("checkout.session.completed", session)


def _identify(account: Account, session: Json) -> None:
    """The customer fills in the form."""
    known = account.objects.get(session["customer"], {})
    email = known.get("email") or session["customer_email"] or "customer@example.com"
    if not known and (
        session["mode"] == "subscription" or session["customer_creation"] == "always"
    ):
        session["customer"] = catalogue.create_customer(account, {"email": email})["id"]
    elif known:
        known["email"] = email
    session["customer_details"] = {"email": email, "name": known.get("name") or "Zoë Customer"}
    session["customer_details"] |= {"address": {"country": "US"}, "tax_ids": []}
    completed(session)


def _item(account: Account, line: Json, mode: str) -> Json:
    price = catalogue.named_price(account, line, recurring=mode == "subscription")
    if price["recurring"] and mode == "payment":
        raise Refusal(f"{price['id']} is recurring; use subscription mode.", param="line_items")
    is_metered = (price["recurring"] or {}).get("usage_type") == "metered"
    quantity = integer(line, "quantity", 1 if is_metered else None, least=1)
    return account.create(
        "item",
        amount_discount=0,
        amount_subtotal=price["unit_amount"] * quantity,
        amount_tax=0,
        amount_total=price["unit_amount"] * quantity,
        currency=price["currency"],
        description=account.objects[price["product"]]["name"],
        price=price,
        quantity=quantity,
    )
