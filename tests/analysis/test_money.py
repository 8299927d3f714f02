"""Which calls need a key, which keys are shared, and what a timeout is taken for."""

import pytest
from analysis.programs import cases, module, using
from harness import expect

CLIENT = """
# module:
client = stripe.StripeClient(os.environ["STRIPE_API_KEY"])
"""


def task(case):
    before = "@shared_task\ndef settle(pk, cents):\n    order = Order.objects.get(pk=pk)\n"
    return using(lambda text: module(text, before), CLIENT)(case)


@pytest.mark.parametrize(
    "call",
    [
        "stripe.billing.CreditGrant.create(customer=order.customer)",
        "stripe.SubscriptionSchedule.create(customer=order.customer)",
        "stripe.Subscription.modify(order.plan, add_invoice_items=[{'price': order.price}])",
        "stripe.Subscription.modify(order.plan, billing_cycle_anchor={'type': 'now'}, "
        "proration_behavior='none')",
        "stripe.Invoice.add_lines(order.invoice, lines=[{'amount': cents}])",
        "stripe.CreditNote.create(invoice=order.invoice, amount=cents)",
        "stripe.PaymentIntent.capture(order.intent, amount_to_capture=5, final_capture=False)",
        "stripe.treasury.InboundTransfer.create(amount=cents)",
        "client.v1.treasury.outbound_transfers.create({'amount': cents})",
        "client.v1.application_fees.refunds.create(order.fee, {'amount': cents})",
        "client.v2.money_management.outbound_payments.create({'amount': {'value': cents}})",
        "client.v2.money_management.payout_intents.create({'amount': {'value': cents}})",
        "client.v2.billing.meter_events.create({'event_name': 'pages'})",
        "client.v2.billing.meter_event_stream.create({'events': [{'event_name': 'pages'}]})",
    ],
)
def test_a_call_that_moves_money_needs_a_key(tmp_path, call):
    expect(tmp_path, task(f"{call}  # expect: PAY201"))


@pytest.mark.parametrize(
    "call",
    [
        "stripe.SubscriptionSchedule.create(from_subscription=order.plan)",
        "stripe.Subscription.modify(order.plan, cancel_at_period_end=True)",
        "stripe.Invoice.create(customer=order.customer)",
        "stripe.Invoice.pay(order.invoice)",
        "stripe.PaymentIntent.capture(order.intent, amount_to_capture=cents)",
        "client.v2.money_management.payout_intents.create({'confirmation_method': 'manual'})",
        "stripe.billing.MeterEvent.create(identifier=f'pages-{order.id}')",
        "stripe.billing.MeterEvent.create(idempotency_key=f'pages-{order.id}')",
        "stripe.billing.MeterEvent.create(identifier=order.ref, idempotency_key=uuid.uuid4())",
        "client.v1.billing.meter_events.create(order.usage)",
        "client.v2.billing.meter_event_stream.create({'events': order.batch})",
        "client.v2.billing.meter_event_stream.create({'events': [{'identifier': order.ref}]})",
    ],
)
def test_a_call_that_is_harmless_twice_needs_none(tmp_path, call):
    expect(tmp_path, task(call))


