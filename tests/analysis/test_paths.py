"""Paths that must stay apart, or must not exist, for a verdict to be right."""

from analysis.programs import cases, module, on, paid, view
from harness import expect

completed = on("checkout.session.completed")
failed = on("payment_intent.payment_failed")


@cases(
    view,
    missing_settings_are_collected="""
        secret = os.getenv("SIGNING_SECRET", "")
        missing = []
        if not os.getenv("API_KEY"):
            missing.append("API_KEY")
        if not secret:
            missing.append("SIGNING_SECRET")
        if missing:
            raise RuntimeError(missing)
        stripe.Webhook.construct_event(request.body, request.headers["Stripe-Signature"], secret)
    """,
    missing_settings_are_only_logged="""
        secret = os.getenv("SIGNING_SECRET", "")  # audit: PAY103
        missing = []
        if not secret:
            missing.append("SIGNING_SECRET")
        logger.warning(missing)
        stripe.Webhook.construct_event(request.body, request.headers["Stripe-Signature"], secret)
    """,
    mail_about_a_bad_signature="""
        try:
            $VERIFY
        except stripe.SignatureVerificationError:
            send_mail("Bad signature", "", None, ["ops@shop.example"])
            return HttpResponse(status=400)
    """,
    a_replay_that_changes_nothing="""
        header = request.headers["Stripe-Signature"]
        stripe.Webhook.construct_event(request.body, header, SECRET, None)  # audit: PAY105
    """,
    failed_look_up_before_the_check="""
        try:
            enabled = Account.objects.filter(plan="webhooks").exists()
        except Exception:
            return HttpResponse()
        obj = $VERIFY.data.object
        $MARK_PAID
    """,
)
def test_before_the_event(tmp_path, source):
    expect(tmp_path, source)


@cases(
    paid,
    adding_to_a_row_or_making_it_is_no_check_for_duplicates="""
        if Shipment.objects.filter(order_id=obj.customer).exists():
            $CREDIT  # expect: PAY301
        else:
            Shipment.objects.create(order_id=obj.customer)
    """,
    a_message_from_a_branch_that_marks_nothing_is_no_race="""
        order = Order.objects.filter(intent_id=obj.id).first()
        if order.paid:
            return HttpResponse()
        if obj.amount > 100_000:
            send_mail("Check this order", "", None, ["ops@shop.example"])  # audit: PAY301
            return HttpResponse()
        $MARK_PAID
    """,
    a_failure_that_is_suppressed="""
        with contextlib.suppress(Exception):  # expect: PAY501
            $MARK_PAID
        # module:
        import contextlib
    """,
    an_entry_that_only_this_process_holds="""
        if obj.customer in WAITING:  # audit: PAY302
            $CREDIT
            WAITING.pop(obj.customer)
        # module:
        WAITING = {}
    """,
    a_list_in_a_file_that_is_kept_free_of_repeats="""
        with open("members.json", "r+") as file:
            members = json.load(file)
            if obj.receipt_email not in members:
                members.append(obj.receipt_email)
                json.dump(members, file)
    """,
    a_list_in_a_file_that_grows="""
        with open("members.json", "r+") as file:
            members = json.load(file)
            members.append(obj.receipt_email)  # expect: PAY301
            json.dump(members, file)
    """,
    a_message_after_a_refund_that_cannot_succeed_twice="""
        stripe.Refund.create(payment_intent=obj.id)  # expect: PAY201
        send_mail("Refunded", "", None, [obj.receipt_email])
    """,
    a_message_after_a_refund_that_a_key_replays="""
        stripe.Refund.create(payment_intent=obj.id, idempotency_key=f"refund-{obj.id}")
        send_mail("Refunded", "", None, [obj.receipt_email])  # expect: PAY301
    """,
    every_event_has_an_id="""
        with transaction.atomic():
            if event.id and SeenEvent.objects.filter(event_id=event.id).exists():  # expect: PAY302
                return HttpResponse()
            $CREDIT
            SeenEvent.objects.create(event_id=event.id)
    """,
    a_caught_collision_still_undoes_the_transaction="""
        with transaction.atomic():
            $CREDIT
            try:
                Payment.objects.create(intent_id=obj.id)
            except IntegrityError:
                pass
    """,
    a_bound_on_the_counter_is_no_guard="""
        stock = Wallet.objects.filter(customer_id=obj.customer, balance__gte=1)
        stock.update(balance=F("balance") - 1)  # expect: PAY301
    """,
    a_guard_inside_a_test_for_the_id="""
        if obj.latest_charge:
            if SeenEvent.objects.filter(event_id=obj.latest_charge).exists():  # expect: PAY302
                return HttpResponse()
        with transaction.atomic():
            SeenEvent.objects.create(event_id=obj.latest_charge)
            $CREDIT
    """,
    a_limit_on_the_counter_is_no_guard="""
        wallet = Wallet.objects.get(customer_id=obj.customer)
        if wallet.balance < obj.amount:
            wallet.balance += 1  # expect: PAY301
            wallet.save()
    """,
    any_failure_is_taken_for_a_duplicate="""
        with transaction.atomic():
            try:
                Payment.objects.create(intent_id=obj.id)
            except Exception:  # expect: PAY501
                return HttpResponse()
            $CREDIT
    """,
    a_claim_in_a_hash_is_released="""
        if not seen.hsetnx("events", event.id, 1):
            return HttpResponse()
        try:
            $CREDIT
        except Exception:
            seen.hdel("events", event.id)
            raise
        # module:
        import redis
        seen = redis.Redis()
    """,
    a_dynamodb_transaction="""
        claim = {"Item": {"id": {"S": event.id}}, "ConditionExpression": "attribute_not_exists(id)"}
        credit = {"TableName": "coins", "Key": {"id": obj.customer}, "UpdateExpression": "ADD n :n"}
        writes = [{"Put": {"TableName": "events", **claim}}, {"Update": credit}]
        db.transact_write_items(TransactItems=writes)
        send_mail("Thanks", "", None, [obj.receipt_email])
        # module:
        import boto3
        db = boto3.client("dynamodb")
    """,
    a_dynamodb_transaction_with_no_claim="""
        credit = {"TableName": "coins", "Key": {"id": obj.customer}, "UpdateExpression": "ADD n :n"}
        db.transact_write_items(TransactItems=[{"Update": credit}])  # expect: PAY301
        # module:
        import boto3
        db = boto3.client("dynamodb")
    """,
    a_status_given_by_position="""
        try:
            $MARK_PAID
        except Exception:
            return HttpResponse("", None, 500)
    """,
    a_thread_that_is_waited_for="""
        worker = threading.Thread(target=settle, args=[obj])
        worker.start()
        worker.join()
        # module:
        def settle(obj):
            $MARK_PAID
    """,
    a_flag_that_is_set_at_start_up="""
        if flags.LIVE:
            $CREDIT  # expect: PAY301
        # module:
        import flags
        def start():
            flags.LIVE = True
        # file: flags.py
        LIVE = False
    """,
    payment_history_is_no_log="""
        PaymentHistory.objects.create(intent_id=obj.id, amount=obj.amount)  # expect: PAY301
        # module:
        from django.db import models
        class PaymentHistory(models.Model):
            intent_id = models.CharField()
    """,
    a_class_that_is_given_its_own_kind="""
        walk(event.data.object.metadata, load_tree())
        # module:
        from forest import load_tree
        class Node:
            def __init__(self, parent: "Node"):
                self.depth = parent.depth + 1
        def walk(data, node: Node):
            return node.depth
    """,
)
def test_a_payment(tmp_path, source):
    expect(tmp_path, source)


