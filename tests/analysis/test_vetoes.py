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
            if ended.exists():  # audit: PAY402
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