@cases(
    task,
    confirmed="""
        intent = stripe.PaymentIntent.create(amount=cents)  # expect: PAY201
        intent.confirm()
    """,
    key_of_the_new_object="""
        intent = client.v1.payment_intents.create({"amount": cents})  # expect: PAY201
        client.v1.payment_intents.confirm(intent.id, {}, {"idempotency_key": f"go-{intent.id}"})
    """,
    created_with_a_key="""
        intent = stripe.PaymentIntent.create(amount=cents, idempotency_key=f"pay-{order.id}")
        stripe.PaymentIntent.confirm(intent.id)
    """,
    stored_and_taken_up="""
        if not order.intent_id:
            order.intent_id = stripe.PaymentIntent.create(amount=cents).id
            order.save()
        stripe.PaymentIntent.confirm(order.intent_id)
    """,
    stored_in_a_row_of_its_own="""
        if (payment := Payment.objects.filter(order=order).first()) is None:
            intent = stripe.PaymentIntent.create(amount=cents)
            Payment.objects.create(order=order, intent_id=intent.id)
            intent.confirm()
    """,
    stored_and_never_read="""
        order.intent_id = stripe.PaymentIntent.create(amount=cents).id  # expect: PAY201
        order.save()
        stripe.PaymentIntent.confirm(order.intent_id)
    """,
    id_by_keyword="""
        made = client.v1.payment_intents.create({"amount": cents})  # expect: PAY201
        client.v1.payment_intents.confirm(intent=made.id)
        # file: requirements.txt
        stripe==14.1.0
    """,
    invoice_sent="""
        invoice = stripe.Invoice.create(customer=order.customer)  # expect: PAY201
        stripe.InvoiceItem.create(invoice=invoice.id, amount=cents)  # expect: PAY201
        stripe.Invoice.finalize_invoice(invoice.id).send_invoice()
    """,
    lines_are_one_operation="""
        invoice = stripe.Invoice.create(customer=order.customer, idempotency_key=f"bill-{pk}")
        stripe.InvoiceItem.create(invoice=invoice.id, amount=cents)  # expect: PAY201
        stripe.InvoiceItem.create(invoice=invoice.id, amount=order.fee)
    """,
    invoice_left_to_advance="""
        stripe.InvoiceItem.create(amount=cents, idempotency_key=f"item-{order.id}")
        stripe.Invoice.create(customer=order.customer, auto_advance=True)  # expect: PAY201
    """,
    invoice_of_what_is_pending="""
        stripe.Invoice.create(customer=order.customer).pay()  # audit: PAY201
    """,
    incomplete_and_then_paid="""
        made = stripe.Subscription.create(payment_behavior="default_incomplete")  # expect: PAY201
        stripe.Invoice.pay(made.latest_invoice)
    """,
    quote_accepted="""
        quote = stripe.Quote.create(customer=order.customer)  # expect: PAY201
        stripe.Quote.accept(stripe.Quote.finalize_quote(quote.id).id)
    """,
    random_identifier="""
        stripe.billing.MeterEvent.create(identifier=str(uuid.uuid4()))  # expect: PAY202
    """,
    looked_for_by_each_worker="""
        if not stripe.Transfer.list(transfer_group=order.ref).data:
            stripe.Transfer.create(amount=cents, transfer_group=order.ref)  # expect: PAY201
    """,
    looked_for_under_a_lock="""
        with transaction.atomic():
            Order.objects.select_for_update().get(pk=pk)
            if not stripe.Transfer.list(transfer_group=order.ref).data:
                stripe.Transfer.create(amount=cents, transfer_group=order.ref)  # audit: PAY201
    """,
)
def test_an_operation_of_several_calls_is_judged_as_one(tmp_path, source):
    expect(tmp_path, source)


@pytest.mark.parametrize(
    "ending",
    [
        "quantity=cents)  # expect: PAY201",
        "action='set')",
        "action='set', idempotency_key=str(uuid.uuid4()))  # audit: PAY202",
    ],
)
def test_a_usage_record_needs_a_key_only_if_it_adds(tmp_path, ending):
    call = f"stripe.SubscriptionItem.create_usage_record(order.item, {ending}"
    expect(tmp_path, task(f"{call}\n# file: requirements.txt\nstripe==11.6.0\n"))


PAYOUT = "stripe.Payout.create(amount=cents, idempotency_key="
RETRIED = f"""
    for turn in range(3):
        try:
            return {PAYOUT}f"p-{{{{pk}}}}-{{{{turn}}}}")  {{}}
        except stripe.{{}}:
            pass
"""


@cases(
    task,
    day=PAYOUT + 'f"p-{pk}-{datetime.now():%Y%m%d}")',
    second=PAYOUT + 'f"p-{pk}-{datetime.now():%H%M%S}")  # expect: PAY202',
    whole_seconds=PAYOUT + 'f"p-{pk}-{time.time():.0f}")  # expect: PAY202',
    start_of_a_timestamp=PAYOUT + 'f"p-{pk}-{datetime.now().isoformat()[:10]}")',
    start_of_a_uuid=PAYOUT + 'f"p-{pk}-{uuid.uuid4().hex[:10]}")  # expect: PAY202',
    hour=PAYOUT + 'f"p-{pk}-{int(time.time() / 3600)}")',
    count_of_timeouts=RETRIED.format("# expect: PAY202", "APIConnectionError"),
    count_of_refusals=RETRIED.format("", "InvalidRequestError"),
    count_of_the_task=f"""
        # module:
        @shared_task(bind=True)
        def again(self, pk, cents):
            {PAYOUT}f"p-{{pk}}-{{self.request.retries}}")  # expect: PAY202
    """,
)
def test_a_key_must_outlast_the_attempt(tmp_path, source):
    expect(tmp_path, source)


REFUND = "stripe.Refund.create(payment_intent=order.intent_id, amount"


