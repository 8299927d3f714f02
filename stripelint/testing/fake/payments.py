"""Payment intents, charges and refunds."""

from stripelint.testing.fake.account import Account, Movement
from stripelint.testing.fake.catalogue import named_customer
from stripelint.testing.fake.params import (
    Declined,
    Json,
    Refusal,
    TooLate,
    flag,
    integer,
    metadata,
    picked,
    required,
)
from stripelint.testing.fake.shapes import completed

_INTENT_FIELDS = ("description", "payment_method", "receipt_email", "transfer_group")
_DECLINE = {
    "type": "card_error",
    "code": "card_declined",
    "decline_code": "generic_decline",
    "message": "The card was declined.",
}
CARD = {"brand": "visa", "exp_month": 12, "exp_year": 2099, "funding": "credit", "last4": "4242"}
CARD |= {"country": "US", "fingerprint": "fingerprint4242"}
UNPAID = ("requires_payment_method", "requires_confirmation")


def create_method(account: Account, params: Json) -> Json:
    """Whatever its details, it is the same test card."""
    return account.create(
        "payment_method",
        billing_details=_billing_details(params.get("billing_details", {})),
        card=CARD | {"checks": {}},
        metadata=metadata(params),
        type="card",
        **picked(params, "id"),
    )


def _billing_details(given: Json) -> Json:
    """The address is an object even where nothing of it is known."""
    address = dict.fromkeys(("city", "country", "line1", "line2", "postal_code", "state"))
    details = dict.fromkeys(("email", "name", "phone", "tax_id")) | given
    return details | {"address": address | given.get("address", {})}


def create_intent(account: Account, params: Json) -> Json:
    intent = account.create(
        "payment_intent",
        amount=integer(params, "amount", least=1),
        amount_capturable=0,
        amount_received=0,
        capture_method=params.get("capture_method", "automatic"),
        confirmation_method="automatic",
        currency=required(params, "currency"),
        customer=named_customer(account, params),
        metadata=metadata(params),
        payment_method_types=["card"],
        status=UNPAID[bool(params.get("payment_method"))],
        **picked(params, *_INTENT_FIELDS),
    )
    intent["client_secret"] = f"{intent['id']}_secret_fake"
    account.emit("payment_intent.created", intent)
    return confirm_intent(account, intent, {}) if flag(params, "confirm") else intent


def update_intent(account: Account, intent: Json, params: Json) -> Json:
    if "amount" in params:
        expect_status(intent, *UNPAID)
        intent["amount"] = integer(params, "amount", least=1)
    intent["customer"] = named_customer(account, params) or intent["customer"]
    intent.update(picked(params, *_INTENT_FIELDS), metadata=metadata(params, intent["metadata"]))
    return intent


def confirm_intent(account: Account, intent: Json, params: Json) -> Json:
    expect_status(intent, *UNPAID)
    intent.update(picked(params, "payment_method"))
    if is_declined(intent["payment_method"]):
        decline(account, intent)
        raise card_error(payment_intent=account.shown(intent))
    succeed(account, intent)
    return intent


def capture_intent(account: Account, intent: Json, params: Json) -> Json:
    expect_status(intent, "requires_capture")
    amount = integer(params, "amount_to_capture", intent["amount"], least=1)
    if amount > intent["amount"]:
        raise Refusal("That is more than was authorised.", param="amount_to_capture")
    charge = account.objects[intent["latest_charge"]]
    _collect(account, charge, amount)
    intent.update(status="succeeded", amount_capturable=0, amount_received=amount)
    account.emit("charge.captured", charge)
    account.emit("payment_intent.succeeded", intent)
    return intent


def cancel_intent(account: Account, intent: Json, params: Json) -> Json:
    expect_status(intent, *UNPAID, "requires_capture")
    intent.update(picked(params, "cancellation_reason"))
    intent.update(status="canceled", canceled_at=account.now, amount_capturable=0)
    account.emit("payment_intent.canceled", intent)
    return intent


def process(account: Account, intent: Json) -> None:
    """The customer has started a payment that takes days."""
    intent.update(status="processing", payment_method_types=["us_bank_account"])
    account.emit("charge.pending", _attempt(account, intent))
    account.emit("payment_intent.processing", intent)


def succeed(account: Account, intent: Json) -> None:
    charge = _attempt(account, intent)
    _approve(charge)
    intent["last_payment_error"] = None
    if intent["capture_method"] == "manual":
        intent.update(status="requires_capture", amount_capturable=intent["amount"])
        outcome = "payment_intent.amount_capturable_updated"
    else:
        _collect(account, charge, intent["amount"])
        intent.update(status="succeeded", amount_received=intent["amount"])
        outcome = "payment_intent.succeeded"
    account.emit("charge.succeeded", charge)
    account.emit(outcome, intent)


