"""Structure says what a step is for. A name can only put a finding in doubt."""

from analysis.programs import MODELS, cases, module, on, paid, using, verified
from harness import expect

TABLES = f"""
from models import AuditLog, Bestellung, EventSeat, Memo, RequestKey
# file: models.py
{MODELS}
class AuditLog(models.Model):
    who = models.CharField()
class EventSeat(models.Model):
    who = models.CharField()
class Memo(models.Model):
    ref = models.CharField()
class RequestKey(models.Model):
    purpose = models.CharField()
class Bestellung(models.Model):
    zahlung = models.CharField()
    lage = models.CharField()
"""
completed = using(on("checkout.session.completed"), TABLES)


@cases(
    using(paid, TABLES),
    a_table_named_like_a_log="""
        AuditLog.objects.create(who=obj.customer)  # audit: PAY301
    """,
    goods_for_an_event="""
        $MARK_PAID
        EventSeat.objects.create(who=obj.customer)  # expect: PAY301
    """,
    a_row_that_holds_only_the_event="""
        Memo.objects.create(ref=event.id, about=obj.id)
    """,
    a_helper_named_like_a_log_beside_other_work="""
        $MARK_PAID
        track(obj)
        # module:
        def track(obj):
            Shipment.objects.create(order_id=obj.metadata["order"])  # audit: PAY301
    """,
    such_a_helper_does_the_only_work="""
        track(obj)
        # module:
        def track(obj):
            Shipment.objects.create(order_id=obj.metadata["order"])  # expect: PAY301
    """,
    a_log_row_does_not_speak_for_the_work="""
        AuditLog.objects.create(who=obj.customer)
        $CREDIT  # expect: PAY301
    """,
    a_lost_log_row="""
        $MARK_PAID
        try:
            AuditLog.objects.filter(who=obj.customer).update(note="seen")
        except Exception:  # audit: PAY501
            pass
    """,
    a_lost_request_that_carries_nothing_of_the_event="""
        $MARK_PAID
        try:
            requests.post("https://example.com/beat", json={"up": 1})
        except Exception:  # audit: PAY501
            pass
        # module:
        import requests
    """,
    linking_an_id_does_not_make_the_rest_optional="""
        Account.objects.filter(pk=obj.metadata["user"]).update(customer_id=obj.customer)
        try:
            Payment.objects.get_or_create(intent_id=obj.id)
        except Exception:  # expect: PAY501
            pass
    """,
)
def test_what_counts_as_work(tmp_path, source):
    expect(tmp_path, source)


@cases(
    completed,
    a_state_in_another_language="""
        Bestellung.objects.filter(zahlung=obj.id).update(lage="bezahlt")  # expect: PAY403
    """,
    a_session_that_only_saves_a_card="""
        if obj.mode == "setup":
            Account.objects.filter(pk=obj.client_reference_id).update(has_card=True)
    """,
    the_mail_is_the_goods="""
        send_mail("Your key", "1234", None, [obj.customer_email])  # expect: PAY301, PAY403
    """,
    the_plan_follows_what_stripe_lists="""
        found = stripe.Subscription.list(customer=obj.customer).data
        Account.objects.filter(customer_id=obj.customer).update(plan="pro" if found else "free")
    """,
    a_row_that_supplies_an_idempotency_key="""
        key, _ = RequestKey.objects.get_or_create(purpose=obj.customer)
        stripe.Customer.modify(obj.customer, name="x", idempotency_key=str(key.pk))
    """,
)
def test_what_counts_as_fulfilment(tmp_path, source):
    expect(tmp_path, source)


def after_success(case):
    success = """
        rows = Bestellung.objects.filter(zahlung=obj.id)
        if event.type == "payment_intent.succeeded":
            rows.update(lage="bezahlt")
        """
    return using(verified, TABLES)(success.rstrip(" ") + case)


@cases(
    after_success,
    a_filter_keeps_the_failure_from_a_paid_row="""
        if event.type == "payment_intent.payment_failed":
            rows.filter(lage="offen").update(lage="abgelehnt")
    """,
    a_filter_admits_a_paid_row="""
        if event.type == "payment_intent.payment_failed":
            rows.filter(lage__in=["offen", "bezahlt"]).update(lage="abgelehnt")  # expect: PAY401
    """,
    a_test_admits_a_paid_row="""
        if event.type == "payment_intent.payment_failed":
            row = rows.first()
            if row.lage != "versandt":
                row.lage = "abgelehnt"  # expect: PAY401
                row.save()
    """,
    a_state_that_no_handler_writes="""
        if event.type == "payment_intent.payment_failed":
            rows.filter(enabled=True).update(lage="abgelehnt")  # audit: PAY401
    """,
    a_late_wait="""
        if event.type == "payment_intent.processing":
            rows.update(lage="wartet")  # expect: PAY401
    """,
    a_wait_that_only_an_open_row_enters="""
        if event.type == "payment_intent.processing":
            rows.filter(lage="offen").update(lage="wartet")
    """,
)
def test_states_are_known_by_what_is_written(tmp_path, source):
    expect(tmp_path, source)


