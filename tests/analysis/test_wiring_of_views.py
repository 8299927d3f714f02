"""What a view is given: dependencies, a subclass's settings, and what the SDK passes."""

import pytest
from analysis.programs import cases, module, paid, using
from harness import expect, run, split_files

SERVICE = """
from dataclasses import dataclass
from typing import Annotated
from fastapi import Depends, FastAPI, Request
app = FastAPI()
async def verified(request: Request):
    signature = request.headers["Stripe-Signature"]
    return stripe.Webhook.construct_event(await request.body(), signature, SECRET)
class Billing:
    def apply(self, event):
        if event["type"] == "payment_intent.succeeded":
            obj = event["data"]["object"]
            $CREDIT  # expect: PAY301
"""
LEVELS = "".join(
    f"        def level{n + 1}(billing=Depends(level{n})): return billing\n" for n in range(8)
)


@cases(
    using(module, SERVICE),
    deep=f"""
        def level0(): return Billing()
{LEVELS}
        @app.post("/hook")
        def hook(event=Depends(verified), billing=Depends(level8)):
            billing.apply(event)
    """,
    wrapped="""
        def provided(kind):
            return Depends(lambda request: request.app.state.parts[kind])
        @app.post("/hook")
        def hook(event=Depends(verified), billing: Billing = provided(Billing)):
            billing.apply(event)
    """,
    dataclass="""
        @dataclass
        class Needs:
            event: Annotated[dict, Depends(verified)]
            billing: Billing = Depends()
        @app.post("/hook")
        def hook(needs: Needs = Depends()):
            needs.billing.apply(needs.event)
    """,
    yields="""
        def opened():
            try:
                yield Billing()
            except Exception:
                logger.exception("The server still answers 500")
        @app.post("/hook")
        def hook(event=Depends(verified), billing=Depends(opened)):
            billing.apply(event)
    """,
    dependency_injector="""
        from dependency_injector.wiring import Provide, inject
        @app.post("/hook")
        @inject
        def hook(event=Depends(verified), billing: Billing = Depends(Provide["billing"])):
            billing.apply(event)
    """,
    dishka="""
        from dishka.integrations.fastapi import FromDishka
        @app.post("/hook")
        def hook(billing: FromDishka[Billing], event=Depends(verified)):
            billing.apply(event)
    """,
    container_in_flask="""
        import flask
        from dependency_injector.wiring import Provide
        site = flask.Flask(__name__)
        @site.post("/hook")
        def hook(billing: Billing = Provide["billing"]):
            body, signature = flask.request.data, flask.request.headers["Stripe-Signature"]
            billing.apply(stripe.Webhook.construct_event(body, signature, SECRET))
            return ""
    """,
    litestar="""
        import litestar
        from litestar.di import Provide
        class Hooks(litestar.Controller):
            dependencies = {"event": Provide(verified)}
            @litestar.post("/hook")
            async def hook(self, event, billing) -> None:
                billing.apply(event)
        server = litestar.Litestar([Hooks], dependencies={"billing": Provide(Billing)})
    """,
)
def test_a_service_is_followed_however_it_is_supplied(tmp_path, source):
    expect(tmp_path, source)


def test_a_dependency_is_called_once_for_a_request(tmp_path):
    source = """
        def shared():
            return {}
        def filled(event=Depends(verified), box=Depends(shared)):
            box["event"] = event
        @app.post("/hook", dependencies=[Depends(filled)])
        def hook(box=Depends(shared)):
            Billing().apply(box["event"])
    """
    expect(tmp_path, using(module, SERVICE)(source))


