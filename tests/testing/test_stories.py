"""The events of each story, and their objects against the SDK's types."""

import inspect
import json
from decimal import Decimal
from types import NoneType
from typing import ForwardRef, Literal, Union, get_args, get_origin

import pytest
import stripe

from stripelint.testing import Adversary, FakeStripe, Harness, Story
from stripelint.testing.fake.shapes import sdk_class
from testing.wallet import SECRET, failure, passed, unwrapped

EVERYTHING = [
    Story.card_checkout(declined_first=True, customer_creation="always").refund(100).refund(),
    Story.abandoned_checkout(),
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


def told(story, prefix, field="status"):
    return [
        (event["type"].removeprefix(prefix), event["data"]["object"][field])
        for event in events_of(story)
        if event["type"].startswith(prefix)
    ]


def mismatches(value, hint, path):
    """Where `value` is not what the SDK's annotation says."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Union:
        # The SDK writes an enumeration that may grow as a union with `str`.
        known = [a for a in arguments if a is not str or get_origin(arguments[0]) is not Literal]
        tried = [mismatches(value, argument, path) for argument in known]
        return min(tried, key=len)
    if origin is Literal:
        return [] if value in arguments else [f"{path}: {value!r} is not allowed"]
    if origin is list:
        if not isinstance(value, list):
            return [f"{path}: not a list"]
        return [m for item in value for m in mismatches(item, arguments[0], f"{path}[]")]
    if hint in (str, int, bool, float, NoneType, Decimal):
        fits = type(value) is (str if hint is Decimal else hint)
        return [] if fits else [f"{path}: {value!r} is not {hint.__name__}"]
    if not isinstance(value, dict):
        return [f"{path}: {value!r} is not an object"]
    if origin is stripe.ListObject:
        assert value.keys() == {"object", "data", "has_more", "url"}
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
    found = [f"{path}.{name}: unknown field" for name in obj.keys() - hints.keys()]
    for name, hint in hints.items():
        if name in obj:
            found += mismatches(obj[name], hint, f"{path}.{name}")
        elif NoneType not in get_args(hint):
            found.append(f"{path}.{name}: missing")
    return found


def shape_errors(obj):
    return field_mismatches(obj, sdk_class(obj["object"]), obj["object"])


def test_objects_and_events_have_the_shapes_that_the_sdk_declares():
    objects = []
    expansions = {
        "charge": (stripe.Charge, ["refunds"]),
        "checkout.session": (stripe.checkout.Session, ["line_items.data.price.product"]),
        "customer": (stripe.Customer, ["subscriptions"]),
        "invoice": (stripe.Invoice, ["payments", "confirmation_secret"]),
    }

    def fetch(event):
        obj = event["data"]["object"]
        if obj["object"] in expansions:
            resource, expand = expansions[obj["object"]]
            objects.append(
                json.loads(resource.retrieve(obj["id"], expand=expand).last_response.body)
            )

    def transfer():
        stripe.Transfer.create(amount=1, currency="usd", destination="acct_1", idempotency_key="k")

    for story in [*EVERYTHING, Story.card_checkout().then(transfer)]:
        for event in events_of(story, fetch):
            assert event["api_version"] == stripe.api_version
            envelope = {name: value for name, value in event.items() if name != "data"}
            assert shape_errors(envelope) == ["event.data: missing"]
            objects.append(event["data"]["object"])
    assert {obj["object"] for obj in objects} == {
        *expansions,
        *("payment_intent", "refund", "subscription", "transfer"),
    }
    assert sorted({error for obj in objects for error in shape_errors(obj)}) == []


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


def test_saved_cards_and_portal_sessions_have_the_declared_shapes():
    with FakeStripe():
        objects = [
            stripe.SetupIntent.create(customer="cus_1", payment_method="pm_1", confirm=True),
            stripe.PaymentMethod.retrieve("pm_1"),
            stripe.billing_portal.Session.create(customer="cus_1"),
        ]
    assert [shape_errors(json.loads(obj.last_response.body)) for obj in objects] == [[], [], []]


def test_any_event_can_be_sent():
    story = Story.subscription().send("customer.subscription.paused", status="paused")
    story = story.send("charge.dispute.created", status="needs_response")
    story = story.send("charge.dispute.closed", status="lost")
    assert told(story, "customer.subscription.") == [("created", "active"), ("paused", "paused")]
    assert told(story, "charge.dispute.") == [("created", "needs_response"), ("closed", "lost")]
    assert len({id_ for _, id_ in told(story, "charge.dispute.", "id")}) == 1
