"""What Stripe's calls and events mean for money. Methods go by their legacy spelling."""

from typing import NamedTuple


class Movement(NamedTuple):
    noun: str
    consequence: str
    """What a second request does."""


HAS_IDENTIFIER = ("billing.MeterEvent.create", "v2.billing.meter_events.create")
"""Calls whose `identifier` does the job of a key."""
METER_STREAM = "v2.billing.meter_event_stream.create"
"""It takes a list of `events`, each with an `identifier`."""

MOVES_MONEY = {
    "Charge.create": Movement("charge", "charges the customer twice"),
    "PaymentIntent.create": Movement("payment", "charges the customer twice"),
    "Subscription.create": Movement("subscription", "starts a second subscription"),
    "Refund.create": Movement("refund", "refunds twice"),
    "Transfer.create": Movement("transfer", "transfers the money twice"),
    "Transfer.create_reversal": Movement("reversal", "reverses twice"),
    "ApplicationFee.create_refund": Movement("refund", "refunds twice"),
    "Payout.create": Movement("payout", "pays out twice"),
    "Topup.create": Movement("top-up", "pulls the funds twice"),
    "InvoiceItem.create": Movement("invoice item", "bills the item twice"),
    "Customer.create_balance_transaction": Movement("balance change", "changes the balance twice"),
    "CreditNote.create": Movement("credit note", "credits the customer twice"),
    "billing.CreditGrant.create": Movement("credit grant", "grants the credit twice"),
    "SubscriptionSchedule.create": Movement("schedule", "starts a second subscription"),
    "Subscription.modify": Movement("change", "bills the customer twice"),
    "Invoice.create": Movement("invoice", "makes and collects a second invoice"),
    "Invoice.add_lines": Movement("addition", "bills the lines twice"),
    "Quote.create": Movement("quote", "makes and accepts a second quote"),
    "PaymentIntent.capture": Movement("partial capture", "captures twice"),
    "PaymentIntent.apply_customer_balance": Movement("part payment", "takes the amount twice"),
    "terminal.Reader.refund_payment": Movement("refund", "refunds twice"),
    "climate.Order.create": Movement("order", "orders and pays twice"),
    **dict.fromkeys(
        (*HAS_IDENTIFIER, METER_STREAM), Movement("meter event", "bills the usage twice")
    ),
    "SubscriptionItem.create_usage_record": Movement("usage record", "bills the usage twice"),
    **dict.fromkeys(
        (
            "treasury.OutboundPayment.create",
            "v2.money_management.outbound_payments.create",
            "v2.money_management.payout_intents.create",
        ),
        Movement("payment", "pays the recipient twice"),
    ),
    "treasury.OutboundTransfer.create": Movement("transfer", "transfers the money twice"),
    **dict.fromkeys(
        ("treasury.InboundTransfer.create", "v2.money_management.inbound_transfers.create"),
        Movement("transfer", "pulls the funds twice"),
    ),
}
NEEDS_PARAMETER = {
    "PaymentIntent.create": ("confirm",),
    "PaymentIntent.capture": ("amount_to_capture",),
    "PaymentIntent.apply_customer_balance": ("amount",),
    "Subscription.modify": ("add_invoice_items",),
    "Invoice.create": ("auto_advance",),
    "Quote.create": (),
}
"""Calls that move money only when given one of these, or when what they make is then collected."""
RESTARTS_PERIOD = {"billing_cycle_anchor": "now", "proration_behavior": "none"}
"""With these, a change to a subscription bills a whole period, and credits nothing for the last."""
DEFUSED_BY = {
    "PaymentIntent.capture": ("final_capture", (None, True)),
    "SubscriptionItem.create_usage_record": ("action", ("set",)),
    "v2.money_management.payout_intents.create": ("confirmation_method", ("manual",)),
}
"""Calls that move no more money the second time, if a parameter has one of these values."""
ONCE_WITH = {"SubscriptionSchedule.create": "from_subscription", "CreditNote.create": "refunds"}
"""Calls that take up an object which is named by this parameter, and can do so only once."""
WHOLE_WITHOUT_AMOUNT = (
    *("Refund.create", "Transfer.create_reversal", "ApplicationFee.create_refund"),
    "terminal.Reader.refund_payment",
)
"""Calls that, with no amount, take all that is left, so that a second one fails."""

ADDS_TO_INVOICE = ("InvoiceItem.create", "Invoice.add_lines")
ONE_PER_CUSTOMER = ("Subscription.create", "SubscriptionSchedule.create")
"""Calls that a customer is expected to need once in the life of a key."""

