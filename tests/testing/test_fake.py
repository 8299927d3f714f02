"""The fake Stripe, through the real SDK."""

import asyncio
import io
import threading

import pytest
import stripe

from stripelint.testing import FakeStripe, NotModelled
from stripelint.testing.fake import disputes

# Made before any fake exists, as an application makes it when it is imported.
CLIENT = stripe.StripeClient("sk_test_early")
CHARGE = {"amount": 500, "currency": "usd", "payment_method": "pm_card_visa", "confirm": True}
SOURCE = {"amount": 500, "currency": "usd", "source": "tok_visa"}


@pytest.fixture
def fake():
    with FakeStripe() as fake:
        yield fake


def subscribe(**params):
    return stripe.Subscription.create(customer="cus_1", items=[{"price": "price_1"}], **params)


def test_every_kind_of_client_reaches_the_same_account(fake):
    class Unusable(stripe.HTTPClient):
        name = "unusable"

    own = stripe.StripeClient("sk_test_own", http_client=Unusable())
    id_ = stripe.Customer.create(email="ada@example.com", metadata={"0": "zero"}).id

    async def fetch():
        legacy = await stripe.Customer.retrieve_async(id_)
        return [legacy, await CLIENT.v1.customers.retrieve_async(id_)]

    found = [CLIENT.v1.customers.retrieve(id_), own.v1.customers.retrieve(id_)]
    for customer in found + asyncio.run(fetch()):
        assert (customer.email, customer.metadata["0"]) == ("ada@example.com", "zero")
        assert customer.name is None


def test_a_missing_endpoint_is_loud_even_when_caught():
    with pytest.raises(NotModelled, match=r'route\("POST", "/v1/topups"'), FakeStripe():  # noqa: SIM117
        with pytest.raises(NotModelled):
            stripe.Topup.create(amount=1, currency="usd")


@pytest.mark.parametrize(
    "call",
    [
        lambda: subscribe() and stripe.Customer.search(query="mood:'a'"),
        lambda: stripe.CountrySpec.retrieve("US"),
        lambda: stripe.SubscriptionSchedule.create(customer="cus_1"),
        lambda: stripe.Invoice.create_preview(subscription_details={"trial_end": "now"}),
        lambda: stripe.Subscription.modify(subscribe().id, proration_behavior="always_invoice"),
        lambda: subscribe() and stripe.Subscription.list(current_period_end=1),
        lambda: stripe.PaymentIntent.create(**CHARGE, expand=["payment_method"]),
    ],
)
def test_what_is_not_modelled_says_so(call):
    with pytest.raises(NotModelled), FakeStripe():
        call()


def test_a_supplied_endpoint_gets_keys_and_the_ledger(fake):
    def reverse(params, transfer):
        return {"object": "transfer_reversal", "id": "trr_1", "transfer": transfer} | {
            "amount": int(params["amount"]),
            "currency": "usd",
        }

    fake.route("POST", "/v1/transfers/{transfer}/reversals", reverse, moves_money=True)
    for _ in range(2):
        reversal = stripe.Transfer.create_reversal("tr_1", amount=30, idempotency_key="k")
    assert reversal.transfer == "tr_1"
    assert fake.ledger == [("transfer_reversal", 30, "usd", None)]


def test_added_objects_are_found_and_expanded(fake):
    fake.add("price", id="price_1", unit_amount=2500, recurring={"interval": "year"})
    fake.add("payment_method", id="pm_card_visa", type="card", card={"last4": "4242"})
    assert subscribe(expand=["latest_invoice"]).latest_invoice.total == 2500
    intent = stripe.PaymentIntent.create(**CHARGE, expand=["payment_method"])
    assert intent.payment_method.card.last4 == "4242"
    with pytest.raises(ValueError, match="price_1 already exists"):
        fake.add("price", id="price_1")
    with pytest.raises(ValueError, match="no object called 'costumer'"):
        fake.add("costumer")