@pytest.mark.parametrize(
    ("pin", "scope", "mark"),
    [
        ("fastapi==0.120.0", "", "# expect: PAY502"),
        ("fastapi==0.115.0", "", ""),
        ("fastapi", "", "# audit: PAY502"),
        ("fastapi==0.125.0", ', scope="function"', ""),
    ],
)
def test_a_commit_after_the_yield_may_come_after_the_response(tmp_path, pin, scope, mark):
    expect(
        tmp_path,
        f"""
        import os, stripe
        from fastapi import Depends, FastAPI, Request
        from sqlalchemy import text
        from sqlalchemy.orm import Session
        app = FastAPI()
        def database():
            with Session() as session:
                try:
                    yield session
                    session.commit()  {mark}
                except Exception:
                    session.rollback()
                    raise
        @app.post("/hook")
        async def hook(request: Request, db=Depends(database{scope})):
            body, signature = await request.body(), request.headers["Stripe-Signature"]
            event = stripe.Webhook.construct_event(body, signature, os.environ["SECRET"])
            if event.type == "payment_intent.succeeded":
                paid = text("UPDATE orders SET paid = 1 WHERE intent = :id")
                db.execute(paid, {{"id": event.data.object.id}})
        # file: requirements.txt
        {pin}
        """,
    )


BASE = """
from django.urls import path
from django.views import View
def credit(event):
    if event["type"] == "payment_intent.succeeded":
        obj = event["data"]["object"]
        $CREDIT  # expect: PAY301
class Base(View):
    secret = worker = None
    def parse(self, request):
        signature = request.headers["Stripe-Signature"]
        return stripe.Webhook.construct_event(request.body, signature, self.secret)
    def post(self, incoming):
        self.worker(self.parse(incoming))
        return HttpResponse()
"""


@cases(
    using(module, BASE),
    subclasses="""
        class Quiet(Base):
            secret, worker = SECRET, staticmethod(print)
        class Shop(Base):
            secret = SECRET
            def worker(self, event):
                credit(event)
    """,
    keywords="""
        urlpatterns = [
            path("a/", Base.as_view(secret=SECRET, worker=print)),
            path("b/", Base.as_view(secret=SECRET, worker=credit)),
        ]
    """,
    another_provider="""
        class Shop(Base):
            secret, worker = SECRET, staticmethod(credit)
        class Parcels(Base):
            def parse(self, request):
                return json.loads(request.body)
            def worker(self, data):
                Order.objects.filter(id=data["order"]).update(status=data["status"])
    """,
)
def test_a_base_view_is_run_as_each_view_configures_it(tmp_path, source):
    assert [each.function for each in expect(tmp_path, source).handlers] == ["Base.post"]


@pytest.mark.parametrize(
    "call", ["stripe.Novel.create(customer=obj.customer)", "obj.novel()", "request.novel()"]
)
def test_an_unknown_method_of_the_sdk_or_the_request_is_a_gap(tmp_path, call):
    [handler] = run(tmp_path, split_files(paid(call))).handlers
    assert "novel" in " ".join(handler.undecided).lower()


THIN = """
client = stripe.StripeClient(os.environ["KEY"])
def ignore(notification, client, details):
    pass
"""
ROUTE = """
@csrf_exempt
def stripe_hook(request):
    handler.handle(request.body, request.headers["Stripe-Signature"])
    return HttpResponse()
"""


@cases(
    using(module, THIN + ROUTE),
    in_another_file="""
        handler = client.notification_handler(SECRET, ignore)
        # file: callbacks.py
        from django.db.models import F
        from app import handler
        from models import Wallet
        @handler.on_v1_invoice_paid
        def grant(notification, client):
            obj = notification.fetch_related_object()
            $CREDIT  # expect: PAY301
    """,
    by_a_call="""
        def grant(notification, client):
            obj = notification.fetch_related_object()
            $CREDIT  # expect: PAY301
        def build():
            made = stripe.StripeEventNotificationHandler(client, SECRET, ignore)
            made.on_v1_invoice_paid(grant)
            return made
        handler = build()
    """,
    fallback="""
        def rest(notification, client, details):
            if notification.type == "v1.invoice.paid":
                obj = notification.fetch_related_object()
                $CREDIT  # expect: PAY301
        handler = client.notification_handler(SECRET, fallback_callback=rest)
    """,
    guarded_first="""
        handler = client.notification_handler(SECRET, ignore)
        @handler.pre_handle
        def is_new(notification, client):
            return ProcessedEvent.objects.get_or_create(event_id=notification.id)[1]
        @handler.on_v1_invoice_paid
        def grant(notification, client):
            obj = notification.fetch_related_object()
            $CREDIT
        # file: settings.py
        DATABASES = {"default": {"ATOMIC_REQUESTS": True}}
    """,
    on_another_handler="""
        handler = client.notification_handler(SECRET, ignore)
        unused = client.notification_handler(SECRET, ignore)
        @unused.on_v1_invoice_paid
        def grant(notification, client):
            obj = notification.fetch_related_object()
            $CREDIT
    """,
    fetches_what_it_copies="""
        handler = client.notification_handler(SECRET, ignore)
        @handler.on_v1_customer_subscription_updated
        def sync(notification, client):
            now = notification.fetch_related_object()
            Account.objects.filter(subscription_id=now.id).update(status=now.status)
    """,
)
def test_the_sdk_calls_what_is_registered_on_its_handler(tmp_path, source):
    assert len(expect(tmp_path, source).handlers) == 1