@cases(
    task,
    order_alone=f"""
        {REFUND}=cents, idempotency_key=f"r-{{order.id}}")  # expect: PAY203
    """,
    id_that_found_the_order=f"""
        {REFUND}=cents, idempotency_key=f"r-{{pk}}")  # expect: PAY203
    """,
    amount_of_one_line=f"""
        line = Shipment.objects.get(pk=cents)
        {REFUND}=line.cents, idempotency_key=order.intent_id)  # expect: PAY203
    """,
    line_in_the_key=f"""
        line = Shipment.objects.get(pk=cents)
        {REFUND}=line.cents, idempotency_key=f"r-{{order.id}}-{{line.id}}")
    """,
    a_row_that_is_named_like_one_refund="""
        from models import ReturnRequest
        asked = ReturnRequest.objects.get(pk=pk)
        stripe.Refund.create(  # audit: PAY203
            payment_intent=asked.intent_id, amount=cents, idempotency_key=f"r-{asked.id}"
        )
        # file: models.py
        from django.db import models
        class ReturnRequest(models.Model):
            intent_id = models.CharField()
    """,
    amount_of_the_order=f"""
        {REFUND}=order.deposit // 2, idempotency_key=f"r-{{order.id}}")
    """,
    amount_in_the_key=f"""
        {REFUND}=cents, idempotency_key=f"r-{{order.id}}-{{cents}}")  # audit: PAY203
    """,
    amount_in_the_key_and_each_recorded=f"""
        {REFUND}=cents, idempotency_key=f"r-{{order.id}}-{{cents}}")  # expect: PAY203
        Order.objects.filter(pk=pk).update(returned=F("returned") + cents)
    """,
    counted=f"""
        {REFUND}=cents, idempotency_key=f"r-{{order.id}}-{{order.refunds}}")
    """,
    one_at_most=f"""
        if order.status == "paid":
            {REFUND}=cents, idempotency_key=f"r-{{order.id}}")
            order.status = "refunded"
            order.save()
    """,
    up_to_the_total=f"""
        if order.returned + cents <= order.total:
            {REFUND}=cents, idempotency_key=f"r-{{order.id}}")  # expect: PAY203
            order.returned += cents
            order.save()
    """,
    payer_and_amount="""
        key = f"{order.payer}-{cents}"
        stripe.Charge.create(  # expect: PAY203
            customer=order.payer, amount=cents, idempotency_key=key
        )
    """,
    written_out_twice="""
        stripe.Refund.create(charge=order.charge, idempotency_key=f"undo-{pk}")
        stripe.Transfer.create_reversal(order.sent, idempotency_key=f"undo-{pk}")  # expect: PAY203
    """,
    one_line_for_two_payees="""
        for payee in (order.seller, order.driver):
            stripe.Transfer.create(destination=payee, idempotency_key=f"t-{pk}")  # expect: PAY203
    """,
    texts_out_of_sight="""
        for role in ("seller", "driver"):
            stripe.Transfer.create(description=role, idempotency_key=f"{role} {pk}".upper())
    """,
    made_on_import="""
        stripe.Payout.create(amount=cents, idempotency_key=KEY)  # expect: PAY203
        # module:
        KEY = uuid.uuid4().hex
    """,
    usage_of_a_customer="""
        stripe.billing.MeterEvent.create(  # expect: PAY203
            identifier=order.payer, payload={"stripe_customer_id": order.payer, "value": cents}
        )
    """,
)
def test_a_key_must_tell_the_parts_of_a_payment_apart(tmp_path, source):
    expect(tmp_path, source)


@pytest.mark.parametrize(
    ("parent", "field", "mark"),
    [
        ("show", "ForeignKey('Show')", "# expect: PAY203"),
        ("order", "ForeignKey('Order')", "# audit: PAY203"),
        ("show", "ForeignKey('Show', unique=True)", ""),
        ("show", "OneToOneField('Show')", ""),
    ],
)
def test_a_foreign_key_is_shared_by_the_rows_that_hold_it(tmp_path, parent, field, mark):
    source = f"""
        import stripe
        from django.db import models
        class Seat(models.Model):
            {parent} = models.{field}
        def undo(pk):
            seat = Seat.objects.get(pk=pk)
            stripe.Refund.create(charge=seat.paid, idempotency_key=seat.{parent}_id)  {mark}
    """
    expect(tmp_path, source)


