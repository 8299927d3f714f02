"""Subscriptions, from their start to their end."""

import copy

from stripelint.testing.errors import NotModelled
from stripelint.testing.fake import invoices, payments
from stripelint.testing.fake.account import DAY, Account, listing
from stripelint.testing.fake.catalogue import named_customer, named_price, plan_of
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

UPDATED = "customer.subscription.updated"
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}


def create_subscription(account: Account, params: Json) -> Json:
    subscription, invoice = _begin(account, params)
    is_sent = subscription["collection_method"] == "send_invoice"
    behaviour = params.get("payment_behavior")
    is_due = invoice["total"] and not is_sent and behaviour != "default_incomplete"
    declines = is_due and _declines(account, subscription, {})
    if declines and behaviour == "error_if_incomplete":
        # Not `Declined`, as no subscription is left behind.
        error = payments.card_error()
        raise Refusal(str(error), error.status, **error.details)
    account.emit("customer.subscription.created", subscription)
    if declines:
        invoices.fail(account, invoice)
    elif is_due or not invoice["total"]:
        collect(account, invoice)
    return subscription


def create_paid_subscription(account: Account, params: Json) -> Json:
    """As Checkout does from the 2025-03-31 version on, where it takes the payment first."""
    subscription, invoice = _begin(account, params)
    if subscription["status"] == "incomplete":
        subscription["status"] = "active"
    account.emit("customer.subscription.created", subscription)
    collect(account, invoice)
    return subscription


def _begin(account: Account, params: Json) -> tuple[Json, Json]:
    """A subscription that has not been announced, and its first invoice."""
    required(params, "customer")
    is_sent = params.get("collection_method") == "send_invoice"
    lines = [params] if "plan" in params else required(params, "items")
    terms = [_terms(account, line) for line in lines]
    trial = integer(params, "trial_period_days", 0) * DAY
    trial_end = integer(params, "trial_end", account.now + trial if trial else 0) or None
    subscription = account.create(
        "subscription",
        automatic_tax={"enabled": False},
        billing_cycle_anchor=trial_end or account.now,
        billing_mode={"type": "flexible"},
        billing_schedules=[],
        cancel_at_period_end=False,
        cancellation_details={},
        default_tax_rates=[],
        collection_method="send_invoice" if is_sent else "charge_automatically",
        days_until_due=integer(params, "days_until_due") if is_sent else None,
        currency=terms[0]["price"]["currency"],
        customer=named_customer(account, params),
        discounts=[],
        invoice_settings={"issuer": {"type": "self"}},
        metadata=metadata(params),
        start_date=account.now,
        status="trialing" if trial_end else "active" if is_sent else "incomplete",
        trial_end=trial_end,
        trial_start=account.now if trial_end else None,
        **picked(params, "default_payment_method", "description"),
    )
    subscription["items"] = listing(
        [_new_item(account, subscription, term) for term in terms],
        f"/v1/subscription_items?subscription={subscription['id']}",
    )
    _start_period(account, subscription, trial_end)
    for line in params.get("add_invoice_items", []):
        invoices.create_item(account, line | {"customer": subscription["customer"]})
    return subscription, invoices.open_invoice(account, subscription, "subscription_create")


def update_subscription(account: Account, subscription: Json, params: Json) -> Json:
    if params.keys() - {"metadata", "expand"}:
        _expect_alive(subscription)
    if params.get("proration_behavior") == "always_invoice":
        raise NotModelled("The fake Stripe does not model invoices for prorations.")
    with account.updating(UPDATED, subscription):
        for line in params.get("items", []):
            _change_item(account, subscription, line)
        if "cancel_at_period_end" in params:
            ending = flag(params, "cancel_at_period_end")
            subscription.update(
                cancel_at_period_end=ending,
                cancel_at=period_end(subscription) if ending else None,
                canceled_at=account.now if ending else None,
            )
        subscription.update(picked(params, "default_payment_method", "description"))
        subscription["metadata"] = metadata(params, subscription["metadata"])
    return subscription


def cancel_subscription(account: Account, subscription: Json, params: Json) -> Json:
    _expect_alive(subscription)
    canceled_at = subscription["canceled_at"] or account.now
    subscription.update(status="canceled", canceled_at=canceled_at, ended_at=account.now)
    account.emit("customer.subscription.deleted", subscription)
    return subscription


def delete_customer(account: Account, customer: Json, params: Json) -> Json:
    for subscription in account.all("subscription", customer=customer["id"]):
        if subscription["status"] != "canceled":
            cancel_subscription(account, subscription, {})
    account.emit("customer.deleted", customer)
    return account.remove(customer)


def pay_invoice(account: Account, invoice: Json, params: Json) -> Json:
    if invoice["status"] == "draft" and invoices.finalize(account, invoice, {})["status"] == "paid":
        return invoice
    invoices.expect_open(invoice)
    if flag(params, "paid_out_of_band"):
        invoice["_out_of_band"] = True
    elif _declines(account, account.objects.get(invoice["_subscription"], invoice), params):
        invoices.fail(account, invoice)
        raise payments.card_error()
    return collect(account, invoice)


