"""A shop on SDK 11, with a `StripeClient` behind a class of its own."""

import stripe


class Gateway:
    def __init__(self):
        self.client = stripe.StripeClient("sample-key", base_addresses={"api": stripe.api_base})

    def invoice(self, invoice_id):
        return self.client.invoices.retrieve(invoice_id)

    def preview(self, customer_id):
        return self.client.invoices.upcoming({"customer": customer_id})

    def customer(self, customer_id):
        return self.client.customers.retrieve(customer=customer_id)

    def checkout(self, **more):
        return self.client.checkout.sessions.create({"mode": "payment", **more})

    def bill(self, customer_id, price_id):
        return self.client.invoice_items.create({"customer": customer_id, "price": price_id})

    def intent(self, intent_id):
        return self.client.payment_intents.retrieve(intent_id)