@pytest.mark.parametrize(("last", "mark"), [("target_id", "# expect: PAY203"), ("pk", "")])
def test_a_generic_foreign_key_is_shared_too(tmp_path, last, mark):
    source = f"""
        import stripe
        from django.contrib.contenttypes.fields import GenericForeignKey
        from django.db import models
        class Fee(models.Model):
            kind = models.ForeignKey("ContentType")
            target = GenericForeignKey("kind", "target_id")
            def collect(self):
                key = f"fee-{{self.kind_id}}-{{self.{last}}}"
                stripe.Charge.create(amount=self.cents, idempotency_key=key)  {mark}
    """
    expect(tmp_path, source)


@cases(
    module,
    one_template="""
        def take(order):
            stripe.Charge.create(amount=5, idempotency_key=f"order-{order.id}")  # expect: PAY203
        def undo(order_id, paid):
            stripe.Refund.create(charge=paid, idempotency_key=f"order-{order_id}")  # expect: PAY203
    """,
    given_by_each_caller="""
        def take(call):
            stripe.Charge.create(amount=call.cents, idempotency_key=call.key)
        def undo(call):
            stripe.Refund.create(charge=call.charge, idempotency_key=call.key)
    """,
    alternatives="""
        def pay(order):
            (transfer if order.is_connected else payout)(order)
        def transfer(order):
            stripe.Transfer.create(amount=order.cents, idempotency_key=f"pay-{order.id}")
        def payout(order):
            stripe.Payout.create(amount=order.cents, idempotency_key=f"pay-{order.id}")
    """,
    rows_of_two_kinds="""
        def take(pk):
            row = Payment.objects.get(pk=pk, kind="in")
            stripe.Charge.create(amount=row.cents, idempotency_key=row.token)  # audit: PAY203
        def give(pk):
            row = Payment.objects.get(pk=pk, kind="out")
            stripe.Payout.create(amount=row.cents, idempotency_key=row.token)  # audit: PAY203
    """,
)
def test_one_key_cannot_serve_two_endpoints(tmp_path, source):
    expect(tmp_path, source)


def attempt(case):
    """The case is the clause for any error from Stripe. Its first line is the clause's mark."""
    mark, _, body = case.partition("\n")
    before = f"""\
@shared_task
def pay_out(pk):
    order = Order.objects.get(pk=pk)
    Wallet.objects.filter(pk=order.wallet).update(held=F("held") - order.cents)
    try:
        stripe.Payout.create(amount=order.cents, idempotency_key=f"p-{{order.id}}-{{order.round}}")
        Order.objects.filter(pk=pk).update(etat="fini")
    except stripe.StripeError:  {mark}
        pass
"""
    return module(body, before)


@cases(
    attempt,
    gives_the_money_back="""# expect: PAY503
        Wallet.objects.filter(pk=order.wallet).update(held=F("held") + order.cents)
    """,
    changes_the_key="""# expect: PAY503
        Order.objects.filter(pk=pk).update(round=F("round") + 1)
    """,
    deletes_the_order="""# expect: PAY503
        order.delete()
    """,
    raises_a_flag="""# expect: PAY503
        Order.objects.filter(pk=pk).update(declined=True)
    """,
    word_of_the_failure_event="""# expect: PAY503
        Order.objects.filter(pk=pk).update(etat="rate")
        # module:
        @csrf_exempt
        def webhook(request):
            event = $VERIFY
            if event.type == "payout.failed":
                Order.objects.filter(intent_id=event.data.object.id).update(etat="rate")
            return HttpResponse()
    """,
    unknown_word="""# audit: PAY503
        Order.objects.filter(pk=pk).update(etat="rate")
    """,
    left_open_after_a_refusal_too="""# audit: PAY503
        Order.objects.filter(pk=pk).update(etat="unknown", errors=F("errors") + 1)
    """,
)
def test_a_timeout_is_taken_for_a_failure_by_what_is_done(tmp_path, source):
    expect(tmp_path, source)


@pytest.mark.parametrize(
    ("clause", "written", "mark"),
    [
        ("CardError", "aa='bb'", ""),
        ("CardError", "aa='failed'", "# expect: PAY503"),
        ("RateLimitError", "aa='failed' if error.http_status == 402 else 'ee'", ""),
        ("RateLimitError", "cc=True", "# audit: PAY503"),
    ],
)
def test_a_clause_is_for_timeouts_if_another_takes_the_declines(tmp_path, clause, written, mark):
    source = f"""
        try:
            stripe.Invoice.pay(order.invoice)
            Order.objects.filter(pk=pk).update(aa="dd")
        except stripe.{clause}:
            raise
        except stripe.StripeError as error:  {mark}
            Order.objects.filter(pk=pk).update({written})
    """
    expect(tmp_path, task(source))
