"""What is paid, whether it has been, and how much of a list is seen."""

from textwrap import dedent

from analysis.programs import cases, module, on, verified, view
from harness import expect

CHECKOUT = """
    # module:
    def buy(request):
        stripe.checkout.Session.create(mode="payment", success_url="https://shop.example/")
"""
FETCH = "session = stripe.checkout.Session.retrieve(obj.id)"


@cases(
    on("checkout.session.completed"),
    session_status=f"""
        {FETCH}
        if session.status == "complete":
            $MARK_PAID  # expect: PAY403
    """,
    any_payment_status="""
        if obj.payment_status:
            $MARK_PAID  # expect: PAY403
    """,
    either_status=f"""
        {FETCH}
        if session.payment_status == "paid" or session.status == "complete":
            $MARK_PAID  # expect: PAY403
    """,
    status_of_the_subscription="""
        if stripe.Subscription.retrieve(obj.subscription).status == "active":
            $MARK_PAID
    """,
)
def test_a_test_that_an_unpaid_session_passes_is_no_test(tmp_path, source):
    expect(tmp_path, source)


def skipping(case):
    """The case is a later event's type, the mark for the skip, and that event's work."""
    later, mark, action = case.split("|")
    return verified(f"""
    if event.type == "checkout.session.completed":
        if obj.payment_status != "unpaid":  {mark}
            $MARK_PAID
    elif event.type == "{later}":
        {action}
    {CHECKOUT}""")


@cases(
    skipping,
    other_work="charge.succeeded|# expect: PAY404|Account.objects.filter(pk=obj.id).update(n=1)",
    no_invoice_is_made="invoice.paid|# expect: PAY404|$MARK_PAID",
    same_work="payment_intent.succeeded||$MARK_PAID",
)
def test_only_a_later_event_that_does_the_work_fulfils_a_delayed_payment(tmp_path, source):
    expect(tmp_path, source)


NAMELESS = """
    import stripe
    from flask import Flask, request, session, url_for
    from models import Aa
    app = Flask(__name__)
    @app.post("/bb")
    def bb():
        stripe.checkout.Session.create(allowed_payment_method_types=["card"], success_url={url})
    {hook}
    # file: more.py
    import stripe
    from flask import request, session
    from app import app
    from models import Aa
    @app.get("/cc/<int:dd>")
    def ee(dd):
        {body}
    # file: models.py
    from django.db import models
    class Aa(models.Model):
        ff = models.CharField()
"""
HOOK = """@app.post("/hh")
    def hh():
        event = stripe.Webhook.construct_event(request.data, request.headers["Stripe-Signature"], S)
        if event.type == "payment_intent.succeeded":
            Aa.objects.filter(pk=event.data.object.metadata.aa).update(ff="gg")
"""
URL = 'f"{request.host_url}cc/{request.form[1]}?x={{CHECKOUT_SESSION_ID}}"'
GRANT = 'Aa.objects.filter(pk=dd).update(ff="gg")'


@cases(
    lambda parts: NAMELESS.format(**{"url": URL, "hook": HOOK} | parts),
    by_its_path={"body": f"{GRANT}  # expect: PAY601"},
    by_its_name={"body": f"{GRANT}  # expect: PAY601", "url": 'url_for("ee", dd=1)'},
    nothing_else_fulfils={"body": f"{GRANT}  # expect: PAY601", "hook": ""},
    no_handler_writes_it={"body": "Aa.objects.filter(pk=dd).update(pp='qq')  # audit: PAY601"},
    another_route={"body": GRANT, "url": '"https://shop.example/cc/1/ii"'},
    retrieves_and_does_not_test={
        "body": f"stripe.PaymentIntent.retrieve(request.args['j']); {GRANT}  # expect: PAY601",
        "url": "None",
    },
    takes_away_what_the_handler_may_too={
        "body": 'Aa.objects.filter(pk=dd).update(ff="free")  # audit: PAY601',
        "hook": HOOK.replace('"gg"', '"gg" if event.data.object.amount else "free"'),
    },
    waits_for_the_handler={
        "body": 'if Aa.objects.get(pk=dd).ff == "gg": Aa.objects.filter(pk=dd).update(kk=True)'
    },
    tests_what_no_handler_writes={
        "body": f"if Aa.objects.get(pk=dd).active: {GRANT}  # audit: PAY601"
    },
    asks_unless_set_up_not_to={
        "body": "import os\n        if os.environ.get('OO') or stripe.PaymentIntent.retrieve("
        f'Aa.objects.get(pk=dd).ll).status == "succeeded": {GRANT}  # audit: PAY601'
    },
    plan_of_the_clients_choice={
        "body": "Aa.objects.filter(pk=dd).update(plan=request.args['m'])  # expect: PAY601"
    },
    makes_the_row_that_the_handler_makes={
        "body": "Aa.objects.create(nn=dd)  # expect: PAY601",
        "hook": HOOK.replace(
            'update(ff="gg")', "get_or_create(pk=event.id, nn=event.data.object.n)"
        ),
    },
    payment_of_the_row={
        "body": "if stripe.PaymentIntent.retrieve(Aa.objects.get(pk=dd).ll).status == "
        f'"succeeded": {GRANT}'
    },
    payment_of_another_row={
        "body": "if stripe.PaymentIntent.retrieve(Aa.objects.last().ll).status == "
        f'"succeeded": {GRANT}  # expect: PAY601'
    },
)
def test_a_return_route_is_known_without_its_names(tmp_path, source):
    expect(tmp_path, source)


