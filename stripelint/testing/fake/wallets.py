"""Payment methods, setup intents and the billing portal."""

from stripelint.testing.fake import payments
from stripelint.testing.fake.account import Account
from stripelint.testing.fake.catalogue import named_customer
from stripelint.testing.fake.params import (
    Json,
    Refusal,
    TooLate,
    flag,
    integer,
    metadata,
    picked,
    required,
)


def named_method(account: Account, id_: str) -> Json:
    """One that the account has not met is taken to be a card that a browser has just sent."""
    if id_ not in account.objects:
        payments.create_method(account, {"id": id_})
    return account.get("payment_method", id_)


def new_card(account: Account, customer: str) -> Json:
    return attach(account, payments.create_method(account, {}), {"customer": customer})


def create_source(account: Account, customer: Json, params: Json) -> Json:
    required(params, "source")
    card = account.create(
        "card", customer=customer["id"], metadata=metadata(params), **payments.CARD
    )
    customer["default_source"] = customer["default_source"] or card["id"]
    account.emit("customer.source.created", card)
    return card


def update_source(account: Account, card: Json, params: Json) -> Json:
    with account.updating("customer.source.updated", card):
        card.update(picked(params, "name", *(name for name in card if name.startswith("address_"))))
        card.update({name: integer(params, name, card[name]) for name in ("exp_month", "exp_year")})
        card["metadata"] = metadata(params, card.get("metadata"))
    return card


def attach(account: Account, method: Json, params: Json) -> Json:
    required(params, "customer")
    customer = named_customer(account, params)
    if method["customer"] not in (None, customer):
        raise Refusal(f"{method['id']} belongs to another customer.", param="customer")
    if method["customer"] is None:
        method["customer"] = customer
        account.emit("payment_method.attached", method)
    return method


def detach(account: Account, method: Json, params: Json) -> Json:
    if method["customer"] is None:
        raise TooLate(f"{method['id']} belongs to no customer.")
    with account.updating("payment_method.detached", method):
        method["customer"] = None
    return method


def create_setup(account: Account, params: Json) -> Json:
    setup = account.create(
        "setup_intent",
        customer=named_customer(account, params),
        metadata=metadata(params),
        payment_method_types=["card"],
        status=payments.UNPAID[bool(params.get("payment_method"))],
        usage=params.get("usage", "off_session"),
        **picked(params, "description", "payment_method"),
    )
    setup["client_secret"] = f"{setup['id']}_secret_fake"
    account.emit("setup_intent.created", setup)
    return confirm_setup(account, setup, {}) if flag(params, "confirm") else setup


def update_setup(account: Account, setup: Json, params: Json) -> Json:
    if changed := picked(params, "customer", "payment_method"):
        payments.expect_status(setup, *payments.UNPAID)
        named_customer(account, params)
        setup.update(changed)
        setup["status"] = payments.UNPAID[bool(setup["payment_method"])]
    setup.update(picked(params, "description"), metadata=metadata(params, setup["metadata"]))
    return setup


def confirm_setup(account: Account, setup: Json, params: Json) -> Json:
    payments.expect_status(setup, *payments.UNPAID)
    setup.update(picked(params, "payment_method"))
    method = named_method(account, required(setup, "payment_method"))
    if payments.is_declined(method["id"]):
        setup.update(status=payments.UNPAID[0], payment_method=None)
        account.emit("setup_intent.setup_failed", setup)
        raise payments.card_error()
    if setup["customer"]:
        attach(account, method, setup)
    setup["status"] = "succeeded"
    account.emit("setup_intent.succeeded", setup)
    return setup


def create_portal_session(account: Account, params: Json) -> Json:
    required(params, "customer")
    session = account.create(
        "billing_portal.session",
        configuration=params.get("configuration", "bpc_default"),
        customer=named_customer(account, params),
        **picked(params, "locale", "return_url"),
    )
    session["url"] = f"https://billing.invalid/{session['id']}"
    account.emit("billing_portal.session.created", session)
    return session


def create_customer_session(account: Account, params: Json) -> Json:
    required(params, "components")
    required(params, "customer")
    session = account.create(
        "customer_session", customer=named_customer(account, params), expires_at=account.now + 1800
    )
    session["client_secret"] = f"{session['id']}_secret_fake"
    return {name: value for name, value in session.items() if name not in ("id", "components")}