def test_the_ledger_holds_only_money_that_moved(fake):
    paid = stripe.PaymentIntent.create(**CHARGE, customer="cus_1")
    held = stripe.PaymentIntent.create(**CHARGE, capture_method="manual")
    stripe.PaymentIntent.create(amount=7, currency="usd").cancel()
    with pytest.raises(stripe.CardError) as declined:
        stripe.PaymentIntent.create(**CHARGE | {"payment_method": "pm_card_chargeDeclined"})
    assert declined.value.error.payment_intent.status == "requires_payment_method"
    stripe.Refund.create(payment_intent=paid.id, amount=200)
    held.capture(amount_to_capture=400)
    stripe.Charge.create(amount=9, currency="eur", source="tok_visa")
    stripe.Transfer.create(amount=50, currency="usd", destination="acct_1")
    assert fake.ledger == [
        ("charge", 500, "usd", "cus_1"),
        ("refund", 200, "usd", "cus_1"),
        ("charge", 400, "usd", None),
        ("charge", 9, "eur", None),
        ("transfer", 50, "usd", "acct_1"),
    ]


def test_a_payment_cannot_be_confirmed_or_refunded_twice(fake):
    intent = stripe.PaymentIntent.create(**CHARGE)
    with pytest.raises(stripe.InvalidRequestError, match="status succeeded"):
        intent.confirm()
    with pytest.raises(stripe.InvalidRequestError, match="Only 500"):
        stripe.Refund.create(payment_intent=intent.id, amount=501)
    stripe.Refund.create(charge=intent.latest_charge)
    with pytest.raises(stripe.InvalidRequestError) as again:
        stripe.Refund.create(charge=intent.latest_charge)
    assert again.value.code == "charge_already_refunded"


@pytest.mark.parametrize(
    ("call", "status", "message"),
    [
        (lambda: stripe.Customer.retrieve("cus_none"), 404, "No such customer"),
        (lambda: stripe.Refund.create(charge="ch_none"), 400, "No such charge"),
        (lambda: stripe.PaymentIntent.create(amount=19.99 * 100, currency="usd"), 400, "integer"),
        (lambda: stripe.PaymentIntent.create(amount=5), 400, "Missing required param: currency"),
        (lambda: CLIENT.v1.customers.create({"idempotency_key": "k"}), 400, "Unknown parameter"),
        (lambda: stripe.Customer.create(idempotency_key="k" * 256), 400, "at most 255"),
        (lambda: stripe.Customer.create(expand=["balance"]), 400, "cannot be expanded"),
        (lambda: stripe.Customer.create(expand=["a.b.c.d.e"]), 400, "four levels"),
        (lambda: stripe.Customer.list(limit=101), 400, "at most 100"),
    ],
)
def test_bad_requests_are_refused(fake, call, status, message):
    with pytest.raises(stripe.InvalidRequestError, match=message) as caught:
        call()
    assert caught.value.http_status == status


def test_a_key_replays_the_first_response(fake):
    first = stripe.PaymentIntent.create(**CHARGE, idempotency_key="k")
    stripe.PaymentIntent.modify(first.id, metadata={"later": "yes"})
    second = CLIENT.v1.payment_intents.create(CHARGE, {"idempotency_key": "k"})
    assert second.to_dict() == first.to_dict()
    assert second.last_response.headers["idempotent-replayed"] == "true"
    assert len(fake.ledger) == 1


def test_a_key_serves_one_request_in_one_account(fake):
    stripe.PaymentIntent.create(**CHARGE, idempotency_key="k")
    with pytest.raises(stripe.IdempotencyError):
        stripe.PaymentIntent.create(**CHARGE | {"amount": 6}, idempotency_key="k")
    with pytest.raises(stripe.IdempotencyError):
        stripe.Charge.create(**CHARGE, idempotency_key="k")
    stripe.PaymentIntent.create(**CHARGE, idempotency_key="k", stripe_account="acct_1")
    assert len(fake.ledger) == 2


def test_a_key_keeps_a_decline_but_not_a_failed_validation(fake):
    for _ in range(2):
        with pytest.raises(stripe.CardError):
            stripe.Charge.create(
                amount=5, currency="usd", source="tok_chargeDeclined", idempotency_key="declined"
            )
    assert len(stripe.Charge.list().data) == 1
    with pytest.raises(stripe.InvalidRequestError):
        stripe.PaymentIntent.create(amount=5, idempotency_key="invalid")
    assert stripe.PaymentIntent.create(**CHARGE, idempotency_key="invalid").status == "succeeded"