CREATED_THROUGH_LISTS = {"reversals": "Transfer.create_reversal", "refunds": "Refund.create"}
"""What `create` does on a list that is embedded in an object, as in `charge.refunds.create()`."""

DJSTRIPE_CALLS = {
    "Charge.refund": "Refund.create",
    "Customer.charge": "Charge.create",
    "Customer.subscribe": "Subscription.create",
    "Customer.add_invoice_item": "InvoiceItem.create",
}
"""Methods of dj-stripe's models, and the call that each makes with the keywords it is given."""

COLLECTS = (
    *("PaymentIntent.confirm", "PaymentIntent.capture", "Charge.capture", "Invoice.pay"),
    *("Quote.accept", "Payout.reverse", "v2.money_management.payout_intents.confirm"),
    *("treasury.CreditReversal.create", "treasury.DebitReversal.create"),
)
"""Calls that move money, but that the object's state keeps from succeeding twice."""
ISSUES = ("Invoice.finalize_invoice", "Invoice.send_invoice")
"""Calls after which an object is owed, although no money moves yet."""
MAY_BE_DECLINED = (
    *("Charge.create", "PaymentIntent.create", "PaymentIntent.confirm", "Invoice.pay"),
    *("Subscription.create", "Subscription.modify"),
)
"""Calls that try a payment method, which the customer may replace after a decline."""
CATCHES_TIMEOUT = ("APIConnectionError", "APIError", "StripeError", "Exception", "BaseException")
WORTH_A_KEY = (
    *MOVES_MONEY,
    *COLLECTS,
    *("checkout.Session.create", "Customer.create"),
)
"""Calls where a key that does not work leaves something that matters done twice."""
SETS_PRICE = ("checkout.Session.create", "PaymentIntent.create", "Charge.create")
AMOUNTS = (
    "amount",
    "unit_amount",
    "unit_amount_decimal",
    "amount_to_capture",
    "amount_off",
    "application_fee_amount",
)
ZERO_DECIMAL = frozenset("bif clp djf gnf jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf".split())
"""The currencies that Stripe counts in whole units. It takes ISK, HUF and UGX in hundredths."""
WHOLE_HUNDREDS = ("huf", "isk", "twd", "ugx")
"""Those sent in hundredths, of which a charge or a payout may have to be a whole hundred."""

AMOUNTS_PAID = ("amount", "amount_total", "amount_subtotal", "amount_received", "amount_paid")

VERIFIERS = frozenset(
    ("construct_event", "parse_event_notification", "parse_thin_event", "verify_header")
)
"""Each takes the payload, the header, the secret and the tolerance, in that order."""
UNVERIFIED_PARSERS = frozenset(
    "construct_from convert_to_stripe_object from_json construct_event_without_verification "
    "parse_event_notification_without_verification".split()
)
REJECTS_EMPTY_SECRET = (15, 6, 0)
OBJECTS_ARE_NOT_DICTS = 15
DICT_METHODS = frozenset(
    "get items keys values to_dict_recursive pop popitem setdefault copy clear".split()
)

COMPLETED = "checkout.session.completed"
DELAYED_SUCCESS = "checkout.session.async_payment_succeeded"
INVOICE_PAID = ("invoice.paid", "invoice.payment_succeeded")
SUCCESSES = (
    COMPLETED,
    DELAYED_SUCCESS,
    *INVOICE_PAID,
    "payment_intent.succeeded",
    "charge.succeeded",
)
"""One first payment through Checkout can fire all of these, bar the delayed one."""
FAILURES = (
    *("invoice.payment_failed", "invoice.payment_action_required"),
    *("payment_intent.payment_failed", "charge.failed"),
    *(f"v1.customer.subscription.{each}" for each in ("incomplete", "past_due", "unpaid")),
)
"""A failed attempt is not final: the same object can be paid afterwards."""
UNSETTLED = (
    *("payment_intent.created", "payment_intent.processing", "payment_intent.requires_action"),
    *("charge.pending", COMPLETED),
)
"""Events that can say that a payment is still under way."""
SHOWS_PAID = {
    "checkout.Session.retrieve": '`status == "complete"` and `payment_status != "unpaid"`',
    "PaymentIntent.retrieve": '`status == "succeeded"`',
}
"""The calls that ask whether a payment was made, with the test that their answer must pass."""
NEVER_PAID = (
    *("payment_intent.payment_failed", "payment_intent.canceled", "charge.failed"),
    "checkout.session.expired",
)
"""Events that only say that something which was not paid for is still not paid for."""
BEFORE_AND_AFTER = {
    ("checkout.Session.retrieve", "status"): ("open", "complete"),
    ("checkout.Session.retrieve", "payment_status"): ("unpaid", "paid"),
    ("checkout.Session.retrieve", "subscription"): (None, "sub_"),
    ("PaymentIntent.retrieve", "status"): ("requires_payment_method", "succeeded"),
}
"""What a field of those answers holds until the customer pays, and from then on."""
RETURN_PARAMETERS = frozenset(("payment_intent_client_secret", "redirect_status"))
"""What Stripe.js adds to a `return_url`, and nothing else would be called."""
SUBSCRIPTION_ENDED = "customer.subscription.deleted"