def returning(case):
    """The case is the body of the page that a session sends the customer back to."""
    before = """\
def aa(request):
    stripe.checkout.Session.create(success_url="https://shop.example/bb/")
@app.get("/bb/")
def bb():
    sent = flask.request.args["cc"]
"""
    return module(f"{dedent(case)}\n# module:\nimport flask\napp = flask.Flask(__name__)", before)


GIVE = "Order.objects.filter(intent_id=found.id).update(paid=True)"


@cases(
    returning,
    new_row="Shipment.objects.create(order_id=sent)  # expect: PAY601",
    later_date="""
        Account.objects.filter(pk=sent).update(dd=datetime.now() + timedelta(30))  # expect: PAY601
    """,
    unpaid_passes=f"""
        found = stripe.PaymentIntent.retrieve(sent)
        if found.status != "canceled":
            {GIVE}  # expect: PAY601
    """,
    each_arm_has_its_test="""
        def give():
            Order.objects.filter(intent_id=found.id).update(paid=True)
        found = stripe.PaymentIntent.retrieve(sent)
        if found.status == "succeeded":
            give()
        elif found.status == "requires_capture":
            found.capture()
            give()
    """,
    only_a_paid_one_has_it=f"""
        found = stripe.checkout.Session.retrieve(sent)
        if found.subscription:
            {GIVE}
    """,
    goes_on_after_a_wrong_id="""
        try:
            found = stripe.checkout.Session.retrieve(sent)
            if found.payment_status == "unpaid" or found.metadata["order"] != sent:
                return ""
        except stripe.StripeError:
            pass
        Order.objects.filter(intent_id=sent).update(paid=True)  # expect: PAY601
    """,
)
def test_a_return_route_must_turn_an_unpaid_visitor_away(tmp_path, source):
    expect(tmp_path, source)


def test_no_browser_is_sent_to_a_post(tmp_path):
    expect(tmp_path, returning("Shipment.objects.create(order_id=sent)").replace(".get(", ".post("))


def test_a_return_route_is_found_through_a_table(tmp_path):
    source = """
        import stripe
        from django.urls import reverse
        def aa(request):
            stripe.checkout.Session.create(success_url=request.build_absolute_uri(reverse("x:bb")))
        # file: shop/pages.py
        from django.contrib.auth.models import User
        def cc(request):
            User.objects.filter(pk=request.user.pk).update(premium=True)  # expect: PAY601
        # file: shop/urls.py
        from django.urls import path
        from shop import pages
        urlpatterns = [path("dd/", pages.cc, name="bb")]
    """
    expect(tmp_path, source)


def priced(case):
    tags, _, mark = case.partition("|")
    return view(f"""
        dollars = int(request.POST["amount"])
        stripe.PaymentIntent.create(amount=dollars * 100, metadata={tags})  {mark}
    """)


@cases(
    priced,
    credits_follow="{'minutes': dollars * 4}|# audit: PAY602",
    credits_are_the_amount="{'credits': dollars}|# audit: PAY602",
    price_is_copied="{'kind': 'course', 'cents': dollars * 100}|# expect: PAY602",
    goods_are_named="{'points': dollars * 4, 'sku': request.POST['sku']}|# expect: PAY602",
)
def test_a_buyer_may_choose_an_amount_that_decides_what_they_get(tmp_path, source):
    expect(tmp_path, source)