def test_a_key_in_flight_gives_409():
    arrived, leave = threading.Event(), threading.Event()
    with FakeStripe() as fake:
        fake.route("POST", "/v1/payouts", lambda _: arrived.set() or (leave.wait(30) and {}))
        first = threading.Thread(target=lambda: stripe.Payout.create(idempotency_key="k"))
        first.start()
        try:
            assert arrived.wait(30)
            with pytest.raises(stripe.APIError) as caught:
                stripe.Payout.create(idempotency_key="k")
        finally:
            leave.set()
            first.join()
    assert caught.value.http_status == 409


def test_paging(fake):
    ids = [stripe.Customer.create().id for _ in range(25)][::-1]
    first = stripe.Customer.list()
    assert ([customer.id for customer in first], first.has_more) == (ids[:10], True)
    assert [customer.id for customer in first.auto_paging_iter()] == ids
    assert [c.id for c in stripe.Customer.list(ending_before=ids[5], limit=2)] == ids[3:5]


def test_paging_while_the_objects_leave_the_filter(fake):
    for _ in range(3):
        subscribe()
    for subscription in stripe.Subscription.list(limit=1).auto_paging_iter():
        subscription.cancel()
    assert stripe.Subscription.list().data == []
    assert len(stripe.Subscription.list(status="all", customer="cus_1", price="price_1")) == 3


def test_filters(fake):
    subscription = subscribe()
    subscribe()
    (invoice,) = stripe.Invoice.list(subscription=subscription.id, status="paid")
    assert invoice.id == subscription.latest_invoice
    assert len(stripe.Event.list(type="invoice.pa*", created={"gte": invoice.created})) == 4
    assert len(stripe.Event.list(created={"gt": invoice.created})) == 0
    assert len(stripe.Price.list(active=True)) == 1


def test_expansion(fake):
    subscribe()
    (found,) = stripe.Subscription.list(expand=["data.customer", "data.latest_invoice.payments"])
    assert found.customer.id == "cus_1"
    intent = found.latest_invoice.payments.data[0].payment.payment_intent
    stripe.Refund.create(payment_intent=intent, amount=1)
    charge = stripe.PaymentIntent.retrieve(intent, expand=["latest_charge.refunds"]).latest_charge
    assert [refund.amount for refund in charge.refunds] == [1]
    assert "refunds" not in stripe.Charge.retrieve(charge.id)
    product = stripe.Subscription.retrieve(found.id, expand=["items.data.price.product"])
    assert product["items"].data[0].price.product.name == "Product"


def test_a_session_lists_its_items_and_expires(fake):
    price = {"currency": "eur", "unit_amount": 300, "product_data": {"name": "Mug"}}
    session = stripe.checkout.Session.create(
        mode="payment", line_items=[{"price_data": price, "quantity": 2}]
    )
    assert (session.amount_total, session.currency, session.payment_intent) == (600, "eur", None)
    assert [item.description for item in session.list_line_items()] == ["Mug"]
    assert session.expire().status == "expired"


def test_an_event_keeps_its_snapshot(fake):
    subscription = subscribe(payment_behavior="default_incomplete")
    (created,) = stripe.Event.list(type="customer.subscription.created")
    stripe.Invoice.pay(subscription.latest_invoice)
    assert stripe.Event.retrieve(created.id).data.object.status == "incomplete"
    assert stripe.Subscription.retrieve(subscription.id).status == "active"


def test_changes_to_a_subscription(fake):
    subscription = subscribe(metadata={"a": "1", "b": "2"})
    old = subscription["items"].data[0].id
    changed = stripe.Subscription.modify(
        subscription.id,
        items=[{"price": "price_2", "quantity": 3}, {"id": old, "deleted": True}],
        metadata={"a": ""},
    )
    assert [(item.price.id, item.quantity) for item in changed["items"]] == [("price_2", 3)]
    assert changed.metadata.to_dict() == {"b": "2"}
    assert stripe.Customer.delete("cus_1").deleted
    with pytest.raises(stripe.InvalidRequestError, match="is canceled"):
        stripe.Subscription.modify(subscription.id, cancel_at_period_end=True)


