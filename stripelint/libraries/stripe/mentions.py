"""Signs, from the names and strings in some code, that it deals with Stripe. Comments are none."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from stripelint.libraries.stripe import payments
from stripelint.project import signs

if TYPE_CHECKING:
    from stripelint.project import Project
    from stripelint.syntax import ir

RESOURCES = frozenset(
    "Charge PaymentIntent Refund Transfer Payout Topup InvoiceItem Subscription Session Customer "
    "charges payment_intents refunds transfers payouts invoice_items subscriptions sessions "
    "customers".split()
)
METHODS = frozenset(
    "create create_async create_reversal create_balance_transaction retrieve retrieve_async "
    "list list_async search modify confirm capture pay".split()
)
_IN_CODE = re.compile(rf"(?i:stripe)|{signs.EVENT_TYPE.pattern.decode()}")
_TELLING_WORDS = frozenset(("idempotency_key", *payments.VERIFIERS))


def is_about_stripe(code: ir.Function | ir.Unit) -> bool:
    spelled = '"'.join(("", *code.words, *code.strings))
    return not _TELLING_WORDS.isdisjoint(code.words) or _IN_CODE.search(spelled) is not None


def seeds(project: Project) -> list[str]:
    """Every file that could have such code, or a call in the SDK's shape, going by its bytes."""
    found = {*project.containing("stripe", ignore_case=True)}
    found.update(project.matching(signs.EVENT_TYPE))
    if found:
        found.update(*map(project.containing, sorted(_TELLING_WORDS)))
        # A client may be made in one file, and used in another that never says whose it is.
        call = rf"\.(?:{'|'.join(sorted(RESOURCES))})\.(?:{'|'.join(sorted(METHODS))})\b"
        found.update(project.matching(re.compile(call.encode())))
    return sorted(found)
