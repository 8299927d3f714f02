"""Holds the fake's objects against the types of whichever SDK is installed.

As a program, it also takes that SDK through a whole check.
"""

import inspect
import io
import json
import tempfile
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path
from types import NoneType
from typing import Any, ForwardRef, Literal, Union, get_args, get_origin

import stripe

from stripelint.testing import Adversary, FakeStripe, Harness, Story
from testing.wallet import PAYMENT, SECRET, Wallet, credit_once, failure, passed

MAJOR = int(version("stripe").partition(".")[0])
# Stripe sends these, and the SDK's types leave them out.
UNDECLARED = {"charge": {"dispute"}, "subscription": {"plan", "quantity"}}


EVERYTHING = [
    Story.card_checkout(declined_first=True, customer_creation="always").refund(100).refund(),
    Story.abandoned_checkout(),
    Story.saved_card(customer="cus_1"),
    Story.card_checkout().dispute().close_dispute(won=True),
    Story.delayed_payment(succeeds=False),
    Story.delayed_payment(),
    Story.subscription(subscription_data={"trial_period_days": 7})
    .renew()
    .fail_renewal()
    .recover()
    .change_plan("price_pro")
    .cancel(at_period_end=True)
    .resubscribe()
    .renew(),
]


def events_of(story, after=None):
    """Each event of the clean run, as JSON. `after` is called as each one is delivered."""
    seen = {}

    def deliver(body, headers):
        stripe.WebhookSignature.verify_header(
            body.decode(), headers["Stripe-Signature"], SECRET, 60
        )
        event = json.loads(body)
        if after and event["id"] not in seen:
            after(event)
        seen[event["id"]] = event
        return 200

    harness = Harness(deliver, secret=SECRET, reset=seen.clear, observe=lambda: sorted(seen))
    passed(harness, story, replay="duplicated:1.1.0")
    return list(seen.values())