def test_an_unpaid_invoice_can_be_voided(fake):
    invoice = subscribe(payment_behavior="default_incomplete").latest_invoice
    assert stripe.Invoice.void_invoice(invoice).status == "void"
    with pytest.raises(stripe.InvalidRequestError, match="void, not open"):
        stripe.Invoice.pay(invoice)
    assert fake.ledger == []


DECLINED = {"default_payment_method": "pm_card_chargeDeclined"}


@pytest.mark.parametrize(
    "call",
    [
        lambda _: stripe.PaymentIntent.create(**CHARGE, customer="cus_2", expand=["amount"]),
        lambda _: stripe.Refund.create(charge=stripe.Charge.list().data[0].id, expand=["typo"]),
        lambda old: old.cancel(expand=["typo"]),
        lambda old: stripe.Subscription.modify(old.id, items=[{"price": "p"}, {"id": "si_none"}]),
        lambda old: stripe.Customer.modify(old.customer, name="Ada", metadata={"a": {"b": 1}}),
        lambda _: subscribe(**DECLINED, payment_behavior="error_if_incomplete"),
    ],
)
def test_a_request_that_is_refused_leaves_no_trace(fake, call):
    def everything():
        kinds = "Charge Customer Event Invoice PaymentIntent Price Subscription".split()
        return fake.ledger, [getattr(stripe, kind).list(limit=100).to_dict() for kind in kinds]

    subscription = subscribe()
    before = everything()
    with pytest.raises(stripe.StripeError):
        call(subscription)
    assert everything() == before


def test_a_declined_first_payment_leaves_a_subscription_incomplete(fake):
    subscription = subscribe(**DECLINED, expand=["latest_invoice.payments"])
    invoice = subscription.latest_invoice
    assert (subscription.status, invoice.status, fake.ledger) == ("incomplete", "open", [])
    with pytest.raises(stripe.CardError):
        invoice.pay()
    intent = invoice.payments.data[0].payment.payment_intent
    assert stripe.PaymentIntent.confirm(intent, payment_method="pm_card_visa").status == "succeeded"
    assert (subscription.refresh().status, invoice.refresh().status) == ("active", "paid")
    assert len(fake.ledger) == 1


def test_an_invoice_that_is_sent_is_not_charged(fake):
    subscription = subscribe(collection_method="send_invoice", days_until_due=30)
    invoice = stripe.Invoice.retrieve(subscription.latest_invoice)
    assert (subscription.status, invoice.amount_paid, fake.ledger) == ("active", 0, [])


def test_each_client_gets_the_shapes_of_its_version(fake):
    def fetch(version):
        client = stripe.StripeClient("sk_test_old", stripe_version=version)
        expand = ["latest_invoice.payment_intent"]
        return client.v1.subscriptions.retrieve(new.id, {"expand": expand})

    new = subscribe()
    old, oldest = fetch("2024-06-20"), fetch("2020-08-27")
    assert old.current_period_end == new["items"].data[0].current_period_end
    assert "current_period_end" not in new and "current_period_end" not in old["items"].data[0]
    invoice = old.latest_invoice
    assert (invoice.subscription, invoice.lines.data[0].price.id) == (new.id, "price_1")
    assert "parent" not in invoice and "charges" not in invoice.payment_intent
    (charge,) = oldest.latest_invoice.payment_intent.charges
    assert (charge.id, charge.invoice, charge.refunds.data) == (invoice.charge, invoice.id, [])
    with pytest.raises(stripe.InvalidRequestError, match="cannot be expanded"):
        fetch(stripe.api_version)


def test_a_version_that_is_not_modelled_is_refused(monkeypatch):
    monkeypatch.setattr(stripe, "api_version", "2019-12-03")
    with pytest.raises(NotModelled, match="not 2019-12-03"), FakeStripe():
        stripe.Customer.create()


