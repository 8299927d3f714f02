"""Verdicts that only a run of two deliveries can give, each beside its nearest opposite."""

import pytest
from analysis.programs import cases, on, paid, using, verified
from harness import expect, split_files

from cli.support import write
from stripelint.declarations import Declarations
from stripelint.delivery import late_events
from stripelint.engine.analysis import analyse
from stripelint.project import Project

BOTH_EVENTS = """
def fulfil(event, order_id):
    with transaction.atomic():
        if ProcessedEvent.objects.get_or_create(event_id=event.id)[1]:
            ship(order_id)
"""


def for_both_events(case):
    return using(verified, BOTH_EVENTS)(
        """
        if event.type == "payment_intent.succeeded":
            fulfil(event, obj.metadata["order"])
        if event.type == "charge.succeeded":
            fulfil(event, obj.metadata["order"])
        # module:
        """.rstrip(" ")
        + case
    )


@cases(
    for_both_events,
    a_claim_on_the_event_does_not_keep_two_events_apart="""
        def ship(order_id):
            order = Order.objects.get(pk=order_id)
            if not order.paid:  # expect: PAY302
                order.paid = True
                order.save()
                Shipment.objects.create(order_id=order_id)
    """,
    a_lock_on_the_order_does="""
        def ship(order_id):
            order = Order.objects.select_for_update().get(pk=order_id)
            if not order.paid:
                order.paid = True
                order.save()
                Shipment.objects.create(order_id=order_id)
    """,
)
def test_two_events_of_one_payment_race(tmp_path, source):
    expect(tmp_path, source)


@cases(
    paid,
    the_guard_lets_by_a_state_that_the_handler_leaves="""
        with transaction.atomic():
            order = Order.objects.select_for_update().get(intent_id=obj.id)
            if order.status != "refunded":
                $CREDIT  # expect: PAY301
                if obj.metadata["late"]:
                    order.status = "refunded"
                else:
                    order.status = "confirmed"
                order.save()
    """,
    it_admits_only_the_state_before="""
        with transaction.atomic():
            order = Order.objects.select_for_update().get(intent_id=obj.id)
            if order.status == "pending":
                $CREDIT
                if obj.metadata["late"]:
                    order.status = "refunded"
                else:
                    order.status = "confirmed"
                order.save()
    """,
    a_row_that_was_used_stays_locked="""
        with transaction.atomic():
            order = Order.objects.select_for_update().filter(intent_id=obj.id).first()
            if not Shipment.objects.filter(order_id=order.id).exists():
                Shipment.objects.create(order_id=order.id)
            if not order:
                logger.warning("no order")
                Account.objects.filter(pk=1).update(plan="none")
    """,
    an_update_that_changed_no_row_is_no_work="""
        with transaction.atomic():
            ProcessedEvent.objects.create(event_id=event.id)
            if not $CREDIT:
                ProcessedEvent.objects.filter(event_id=event.id).delete()
    """,
)
def test_a_second_delivery(tmp_path, source):
    expect(tmp_path, source)


STREAM = """
import json, os, psycopg, redis, stripe
from flask import Flask, request
app, broker = Flask(__name__), redis.Redis()

@app.post("/stripe")
def receive():
    header = request.headers["Stripe-Signature"]
    stripe.Webhook.construct_event(request.data, header, os.environ["SECRET"])
    broker.xadd("events", {"body": request.data})
    return ""

def consume():
    for _, entries in broker.xreadgroup("shop", "one", {"events": ">"}):
        for entry, fields in entries:
            event = json.loads(fields["body"])
            if event["type"] == "payment_intent.succeeded":
                with psycopg.connect() as db:
                    who = event["data"]["object"]["customer"]
                    db.execute("UPDATE w SET n = n + 1 WHERE id = %s", [who])  # expect: PAY301
            broker.xack("events", "shop", entry)
"""


def test_acknowledging_one_message_does_not_stop_the_next(tmp_path):
    expect(tmp_path, STREAM)


