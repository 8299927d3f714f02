"""Invoices, of subscriptions or of their own."""

from typing import Any

from stripelint.testing.fake import catalogue, payments, versions
from stripelint.testing.fake.account import DAY, Account, Movement, listing
from stripelint.testing.fake.params import (
    Json,
    Refusal,
    TooLate,
    integer,
    metadata,
    picked,
    required,
)

_FIELDS = ("default_payment_method", "description", "footer")


def open_invoice(account: Account, subscription: Json, reason: str) -> Json:
    """Draft and finalise the invoice for the subscription's current period."""
    details = {"subscription": subscription["id"], "metadata": dict(subscription["metadata"])}
    invoice = _draft(
        account,
        billing_reason=reason,
        collection_method=subscription["collection_method"],
        currency=subscription["currency"],
        customer=subscription["customer"],
        metadata={},
        parent={"type": "subscription_details", "subscription_details": details},
        # An invoice's own period looks back; the period that it pays for is on its lines.
        period_start=subscription.get("_invoiced", account.now),
        _days_until_due=subscription["days_until_due"],
        _subscription=subscription["id"],
    )
    for item in subscription["items"]["data"]:
        _bill_period(account, invoice, subscription, item)
    _bill_pending(account, invoice)
    subscription.update(latest_invoice=invoice["id"], _invoiced=account.now)
    account.emit("invoice.created", invoice)
    _open(account, invoice)
    return invoice


def create_invoice(account: Account, params: Json) -> Json:
    required(params, "customer")
    invoice = _draft(
        account,
        billing_reason="manual",
        collection_method=params.get("collection_method", "charge_automatically"),
        currency=params.get("currency", "usd"),
        customer=catalogue.named_customer(account, params),
        metadata=metadata(params),
        period_start=account.now,
        _days_until_due=integer(params, "days_until_due", 0),
        _subscription=None,
        **picked(params, *_FIELDS),
    )
    default = "include" if versions.current() < versions.AUGUST_2022 else "exclude"
    if params.get("pending_invoice_items_behavior", default) != "exclude":
        _bill_pending(account, invoice)
    account.emit("invoice.created", invoice)
    return invoice


def update_invoice(account: Account, invoice: Json, params: Json) -> Json:
    with account.updating("invoice.updated", invoice):
        invoice.update(picked(params, *_FIELDS), metadata=metadata(params, invoice["metadata"]))
    return invoice


def delete_invoice(account: Account, invoice: Json, params: Json) -> Json:
    _expect(invoice, "draft")
    account.emit("invoice.deleted", invoice)
    return account.remove(invoice)


def create_item(account: Account, params: Json) -> Json:
    required(params, "customer")
    if "amount" in params or "unit_amount" in params:
        amount = integer(params, "amount" if "amount" in params else "unit_amount", least=-(10**8))
        terms = {"unit_amount": abs(amount), "currency": params.get("currency", "usd")}
        price = catalogue.create_price(account, terms)
    else:
        price = catalogue.named_price(account, params, recurring=False)
        amount = price["unit_amount"]
    quantity = integer(params, "quantity", 1)
    item = account.create(
        "invoiceitem",
        amount=amount * quantity,
        currency=price["currency"],
        customer=catalogue.named_customer(account, params),
        date=account.now,
        description=params.get("description"),
        discountable=True,
        metadata=metadata(params),
        period={"start": account.now, "end": account.now},
        pricing=_pricing(price),
        proration=False,
        quantity=quantity,
        quantity_decimal=str(quantity),
        _price=price["id"],
        _subscription=params.get("subscription"),
    )
    if "invoice" in params:
        invoice = account.get("invoice", params["invoice"], "invoice")
        _expect(invoice, "draft")
        _bill_item(account, invoice, item)
    # A second one would be charged for as surely as a second payment.
    account.ledger.append(
        Movement("invoiceitem", item["amount"], item["currency"], item["customer"])
    )
    account.emit("invoiceitem.created", item)
    return item


def finalize(account: Account, invoice: Json, params: Json) -> Json:
    _expect(invoice, "draft")
    _open(account, invoice)
    if "_intent" not in invoice:
        pay(account, invoice)
    return invoice


def send_invoice(account: Account, invoice: Json, params: Json) -> Json:
    if invoice["collection_method"] != "send_invoice":
        raise Refusal("Only an invoice whose collection method is send_invoice can be sent.")
    if invoice["status"] == "draft":
        finalize(account, invoice, {})
    account.emit("invoice.sent", invoice)
    return invoice


def write_off(account: Account, invoice: Json, params: Json) -> Json:
    expect_open(invoice)
    invoice["status"] = "uncollectible"
    invoice["status_transitions"]["marked_uncollectible_at"] = account.now
    account.emit("invoice.marked_uncollectible", invoice)
    return invoice


def _draft(account: Account, **fields: Any) -> Json:
    zeros = """amount_due amount_overpaid amount_paid amount_remaining amount_shipping attempt_count
    post_payment_credit_notes_amount pre_payment_credit_notes_amount starting_balance subtotal
    total""".split()
    customer = account.objects[fields["customer"]]
    invoice = account.create(
        "invoice",
        attempted=False,
        auto_advance=False,
        automatic_tax={"enabled": False},
        customer_email=customer["email"],
        customer_name=customer["name"],
        customer_tax_exempt="none",
        customer_tax_ids=[],
        default_tax_rates=[],
        discounts=[],
        issuer={"type": "self"},
        payment_settings={},
        period_end=account.now,
        status="draft",
        status_transitions={},
        total_discount_amounts=[],
        **dict.fromkeys(zeros, 0),
        **fields,
    )
    invoice["lines"] = listing([], f"/v1/invoices/{invoice['id']}/lines")
    return invoice