def test_a_card_is_saved_and_removed(fake):
    stripe.SetupIntent.create(customer="cus_1", payment_method="pm_1", confirm=True)
    with pytest.raises(stripe.CardError):
        stripe.SetupIntent.create(customer="cus_1").confirm(payment_method="pm_chargeDeclined")
    stripe.PaymentMethod.attach("pm_2", customer="cus_1")
    with pytest.raises(stripe.InvalidRequestError, match="another customer"):
        stripe.PaymentMethod.attach("pm_2", customer="cus_2")
    assert [card.id for card in stripe.Customer.list_payment_methods("cus_1")] == ["pm_2", "pm_1"]
    stripe.PaymentMethod.detach("pm_1")
    assert [card.id for card in stripe.PaymentMethod.list(customer="cus_1", type="card")] == [
        "pm_2"
    ]
    assert fake.ledger == []


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("email:'ADA@example.com'", ["ada"]),
        ("metadata['team']:'it\\'s' AND name~'o'", ["bob"]),
        ('-metadata["team"]:null', ["bob"]),
        ("name:'ada' OR name:'bob'", ["bob", "ada"]),
        ("created>1 name:'eve'", []),
    ],
)
def test_search(fake, query, found):
    stripe.Customer.create(name="ada", email="ada@example.com")
    stripe.Customer.create(name="bob", metadata={"team": "it's"})
    results = stripe.Customer.search(query=query, limit=1)
    assert [each.name for each in results.auto_paging_iter()] == found


@pytest.mark.parametrize("query", ["name", "name:'a' AND name:'b' OR name:'c'", "name:'a"])
def test_a_query_that_cannot_be_read(fake, query):
    with pytest.raises(stripe.InvalidRequestError, match="cannot be read"):
        stripe.Customer.search(query=query)


@pytest.mark.parametrize(("version", "total"), [("2020-08-27", 30), (stripe.api_version, 0)])
def test_a_new_invoice_takes_pending_items_only_in_old_versions(fake, version, total, monkeypatch):
    monkeypatch.setattr(stripe, "api_version", version)
    stripe.InvoiceItem.create(customer="cus_1", amount=30, currency="usd")
    invoice = stripe.Invoice.create(customer="cus_1").pay()
    assert (invoice.status, invoice.amount_paid) == ("paid", total)
    with pytest.raises(stripe.InvalidRequestError, match="paid, not draft"):
        invoice.finalize_invoice()


def test_a_preview_changes_nothing(fake):
    subscription = subscribe()
    assert stripe.Invoice.create_preview(customer="cus_1").amount_due == 1000
    assert [each.id for each in stripe.Invoice.list()] == [subscription.latest_invoice]


def test_what_leaves_the_balance_and_what_is_billed_go_into_the_ledger(fake):
    stripe.PaymentIntent.create(**CHARGE)
    transfer = stripe.Transfer.create(amount=50, currency="usd", destination="acct_1")
    stripe.Transfer.create_reversal(transfer.id, amount=20)
    stripe.Payout.create(amount=100, currency="usd")
    usage = {"event_name": "tokens", "payload": {"stripe_customer_id": "cus_1", "value": "7"}}
    stripe.billing.MeterEvent.create(**usage, identifier="a")
    with pytest.raises(stripe.InvalidRequestError, match="exists already"):
        stripe.billing.MeterEvent.create(**usage, identifier="a")
    stripe.billing.MeterEvent.create(**usage)
    assert [money.kind for money in fake.ledger][2:] == [
        "transfer_reversal",
        "payout",
        "usage",
        "usage",
    ]
    assert stripe.Balance.retrieve().available[0].amount == 370
    assert [each.amount for each in stripe.Transfer.list_reversals(transfer.id)] == [20]


def test_plain_objects_keep_what_they_are_given(fake):
    product = stripe.Product.create(name="Pro")
    assert stripe.Product.modify(product.id, active=False).active is False
    assert stripe.Product.list(active=True).data == []
    coupon = stripe.Coupon.create(id="TEN", amount_off=1000, name="10")
    assert (coupon.amount_off, coupon.name) == (1000, "10")
    stripe.Coupon.delete("TEN")
    with pytest.raises(stripe.InvalidRequestError, match="No such coupon"):
        stripe.Coupon.modify("TEN", name="Ten")


