import os

import stripe
from fastapi import FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from saas import billing
from saas.models import Account, Session

stripe.api_key = os.environ["STRIPE_API_KEY"]
WEBHOOK_SECRET = os.environ["STRIPE_WEBHOOK_SECRET"]
PRICES = {"basic": "price_basic", "pro": "price_pro"}

app = FastAPI()


@app.post("/accounts/{account_id}/subscribe/{plan}")
def subscribe(account_id: int, plan: str) -> dict[str, str | None]:
    with Session() as db:
        account = db.get(Account, account_id)
    if account is None or plan not in PRICES:
        raise HTTPException(404)
    if account.subscription_id and account.status != "incomplete_expired":
        raise HTTPException(409, "This account already has a subscription.")
    session = stripe.checkout.Session.create(
        mode="subscription",
        customer=account.customer_id,
        line_items=[{"price": PRICES[plan], "quantity": 1}],
        success_url="https://saas.example/welcome",
    )
    return {"url": session.url}


@app.post("/webhook")
async def webhook(request: Request) -> None:
    body = await request.body()
    signature = request.headers.get("Stripe-Signature")
    try:
        event = stripe.Webhook.construct_event(body, signature, WEBHOOK_SECRET)
    except (ValueError, stripe.SignatureVerificationError):
        raise HTTPException(400) from None
    await run_in_threadpool(handle, event)


def handle(event: stripe.Event) -> None:
    match event.type:
        case "customer.subscription.created" | "customer.subscription.updated":
            billing.sync_subscription(event.data.object)
        case "customer.subscription.deleted":
            billing.end_subscription(event.data.object)
        case "invoice.paid":
            billing.grant_credits(event.data.object)