@cases(
    lambda case: view(
        "stripe.PaymentIntent.create(description='x', amount=" + case.replace("|", ")  ")
    ),
    as_sent="round(float(request.POST['precio']) * 100)|# expect: PAY602",
    times_a_price="int(request.POST['cuantos']) * 499|",
    picks_a_price="{'s': 100, 'm': 200}[request.POST['talla']]|",
    named_as_a_count="int(request.POST['quantity']) * 100|# audit: PAY602",
)
def test_a_field_that_is_the_amount_needs_no_telling_name(tmp_path, source):
    expect(tmp_path, source)


@cases(
    lambda case: module(f"""
        from rest_framework import serializers, views
        class Sent(serializers.Serializer):
            def validate(self, data):
                {case.split("|")[0]}
                return data
        class Buy(views.APIView):
            def post(self, request):
                (sent := Sent(data=request.data)).is_valid()
                cents = sent.validated_data{case.split("|")[1]}
                stripe.PaymentIntent.create(amount=cents, description="x")  {case.split("|")[2]}
    """),
    as_sent="pass|['price']|# expect: PAY602",
    converted="data['price'] = int(data['price'])|['price']|# expect: PAY602",
    replaced="data['price'] = Order.objects.get(pk=data['order']).total|['price']|",
    of_a_related_row="pass|['order'].price|",
)
def test_a_serializer_may_put_the_servers_price_in_the_data(tmp_path, source):
    expect(tmp_path, source)


SYNC = "Account.objects.filter(subscription_id=each.id).update(status=each.status)"


@cases(
    module,
    open_search=f"""
        def sync(since):
            for each in stripe.Charge.search(query=f"created>{{since}}").data:  # expect: PAY603
                {SYNC}
    """,
    narrow_search=f"""
        def sync(pk):
            for each in stripe.Charge.search(query=f"metadata['order']:'{{pk}}'").data:
                {SYNC}
    """,
    fetched_again=f"""
        def sync():
            for listed in stripe.Invoice.list().data:  # expect: PAY603
                each = stripe.Invoice.retrieve(listed.id)
                {SYNC}
    """,
    joined="""
        def catalogue():
            prices = {each.product: each for each in stripe.Price.list().data}  # expect: PAY603
            return [prices.get(each.id) for each in stripe.Product.list().data]
    """,
    asked_for_a_member="""
        def is_known(email):
            return email in {each.email for each in stripe.Customer.list().data}  # expect: PAY603
    """,
    added_together=f"""
        def sync():
            new = stripe.Subscription.list(status="trialing").data  # expect: PAY603
            rest = []
            rest.extend(stripe.Subscription.list(status="all").data)  # expect: PAY603
            for each in new + rest:
                {SYNC}
    """,
    joined_by_a_filter="""
        def priced(product):
            prices = stripe.Price.list()  # expect: PAY603
            return [each for each in prices.data if each.product == product]
    """,
    counted="""
        def members():
            return len(stripe.Subscription.list(limit=100).data)  # expect: PAY603
    """,
    asked_for_any="""
        def is_empty():
            return len(stripe.Subscription.list().data) == 0
    """,
    whole_catalogue="""
        def is_made(name):
            made = stripe.Product.list(limit=100)  # audit: PAY603
            return name in [each.name for each in made]
    """,
    cursor_is_the_callers=f"""
        def sync(after):
            for each in stripe.Charge.list(starting_after=after):  # audit: PAY603
                {SYNC}
    """,
    one_of_a_few="""
        def recent(pk):
            return pk in [each.id for each in stripe.Charge.list(limit=3).data]  # audit: PAY603
    """,
    lines_of_a_cart="""
        def buy(cart):
            stripe.checkout.Session.create(line_items=[{"price": each.price} for each in cart])
        def ship(session):
            for line in stripe.checkout.Session.list_line_items(session):  # expect: PAY603
                Shipment.objects.create(order_id=line.id)
    """,
    lines_inside_an_invoice="""
        def bill(pk):
            stripe.InvoiceItem.create(amount=5, idempotency_key=f"item-{pk}")
        def copy(invoice):
            for line in stripe.Invoice.retrieve(invoice).lines.data:  # expect: PAY603
                Shipment.objects.create(order_id=line.id)
    """,
    lines_that_nothing_adds_to="""
        def copy(invoice):
            for line in stripe.Invoice.retrieve(invoice)["lines"]:  # audit: PAY603
                Shipment.objects.create(order_id=line.id)
    """,
    lines_that_are_paged="""
        def copy(invoice):
            for line in stripe.Invoice.retrieve(invoice).lines.auto_paging_iter():
                Shipment.objects.create(order_id=line.id)
    """,
    lines_of_one_product="""
        def buy(price):
            stripe.checkout.Session.create(line_items=[{"price": price}])
        def ship(session):
            for line in stripe.checkout.Session.list_line_items(session):
                Shipment.objects.create(order_id=line.id)
    """,
    short_list="""
        def is_set_up(url):
            return url in {each.url for each in stripe.WebhookEndpoint.list().data}
    """,
    grouped_to_be_shown="""
        def latest():
            groups = {}
            for each in stripe.Charge.list().data:
                groups[each.status] = [*groups.get(each.status, []), each.id]
            return groups
    """,
)
def test_a_page_is_not_the_list(tmp_path, source):
    expect(tmp_path, source)


