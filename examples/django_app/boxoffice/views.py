import stripe
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from boxoffice import orders, passes
from boxoffice.models import Order

client = stripe.StripeClient(settings.STRIPE_API_KEY)

PAID = ("checkout.session.completed", "checkout.session.async_payment_succeeded")
SUBSCRIBED = (
    "customer.subscription.created",
    "customer.subscription.updated",
    "customer.subscription.deleted",
)


@require_POST
def buy(request: HttpRequest) -> HttpResponse:
    session = client.v1.checkout.sessions.create(
        {
            "mode": "payment",
            "line_items": [{"price": "price_ticket", "quantity": 1}],
            "success_url": "https://boxoffice.example/thanks/?session={CHECKOUT_SESSION_ID}",
        }
    )
    Order.objects.create(seat=request.POST["seat"], checkout_id=session.id)
    return redirect(session.url)


def thanks(request: HttpRequest) -> HttpResponse:
    orders.fulfil(client.v1.checkout.sessions.retrieve(request.GET["session"]))
    return HttpResponse("Thank you.")


@csrf_exempt
@require_POST
def webhook(request: HttpRequest) -> HttpResponse:
    signature = request.headers.get("Stripe-Signature")
    try:
        event = client.construct_event(request.body, signature, settings.STRIPE_WEBHOOK_SECRET)
    except (ValueError, stripe.SignatureVerificationError):
        return HttpResponse(status=400)
    if event.type in PAID:
        orders.fulfil(event.data.object)
    elif event.type == "checkout.session.async_payment_failed":
        orders.abandon(event.data.object)
    elif event.type in SUBSCRIBED:
        passes.follow(client, event.data.object.id)
    return HttpResponse()
