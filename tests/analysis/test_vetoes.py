"""Correct programs that one veto alone keeps from being reported."""

from analysis.programs import MODELS, cases, paid, using, verified
from harness import expect

TABLES = f"""
import requests, vendor
from models import Cancellation, FailedJob, Inbound, Ledger
# file: models.py
{MODELS}
class Cancellation(models.Model):
    subscription_id = models.CharField(unique=True)
class FailedJob(models.Model):
    payload = models.JSONField()
    account = models.ForeignKey(Account)
class Inbound(models.Model):
    event_id = models.CharField(unique=True)
    payload = models.JSONField()
class Ledger(models.Model):
    who = models.CharField()
"""
LINK = """
        if event.type == "checkout.session.completed":
            Account.objects.filter(pk=obj.client_reference_id).update(
                customer_id=obj.customer, subscription_id=obj.subscription
            )"""
ENDED = """
        if event.type == "customer.subscription.deleted":
            account = Account.objects.filter(subscription_id=obj.id).first()"""


@cases(
    using(paid, TABLES),
    a_version_goes_up_with_each_write="""
        orders = Order.objects.filter(intent_id=obj.id)
        orders.update(status="paid", version=F("version") + 1)  # audit: PAY301
    """,
    a_portal_session_does_no_harm_twice="""
        portal = stripe.billing_portal.Session.create(customer=obj.customer)
        Account.objects.filter(customer_id=obj.customer).update(portal=portal.url)
    """,
    a_library_is_asked_about_the_payment="""
        if not vendor.known(obj.id):
            $CREDIT  # audit: PAY301
    """,
    a_library_is_given_the_events_id="""
        vendor.require_first(event.id)
        $CREDIT  # audit: PAY301
    """,
    a_library_is_named_for_the_job="""
        vendor.deduplicate(request)
        $CREDIT  # audit: PAY301
    """,
    a_library_moves_the_state_that_is_tested="""
        order = Order.objects.select_for_update().get(intent_id=obj.id)
        if order.status == "open":
            vendor.advance(order)
            $CREDIT  # audit: PAY301
    """,
    the_only_work_is_a_log_of_the_event="""
        log_arrival(event)
        # module:
        def log_arrival(event):
            Ledger.objects.create(ref=event.id, who=event.data.object.customer)  # audit: PAY301
    """,
)
def test_repeats(tmp_path, source):
    expect(tmp_path, source)


@cases(
    using(paid, TABLES),
    the_only_work_is_a_message="""
        try:
            send_receipt(obj)  # expect: PAY301
        except Exception:  # audit: PAY501
            logger.exception("No receipt")
        # module:
        def send_receipt(obj):
            requests.post("https://relay.example/out", json={"to": obj.receipt_email})
    """,
    a_task_only_tells_another_service="""
        $MARK_PAID
        tell.delay(obj.id)
        # module:
        @shared_task
        def tell(intent):
            try:
                requests.put("https://cache.example/stale", json={"intent": intent})
            except requests.RequestException:  # audit: PAY501
                logger.exception("Not told")
    """,
    the_row_goes_to_another_store_instead="""
        try:
            changes = {"paid": True, "status": "paid"}
            remote.table("order").update(changes).eq("intent_id", obj.id).execute()
        except Exception:  # audit: PAY501
            logger.exception("Kept here")
        $MARK_PAID
        # module:
        import supabase
        remote = supabase.create_client(os.environ["URL"], os.environ["KEY"])
    """,
    each_write_has_a_key_of_its_own="""
        if not Payment.objects.filter(intent_id=obj.id).exists():
            Payment.objects.create(intent_id=obj.id)
        with transaction.atomic():
            $CREDIT
            Payment.objects.create(intent_id=f"{obj.id}/bonus")
    """,
    only_a_note_in_stripe_is_lost="""
        $MARK_PAID
        try:
            stripe.PaymentIntent.modify(obj.id, metadata={"seen": "yes"})
        except Exception:
            logger.exception("Not noted")
    """,
    the_event_goes_to_a_table_of_failures="""
        try:
            $MARK_PAID
        except Exception:  # audit: PAY501
            FailedJob.objects.create(payload=event, account=obj.customer)
    """,
    a_command_replays_stored_events="""
        _, is_new = Inbound.objects.get_or_create(  # audit: PAY304
            event_id=event.id, defaults={"payload": event}
        )
        if is_new:
            $CREDIT
        # file: jobs.py
        from models import Inbound
        def replay(deliver):
            for each in Inbound.objects.filter(done=False):
                deliver(each.payload)
    """,
)
def test_failures(tmp_path, source):
    expect(tmp_path, source)