@cases(
    on("charge.refunded"),
    the_running_total_is_overwritten="""
        orders = Order.objects.filter(pk=obj.metadata["order"])
        orders.update(back=obj.amount_refunded)  # expect: PAY401
    """,
    it_only_grows="""
        order = Order.objects.get(pk=obj.metadata["order"])
        order.back = max(order.back, obj.amount_refunded)
        order.save()
    """,
    a_smaller_total_is_refused="""
        orders = Order.objects.filter(pk=obj.metadata["order"], back__lt=obj.amount_refunded)
        orders.update(back=obj.amount_refunded)
    """,
)
def test_a_late_partial_refund(tmp_path, source):
    expect(tmp_path, source)


def after_the_payment(case):
    return verified(
        """
        if event.type == "payment_intent.succeeded":
            Payment.objects.get_or_create(intent_id=obj.id)
        if event.type == "charge.dispute.created":
        """.rstrip(" ")
        + case
    )


@cases(
    after_the_payment,
    nothing_asks_whether_a_row_matched="""
            payments = Payment.objects.filter(intent_id=obj.payment_intent)
            payments.update(refunded=True)  # expect: PAY402
    """,
    no_match_fails_the_delivery="""
            if not Payment.objects.filter(intent_id=obj.payment_intent).update(refunded=True):
                raise Payment.DoesNotExist
    """,
    the_row_is_made_if_need_be="""
            Payment.objects.update_or_create(intent_id=obj.payment_intent, defaults={"back": 1})
    """,
)
def test_an_early_update(tmp_path, source):
    expect(tmp_path, source)


@cases(
    on("customer.subscription.deleted"),
    by_customer="""
        Account.objects.filter(customer_id=obj.customer).update(gone=True)  # expect: PAY405
    """,
    by_subscription="""
        Account.objects.filter(subscription_id=obj.id).update(gone=True)
    """,
)
def test_a_flag_of_any_name_is_a_downgrade(tmp_path, source):
    expect(tmp_path, source)


@cases(
    paid,
    logged="""
        settle.delay(obj)
        # module:
        @shared_task(autoretry_for=(Exception,))
        def settle(obj):
            try:
                $MARK_PAID
            except Exception:  # expect: PAY501
                logger.exception("could not settle")
    """,
    raised_again="""
        settle.delay(obj)
        # module:
        @shared_task(autoretry_for=(Exception,))
        def settle(obj):
            try:
                $MARK_PAID
            except Exception:
                logger.exception("could not settle")
                raise
    """,
    retried="""
        settle.delay(obj)
        # module:
        @shared_task(bind=True)
        def settle(self, obj):
            try:
                $MARK_PAID
            except Exception as error:
                self.retry(exc=error)
    """,
)
def test_a_failure_in_a_task(tmp_path, source):
    expect(tmp_path, source)


@cases(
    on("payment_intent.canceled"),
    a_note="""
        try:
            Order.objects.filter(intent_id=obj.id).update(status="cancelled")
        except Exception:  # audit: PAY501
            pass
    """,
    a_release_of_what_was_reserved="""
        try:
            with transaction.atomic():
                ProcessedEvent.objects.create(event_id=event.id)
                $CREDIT
        except Exception:  # expect: PAY501
            pass
    """,
)
def test_what_is_lost_when_nothing_was_paid(tmp_path, source):
    expect(tmp_path, source)


@cases(
    on("customer.subscription.updated"),
    the_fetch_is_only_a_fallback="""
        current = stripe.Subscription.retrieve(obj.id)
        status = obj.status or current.status
        Account.objects.filter(subscription_id=obj.id).update(status=status)  # expect: PAY401
    """,
    the_snapshot_is_only_a_fallback="""
        current = stripe.Subscription.retrieve(obj.id)
        status = current.status or obj.status
        Account.objects.filter(subscription_id=obj.id).update(status=status)
    """,
)
def test_a_snapshot_beside_a_fetch(tmp_path, source):
    expect(tmp_path, source)


def test_a_deleted_subscription_takes_no_branch_for_a_live_one(tmp_path):
    source = """
        current = stripe.Subscription.retrieve(obj.id)
        if current.status != "canceled":
            Account.objects.filter(customer_id=obj.customer).update(plan="pro")
    """
    expect(tmp_path, on("customer.subscription.deleted")(source))