def decline(account: Account, intent: Json) -> None:
    charge = _attempt(account, intent)
    _fail(account, charge)
    error = _DECLINE | {"charge": charge["id"]}
    intent.update(status="requires_payment_method", last_payment_error=error)
    completed(intent)
    account.emit("payment_intent.payment_failed", intent)


def create_charge(account: Account, params: Json) -> Json:
    charge = _new_charge(
        account,
        amount=integer(params, "amount", least=1),
        currency=required(params, "currency"),
        customer=named_customer(account, params),
        description=params.get("description"),
        metadata=metadata(params),
    )
    if is_declined(params.get("source")):
        _fail(account, charge)
        raise card_error(charge=charge["id"])
    _approve(charge)
    _collect(account, charge, charge["amount"])
    account.emit("charge.succeeded", charge)
    return charge


def create_refund(account: Account, params: Json) -> Json:
    if "payment_intent" in params:
        intent = account.get("payment_intent", params["payment_intent"], "payment_intent")
        expect_status(intent, "succeeded")
        charge = account.objects[intent["latest_charge"]]
    else:
        charge = account.get("charge", required(params, "charge"), "charge")
    if charge["refunded"]:
        raise TooLate(f"{charge['id']} is refunded already.", code="charge_already_refunded")
    if not all(d["status"] == "won" for d in account.all("dispute", charge=charge["id"])):
        raise TooLate(f"{charge['id']} is disputed.", code="charge_disputed")
    left = charge["amount_captured"] - charge["amount_refunded"]
    amount = integer(params, "amount", left, least=1)
    if not 0 < amount <= left:
        raise Refusal(f"Only {left} of {charge['id']} is left to refund.", param="amount")
    refund = account.create(
        "refund",
        amount=amount,
        charge=charge["id"],
        currency=charge["currency"],
        metadata=metadata(params),
        payment_intent=charge["payment_intent"],
        reason=params.get("reason"),
        status="succeeded",
    )
    account.ledger.append(Movement("refund", amount, charge["currency"], charge["customer"]))
    account.emit("refund.created", refund)
    with account.updating("charge.refunded", charge):
        charge.update(amount_refunded=charge["amount_refunded"] + amount, refunded=amount == left)
    return refund


def _attempt(account: Account, intent: Json) -> Json:
    """The intent's pending charge, or a new one."""
    if pending := account.all("charge", payment_intent=intent["id"], status="pending"):
        return pending[0]
    if not intent["payment_method"]:
        intent["payment_method"] = create_method(account, {})["id"]
    shared = ("amount", "currency", "customer", "metadata", *_INTENT_FIELDS)
    charge = _new_charge(
        account,
        payment_intent=intent["id"],
        **{name: account.shown(intent[name]) for name in shared},
    )
    intent["latest_charge"] = charge["id"]
    return charge


def _new_charge(account: Account, **fields: object) -> Json:
    return account.create(
        "charge",
        amount_captured=0,
        amount_refunded=0,
        billing_details=_billing_details({}),
        captured=False,
        dispute=None,
        disputed=False,
        fraud_details={},
        paid=False,
        payment_method_details={"type": "card", "card": CARD | {"checks": {}}},
        refunded=False,
        status="pending",
        **fields,
    )


def _collect(account: Account, charge: Json, amount: int) -> None:
    entry = account.create(
        "balance_transaction",
        amount=amount,
        available_on=account.now,
        balance_type="payments",
        currency=charge["currency"],
        fee=0,
        fee_details=[],
        net=amount,
        reporting_category="charge",
        source=charge["id"],
        status="available",
        type="charge",
    )
    charge.update(captured=True, amount_captured=amount, balance_transaction=entry["id"])
    charge["receipt_url"] = f"https://receipt.invalid/{charge['id']}"
    account.ledger.append(Movement("charge", amount, charge["currency"], charge["customer"]))


def _approve(charge: Json) -> None:
    outcome = {
        "network_status": "approved_by_network",
        "risk_level": "normal",
        "type": "authorized",
    }
    charge.update(status="succeeded", paid=True, outcome=outcome)
    completed(charge)


def _fail(account: Account, charge: Json) -> None:
    charge.update(
        status="failed", failure_code=_DECLINE["code"], failure_message=_DECLINE["message"]
    )
    account.emit("charge.failed", charge)


def is_declined(method: str | None) -> bool:
    """Stripe's test values for this are `pm_card_chargeDeclined` and the like."""
    return "chargeDeclined" in (method or "")


def card_error(**subject: object) -> Declined:
    details = {name: value for name, value in _DECLINE.items() if name != "message"}
    return Declined(_DECLINE["message"], 402, **details, **subject)


def expect_status(intent: Json, *statuses: str) -> None:
    if intent["status"] not in statuses:
        raise TooLate(
            f"{intent['id']} has the status {intent['status']}, not {' or '.join(statuses)}.",
            code=f"{intent['object']}_unexpected_state",
        )
