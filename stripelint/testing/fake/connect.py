"""Connected accounts, and the money that leaves the balance."""

from collections import Counter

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

_OWN = "acct_own"
_FIELDS = ("business_profile", "business_type", "country", "email", "type")


def create_account(account: Account, params: Json, *, is_ready: bool = False) -> Json:
    asked = dict.fromkeys(params.get("capabilities", ()), "active" if is_ready else "inactive")
    due = ("currently_due", "eventually_due", "past_due", "pending_verification")
    schedule = {"delay_days": 2, "interval": "daily"}
    return account.create(
        "account",
        capabilities=asked,
        default_currency="usd",
        metadata=metadata(params),
        requirements={name: [] for name in due},
        settings={name: {} for name in ("branding", "card_payments", "dashboard", "payments")}
        | {"payouts": {"debit_negative_balances": False, "schedule": schedule}},
        **dict.fromkeys(("charges_enabled", "details_submitted", "payouts_enabled"), is_ready),
        **{"business_profile": {}, "country": "US", "type": "standard"}
        | picked(params, "id", *_FIELDS),
    )


def own_account(account: Account, params: Json) -> Json:
    if _OWN not in account.objects:
        create_account(account, {"id": _OWN}, is_ready=True)
    return account.objects[_OWN]


def account_link(account: Account, params: Json) -> Json:
    link = login_link(account, {"id": required(params, "account")}, params)
    return link | {"object": "account_link", "expires_at": account.now + 300}


def login_link(account: Account, connected: Json, params: Json) -> Json:
    url = f"https://connect.invalid/{connected['id']}"
    return {"object": "login_link", "created": account.now, "url": url}


def create_transfer(account: Account, params: Json) -> Json:
    transfer = account.create(
        "transfer",
        amount=integer(params, "amount", least=1),
        amount_reversed=0,
        currency=required(params, "currency"),
        destination=required(params, "destination"),
        metadata=metadata(params),
        reversed=False,
        **picked(params, "description", "source_transaction", "transfer_group"),
    )
    transfer["reversals"] = listing([], f"/v1/transfers/{transfer['id']}/reversals")
    account.ledger.append(
        Movement("transfer", transfer["amount"], transfer["currency"], transfer["destination"])
    )
    account.emit("transfer.created", transfer)
    return transfer


def update_transfer(account: Account, transfer: Json, params: Json) -> Json:
    with account.updating("transfer.updated", transfer):
        transfer.update(picked(params, "description"))
        transfer["metadata"] = metadata(params, transfer["metadata"])
    return transfer


def reverse_transfer(account: Account, transfer: Json, params: Json) -> Json:
    if transfer["reversed"]:
        raise TooLate(f"{transfer['id']} is reversed already.")
    left = transfer["amount"] - transfer["amount_reversed"]
    if (amount := integer(params, "amount", left, least=1)) > left:
        raise Refusal(f"Only {left} of {transfer['id']} is left to reverse.", param="amount")
    reversal = account.create(
        "transfer_reversal",
        amount=amount,
        currency=transfer["currency"],
        metadata=metadata(params),
        transfer=transfer["id"],
    )
    account.ledger.append(
        Movement("transfer_reversal", amount, transfer["currency"], transfer["destination"])
    )
    transfer["reversals"]["data"].insert(0, reversal)
    transfer.update(amount_reversed=transfer["amount_reversed"] + amount, reversed=amount == left)
    account.emit("transfer.reversed", transfer)
    return reversal


def create_payout(account: Account, params: Json) -> Json:
    payout = account.create(
        "payout",
        amount=integer(params, "amount", least=1),
        arrival_date=account.now + 2 * DAY,
        automatic=False,
        currency=required(params, "currency"),
        metadata=metadata(params),
        method=params.get("method", "standard"),
        reconciliation_status="not_applicable",
        source_type="card",
        status="pending",
        type="bank_account",
        **picked(params, "description", "destination"),
    )
    account.ledger.append(Movement("payout", payout["amount"], payout["currency"], None))
    account.emit("payout.created", payout)
    return payout


def balance(account: Account, params: Json) -> Json:
    signs = {"charge": 1, "transfer_reversal": 1, "payout": -1, "refund": -1, "transfer": -1}
    totals = Counter({"usd": 0})
    for money in account.ledger:
        if money.kind in signs:
            totals[money.currency] += signs[money.kind] * money.amount
    return {
        "object": "balance",
        "available": [{"amount": total, "currency": name} for name, total in totals.items()],
        "livemode": False,
        "pending": [{"amount": 0, "currency": name} for name in totals],
    }