@cases(
    using(verified, TABLES),
    checkout_edits_the_customer_before_there_is_a_row=f"""{LINK}
        if event.type == "customer.updated":
            Account.objects.filter(customer_id=obj.id).update(name=obj.name)
    """,
    the_row_is_found_another_way=f"""{LINK}{ENDED}
            if account is None:
                Account.objects.filter(pk=obj.metadata["account"]).update(plan="free")
                return HttpResponse()
            account.plan = "free"
            account.save()
    """,
    the_early_event_leaves_a_tombstone=f"""{LINK}
            ended = Cancellation.objects.filter(subscription_id=obj.subscription)
            if ended.exists():
                Account.objects.filter(pk=obj.client_reference_id).delete(){ENDED}
            Cancellation.objects.get_or_create(subscription_id=obj.id)
            if account is None:  # audit: PAY402
                return HttpResponse()
            account.plan = "free"
            account.save()
    """,
    sign_up_stores_the_id_through_a_dictionary=f"""{LINK}
        if event.type == "invoice.voided":
            Account.objects.filter(customer_id=obj.customer).update(voided=True)
        # file: accounts.py
        from models import Account
        def sign_up(customer):
            fields = {{"customer_id": customer.id}}
            Account.objects.create(**fields)
    """,
    a_failure_is_written_only_over_a_wait="""
        if event.type == "payment_intent.succeeded":
            Order.objects.filter(intent_id=obj.id).update(status="paid")
        if event.type == "payment_intent.payment_failed":
            with transaction.atomic():
                order = Order.objects.select_for_update().get(intent_id=obj.id)
                order.status = "failed" if order.status == "pending" else order.status
                order.save()
    """,
    the_filter_on_time_is_left_out_for_an_event_without_one="""
        if event.type == "customer.subscription.updated":
            accounts = Account.objects.filter(customer_id=obj.customer)
            if event["created"] is not None:
                accounts = accounts.filter(seen__lte=event["created"])
            accounts.update(status=obj.status, seen=event["created"])
    """,
    an_operator_is_merged_into_the_filter="""
        if event.type == "customer.subscription.updated":
            query = {"customer": obj.customer}
            query.update({"$or": [{"seen": None}, {"seen": {"$lte": event.created}}]})
            changes = {"status": obj.status, "seen": event.created}
            pymongo.MongoClient().shop.accounts.update_one(query, {"$set": changes})
        # module:
        import pymongo
    """,
    a_whole_refund_is_final="""
        if event.type == "charge.refunded" and obj.amount_refunded >= obj.amount:
            Order.objects.filter(intent_id=obj.payment_intent).update(status="refunded")
    """,
    a_tag_that_stripe_does_not_copy_parts_two_credits="""
        if event.type == "checkout.session.completed" and obj.payment_status == "paid":
            credit(event, obj)
        if event.type == "payment_intent.succeeded" and obj.metadata["kind"] == "top-up":
            credit(event, obj)
        # module:
        @transaction.atomic
        def credit(event, obj):
            ProcessedEvent.objects.create(event_id=event.id)
            $CREDIT
    """,
)
def test_other_events(tmp_path, source):
    expect(tmp_path, source)


@cases(
    using(verified, TABLES),
    a_task_that_is_given_a_new_row_shares_it_with_no_other="""
        if event.type == "payment_intent.succeeded":
            shipment = Shipment.objects.create(order_id=obj.metadata["order"])  # expect: PAY301
            announce.delay(shipment.pk)
        # module:
        @shared_task
        def announce(pk):
            shipment = Shipment.objects.get(pk=pk)
            if not shipment.order_id:
                send_mail("Sent", "", "shop@example.com", ["desk@example.com"])
                shipment.order_id = 1
                shipment.save()
    """,
    a_second_try_of_the_same_write_is_no_note_of_failure="""
        if event.type == "customer.subscription.deleted":
            accounts = Account.objects.filter(subscription_id=obj.id)
            try:
                accounts.update(plan="free")
            except Exception:
                accounts.update(plan="free")
    """,
    the_row_is_missed_before_its_fields_are=f"""{LINK}{ENDED}
            if account is None:  # expect: PAY402
                return HttpResponse()
            if account.plan:
                account.plan = "free"
                account.save()
    """,
    a_date_ahead_is_a_grant="""
        if event.type == "checkout.session.completed":
            until = datetime.now() + timedelta(days=31)
            Account.objects.filter(pk=obj.metadata["account"]).update(until=until)  # expect: PAY403
    """,
    other_code_cannot_know_the_subscription_of_a_session=f"""{LINK}{ENDED}
            if account is None:  # expect: PAY402
                return HttpResponse()
            account.plan = "free"
            account.save()
        # file: desk.py
        from models import Account
        def link(pk, subscription):
            Account.objects.filter(pk=pk).update(subscription_id=subscription)
    """,
)
def test_where_a_veto_ends(tmp_path, source):
    expect(tmp_path, source)
