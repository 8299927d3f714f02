"""Code that resembles a faulty Stripe integration and is not one."""

import pytest
from analysis.programs import cases, module, view
from harness import expect, run, split_files


@cases(
    view,
    paypal="""
        event = json.loads(request.body)
        if event["event_type"] == "PAYMENT.CAPTURE.COMPLETED":
            obj = event["resource"]
            $CREDIT
    """,
    paystack="""
        event = json.loads(request.body)
        if event["event"] == "charge.success":
            obj = event["data"]
            $CREDIT
    """,
    square="""
        event = json.loads(request.body)
        if event["type"] == "payment.updated":
            obj = event["data"]["object"]
            $CREDIT
    """,
    razorpay_shares_an_event_name="""
        razorpay.Client().utility.verify_webhook_signature(
            request.body, request.headers["X-Razorpay-Signature"], os.environ["RAZORPAY_SECRET"]
        )
        event = json.loads(request.body)
        if event["event"] == "invoice.paid":
            obj = event["payload"]["invoice"]["entity"]
            $CREDIT
        # module:
        import razorpay
    """,
    github="""
        digest = hmac.new(b"token", request.body, hashlib.sha256).hexdigest()
        if digest == request.headers["X-Hub-Signature-256"]:
            Shipment.objects.create(order_id=json.loads(request.body)["number"])
    """,
)
def test_other_providers(tmp_path, source):
    assert not expect(tmp_path, source).handlers


@pytest.mark.parametrize("kept", ["request.body", "hashlib.sha256(request.body).hexdigest()"])
def test_a_hash_of_the_body_is_not_an_event_that_is_passed_on(tmp_path, kept):
    source = module(f"def stripe_route(request):\n    Order.objects.create(status={kept})")
    assert bool(run(tmp_path, split_files(source)).handlers) is (kept == "request.body")


@cases(
    view,
    prints="""
        event = json.loads(request.body)
        if event["type"] == "payment_intent.succeeded":
            print("Paid", event["data"]["object"]["id"])
    """,
    logs="""
        event = stripe.Event.construct_from(json.loads(request.body), stripe.api_key)
        if event.type == "checkout.session.completed":
            logger.info("Completed %s", event.data.object.id)
    """,
)
def test_handlers_that_do_nothing(tmp_path, source):
    expect(tmp_path, source)


@cases(
    module,
    client_class="""
        class StripeClient:
            def __init__(self, ledger):
                self.refunds = ledger
        def refund(ledger, sale):
            StripeClient(ledger).refunds.create({"charge": sale.charge})
    """,
    model_named_like_a_resource="""
        from ledger import Refund
        def refund(sale):
            Refund.create(charge=sale.charge)
    """,
    parameter_named_like_the_module="""
        def paint(stripe):
            stripe.create(colour="red")
    """,
    another_host="""
        import requests
        def refund(sale):
            requests.post("https://api.bank.example/v1/refunds", data=sale.form)
    """,
)
def test_other_things_with_stripes_names(tmp_path, source):
    assert expect(tmp_path, source).coverage.money_calls == 0


PAYOUT = 'import stripe\nstripe.Payout.create(amount=100, currency="usd")'


@pytest.mark.parametrize(
    "path",
    [
        "tests/helpers.py",
        "shop/test_pay.py",
        "shop/tests.py",
        "conftest.py",
        "env/lib/python3.11/site-packages/pay.py",
    ],
)
def test_code_that_does_not_ship(tmp_path, path):
    expect(tmp_path, f"# file: env/pyvenv.cfg\nhome = /usr/bin\n# file: {path}\n{PAYOUT}")


@pytest.mark.parametrize("path", ["shop/contest.py", "latest/pay.py", "shop/testimonials.py"])
def test_code_that_only_sounds_like_a_test(tmp_path, path):
    expect(tmp_path, f"# file: {path}\n{PAYOUT}  # expect: PAY201")