@cases(
    failed,
    the_guard_protects_paid_orders="""
        order = Order.objects.get(intent_id=obj.id)
        if order.status != "paid":
            order.status = "failed"
            order.save()
    """,
    the_word_is_chosen_after_asking_stripe="""
        fresh = stripe.PaymentIntent.retrieve(obj.id)
        word = "open"
        if fresh.status == "succeeded":
            word = "paid"
        Order.objects.filter(intent_id=obj.id).update(status=word)
    """,
    the_guard_protects_only_other_orders="""
        order = Order.objects.get(intent_id=obj.id)
        if order.status not in ("cancelled", "refunded"):
            order.status = "failed"  # expect: PAY401
            order.save()
    """,
)
def test_a_failure(tmp_path, source):
    expect(tmp_path, source)


@cases(
    completed,
    either_status_will_do="""
        status = obj.payment_status
        if status == "paid" or status == "no_payment_required":  # expect: PAY404
            $MARK_PAID
    """,
    a_state_in_another_language="""
        order = Order.objects.get(intent_id=obj.payment_intent)
        if order.stato != "pagato":
            order.stato = "pagato"  # expect: PAY403
            order.save()
    """,
    the_status_is_only_stored="""
        account = Account.objects.filter(customer_id=obj.customer)
        account.update(last_status=obj.payment_status, plan=obj.metadata.plan)  # expect: PAY403
    """,
)
def test_a_session(tmp_path, source):
    expect(tmp_path, source)


