"""Early and late events that do no harm, beside the like ones that do."""

from analysis.programs import cases, on, using, verified
from harness import expect

SINGLE_TABLE = """
import boto3
table = boto3.resource("dynamodb").Table("shop")
def set_status(key, status):
    table.update_item(
        Key={"PK": key},
        UpdateExpression="SET #s = :s",
        ExpressionAttributeNames={"#s": "status"},
        ExpressionAttributeValues={":s": status},
    )
"""


def after_checkout(case):
    """The case stands beside a branch that makes rows findable by Stripe's ids."""
    return verified(
        """
        if event.type == "checkout.session.completed":
            Order.objects.filter(pk=obj.client_reference_id).update(intent_id=obj.payment_intent)
            Account.objects.filter(pk=1).update(customer_id=obj.customer)
        """.rstrip(" ")
        + case
    )


@cases(
    after_checkout,
    a_refund_can_overtake_the_payment="""
        if event.type == "charge.refunded":
            order = Order.objects.filter(intent_id=obj.payment_intent).first()
            if order:  # expect: PAY402
                order.delete()
    """,
    a_failed_attempt_belongs_before_the_payment="""
        if event.type == "payment_intent.payment_failed":
            order = Order.objects.filter(intent_id=obj.id).first()
            if order:
                order.delete()
    """,
    the_first_invoice_can_overtake_the_session="""
        if event.type == "invoice.paid":
            account = Account.objects.filter(customer_id=obj.customer).first()
            if account:  # expect: PAY402
                account.plan = "pro"
                account.save()
    """,
    the_return_page_is_no_sooner_than_the_event="""
        if event.type == "charge.refunded":
            order = Order.objects.filter(intent_id=obj.payment_intent).first()
            if order:  # expect: PAY402
                order.delete()
        # module:
        def thanks(request):
            session = stripe.checkout.Session.retrieve(request.GET["session_id"])
            Order.objects.filter(pk=1).update(intent_id=session.payment_intent)
    """,
    the_id_is_stored_before_the_payment="""
        if event.type == "charge.refunded":
            order = Order.objects.filter(intent_id=obj.payment_intent).first()
            if order:
                order.delete()
        # module:
        def start(request):
            intent = stripe.PaymentIntent.create(amount=500, currency="eur")
            Order.objects.filter(pk=1).update(intent_id=intent.id)
    """,
    the_row_is_made_from_a_fresh_copy="""
            fresh = stripe.Subscription.retrieve(obj.subscription)
            Account.objects.filter(pk=1).update(subscription_id=fresh.id, status=fresh.status)
        if event.type == "customer.subscription.deleted":
            account = Account.objects.filter(subscription_id=obj.id).first()
            if account:
                account.delete()
    """,
    the_look_up_only_stands_in_for_missing_metadata="""
        if event.type == "invoice.paid":
            owner = obj.metadata["owner"]
            if not owner:
                account = Account.objects.filter(customer_id=obj.customer).first()
                if not account:
                    return HttpResponse()
                owner = account.pk
            Account.objects.update_or_create(pk=owner, defaults={"customer_id": obj.customer})
    """,
    only_accounts_in_arrears_are_looked_for="""
        if event.type == "invoice.paid":
            account = Account.objects.filter(customer_id=obj.customer, status="past_due").first()
            if account:  # audit: PAY402
                account.status = "active"
                account.save()
    """,
    a_customer_that_checkout_is_still_editing="""
        if event.type == "customer.updated":
            account = Account.objects.filter(customer_id=obj.id).first()
            if account:
                account.delete()
    """,
    a_renewal_cannot="""
        if event.type == "invoice.paid" and obj.billing_reason != "subscription_create":
            account = Account.objects.filter(customer_id=obj.customer).first()
            if account:
                account.plan = "pro"
                account.save()
    """,
)
def test_early_events(tmp_path, source):
    expect(tmp_path, source)


