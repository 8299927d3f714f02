"""Thin events get the verdicts of their snapshot twins, by type, class or callback."""

from analysis.programs import cases, module, using
from harness import expect

SHARED = """
# module:
from stripe import events
client = stripe.StripeClient(os.environ["STRIPE_API_KEY"])
# file: requirements.txt
stripe==17.2.0
"""
PARSE = 'client.parse_event_notification(request.body, request.headers["Stripe-Signature"], SECRET)'


def notified(case):
    before = f"@csrf_exempt\ndef webhook(request):\n    event = {PARSE}\n"
    return using(lambda text: module(text, before, "    return HttpResponse()"), SHARED)(case)


@cases(
    notified,
    by_type="""
        if event.type == "v1.checkout.session.completed":
            obj = event.fetch_related_object()
            $MARK_PAID  # expect: PAY403
    """,
    by_class="""
        if isinstance(event, events.V1CheckoutSessionCompletedEventNotification):
            obj = event.fetch_related_object()
            $MARK_PAID  # expect: PAY403
    """,
    by_pattern="""
        match event:
            case events.V1CheckoutSessionCompletedEventNotification():
                obj = event.fetch_related_object()
                $MARK_PAID  # expect: PAY403
    """,
    by_class_of_the_fetched_event="""
        full = client.v2.core.events.retrieve(event.id)
        if isinstance(full, (events.V1CheckoutSessionCompletedEvent,)):
            obj = full.fetch_related_object()
            $MARK_PAID  # expect: PAY403
    """,
    by_constant="""
        if event.type == events.V1CheckoutSessionCompletedEventNotification.LOOKUP_TYPE:
            obj = event.fetch_event().fetch_related_object()
            $MARK_PAID  # expect: PAY403
    """,
    by_prefix="""
        if event.type.startswith("v1.checkout.session.comp"):
            obj = client.v1.checkout.sessions.retrieve(event.related_object.id)
            $MARK_PAID  # expect: PAY403
    """,
    without_the_version="""
        if event.type.removeprefix("v1.") == "checkout.session.completed":
            obj = event.fetch_related_object()
            $MARK_PAID  # expect: PAY403
    """,
    skipped_for_good="""
        if event.type == "v1.checkout.session.completed":
            obj = event.fetch_related_object()
            if obj.payment_status != "unpaid":  # expect: PAY404
                $MARK_PAID
    """,
    fulfilled_when_paid="""
        if event.type.endswith(("session.completed", "session.async_payment_succeeded")):
            obj = event.fetch_related_object()
            if obj.payment_status != "unpaid":
                $MARK_PAID
    """,
    only_links="""
        if event.type == "v1.checkout.session.completed":
            obj = event.fetch_related_object()
            Account.objects.filter(pk=obj.client_reference_id).update(customer_id=obj.customer)
    """,
    only_in_setup_mode="""
        if event.type == "v1.checkout.session.completed":
            obj = event.fetch_related_object()
            if obj.mode == "setup":
                Account.objects.filter(customer_id=obj.customer).update(status="active")
    """,
    ended_subscription="""
        if event.type == "v1.customer.subscription.deleted":
            obj = event.fetch_related_object()
            Account.objects.filter(customer_id=obj.customer).update(plan="free")  # expect: PAY405
    """,
    type_without_a_twin="""
        if event.type == "v1.customer.subscription.item_added":
            obj = event.fetch_related_object()
            print(obj.current_period_end)  # expect: PAY702
    """,
)
def test_a_thin_event_is_judged_as_its_twin(tmp_path, source):
    expect(tmp_path, source)


@cases(
    lambda text: notified(f'if event.type == "v1.invoice.paid":\n    {text}'),
    snapshot="print(event.data.object.id)  # expect: PAY702",
    snapshot_of_the_fetched_event="print(event.fetch_event().data.object)  # expect: PAY702",
    field_of_the_reference="print(event.related_object.customer)  # expect: PAY702",
    reference="print(event.related_object.id, event.related_object.url)",
    fetched="print(event.fetch_related_object().customer)",
)
def test_a_thin_event_does_not_hold_its_object(tmp_path, source):
    expect(tmp_path, source)


def test_findings_and_handlers_name_the_types_that_are_sent(tmp_path):
    case = """
        if event.type.endswith("checkout.session.completed"):
            obj = event.fetch_related_object()
            $MARK_PAID  # expect: PAY403
    """
    analysis = expect(tmp_path, notified(case))
    assert analysis.handlers[0].events == ("v1.checkout.session.completed",)
    assert "`v1.checkout.session.async_payment_succeeded`" in analysis.findings[0].fix


def test_a_callback_is_known_for_a_type_with_brackets(tmp_path):
    case = """
        handler = client.notification_handler(SECRET, lambda *given: None)
        @handler.on_v2_core_account_including_requirements_updated
        def review(event, client):
            Account.objects.filter(customer_id=event.related_object.id).update(status="review")
        @csrf_exempt
        def webhook(request):
            handler.handle(request.body, request.headers["Stripe-Signature"])
            return HttpResponse()
    """
    (handler,) = expect(tmp_path, using(module, SHARED)(case)).handlers
    assert handler.events == ("v2.core.account[requirements].updated",)


@cases(
    lambda text: notified(f'if event.type == "{text}":  # expect: PAY701\n    print(event.id)'),
    snapshot_name="invoice.paid",
    typo="v1.invoice.piad",
    tense="v2.core.account.update",
    synonym="v1.payment_intent.success",
    typo_and_no_version="payment_intent.succeded",
    no_version="billing.meter.no_meter_found",
    other_version="v2.billing.meter.no_meter_found",
    dots_for_brackets="v2.core.account.requirements.updated",
)
def test_a_slip_in_a_thin_type_is_found(tmp_path, source):
    expect(tmp_path, source)


@cases(
    notified,
    prefix_of_the_other_form="""
        if event.type.startswith("payout."):  # expect: PAY701
            Order.objects.filter(intent_id=event.related_object.id).update(paid=True)
    """,
    both_spellings="""
        if event.type in ("invoice.paid", "v1.invoice.paid"):
            print(event.id)
    """,
    preview_types="""
        if event.type in ("v2.core.account[configuration.storer].updated", "v2.iam.key.made"):
            print(event.id)
    """,
    unknown_to_the_sdk="""
        if isinstance(event, events.UnknownEventNotification):
            print(event.id)
    """,
    dispatcher_of_two_endpoints="""
        dispatch(event)
        # module:
        def dispatch(event):
            if event.type == "invoice.paid":
                print(event.id)
            elif event.type == "v1.billing.meter.no_meter_found":
                print(event.type)
        @csrf_exempt
        def snapshots(request):
            dispatch($VERIFY)
            return HttpResponse()
    """,
)
def test_a_branch_is_dead_only_if_no_parser_gives_its_type(tmp_path, source):
    expect(tmp_path, source)


@cases(
    lambda text: module(f"""
        @csrf_exempt
        def webhook(request):
            event = $VERIFY
            if event.type == "v2.core.account.updated":  {text.partition(" ")[2]}
                print(event.id)
            return HttpResponse()
        # file: requirements.txt
        {text.partition(" ")[0]}
    """),
    refuses="stripe==15.0.0 # expect: PAY701",
    accepts="stripe==14.0.0",
    unpinned="stripe # audit: PAY701",
)
def test_the_snapshot_parser_refuses_thin_events_from_sdk_15(tmp_path, source):
    expect(tmp_path, source)
