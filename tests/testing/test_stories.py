"""The events of each story, and their objects against the SDK's types."""

import pytest
import stripe

from stripelint.testing import Adversary, Harness, Story
from testing.declared import EVERYTHING, events_of, every_object, shape_errors
from testing.wallet import SECRET, failure, passed, unwrapped


def told(story, prefix, field="status"):
    return [
        (event["type"].removeprefix(prefix), event["data"]["object"][field])
        for event in events_of(story)
        if event["type"].startswith(prefix)
    ]


def test_objects_and_events_have_the_shapes_that_the_sdk_declares():
    objects = every_object()
    assert len({obj["object"] for obj in objects}) == 31
    assert sorted({error for obj in objects for error in shape_errors(obj)}) == []


@pytest.mark.slow
@pytest.mark.installs
@pytest.mark.parametrize("release", ["2.51", *range(3, 17)])
def test_an_older_sdk(release, python_with):
    output = python_with([f"stripe=={release}.*"], "-m", "testing.declared")
    assert output.splitlines()[-1].startswith(f"checked SDK {release}.")


@pytest.mark.slow
@pytest.mark.installs
def test_an_sdk_that_is_too_old_is_refused(python_with):
    with pytest.raises(AssertionError, match=r"NotModelled: .* from 2\.51 on, not 2\.50"):
        python_with(["stripe==2.50.*"], "-m", "testing.declared")


def test_the_check_of_shapes_notices_mistakes():
    (subscription, *_) = (
        event["data"]["object"]
        for event in events_of(Story.subscription())
        if event["type"] == "customer.subscription.created"
    )
    del subscription["currency"]
    subscription.update(status="cancelled", current_period_end=1)
    subscription["items"]["data"][0]["price"]["unit_amount"] = "1000"
    assert [error.partition(":")[0] for error in sorted(shape_errors(subscription))] == [
        "subscription.currency",
        "subscription.current_period_end",
        "subscription.items[].price.unit_amount",
        "subscription.status",
    ]


def test_card_payment_after_a_decline_and_its_refunds():
    story = EVERYTHING[0]
    assert told(story, "payment_intent.") == [
        ("created", "requires_payment_method"),
        ("payment_failed", "requires_payment_method"),
        ("succeeded", "succeeded"),
    ]
    assert told(story, "checkout.session.", "payment_status") == [("completed", "paid")]
    assert told(story, "charge.", "amount_refunded") == [
        ("failed", 0),
        ("succeeded", 0),
        ("refunded", 100),
        ("refunded", 1000),
    ]


@pytest.mark.parametrize(
    ("succeeds", "end"),
    [(True, ("async_payment_succeeded", "paid")), (False, ("async_payment_failed", "unpaid"))],
)
def test_delayed_payment(succeeds, end):
    story = Story.delayed_payment(succeeds=succeeds)
    assert told(story, "checkout.session.", "payment_status") == [("completed", "unpaid"), end]


@pytest.mark.parametrize(("version", "start"), [(None, []), ("2024-06-20", ["incomplete"])])
def test_subscription(version, start, monkeypatch):
    monkeypatch.setattr(stripe, "api_version", version or stripe.api_version)
    story = Story.subscription().renew().fail_renewal().recover().change_plan("p").cancel()
    statuses = [*start, "active", "active", "active", "past_due", "active", "active"]
    assert [status for _, status in told(story, "customer.subscription.")] == [
        *statuses,
        "canceled",
    ]
    assert told(story, "invoice.pa", "billing_reason") == [
        ("id", "subscription_create"),
        ("yment_succeeded", "subscription_create"),
        ("id", "subscription_cycle"),
        ("yment_succeeded", "subscription_cycle"),
        ("yment_failed", "subscription_cycle"),
        ("id", "subscription_cycle"),
        ("yment_succeeded", "subscription_cycle"),
    ]


def test_a_subscription_set_to_end_outlives_the_start_of_its_successor():
    story = Story.subscription().cancel(at_period_end=True).resubscribe().renew()
    (_, old), (_, new), deleted = (
        pair for pair in told(story, "customer.subscription.", "id") if pair[0] != "updated"
    )
    assert deleted == ("deleted", old) != ("deleted", new)


def test_a_story_goes_on_from_the_session_that_the_application_made():
    def start():
        stripe.checkout.Session.create(
            mode="payment",
            line_items=[{"price": "price_1", "quantity": 3}],
            client_reference_id="order-7",
            payment_intent_data={"metadata": {"order": "7"}},
        )

    story = Story.card_checkout(start)
    assert told(story, "checkout.session.", "client_reference_id") == [("completed", "order-7")]
    assert told(story, "charge.", "metadata") == [("succeeded", {"order": "7"})]
    assert told(story, "charge.", "amount") == [("succeeded", 3000)]


def test_the_applications_own_calls_cause_events():
    def refund(event):
        if event["type"] == "charge.succeeded":
            stripe.Refund.create(charge=event["data"]["object"]["id"])

    assert events_of(Story.card_checkout(), refund)[-1]["type"] == "charge.refunded"