@cases(
    verified,
    creation_undoes_what_another_event_wrote="""
        accounts = Account.objects.filter(subscription_id=obj.id)
        if event.type == "customer.subscription.created":
            accounts.update(status=obj.status)  # expect: PAY401
        elif event.type == "customer.subscription.deleted":
            accounts.update(status="canceled")
    """,
    an_attribute_that_is_no_field_stores_nothing="""
        account = Account.objects.get(subscription_id=obj.id)
        if event.type in ("customer.subscription.updated", "customer.subscription.deleted"):
            account.stripe_status = obj.status
            account.save()
    """,
    a_base_that_is_out_of_sight_may_have_the_field="""
        member = Member.objects.get(subscription_id=obj.id)
        if event.type in ("customer.subscription.updated", "customer.subscription.deleted"):
            member.stripe_status = obj.status  # expect: PAY401
            member.save()
        # module:
        from billing_kit import Billed
        class Member(Billed, models.Model):
            subscription_id = models.CharField()
    """,
    creation_is_the_only_writer_of_its_column="""
        accounts = Account.objects.filter(subscription_id=obj.id)
        if event.type == "customer.subscription.created":
            accounts.update(status=obj.status)
        elif event.type == "customer.subscription.deleted":
            accounts.update(plan="free")
    """,
    a_default_beside_the_fetched_status="""
        if event.type == "invoice.payment_failed":
            status = "past_due"
            if obj.parent:
                status = stripe.Subscription.retrieve(obj.metadata["subscription"]).status
            store(obj.customer, status)
        # module:
        def store(customer_id, status):
            if status in ("active", "past_due"):
                Account.objects.filter(customer_id=customer_id).update(status=status)
    """,
    a_table_of_attempts="""
        if event.type == "charge.succeeded":
            Order.objects.filter(intent_id=obj.id).update(status="paid")
        elif event.type == "payment_intent.payment_failed":
            Order.objects.filter(intent_id=obj.id).update(status="failed")
    """,
    an_attempt_that_is_found_by_calls_that_cannot_be_followed="""
        if event.type == "charge.failed":
            attempt = find(obj.id)
            attempt.status = "failed"
            attempt.save()
        elif event.type == "invoice.payment_failed":
            order = find(obj.metadata["order"])
            order.status = "failed"  # expect: PAY401
            order.save()
        # module:
        def find(key) -> Order:
            return injected.run(injected.base().where(Order.intent_id == key)).single()
    """,
    intents_that_get_one_attempt="""
        if event.type == "payment_intent.payment_failed":
            Order.objects.filter(intent_id=obj.id).update(status="failed")  # audit: PAY401
        # module:
        def charge(order):
            stripe.PaymentIntent.create(confirm=True, off_session=True, idempotency_key=order.key)
    """,
    a_table_of_intents="""
        if event.type == "charge.succeeded":
            Order.objects.filter(intent_id=obj.payment_intent).update(status="paid")
        elif event.type == "payment_intent.payment_failed":
            Order.objects.filter(intent_id=obj.id).update(status="failed")  # expect: PAY401
    """,
    a_branch_for_another_kind_of_object="""
        if event.type == "payment_intent.payment_failed" and obj.object == "invoice":
            Order.objects.filter(intent_id=obj.id).update(status="failed")
    """,
    an_amount_that_is_due_is_no_state="""
        if event.type == "invoice.payment_failed":
            Account.objects.filter(customer_id=obj.customer).update(amount_due=obj.amount_due)
    """,
)
def test_late_events(tmp_path, source):
    expect(tmp_path, source)


@cases(
    using(on("checkout.session.completed"), SINGLE_TABLE),
    an_order_is_fulfilled="""
        set_status(f"ORDER#{obj.id}", "completed")  # expect: PAY403
    """,
    the_sessions_are_made_in_a_broken_file="""
        set_status(f"ORDER#{obj.id}", "completed")  # audit: PAY403
        # file: start.py
        stripe.checkout.Session.create(payment_method_types=["card"]) if  # expect: PAY001
    """,
    a_session_is_only_mirrored="""
        set_status(f"SESSION#{obj.id}", "completed")  # audit: PAY403
    """,
    a_session_is_taken_for_paid="""
        set_status(f"SESSION#{obj.id}", "paid")  # expect: PAY403
    """,
)
def test_unpaid_sessions(tmp_path, source):
    expect(tmp_path, source)


def returned(case):
    """The case is what is done when a payout is paid, beside a branch for its failure."""
    return verified(f"""
    rows = Order.objects.filter(intent_id=obj.id)
    if event.type == "payout.failed":
        rows.update(status="back")
    elif event.type == "payout.paid":
        {case}
    """)


@cases(
    returned,
    overwritten='rows.update(status="there")  # expect: PAY401',
    admits_the_failure='rows.exclude(status="there").update(status="there")  # expect: PAY401',
    guarded='rows.exclude(status="back").update(status="there")',
    fetched='if stripe.Payout.retrieve(obj.id).status == "paid": rows.update(status="there")',
    another_column="rows.update(paid=True)",
)
def test_a_paid_payout_can_still_fail(tmp_path, source):
    expect(tmp_path, source)