@cases(
    module,
    an_insert_on_one_path_guards_only_that_path="""
        from fastapi import FastAPI, Request
        from ledger import Purse, Session
        app = FastAPI()

        @app.post("/stripe")
        async def receive(request: Request):
            signature = request.headers["Stripe-Signature"]
            event = stripe.Webhook.construct_event(await request.body(), signature, SECRET)
            db = Session()
            purse = db.query(Purse).filter_by(owner=event.data.object.customer).first()
            if purse is None:
                db.add(Purse(owner=event.data.object.customer, coins=5))
            else:
                purse.coins += 5  # expect: PAY301
            db.commit()
        # file: ledger.py
        from sqlalchemy import Column, Integer, String
        from sqlalchemy.orm import declarative_base, sessionmaker
        Session = sessionmaker()
        class Purse(declarative_base()):
            __tablename__ = "purses"
            owner = Column(String, primary_key=True)
            coins = Column(Integer)
    """,
    an_error_status_is_not_merged_with_a_success="""
        # file: server.py
        import os, stripe
        from aiohttp import web
        from models import Order

        async def receive(request):
            signature = request.headers["Stripe-Signature"]
            event = stripe.Webhook.construct_event(await request.read(), signature, os.environ["S"])
            try:
                Order.objects.get(intent_id=event.data.object.id).delete()
            except ConnectionError:
                logger.warning("slow")
            except Exception:
                return web.json_response({}, status=500)
            return web.json_response({})
    """,
    a_router_inside_a_lambda="""
        # file: index.py
        import json
        from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
        from models import Order
        app = APIGatewayHttpResolver()

        @app.post("/stripe")
        def receive():
            event = json.loads(app.current_event.body)  # expect: PAY101
            if event["type"] == "payment_intent.succeeded":
                Order.objects.filter(intent_id=event["data"]["object"]["id"]).update(paid=True)
    """,
    a_view_under_many_decorators="""
        from access import allow
        @allow("a")
        @allow("b")
        @allow("c")
        @allow("d")
        def give_back(request):
            stripe.Refund.create(charge="ch_1", amount=5)  # expect: PAY201
        # file: access.py
        def allow(role):
            def decorate(view):
                def wrapper(request):
                    return view(request)
                return wrapper
            return decorate
    """,
    a_session_that_is_not_stripes="""
        # file: lessons.py
        from flask import Flask, request
        from models import Order
        app = Flask(__name__)
        @app.post("/complete")
        def complete():
            Order.objects.filter(pk=request.args["session_id"]).update(status="completed")
    """,
    a_session_that_pays_for_something="""
        # file: orders.py
        from flask import Flask, request
        from models import Order
        app = Flask(__name__)
        @app.post("/complete")
        def complete():
            Order.objects.filter(pk=request.args["session_id"]).update(paid=True)  # expect: PAY601
    """,
    a_return_page_in_another_language="""
        from flask import Flask, url_for
        app = Flask(__name__)
        def comprar():
            stripe.checkout.Session.create(success_url=url_for("compra_exito"))
        @app.get("/exito")
        def compra_exito():
            Account.objects.filter(pk=1).update(plan="pro")  # expect: PAY601
    """,
    a_helper_that_takes_the_request="""
        def start(request, amount):
            stripe.PaymentIntent.create(amount=amount, currency="eur")
    """,
    a_refund_through_djstripe="""
        from djstripe.models import Charge
        def give_back(charge: Charge):
            charge.refund(amount=5)  # expect: PAY201
    """,
    an_incomplete_subscription_charges_nothing="""
        def subscribe(customer):
            stripe.Subscription.create(  # audit: PAY201
                customer=customer, payment_behavior="default_incomplete"
            )
    """,
    a_retry_finds_the_first_subscription="""
        def subscribe(customer):
            if stripe.Subscription.list(customer=customer, limit=1).data:
                return
            stripe.Subscription.create(customer=customer)  # audit: PAY201
    """,
    an_order_that_fails_whether_or_not_the_refund_does="""
        def out_of_stock(order_id, intent_id):
            try:
                stripe.Refund.create(payment_intent=intent_id, idempotency_key=f"r-{order_id}")
            except Exception:
                logger.exception("refund")
            Order.objects.filter(pk=order_id).update(status="failed")
    """,
    a_payment_that_buys_nothing="""
        from flask import Flask, request
        app = Flask(__name__)
        @app.post("/pay")
        def pay():
            stripe.PaymentIntent.create(amount=request.json["amount"])  # audit: PAY602
    """,
    an_account_that_may_be_on_an_older_version="""
        @csrf_exempt
        def webhook(request):
            event = $VERIFY
            if event.type == "invoice.paid":
                key = event.data.object.subscription  # audit: PAY702
                stripe.Subscription.retrieve(key, stripe_version="2020-08-27")
        # file: requirements.txt
        stripe==13.0.0
    """,
    an_item_on_a_new_draft="""
        def bill(customer):
            invoice = stripe.Invoice.create(customer=customer)
            stripe.InvoiceItem.create(invoice=invoice.id, amount=500)  # audit: PAY201
    """,
    a_sweep_of_the_balance="""
        def sweep():
            cents = stripe.Balance.retrieve().available[0].amount
            stripe.Payout.create(amount=cents, currency="eur")  # audit: PAY201
    """,
    a_total_over_one_page="""
        def refunded():
            return sum(each.amount for each in stripe.Refund.list().data)  # expect: PAY603
    """,
)
def test_whole_programs(tmp_path, source):
    expect(tmp_path, source)