@pytest.mark.parametrize(
    ("story", "reason"),
    [
        (Story.card_checkout(lambda: None), "`start` created no Checkout session"),
        (Story.card_checkout(mode="subscription"), "in subscription mode, not payment mode"),
        (Story().send("paymnet.made"), "no object for an event called"),
        (Story.card_checkout().renew(), "There is no subscription"),
        (Story.subscription().recover(), "`fail_renewal` comes first"),
        (Story.subscription().cancel().renew(), "is canceled"),
        (Story.card_checkout().refund().refund(), "no payment to refund"),
    ],
)
def test_a_story_that_cannot_happen_says_why(story, reason):
    harness = Harness(lambda *_: 200, secret=SECRET, reset=dict, observe=dict)
    assert reason in unwrapped(failure(harness, story, Adversary.DUPLICATED))


def test_the_session_of_a_trial_says_paid():
    story = Story.subscription(subscription_data={"trial_period_days": 7})
    assert told(story, "checkout.session.", "payment_status") == [("completed", "paid")]


def test_an_abandoned_checkout():
    story = Story.abandoned_checkout()
    assert told(story, "checkout.session.") == [("expired", "expired")]
    assert told(story, "payment_intent.")[-1] == ("canceled", "canceled")


def pay_by_intent():
    stripe.PaymentIntent.create(amount=5, currency="usd", customer="cus_ada")


@pytest.mark.parametrize(
    "story",
    [
        Story.card_checkout(customer_creation="always").buy_again(),
        Story.card_checkout(pay_by_intent).buy_again(),
        Story.card_checkout(customer="cus_ada").buy_again(pay_by_intent),
    ],
)
def test_a_second_purchase_is_another_payment_of_the_same_customer(story):
    first, second = (
        event["data"]["object"]
        for event in events_of(story)
        if event["type"] == "payment_intent.succeeded"
    )
    assert first["id"] != second["id"]
    assert first["customer"] == second["customer"] is not None


def test_any_event_can_be_sent():
    story = Story.subscription().send("customer.subscription.paused", status="paused")
    story = story.send("charge.dispute.created", status="needs_response")
    story = story.send("charge.dispute.closed", status="lost")
    assert told(story, "customer.subscription.") == [("created", "active"), ("paused", "paused")]
    assert told(story, "charge.dispute.") == [("created", "needs_response"), ("closed", "lost")]
    assert len({id_ for _, id_ in told(story, "charge.dispute.", "id")}) == 1


@pytest.mark.parametrize(
    ("won", "end"), [(True, ["closed", "funds_reinstated"]), (False, ["closed"])]
)
def test_a_dispute(won, end):
    story = Story.card_checkout().dispute().close_dispute(won=won)
    assert told(story, "charge.dispute.") == [
        *((name, "needs_response") for name in ("created", "funds_withdrawn")),
        *((name, "won" if won else "lost") for name in end),
    ]


def test_a_saved_card():
    story = Story.saved_card(customer="cus_ada")
    assert told(story, "payment_method.", "customer") == [("attached", "cus_ada")]
    assert told(story, "checkout.session.", "mode") == [("completed", "setup")]


def test_a_setup_fee_is_on_the_first_invoice_only():
    def start():
        fee = {"unit_amount": 250, "currency": "usd", "product_data": {"name": "Setup"}}
        lines = [{"price": "price_1", "quantity": 1}, {"price_data": fee, "quantity": 2}]
        stripe.checkout.Session.create(mode="subscription", line_items=lines)

    totals = told(Story.subscription(start).renew(), "invoice.paid", "total")
    assert [total for _, total in totals] == [1500, 1000]


def test_the_customer_pays_an_invoice_that_was_sent():
    def start():
        invoice = stripe.Invoice.create(customer="cus_1", collection_method="send_invoice")
        stripe.InvoiceItem.create(customer="cus_1", invoice=invoice.id, amount=70, currency="usd")
        invoice.send_invoice()

    assert told(Story.card_checkout(start), "invoice.paid", "amount_paid") == [("", 70)]


@pytest.mark.parametrize("verifies", [True, False])
def test_thin_events(verifies):
    client, seen = stripe.StripeClient("sk_test_thin"), {}

    def deliver(body, headers):
        signed = body, headers.get("Stripe-Signature"), SECRET
        try:
            if verifies:
                note = client.parse_event_notification(*signed)
            else:
                note = client.parse_event_notification_without_verification(body)
        except stripe.SignatureVerificationError:
            return 400
        seen[note.type] = note.fetch_related_object().object
        assert not verifies or note.fetch_event().type == note.type
        return 200

    types = ["v1.payment_intent.succeeded", "v2.core.account[identity].updated"]
    harness = Harness(deliver, secret=SECRET, reset=seen.clear, observe=seen.copy, events=types)
    expect = dict(zip(types, ["payment_intent", "v2.core.account"], strict=True))
    story = Story.card_checkout().send(types[1])
    (passed if verifies else failure)(harness, story, Adversary.FORGED, expect=expect)


def test_what_stripe_always_sends_is_there():
    """The SDK's types allow a null for each of these, and applications read through them."""
    objects = {e["type"]: e["data"]["object"] for e in events_of(Story.subscription())}
    charge = objects["charge.succeeded"]
    assert charge["billing_details"]["address"]["city"] is None
    assert charge["payment_method_details"]["card"]["country"] == "US"
    assert objects["payment_method.attached"]["billing_details"]["email"] is None
    assert objects["customer.subscription.created"]["items"]["total_count"] == 1
    assert objects["checkout.session.completed"]["customer_details"]["address"]["line1"] is None


def test_checkout_gives_its_mail_address_to_a_customer_who_has_none():
    story = Story.subscription(customer="cus_ada")
    assert told(story, "invoice.paid", "customer_email") == [("", "customer@example.com")]
