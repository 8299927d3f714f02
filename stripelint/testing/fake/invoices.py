"""The invoices of subscriptions."""

from stripelint.testing.fake import payments
from stripelint.testing.fake.account import DAY, Account, listing
from stripelint.testing.fake.params import Json, Refusal, TooLate


def open_invoice(account: Account, subscription: Json, reason: str) -> Json:
    """Draft and finalise the invoice for the subscription's current period."""
    invoice = account.create(
        "invoice",
        amount_overpaid=0,
        amount_paid=0,
        amount_shipping=0,
        attempt_count=0,
        attempted=False,
        automatic_tax={"enabled": False},
        billing_reason=reason,
        collection_method=subscription["collection_method"],
        currency=subscription["currency"],
        customer=subscription["customer"],
        customer_email=account.objects[subscription["customer"]]["email"],
        default_tax_rates=[],
        discounts=[],
        issuer={"type": "self"},
        metadata={},
        parent={
            "type": "subscription_details",
            "subscription_details": {
                "subscription": subscription["id"],
                "metadata": dict(subscription["metadata"]),
            },
        },
        payment_settings={},
        # An invoice's own period looks back; the period that it pays for is on its lines.
        period_end=account.now,
        period_start=subscription.get("_invoiced", account.now),
        post_payment_credit_notes_amount=0,
        pre_payment_credit_notes_amount=0,
        starting_balance=0,
        status="draft",
        status_transitions={},
        _subscription=subscription["id"],
    )
    lines = [_line(account, invoice, subscription, item) for item in subscription["items"]["data"]]
    total = sum(line["amount"] for line in lines)
    invoice.update(dict.fromkeys(("amount_due", "amount_remaining", "subtotal", "total"), total))
    invoice["lines"] = listing(lines, f"/v1/invoices/{invoice['id']}/lines")
    subscription.update(latest_invoice=invoice["id"], _invoiced=account.now)
    account.emit("invoice.created", invoice)
    invoice["status"] = "open"
    if days := subscription["days_until_due"]:
        invoice["due_date"] = account.now + days * DAY
    invoice["status_transitions"]["finalized_at"] = account.now
    if total:
        _request_payment(account, invoice)
    account.emit("invoice.finalized", invoice)
    return invoice


def pay(account: Account, invoice: Json) -> None:
    expect_open(invoice)
    for payment in account.all("invoice_payment", invoice=invoice["id"]):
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
        payments.cancel_intent(account, account.objects[invoice["_intent"]], {})
        payment["status"] = "canceled"
    invoice["status"] = "void"
    invoice["status_transitions"]["voided_at"] = account.now
    account.emit("invoice.voided", invoice)
    return invoice


def expect_open(invoice: Json) -> None:
    if invoice["status"] != "open":
        raise TooLate(f"{invoice['id']} is {invoice['status']}, not open.")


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


def _line(account: Account, invoice: Json, subscription: Json, item: Json) -> Json:
    price = item["price"]
    amount = 0 if subscription["status"] == "trialing" else price["unit_amount"] * item["quantity"]
    return account.create(
        "line_item",
        amount=amount,
        currency=price["currency"],
        discountable=True,
        discounts=[],
        invoice=invoice["id"],
        metadata=dict(subscription["metadata"]),
        parent={
            "type": "subscription_item_details",
            "subscription_item_details": {
                "proration": False,
                "subscription": subscription["id"],
                "subscription_item": item["id"],
            },
        },
        period={"start": item["current_period_start"], "end": item["current_period_end"]},
        pricing={
            "type": "price_details",
            "price_details": {"price": price["id"], "product": price["product"]},
            "unit_amount_decimal": price["unit_amount_decimal"],
        },
        quantity=item["quantity"],
        subtotal=amount,
        _plan=item["plan"],
    )