def mismatches(value, hint, path):
    """Where `value` is not what the SDK's annotation says."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Union:
        # The SDK writes an enumeration that may grow as a union with `str`.
        known = [a for a in arguments if a is not str or get_origin(arguments[0]) is not Literal]
        tried = [mismatches(value, argument, path) for argument in known]
        return min(tried[:-1] if value and known[-1] is NoneType else tried, key=len)
    if origin is Literal:
        return [] if value in arguments else [f"{path}: {value!r} is not allowed"]
    if origin is list:
        if not isinstance(value, list):
            return [f"{path}: not a list"]
        return [m for item in value for m in mismatches(item, arguments[0], f"{path}[]")]
    # SDK 6 calls a decimal a float, and Stripe has always sent a string.
    if hint is Any or path == "event.data" or (hint is float and path.endswith("_decimal")):
        return []
    if hint in (str, int, bool, float, NoneType, Decimal):
        fits = type(value) is (str if hint is Decimal else hint)
        return [] if fits else [f"{path}: {value!r} is not {hint.__name__}"]
    if not isinstance(value, dict):
        return [f"{path}: {value!r} is not an object"]
    if getattr(origin, "__name__", "") == "ListObject":
        assert value.keys() - {"total_count"} == {"object", "data", "has_more", "url"}
        return mismatches(value["data"], list[arguments[0]], path)
    if origin is not None:
        return [f"{path}.{key}: not a string" for key in value if not isinstance(value[key], str)]
    if isinstance(hint, ForwardRef | str):
        name = getattr(hint, "__forward_arg__", hint)
        hint = sdk_class(value["object"])
        assert hint.__name__ == name.removesuffix("Resource")
    return field_mismatches(value, hint, path)


def field_mismatches(obj, cls, path):
    hints = {k: v for k, v in inspect.get_annotations(cls).items() if k != "OBJECT_NAME"}
    # Stripe adds its new fields to old API versions too.
    unknown = (
        obj.keys() - hints.keys() - UNDECLARED.get(obj.get("object"), set()) if MAJOR >= 17 else ()
    )
    found = [f"{path}.{name}: unknown field" for name in unknown]
    for name, hint in hints.items():
        if name in obj:
            found += mismatches(obj[name], hint, f"{path}.{name}")
        elif NoneType not in get_args(hint):
            found.append(f"{path}.{name}: missing")
    return found


def sdk_class(kind):
    convert = (
        getattr(stripe, "convert_to_stripe_object", None) or stripe.util.convert_to_stripe_object
    )
    return type(convert({"object": kind}, **{"api_mode": "V1"} if MAJOR >= 11 else {}))


def shape_errors(obj):
    return field_mismatches(obj, sdk_class(obj["object"]), obj["object"])


def every_object():
    """Those in the events of every story, and those that only a call gives."""
    responses = []
    expansions = {
        "charge": (stripe.Charge, ["refunds", "balance_transaction"]),
        "checkout.session": (stripe.checkout.Session, ["line_items.data.price.product"]),
        "customer": (stripe.Customer, ["subscriptions"]),
        "invoice": (stripe.Invoice, ["payments", "confirmation_secret"] * (MAJOR >= 12)),
    }

    def fetch(event):
        obj = event["data"]["object"]
        if obj["object"] in expansions:
            resource, expand = expansions[obj["object"]]
            responses.append(resource.retrieve(obj["id"], expand=expand))

    events = [event for story in EVERYTHING for event in events_of(story, fetch)]
    unasked = {4: "2022-08-01", 5: "2022-11-15"}.get(MAJOR, "2020-08-27")
    assert {event["api_version"] for event in events} == {stripe.api_version or unasked}
    with FakeStripe():
        responses += _made_by_calls()
    bodies = [json.loads(response.last_response.body) for response in responses]
    return [*events, *(event["data"]["object"] for event in events), *bodies]


def _made_by_calls():
    money, customer = {"amount": 5, "currency": "usd"}, {"customer": "cus_1"}
    yield stripe.billing_portal.Session.create(**customer)
    yield (account := stripe.Account.create(type="express"))
    yield stripe.AccountLink.create(account=account.id, type="account_onboarding")
    yield stripe.Account.create_login_link(account.id)
    yield (transfer := stripe.Transfer.create(**money, destination=account.id))
    yield stripe.Transfer.create_reversal(transfer.id)
    yield stripe.Payout.create(**money)
    yield stripe.Balance.retrieve()
    yield stripe.InvoiceItem.create(**money, **customer)
    yield stripe.Invoice.create(**customer, pending_invoice_items_behavior="include").pay()
    yield stripe.Plan.create(**money, interval="month", product={"name": "Pro"})
    yield stripe.Product.create(name="Pro")
    yield stripe.Price.create(unit_amount=5, currency="usd", product="prod_1")
    yield stripe.Coupon.create(percent_off=12.5, duration="repeating", duration_in_months=3)
    yield stripe.TaxRate.create(display_name="VAT", inclusive=True, percentage=20)
    yield stripe.WebhookEndpoint.create(url="https://shop.invalid", enabled_events=["*"])
    yield (card := stripe.Customer.create_source("cus_1", source="tok_visa"))
    yield stripe.Customer.modify_source("cus_1", card.id, exp_year=2040)
    yield stripe.Customer.create_tax_id("cus_1", type="eu_vat", value="DE123456789")
    yield stripe.File.create(purpose="dispute_evidence", file=io.BytesIO(b"%PDF"))
    if MAJOR >= 8:
        yield stripe.CustomerSession.create(
            **customer, components={"buy_button": {"enabled": True}}
        )
    if MAJOR >= 6:
        yield stripe.PaymentLink.create(line_items=[{"price": "price_1", "quantity": 2}])


def main():
    # SDKs below 6 have no types.
    errors = {error for obj in every_object() if MAJOR > 5 for error in shape_errors(obj)}
    assert not errors, "\n".join(sorted(errors))

    def refund(db, event, **key):
        stripe.Refund.create(payment_intent=event.data.object.id, amount=1, **key)
        credit_once(db, event)

    def refund_once(db, event):
        if not db.execute("SELECT 1 FROM seen").fetchone():
            refund(db, event, idempotency_key=event.id)

    with tempfile.TemporaryDirectory() as folder:
        wallet = Wallet(Path(folder))
        calls = Adversary.FORGED, Adversary.FAILED_CALL, Adversary.LOST_RESPONSE
        passed(wallet.harness(refund_once), PAYMENT, Adversary.DUPLICATED, *calls)
        assert "PAY201" in failure(wallet.harness(refund), PAYMENT, Adversary.LOST_RESPONSE)
    print(f"checked SDK {version('stripe')}")


if __name__ == "__main__":
    main()