def _open(account: Account, invoice: Json) -> None:
    url = f"https://invoice.invalid/{invoice['id']}"
    invoice.update(status="open", hosted_invoice_url=url, invoice_pdf=f"{url}/pdf")
    invoice.update(number=invoice["id"].upper(), ending_balance=0)
    if days := invoice["_days_until_due"]:
        invoice["due_date"] = account.now + days * DAY
    invoice["status_transitions"]["finalized_at"] = account.now
    if invoice["total"] > 0:
        _request_payment(account, invoice)
    account.emit("invoice.finalized", invoice)


def pay(account: Account, invoice: Json) -> None:
    expect_open(invoice)
    for payment in account.all("invoice_payment", invoice=invoice["id"]):
        if "_out_of_band" in invoice:
            _cancel_payment(account, invoice, payment)
            continue
        payments.succeed(account, account.objects[invoice["_intent"]])
        payment.update(status="paid", amount_paid=invoice["total"])
        payment["status_transitions"]["paid_at"] = account.now
        invoice["attempt_count"] += 1
    invoice.update(
        status="paid",
        attempted=True,
        amount_paid=invoice["total"],
        amount_remaining=0,
        next_payment_attempt=None,
    )
    invoice["status_transitions"]["paid_at"] = account.now
    account.emit("invoice.paid", invoice)
    account.emit("invoice.payment_succeeded", invoice)


def fail(account: Account, invoice: Json) -> None:
    if "_intent" not in invoice:
        raise Refusal(f"{invoice['id']} is for nothing, so its payment cannot fail.")
    payments.decline(account, account.objects[invoice["_intent"]])
    invoice.update(
        attempted=True,
        attempt_count=invoice["attempt_count"] + 1,
        next_payment_attempt=account.now + 3 * DAY,
    )
    account.emit("invoice.payment_failed", invoice)


def void_invoice(account: Account, invoice: Json, params: Json) -> Json:
    expect_open(invoice)
    for payment in account.all("invoice_payment", invoice=invoice["id"]):
        _cancel_payment(account, invoice, payment)
    invoice["status"] = "void"
    invoice["status_transitions"]["voided_at"] = account.now
    account.emit("invoice.voided", invoice)
    return invoice


def expect_open(invoice: Json) -> None:
    _expect(invoice, "open")


def _expect(invoice: Json, status: str) -> None:
    if invoice["status"] != status:
        raise TooLate(f"{invoice['id']} is {invoice['status']}, not {status}.")


def _cancel_payment(account: Account, invoice: Json, payment: Json) -> None:
    payments.cancel_intent(account, account.objects[invoice["_intent"]], {})
    payment["status"] = "canceled"


def _request_payment(account: Account, invoice: Json) -> None:
    terms = {name: invoice[name] for name in ("currency", "customer")}
    intent = payments.create_intent(account, terms | {"amount": invoice["total"]})
    invoice["_intent"], intent["_invoice"] = intent["id"], invoice["id"]
    invoice["_confirmation_secret"] = {
        "type": "payment_intent",
        "client_secret": intent["client_secret"],
    }
    account.create(
        "invoice_payment",
        amount_requested=invoice["total"],
        currency=invoice["currency"],
        invoice=invoice["id"],
        is_default=True,
        payment={"type": "payment_intent", "payment_intent": intent["id"]},
        status="open",
        status_transitions={},
    )


def _bill_period(account: Account, invoice: Json, subscription: Json, item: Json) -> None:
    price = item["price"]
    source = {"subscription": subscription["id"], "subscription_item": item["id"]}
    _bill(
        account,
        invoice,
        price,
        ("subscription_item_details", source),
        amount=0
        if subscription["status"] == "trialing"
        else price["unit_amount"] * item["quantity"],
        description=account.objects[price["product"]]["name"],
        metadata=dict(subscription["metadata"]),
        period={"start": item["current_period_start"], "end": item["current_period_end"]},
        quantity=item["quantity"],
        _plan=item["plan"],
    )


def _bill_pending(account: Account, invoice: Json) -> None:
    for item in account.all("invoiceitem", customer=invoice["customer"], invoice=None)[::-1]:
        _bill_item(account, invoice, item)


def _bill_item(account: Account, invoice: Json, item: Json) -> None:
    item["invoice"], invoice["currency"] = invoice["id"], item["currency"]
    source = "invoice_item_details", {"invoice_item": item["id"], "subscription": None}
    same = {
        name: item[name] for name in ("amount", "description", "metadata", "period", "quantity")
    }
    _bill(account, invoice, account.objects[item["_price"]], source, **same)


def _bill(
    account: Account, invoice: Json, price: Json, source: tuple[str, Json], **fields: Any
) -> None:
    kind, details = source
    line = account.create(
        "line_item",
        currency=price["currency"],
        discountable=True,
        discounts=[],
        invoice=invoice["id"],
        parent={"type": kind, kind: {"proration": False} | details},
        pricing=_pricing(price),
        subtotal=fields["amount"],
        _price=price["id"],
        **fields,
    )
    invoice["lines"]["data"].append(line)
    for name in ("amount_due", "amount_remaining", "subtotal", "total"):
        invoice[name] += line["amount"]


def _pricing(price: Json) -> Json:
    return {
        "type": "price_details",
        "price_details": {"price": price["id"], "product": price["product"]},
        "unit_amount_decimal": price["unit_amount_decimal"],
    }