@cases(
    lambda case: module(f"""
        import math
        def pay(total: float, text, count: int, exact: Decimal):
            stripe.PaymentIntent.create(amount={case.replace("|", ")  ")}
    """),
    of_a_float="int(total) * 100|# expect: PAY604",
    of_a_decimal="100 * int(Decimal(text)) * count|# expect: PAY604",
    of_a_declared_decimal="int(exact) * 100|# expect: PAY604",
    of_a_listed_price="int({'s': 4.99, 'm': 19.99}[text]) * 100|# expect: PAY604",
    floored_product="math.floor(total * 100)|# expect: PAY604",
    exact_product="int(exact * 100)|",
    of_a_text="int(text) * 100|",
    of_a_count="int(count) * 100|",
    cut_on_purpose="int(total / 100) * 100|",
)
def test_cents_are_lost_when_whole_units_are_taken_first(tmp_path, source):
    expect(tmp_path, source)


SIGNED = 'request.body, request.headers["Stripe-Signature"], SECRET'
BY_HAND = """
        stamp, _, given = request.headers["Stripe-Signature"].partition(",")
        own = hmac.new(SECRET.encode(), stamp.encode() + request.body, "sha256").hexdigest()
        if not hmac.compare_digest(own, given) or abs(time.time() - int(stamp)) > {}
            return HttpResponse(status=400)
        obj = json.loads(request.body)["data"]["object"]
        $MARK_PAID
"""


@cases(
    view,
    days=f"""
        obj = stripe.Webhook.construct_event(  # expect: PAY105
            {SIGNED}, tolerance=3 * 24 * 3600
        ).data.object
        $MARK_PAID
    """,
    days_as_a_span=f"""
        obj = stripe.Webhook.construct_event(  # expect: PAY105
            {SIGNED}, timedelta(days=2).total_seconds()
        ).data.object
        $MARK_PAID
    """,
    minutes=f"""
        obj = stripe.Webhook.construct_event({SIGNED}, 900).data.object
        $MARK_PAID
    """,
    days_by_hand=BY_HAND.format("604800:  # expect: PAY105"),
    minutes_by_hand=BY_HAND.format("300:"),
    relay_signs_too="""
        if hmac.new(SECRET, request.body, "sha256").hexdigest() != request.headers["X-Relay"]:
            return HttpResponse(status=403)
        obj = $VERIFY.data.object
        $MARK_PAID
    """,
    another_senders_branch="""
        own = hmac.new(SECRET, request.body, "sha256").hexdigest()
        if request.GET["from"] == "stripe":
            obj = $VERIFY.data.object
        elif own == request.headers["X-Razorpay-Signature"]:
            obj = json.loads(request.body)
        else:
            return HttpResponse(status=403)
        $MARK_PAID
    """,
    another_senders_route="""
        own = hmac.new(SECRET, request.body, "sha256").hexdigest()
        if own != request.headers["X-Square-HmacSha256-Signature"]:
            return HttpResponse(status=403)
        event = json.loads(request.body)
        if event["type"] == "refund.created":
            obj = event["data"]["object"]
            $CREDIT
    """,
    token_is_no_signature="""
        own = hmac.new(SECRET, request.GET["shop"], "sha256").hexdigest()
        if not hmac.compare_digest(own, request.GET["token"]):
            return HttpResponse(status=403)
        event = json.loads(request.body)  # expect: PAY101
        if event["type"] == "payment_intent.succeeded":
            obj = event["data"]["object"]
            $MARK_PAID
    """,
)
def test_only_the_signature_of_the_body_is_judged_and_by_its_window(tmp_path, source):
    expect(tmp_path, source)