def test_a_worker_that_marks_its_row_before_the_work(tmp_path):
    source = """
        Letter.objects.get_or_create(ref=event.id, defaults={"body": event.to_dict()})
        deliver.delay(event.id)
        # module:
        from django.db import models

        class Letter(models.Model):
            ref = models.CharField(unique=True)

        @shared_task
        def deliver(ref):
            letter = Letter.objects.filter(ref=ref, read_at=None).first()
            if letter:
                letter.read_at = datetime.now()  # expect: PAY304
                letter.save()
                obj = letter.body["data"]["object"]
                $MARK_PAID
    """
    expect(tmp_path, paid(source))


def test_a_clause_for_duplicates_is_told_to_narrow(tmp_path):
    source = """
        with transaction.atomic():
            try:
                ProcessedEvent.objects.create(event_id=event.id)
            except Exception:  # expect: PAY501
                return HttpResponse()
            $CREDIT
    """
    (finding,) = expect(tmp_path, paid(source)).findings

    assert finding.fix.startswith("Catch only the error for a duplicate key")


def test_a_swallowed_failure_names_the_work_that_is_lost(tmp_path):
    source = """
        try:
            order = Order.objects.get(intent_id=obj.id)
            order.paid = True
            order.save()
        except Exception:  # expect: PAY501
            pass
    """
    (finding,) = expect(tmp_path, paid(source)).findings

    assert finding.message.endswith("never writes `Order.paid`.")


CLAIMED_BY_SQL = """
import os, psycopg, stripe
from flask import Flask, request
app = Flask(__name__)

@app.post("/stripe")
def receive():
    header = request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(request.data, header, os.environ["SECRET"])
    if event.type == "payment_intent.succeeded":
        with psycopg.connect() as db:
            grant(db, event.data.object.id)
    return ""

def credit(db):
    db.execute("UPDATE purses SET coins = coins + 1 WHERE id = 1")%s

def grant(db, intent):
%s
# file: schema.sql
CREATE TABLE sales (intent text PRIMARY KEY, done_at timestamp);
"""
CLAIM = """
    made = db.execute("INSERT INTO sales VALUES (%s) ON CONFLICT DO NOTHING RETURNING 1", [intent])
"""
STAMP = """
    sale = db.execute("SELECT done_at FROM sales WHERE intent = %s LOCK", [intent]).fetchone()
    if sale[0] is None:MARK
        db.execute("UPDATE sales SET done_at = now() WHERE intent = %s", [intent])
        credit(db)
"""


@cases(
    lambda case: CLAIMED_BY_SQL % case,
    the_cursor_is_tested=("  # expect: PAY301", CLAIM + "    if made is not None: credit(db)"),
    its_row_is_tested=("", CLAIM + "    if made.fetchone() is not None: credit(db)"),
    the_time_is_the_mark=("", STAMP.replace("LOCK", "FOR UPDATE").replace("MARK", "")),
    without_a_lock=("", STAMP.replace("LOCK", "").replace("MARK", "  # expect: PAY302")),
)
def test_what_the_database_gives_back(tmp_path, source):
    expect(tmp_path, source)


@pytest.mark.parametrize(("limit", "mark"), [(400, ""), (600, "  # expect: PAY304")])
def test_a_rollback_that_depends_on_the_response(tmp_path, limit, mark):
    source = f"""
        with transaction.atomic():
            ProcessedEvent.objects.create(event_id=event.id){mark}
            response = settle(obj)
            transaction.set_rollback(response.status_code >= {limit})
            return response
        # module:
        def settle(obj):
            if not Order.objects.filter(intent_id=obj.id).exists():
                return HttpResponse(status=500)
            $CREDIT
            return HttpResponse()
    """
    expect(tmp_path, paid(source))


def test_a_rollback_that_depends_on_the_outcome(tmp_path):
    source = """
        with transaction.atomic():
            ProcessedEvent.objects.create(event_id=event.id)
            status = settle(obj)
            transaction.set_rollback(status != 200)
            return HttpResponse(status=status)
        # module:
        def settle(obj):
            if not Order.objects.filter(intent_id=obj.id).exists():
                return 500
            $CREDIT
            return 200
    """
    expect(tmp_path, paid(source))


