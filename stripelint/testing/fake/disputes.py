"""Disputes, which a customer's bank opens and closes."""

from stripelint.testing.fake.account import DAY, Account
from stripelint.testing.fake.params import Json, TooLate, flag, metadata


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


def update_dispute(account: Account, dispute: Json, params: Json) -> Json:
    """Evidence goes to the bank at once, unless `submit` is false."""
    evidence = params.get("evidence") or {}
    submits = flag(params, "submit") if "submit" in params else bool(evidence)
    if evidence or submits:
        _expect_open(dispute)
    with account.updating("charge.dispute.updated", dispute):
        dispute["metadata"] = metadata(params, dispute["metadata"])
        dispute["evidence"].update({name: value or None for name, value in evidence.items()})
        details = dispute["evidence_details"]
        details["has_evidence"] = any(dispute["evidence"].values())
        if submits:
            details.update(submission_count=1, submission_method="manual")
            dispute["status"] = "under_review"
    return dispute


def accept_dispute(account: Account, dispute: Json, params: Json) -> Json:
    _expect_open(dispute)
    close_dispute(account, dispute, won=False)
    return dispute


def _expect_open(dispute: Json) -> None:
    if dispute["status"] != "needs_response":
        raise TooLate(f"{dispute['id']} is {dispute['status']}, and takes no response.")