def test_a_handler_without_verification_takes_the_body_on_trust(tmp_path):
    source = """
        handler = stripe.AsyncStripeEventNotificationHandler.without_verification(client, ignore)
        @handler.on_v1_payment_intent_succeeded
        async def paid(notification, client):
            Order.objects.filter(intent_id=notification.related_object.id).update(paid=True)
        @csrf_exempt
        async def hook(request):
            await handler.handle_async(request.body)  # expect: PAY101
            return HttpResponse()
    """
    expect(tmp_path, using(module, THIN)(source))


@cases(
    using(module, "from django.dispatch import receiver\nfrom djstripe import signals"),
    after_each_request="""
        @receiver(signals.webhook_post_process)
        def credit(sender, instance, **kwargs):
            if instance.event.type == "invoice.paid":
                obj = instance.event.data["object"]
                $CREDIT  # expect: PAY301
    """,
    connected="""
        def credit(instance, **kwargs):
            if instance.json_body["type"] == "invoice.paid":
                obj = json.loads(instance.body)["data"]["object"]
                $CREDIT  # expect: PAY301
        def ready():
            signals.webhook_pre_process.connect(credit)
    """,
    once_for_an_event="""
        def credit(event, **kwargs):
            obj = event.data["object"]
            $CREDIT
        for name in ("invoice.paid",):
            signals.WEBHOOK_SIGNALS[name].connect(credit)
    """,
    before_the_check="""
        @receiver(signals.webhook_pre_validate)
        def paid(instance, **kwargs):  # expect: PAY101
            obj = instance.json_body["data"]["object"]
            $MARK_PAID
    """,
    after_the_check="""
        @receiver(signals.webhook_post_validate)
        def paid(instance, valid, **kwargs):
            if valid and instance.json_body["type"] == "payment_intent.succeeded":
                obj = instance.json_body["data"]["object"]
                $MARK_PAID
    """,
)
def test_djstripe_signals(tmp_path, source):
    assert len(expect(tmp_path, source).handlers) == 1


@cases(
    module,
    a_permission_hands_the_event_to_the_view="""
        from rest_framework.views import APIView
        class Signed:
            def has_permission(self, request, view):
                view.kwargs["notice"] = $VERIFY
                return True
        class Hook(APIView):
            permission_classes = [Signed]
            def post(self, request, notice):
                if notice.type == "payment_intent.succeeded":
                    obj = notice.data.object
                    $CREDIT  # expect: PAY301
                return HttpResponse()
    """,
    a_service_is_found_by_its_interface="""
        from pyramid.view import view_config
        from zope.interface import Interface, implementer
        class IPurses(Interface):
            def top_up(obj): ...
        @implementer(IPurses)
        class Purses:
            def top_up(self, obj):
                $CREDIT  # expect: PAY301
        @view_config(route_name="stripe")
        def hook(request):
            event = $VERIFY
            if event.type == "payment_intent.succeeded":
                request.find_service(IPurses).top_up(event.data.object)
    """,
)
def test_what_a_framework_passes_round(tmp_path, source):
    expect(tmp_path, source)