def test_a_schedule_is_made_from_a_subscription_and_released(fake):
    subscription = subscribe()
    schedule = stripe.SubscriptionSchedule.create(from_subscription=subscription.id)
    phases = [{"items": [{"price": "price_2", "quantity": 2}], "start_date": 5}]
    assert (
        stripe.SubscriptionSchedule.modify(schedule.id, phases=phases).to_dict()["phases"] == phases
    )
    assert subscription.refresh().schedule == schedule.id
    schedule.release()
    assert subscription.refresh().schedule is None


def test_an_item_is_taken_off_a_subscription(fake):
    lines = [{"price": "price_1"}, {"price": "price_2"}]
    subscription = stripe.Subscription.create(customer="cus_1", items=lines)
    first, second = subscription["items"].data
    assert stripe.SubscriptionItem.delete(first.id).deleted
    assert [item.id for item in subscription.refresh()["items"].data] == [second.id]
    with pytest.raises(stripe.InvalidRequestError, match="at least one item"):
        stripe.SubscriptionItem.delete(second.id)


def test_a_dispute_takes_one_response(fake):
    account = fake._server.account
    first, second = (
        disputes.open_dispute(account, account.objects[stripe.Charge.create(**SOURCE).id])["id"]
        for _ in range(2)
    )
    with io.BytesIO(b"%PDF\r\n\xff") as receipt:
        receipt.name = "receipt.PDF"
        file = stripe.File.create(purpose="dispute_evidence", file=receipt)
    assert (file.purpose, file.size, file.type) == ("dispute_evidence", 7, "pdf")
    staged = stripe.Dispute.modify(first, evidence={"receipt": file.id}, submit=False)
    assert (staged.status, staged.evidence_details.has_evidence) == ("needs_response", True)
    sent = stripe.Dispute.modify(first, evidence={"customer_name": "Ada"})
    assert (sent.status, sent.evidence.receipt) == ("under_review", file.id)
    assert stripe.Dispute.close(second).status == "lost"
    for id_ in first, second:
        with pytest.raises(stripe.InvalidRequestError, match="takes no response"):
            stripe.Dispute.modify(id_, evidence={"customer_name": "Ada"})
        assert stripe.Dispute.modify(id_, metadata={"case": "7"}).metadata.case == "7"


def test_a_payment_link_lists_its_items(fake):
    link = stripe.PaymentLink.create(line_items=[{"price": "price_1", "quantity": 2}])
    (item,) = stripe.PaymentLink.list_line_items(link.id).data
    assert (item.price.id, item.amount_total) == ("price_1", 2000)
    assert "line_items" not in link
    assert stripe.PaymentLink.retrieve(link.id, expand=["line_items"]).line_items.data == [item]


def test_what_belongs_to_a_customer_is_kept(fake):
    ada, bob = (stripe.Customer.create().id for _ in range(2))
    card = stripe.Customer.create_source(ada, source="tok_visa").id
    stripe.Customer.modify_source(ada, card, exp_year=2040, address_zip="N1")
    found = stripe.Customer.retrieve_source(ada, card)
    assert (found.exp_month, found.exp_year, found.address_zip) == (12, 2040, "N1")
    with pytest.raises(stripe.InvalidRequestError, match="does not belong"):
        stripe.Customer.modify_source(bob, card, exp_year=2041)
    stripe.Customer.create_tax_id(ada, type="eu_vat", value="DE1")
    assert [len(stripe.Customer.list_tax_ids(each).data) for each in (ada, bob)] == [1, 0]


def test_a_setup_intent_changes_until_it_is_confirmed(fake):
    id_ = stripe.SetupIntent.create().id
    changed = stripe.SetupIntent.modify(id_, payment_method="pm_1", customer="cus_1")
    assert changed.status == "requires_confirmation"
    changed.confirm()
    assert stripe.PaymentMethod.retrieve("pm_1").customer == "cus_1"
    with pytest.raises(stripe.InvalidRequestError):
        stripe.SetupIntent.modify(id_, payment_method="pm_2")


def test_a_transfer_is_described_and_moves_no_more_money(fake):
    id_ = stripe.Transfer.create(amount=5, currency="usd", destination="acct_1").id
    assert stripe.Transfer.modify(id_, description="May").description == "May"
    assert len(fake.ledger) == 1