def after_payment(case):
    success = """
        if event.type == "payment_intent.succeeded":
            Payment.objects.get_or_create(intent_id=obj.id)
        """
    return verified(success.rstrip(" ") + case)


@cases(
    after_payment,
    its_own_insert_needs_the_row="""
        if event.type == "charge.refunded":
            if Payment.objects.filter(intent_id=obj.payment_intent).exists():  # expect: PAY402
                Payment.objects.get_or_create(intent_id=f"back-{obj.id}")
    """,
    a_helper_gives_the_first_match="""
        if event.type == "charge.refunded":
            if found := first(obj.payment_intent):  # expect: PAY402
                Payment.objects.filter(pk=found).update(refunded=True)
        # module:
        def first(intent):
            for each in Payment.objects.filter(intent_id=intent):
                return each.id
    """,
    other_code_makes_up_an_id="""
        if event.type == "charge.refunded":
            row = Payment.objects.filter(intent_id=obj.payment_intent).first()
            if row:  # expect: PAY402
                row.delete()
        # module:
        def pay_cash(request):
            Payment.objects.create(intent_id=f"cash-{uuid.uuid4()}")
    """,
    the_id_has_found_its_row_elsewhere="""
        if event.type == "charge.refunded":
            Order.objects.filter(intent_id=obj.payment_intent).update(paid=False)
            if row := Payment.objects.filter(intent_id=obj.payment_intent).first():  # audit: PAY402
                row.delete()
    """,
)
def test_missing_rows(tmp_path, source):
    expect(tmp_path, source)


def two_events(case):
    return verified(
        """
        if event.type == "payment_intent.succeeded":
            grant(obj, obj.id)
        elif event.type in SESSIONS and obj.payment_status == "paid":
            grant(obj, key(obj))
        # module:
        SESSIONS = ("checkout.session.completed", "checkout.session.async_payment_succeeded")
        """.rstrip(" ")
        + case
    )


@cases(
    two_events,
    both_claim_the_intent="""
        key = lambda session: session.payment_intent
        @transaction.atomic
        def grant(obj, reference):
            Payment.objects.create(intent_id=reference)
            $CREDIT
    """,
    each_claims_its_own_id="""
        key = lambda session: session.id
        @transaction.atomic
        def grant(obj, reference):
            Payment.objects.create(intent_id=reference)
            $CREDIT  # expect: PAY305
    """,
    each_needs_its_own_id_in_one_column="""
        key = lambda session: session.id
        def grant(obj, reference):
            if Order.objects.filter(intent_id=reference).exists():
                $CREDIT  # expect: PAY301
    """,
)
def test_two_events_of_one_payment(tmp_path, source):
    expect(tmp_path, source)


@cases(
    module,
    the_page_trusts_its_own_post="""
        def fee(request):
            intent = stripe.PaymentIntent.create(amount=500, currency="eur")
            if request.method == "POST":
                Order.objects.filter(pk=request.POST["order"]).update(paid=True)  # expect: PAY601
            return HttpResponse(intent.client_secret)
    """,
    the_post_makes_the_intent_unless_it_is_free="""
        def fee(request):
            if request.method == "POST":
                if Order.objects.get(pk=1).total:
                    return HttpResponse(stripe.PaymentIntent.create(amount=500, currency="eur").id)
                Order.objects.filter(pk=1).update(paid=True)
            return HttpResponse()
    """,
    a_tip_is_known_only_by_its_name="""
        def tip(request):
            cents = int(request.POST["amount"])
            stripe.PaymentIntent.create(amount=cents, description="Thanks")  # audit: PAY602
            return HttpResponse()
    """,
    a_key_that_is_only_the_payee="""
        def pay(request):
            order = Order.objects.get(pk=request.POST["order"])
            stripe.Transfer.create(  # expect: PAY203
                amount=order.total, destination=order.konto, idempotency_key=f"t-{order.konto}"
            )
            return HttpResponse()
    """,
)
def test_routes(tmp_path, source):
    expect(tmp_path, source)
