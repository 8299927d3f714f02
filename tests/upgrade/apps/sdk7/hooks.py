import stripe
from support import SECRET, delivery


def receive(body, signature):
    event = stripe.Webhook.construct_event(body, signature, SECRET)
    subject = event["data"]["object"]
    if event["type"] == "invoice.paid":
        return subject["subscription"]
    if event["type"] == "checkout.session.completed":
        return subject.get("customer_details", {}).get("email")
    if event["type"] == "customer.subscription.deleted":
        return subject["status"]
    return None


def case_invoice():
    return receive(*delivery("invoice.paid", "invoices"))


def case_checkout():
    return receive(*delivery("checkout.session.completed", "checkout/sessions"))


def case_cancellation():
    return receive(*delivery("customer.subscription.deleted", "subscriptions"))
