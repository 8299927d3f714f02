"""Disputes, which a customer's bank opens and closes."""

from stripelint.testing.fake.account import DAY, Account
from stripelint.testing.fake.params import Json


def open_dispute(account: Account, charge: Json) -> Json:
    dispute = account.create(
        "dispute",
        amount=charge["amount_captured"],
        balance_transactions=[],
        charge=charge["id"],
        currency=charge["currency"],
        enhanced_eligibility_types=[],
        evidence={"enhanced_evidence": {}},
        evidence_details={
            "due_by": account.now + 14 * DAY,
            "enhanced_eligibility": {},
            "has_evidence": False,
            "submission_method": "not_submitted",
            "past_due": False,
            "submission_count": 0,
        },
        is_charge_refundable=False,
        metadata={},
        payment_intent=charge["payment_intent"],
        reason="fraudulent",
        status="needs_response",
    )
    charge.update(disputed=True, dispute=dispute["id"])
    account.emit("charge.dispute.created", dispute)
    account.emit("charge.dispute.funds_withdrawn", dispute)
    return dispute


def close_dispute(account: Account, dispute: Json, *, won: bool) -> None:
    dispute.update(status="won" if won else "lost", is_charge_refundable=won)
    account.emit("charge.dispute.closed", dispute)
    if won:
        account.emit("charge.dispute.funds_reinstated", dispute)