def test_the_row_of_one_event_orders_no_other(tmp_path):
    source = """
        if event.type in ("invoice.paid", "invoice.payment_failed"):
            kept = {"body": event.to_dict()}
            letter, _ = Letter.objects.get_or_create(ref=event.id, defaults=kept)
            deliver.delay(letter.pk)
        # module:
        from django.db import models

        class Letter(models.Model):
            ref = models.CharField(unique=True)

        @shared_task
        @transaction.atomic
        def deliver(pk):
            letter = Letter.objects.select_for_update().get(pk=pk)
            if letter.read_at is None:
                letter.read_at = datetime.now()
                letter.save()
                invoice = letter.body["data"]["object"]
                accounts = Account.objects.filter(customer_id=invoice["customer"])
                if letter.body["type"] == "invoice.paid":
                    accounts.update(status="active")
                else:
                    accounts.update(status="past_due")  # expect: PAY401
    """
    expect(tmp_path, verified(source))


@cases(
    on("customer.subscription.deleted"),
    its_own_row_is_only_written="""
        Order.objects.filter(intent_id=obj.id).update(status="ended")
        Account.objects.filter(customer_id=obj.customer).update(plan="free")  # expect: PAY405
    """,
    the_other_rows_are_asked="""
        Order.objects.filter(intent_id=obj.id).update(status="ended")
        if not Order.objects.filter(owner=obj.customer, status="live").exists():
            Account.objects.filter(customer_id=obj.customer).update(plan="free")
    """,
)
def test_a_downgrade_beside_a_row_for_each_subscription(tmp_path, source):
    expect(tmp_path, source)


def test_a_claim_without_column_names_orders_no_other_event(tmp_path):
    source = """
        db = sqlite3.connect("shop.db")
        with db:
            if db.execute("SELECT 1 FROM seen WHERE ref = ?", [event.id]).fetchone():
                return HttpResponse()
            db.execute("INSERT INTO seen VALUES (?)", [event.id])
            if event.type == "payment_intent.succeeded":
                db.execute("UPDATE t SET status = 'paid' WHERE i = ?", [obj.id])
            if event.type == "payment_intent.payment_failed":
                db.execute("UPDATE t SET status = 'failed' WHERE i = ?", [obj.id])  # expect: PAY401
        # module:
        import sqlite3
    """
    expect(tmp_path, verified(source))


@cases(
    verified,
    by_type_and_object="""
        with transaction.atomic():
            ProcessedEvent.objects.create(event_id=f"{event.type}:{obj.id}")
            orders = Order.objects.filter(intent_id=obj.id)
            if event.type == "payment_intent.succeeded":
                orders.update(status="paid")
            if event.type == "payment_intent.payment_failed":
                orders.update(status="failed")  # expect: PAY401
    """,
    by_an_id_that_each_event_has_its_own_of="""
        if event.type == "payment_intent.succeeded":
            grant(obj)
        if event.type == "charge.succeeded":
            grant(obj)
        # module:
        @transaction.atomic
        def grant(obj):
            if Payment.objects.get_or_create(intent_id=obj.id)[1]:
                $CREDIT  # expect: PAY305
    """,
)
def test_a_claim_that_two_events_do_not_share(tmp_path, source):
    expect(tmp_path, source)


VERSIONED = """
import boto3
table = boto3.resource("dynamodb").Table("plans")
def save(plan):
    seen = table.get_item(Key={"pk": plan.id})["Item"]["serial"]
    table.put_item(%s
        Item={"pk": plan.id, "status": %s.status, "serial": seen + 1},
        ConditionExpression="attribute_not_exists(pk) OR serial = :seen",
        ExpressionAttributeValues={":seen": seen},
    )
"""


@cases(
    lambda case: using(on("customer.subscription.updated"), VERSIONED % case)("save(obj)"),
    of_the_snapshot=("  # expect: PAY401", "plan"),
    of_a_fetch=("", "stripe.Subscription.retrieve(plan.id)"),
)
def test_a_version_stops_no_late_event(tmp_path, source):
    expect(tmp_path, source)


def test_a_crash_in_one_schedule_costs_no_other_finding(tmp_path, monkeypatch):
    def crash(*_):
        raise ZeroDivisionError

    monkeypatch.delenv("STRIPELINT_DEBUG", raising=False)
    monkeypatch.setattr(late_events, "candidates", crash)
    write(tmp_path, split_files(paid("$CREDIT")))
    analysis = analyse(Project(tmp_path), Declarations(), cache=None)

    assert [each.code for each in analysis.findings] == ["PAY301"]
    assert analysis.errors