def confirm_intent(account: Account, intent: Json, params: Json) -> Json:
    """The intent of an invoice pays that invoice."""
    if "_invoice" not in intent or intent["status"] not in payments.UNPAID:
        return payments.confirm_intent(account, intent, params)
    intent.update(picked(params, "payment_method"))
    pay_invoice(account, account.objects[intent["_invoice"]], intent)
    return intent


def _declines(account: Account, billed: Json, params: Json) -> bool:
    settings = account.objects[billed["customer"]].get("invoice_settings") or {}
    return payments.is_declined(
        params.get("payment_method")
        or billed["default_payment_method"]
        or settings.get("default_payment_method")
    )


def collect(account: Account, invoice: Json) -> Json:
    """The invoice is paid, by whatever means."""
    invoices.pay(account, invoice)
    subscription = account.objects.get(invoice["_subscription"])
    if subscription and subscription["status"] in ("incomplete", "past_due"):
        with account.updating(UPDATED, subscription):
            subscription["status"] = "active"
    return invoice


def renew(account: Account, subscription: Json, *, paid: bool) -> None:
    """Move the clock to the end of the period, and bill the next one."""
    _expect_alive(subscription)
    if subscription["schedule"]:
        raise NotModelled("The fake Stripe does not move a schedule on to its next phase.")
    account.now = max(account.now, period_end(subscription))
    for ending in account.all("subscription", cancel_at_period_end=True, ended_at=None):
        if ending["cancel_at"] <= account.now:
            cancel_subscription(account, ending, {})
    if subscription["status"] == "canceled":
        return
    with account.updating(UPDATED, subscription):
        if subscription["status"] == "trialing":
            subscription["status"] = "active"
        _start_period(account, subscription, None)
        invoice = invoices.open_invoice(account, subscription, "subscription_cycle")
    if paid:
        collect(account, invoice)
        return
    invoices.fail(account, invoice)
    with account.updating(UPDATED, subscription):
        subscription["status"] = "past_due"


def preview_invoice(account: Account, params: Json) -> Json:
    """The next period's invoice for the subscription as it stands."""
    if params.keys() - {"customer", "subscription", "expand"}:
        raise NotModelled("The fake Stripe does not preview a change to a subscription.")
    which = picked(params, "customer") | {"ended_at": None}
    if "subscription" in params:
        which["id"] = account.get("subscription", params["subscription"], "subscription")["id"]
    scratch = copy.deepcopy(account)
    for subscription in scratch.all("subscription", cancel_at_period_end=False, **which):
        renew(scratch, subscription, paid=False)
        invoice = scratch.shown(scratch.objects[subscription["latest_invoice"]])
        unsent = {"status": "draft", "attempted": False, "attempt_count": 0}
        return dict(invoice, id=f"upcoming_{invoice['id']}", billing_reason="upcoming", **unsent)
    raise TooLate("There is no upcoming invoice.", 404, code="invoice_upcoming_none")


def change_item(account: Account, item: Json, params: Json) -> Json:
    subscription = account.objects[item["subscription"]]
    line = params | {"id": item["id"]}
    update_subscription(
        account, subscription, picked(params, "proration_behavior") | {"items": [line]}
    )
    return item


def delete_item(account: Account, item: Json, params: Json) -> Json:
    change_item(account, item, params | {"deleted": True})
    return account.remove(item)


def period_end(subscription: Json) -> int:
    return int(subscription["items"]["data"][0]["current_period_end"])


def _start_period(account: Account, subscription: Json, end: int | None) -> None:
    for item in subscription["items"]["data"]:
        every = item["price"]["recurring"]
        length = _DAYS[every["interval"]] * every["interval_count"] * DAY
        item.update(
            current_period_start=account.now, current_period_end=end or account.now + length
        )


def _terms(account: Account, line: Json) -> Json:
    """The fields of a subscription item that a line of the request sets."""
    price = named_price(account, line, recurring=True)
    if not price["recurring"]:
        raise Refusal(f"{price['id']} is not a recurring price.", param="items")
    return {"price": price, "plan": plan_of(price), "quantity": integer(line, "quantity", 1)}


def _new_item(account: Account, subscription: Json, terms: Json) -> Json:
    return account.create(
        "subscription_item",
        discounts=[],
        metadata={},
        tax_rates=[],
        subscription=subscription["id"],
        **terms,
    )


def _change_item(account: Account, subscription: Json, line: Json) -> None:
    items = subscription["items"]["data"]
    if "id" not in line:
        period = picked(items[0], "current_period_start", "current_period_end")
        items.append(_new_item(account, subscription, _terms(account, line) | period))
        return
    item = account.get("subscription_item", line["id"], "items")
    if item not in items:
        raise Refusal(f"{item['id']} belongs to another subscription.", param="items")
    if not flag(line, "deleted"):
        item.update(_terms(account, {"price": item["price"]["id"]} | line))
    elif len(items) == 1:
        raise Refusal("A subscription must keep at least one item.", param="items")
    else:
        items.remove(item)
        del account.objects[item["id"]]


def _expect_alive(subscription: Json) -> None:
    if subscription["status"] == "canceled":
        raise TooLate(f"{subscription['id']} is canceled.")