DELAYED_METHODS = frozenset(
    "us_bank_account sepa_debit bacs_debit acss_debit au_becs_debit nz_bank_account "
    "customer_balance boleto konbini oxxo sofort multibanco pay_by_bank".split()
)
"""Methods whose money arrives days after the session completes. New ones are mostly instant."""

_SUBSCRIPTION_STATE = (
    "status current_period_start current_period_end cancel_at cancel_at_period_end items plan "
    "quantity trial_end pause_collection ended_at canceled_at"
)
CHANGING_FIELDS = {
    name: frozenset(fields.split())
    for name, fields in {
        "subscription": _SUBSCRIPTION_STATE,
        "invoice": "status paid amount_due amount_paid amount_remaining",
        "account": "charges_enabled payouts_enabled details_submitted requirements capabilities",
        "product": "active name description default_price",
        "price": "active nickname",
        "plan": "active name nickname amount trial_period_days",
        "customer": "delinquent balance",
        **dict.fromkeys(("payment_intent", "refund", "dispute", "payout"), "status"),
        "charge": "status amount_refunded",
        "subscription_schedule": "status phases current_phase",
    }.items()
}
"""The fields of an object that a later event can contradict."""
INTERIM_ACTIONS = (
    *("created", "updated", "paused", "resumed", "pending", "processing", "finalized"),
    *("payout.paid", "charge.refunded"),
)
"""The endings of event types after which the object goes on changing.

A paid payout can fail, and a charge can be refunded bit by bit.
"""
LAST_ACTIONS = (".deleted", ".expired", ".canceled", ".async_payment_failed")
"""Those after which nothing more happens to it."""
SENT_BACK = {
    "payout.paid": "payout.failed",
    **{
        f"{sent}.posted": f"{sent}.returned"
        for sent in (
            *("treasury.outbound_payment", "treasury.outbound_transfer"),
            "v2.money_management.outbound_payment",
        )
    },
}
"""Events that say that money has arrived, each with the one that can follow when it comes back."""
LIFECYCLES = {
    "subscription": (("incomplete", "active"), ("past_due", "active"), ("active", "past_due")),
    "invoice": (("open", "paid"),),
    "dispute": (("under_review", "won"),),
    "payment_intent": (("processing", "succeeded"),),
    "payout": (("in_transit", "paid"), ("paid", "failed")),
    **dict.fromkeys(("charge", "refund"), (("pending", "succeeded"),)),
}
"""For each object, some of the changes of status that come in its ordinary life."""
TERMINAL_STATUSES = frozenset(("canceled", "incomplete_expired", "paid", "void", "succeeded"))


PAYMENT_IDS = ("id", "payment_intent", "charge", "invoice", "subscription", "latest_charge")
"""Fields of an event's object that name the payment, as opposed to who paid."""
LINKS = (("id",), ("subscription",), ("customer",), ("payment_intent",), ("charge",), ("invoice",))
"""The endings of the paths that lead to the id of one of Stripe's objects."""
PROGRESS = frozenset("paid captured amount_received amount_paid amount_captured".split())
"""The fields beside a status that show whether money has come."""
SHORT_LISTS = (
    *("WebhookEndpoint.list", "v2.core.event_destinations.list"),
    *("billing_portal.Configuration.list", "PaymentMethodConfiguration.list"),
)
"""Lists of the account's own set-up, which do not grow with its business."""
CATALOGUE = ("Product.list", "Price.list", "Plan.list", "TaxRate.list", "billing.Meter.list")
DEFAULT_PAGE, FULL_PAGE = 10, 100
NARROW_FILTERS = frozenset(
    "customer email payment_intent charge invoice subscription product lookup_keys ids "
    "checkout_session transfer_group code source customer_account customer_details payment "
    "setup_intent payment_method payment_record client_reference_id related_customer lookup_key "
    "credit_grant transaction verification_session account_holder test_clock".split()
)
"""List parameters that leave only the few objects of one customer or one payment."""
DECIDING_PARAMETERS = (
    "amount",
    "line_items",
    "confirm",
    "payment_method_types",
    "mode",
    "identifier",
)
