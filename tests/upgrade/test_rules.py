"""PAY702 to PAY706: each slip beside the correct code that looks like it."""

from textwrap import dedent, indent

import pytest
from harness import expect


def check(root, source, pin="==17.2.0", **declarations):
    __tracebackhide__ = True
    files = f"import json\nimport stripe\n{dedent(source)}\n# file: requirements.txt\nstripe{pin}\n"
    return expect(root, files, **declarations)


def fetching(kind, body):
    head = f"def read(key):\n    found = stripe.{kind}.retrieve(key)\n"
    return head + indent(dedent(body).strip("\n"), "    ") + "\n"


def cases(text):
    """Bodies with a blank line between them."""
    bodies = dedent(text).strip("\n").split("\n\n")
    return pytest.mark.parametrize("body", bodies, ids=range(len(bodies)))


@cases("""
    return found.get("subscription") or found.parent.subscription_details.subscription

    if found.parent and found.parent.subscription_details:
        return found.parent.subscription_details.subscription
    return found.subscription

    try:
        return found.subscription
    except AttributeError:
        return found.parent.subscription_details.subscription

    key = found.get("subscription")
    if found.get("parent"):
        key = found.parent.subscription_details.subscription
    return key

    if "subscription" in found:
        return found["subscription"]
    return found["parent"]["subscription_details"]["subscription"]

    return next(filter(None, [found.get("subscription"), found.get("parent")]))

    def old():
        return found.get("subscription")
    def new():
        return found["parent"]["subscription_details"]["subscription"]
    return old() or new()

    return found.subscription or found.parent  # expect: PAY702

    if not found.parent:
        return None
    return found.subscription  # expect: PAY702

    key = found.get("subscription")  # expect: PAY702
    if not key:
        return None
    print(found.parent.subscription_details.metadata)

    if stripe.api_version < "2025":
        return found.subscription  # audit: PAY702

    return found.payments.data  # expect: PAY702

    return found.get("payments") or stripe.InvoicePayment.list(invoice=key)
""")
def test_only_a_real_fallback_excuses_a_removed_field(tmp_path, body):
    check(tmp_path, fetching("Invoice", body), "==14.4.2")


@cases("""
    item = found["items"].data[0]
    return found.get("current_period_end") or item.get("current_period_end")

    for holder in (found, found["items"].data[0]):
        if holder.get("current_period_end"):
            return holder["current_period_end"]

    def period(name):
        return found.get(name) or found["items"].data[0].get(name)
    return period("current_period_end")

    key.current_period_end = found["current_period_end"]  # expect: PAY702

    found["current_period_end"] = found["items"].data[0].current_period_end
    return found.get("current_period_end")

    start = found.get("current_period_start")  # expect: PAY702
    return start, found["items"].data[0].current_period_end

    end = found.get("current_period_end")  # expect: PAY702
    return end or found["items"].data[0].price.id
""")
def test_a_period_falls_back_only_to_the_same_field_of_an_item(tmp_path, body):
    check(tmp_path, fetching("Subscription", body), "==14.4.2")


@cases("""
    return [name for name in found.metadata]  # expect: PAY703

    return found.address.get("city")  # expect: PAY703

    tags = found.metadata
    return {**tags}  # expect: PAY703

    return json.dumps([found])  # expect: PAY703

    return json.dumps({"source": found.default_source, "name": found.name})

    return json.dumps(found.to_dict()), json.dumps(found, default=str)

    if isinstance(found, stripe.StripeObject):
        found = found.to_dict()
    return found.get("name")

    try:
        return dict(found)
    except TypeError:
        return found.to_dict()

    return found.to_dict()["address"].city  # expect: PAY703
""")
def test_uses_as_a_dict(tmp_path, body):
    check(tmp_path, fetching("Customer", body))


@cases("""
    return json.dumps(found.to_dict())  # expect: PAY703

    return json.dumps(found.to_dict(for_json=True))

    return json.dumps(json.loads(str(found)))

    return json.dumps(found.to_dict()["metadata"])

    return len(found["items"]), list(found["items"])
""")
def test_decimals_in_a_copy(tmp_path, body):
    check(tmp_path, fetching("Subscription", body))


@pytest.mark.parametrize(
    "patch",
    [
        "stripe.StripeObject.get = lambda self, key: self._data.get(key)",
        'for name in ("get", "pop"):\n    setattr(stripe.StripeObject, name, print)',
    ],
)
def test_a_patch_excuses_only_what_it_restores(tmp_path, patch):
    body = 'found.get("name")\nfound.keys()  # expect: PAY703'
    check(tmp_path, f"{patch}\n{fetching('Customer', body)}")


@cases("""
    import stripe.error  # expect: PAY704

    from stripe.api_resources.checkout import Session  # expect: PAY704

    def declines():
        from stripe.error import CardError  # expect: PAY704

    try:
        from stripe.error import CardError
    except ImportError:
        from stripe import CardError

    try:
        from stripe import CardError
    except ImportError:
        from stripe.error import CardError

    try:
        import stripe
        from stripe.error import CardError  # expect: PAY704
    except ImportError:
        stripe = None

    from typing import TYPE_CHECKING
    if TYPE_CHECKING:
        from stripe.api_resources import Invoice

    def describe(bill: "stripe.api_resources.Invoice", error: stripe.error.CardError): ...

    def describe(bill: stripe.api_resources.Invoice): ...  # expect: PAY704

    def preview(key):
        if hasattr(stripe.Invoice, "create_preview"):
            return stripe.Invoice.create_preview(subscription=key)
        return stripe.Invoice.upcoming(subscription=key)

    class Billing:
        def preview(self, key):
            return self.stripe.Invoice.upcoming(customer=key)  # expect: PAY704

    def preview(key):
        from .models import Invoice
        return Invoice.upcoming(key)

    def rename(key):
        stripe.Customer.retrieve(id=key)
        stripe.Customer.modify(id=key, name="x")  # expect: PAY704

    def schedule(key):
        stripe.SubscriptionSchedule.modify(key, phases=[{"iterations": 2}])  # expect: PAY704

    def save_card():
        stripe.SetupIntent.create(payment_method_types=["card"], stripe_version="2025-09-30.clover")
        stripe.SetupIntent.create(payment_method_types=None)
        stripe.PaymentLink.create(payment_method_types=["card"])

    API_VERSION = "2024-06-20"
    client = stripe.StripeClient(str("key"), stripe_version=API_VERSION)
    def save_card():
        client.v1.setup_intents.create({"payment_method_types": ["card"]})
""")
def test_names_and_parameters(tmp_path, body):
    check(tmp_path, body)


@pytest.mark.parametrize(
    ("line", "pin", "mark"),
    [
        ("stripe.error.CardError", "==12.5.1", ""),
        ("stripe.error.CardError", "==14.0.0", "expect"),
        ("stripe.error.CardError", "==14.0.1", ""),
        ("stripe.error.CardError", ">=12", ""),
        ("stripe.Invoice.upcoming", ">=12", "expect"),
        ("stripe.Invoice.upcoming", ">=11", "audit"),
        ("stripe.Invoice.upcoming", "<12", ""),
        ("stripe.CardError", "==7.5.0", "expect"),
        ("stripe.CardError", ">=7.5", ""),
        ('stripe.StripeClient("key").v1', "~=11.6", "expect"),
    ],
)
def test_a_name_is_reported_for_the_releases_that_lack_it(tmp_path, line, pin, mark):
    check(tmp_path, f"print({line})  # {mark}: PAY704", pin)


@cases("""
    return found.customer.id  # expect: PAY705

    return found.latest_invoice.customer["email"]  # expect: PAY705

    key.customer = found.customer.email  # expect: PAY705

    found.customer = stripe.Customer.retrieve(found.customer)
    return found.customer.email

    found.schedule.release()  # expect: PAY705

    return [each.end for each in found.discounts]  # expect: PAY705

    return found.customer.startswith("cus_"), found["items"].data[0].price.id

    return found.customer if isinstance(found.customer, str) else found.customer.id

    return getattr(found.customer, "id", found.customer)

    key = found.customer if isinstance(found.customer, str) else found.customer.id
    return key, found.customer.email  # expect: PAY705

    customer = found.customer
    if isinstance(customer, str):
        customer = stripe.Customer.retrieve(customer)
    return customer.email

    found = stripe.Subscription.retrieve(key, expand=["latest_invoice.customer"])
    return found.latest_invoice.total, found.latest_invoice.customer.email

    found = stripe.Subscription.retrieve(key, expand=["latest_invoice"])
    return found.latest_invoice.customer.email  # expect: PAY705

    bill = stripe.Subscription.retrieve(key, expand=["latest_invoice.customer"]).latest_invoice
    if type(bill) is str:
        bill = stripe.Invoice.retrieve(bill)
    return bill.customer.email

    return stripe.Invoice.retrieve(found.latest_invoice).customer.email  # expect: PAY705

    return stripe.Subscription.retrieve(key, expand=key.parts).customer.email

    return found.items.data
""")
def test_a_link_is_an_id_unless_it_is_expanded(tmp_path, body):
    check(tmp_path, fetching("Subscription", body))


@cases("""
    return found.status == "cancelled"  # expect: PAY706

    return found.status == "cancelled" or found.status == "canceled"

    return found.status in ("succeeded", "paid")  # audit: PAY706

    if found.status == "succeeded":
        return 1
    elif found.status == "failed":  # expect: PAY706
        return 0

    status = found.status if key else "missing"
    return status == "missing"

    def is_paid(subject):
        return subject.status in ("paid", "succeeded")
    return is_paid(found), is_paid(stripe.Invoice.retrieve(key))

    return found.status.upper() == "SUCCEEDED"
""")
def test_statuses(tmp_path, body):
    check(tmp_path, fetching("PaymentIntent", body))


def test_an_upgrade_check_lists_every_place_that_nothing_leads_to(tmp_path):
    source = """
        def newest(key):
            return stripe.Coupon.modify(key).metadata

        def annotated(bill: stripe.Invoice):
            print(bill.tax)  # expect: PAY702
            print(bill.tax)  # expect: PAY702

        def on_event(event: stripe.Event):
            return event.data.get("object")  # expect: PAY703

        if __name__ == "__main__":
            print(stripe.Balance.retrieve().get("available"))  # expect: PAY703
        # file: other.py
        from app import newest

        def report():
            tags = newest("SPRING")
            print(tags.get("a"))  # expect: PAY703
            print(tags.get("b"))  # expect: PAY703
    """
    check(tmp_path, source, is_upgrade=True)


@cases("""
    tags = found.metadata
    if tags:
        return dict(tags) if hasattr(tags, "items") else {}  # expect: PAY703

    tags = found.metadata
    if not isinstance(tags, dict):  # expect: PAY703
        return None
    return tags.get("plan")

    found = found or {}
    tags = found.get("metadata") if isinstance(found, dict) else {}  # expect: PAY703
    return tags, found["name"]

    name = found.get("name") if isinstance(found, dict) else None
    return name or found.name

    return found.get("name") if isinstance(found, dict) else found.name

    return dict(found) if isinstance(found, dict) else json.loads(str(found))

    def name_in(table):
        return table.get("name") if isinstance(table, dict) else None
    return name_in(found) or found.name
""")
def test_an_upgrade_check_finds_objects_that_are_quietly_left_unread(tmp_path, body):
    check(tmp_path, fetching("Customer", body), is_upgrade=True)


def test_a_caller_says_more_than_an_annotation(tmp_path):
    source = """
        def old_place(bill: stripe.Invoice):
            return bill.subscription

        def subscription_of(key):
            bill = stripe.Invoice.retrieve(key)
            return bill.parent if "parent" in bill else old_place(bill)
    """
    check(tmp_path, source, is_upgrade=True)


@cases("""
    def sdk():
        import stripe as library
        return library
    def preview(key):
        return sdk().Invoice.upcoming(customer=key)  # expect: PAY704

    class Base:
        def __init__(self):
            self.api = stripe
    class Billing(Base):
        def preview(self, key):
            api = self.api
            return api.Invoice.upcoming(customer=key)  # expect: PAY704

    class Billing:
        @property
        def remote(self):
            return stripe.StripeClient(self.key)
        def preview(self, key):
            return self.remote.invoices.upcoming({"customer": key})  # expect: PAY704

    def preview(remote: stripe.StripeClient, key):
        return remote.invoices.upcoming({"customer": key})  # expect: PAY704

    import chargebee
    class Billing:
        def __init__(self):
            self.api = chargebee
        def preview(self, key):
            return self.api.Invoice.upcoming(customer=key)
""")
def test_the_sdk_is_known_through_whatever_holds_it(tmp_path, body):
    check(tmp_path, body)


@cases("""
    stripe.checkout.Session.create(ui_mode="hosted")  # expect: PAY704

    stripe.checkout.Session.create(ui_mode="hosted_page", metadata={"ui_mode": "hosted"})

    stripe.checkout.Session.create(ui_mode="custom", stripe_version="2025-09-30.clover")

    def start():
        try:
            return stripe.checkout.Session.create(ui_mode="embedded_page")
        except stripe.StripeError:
            return stripe.checkout.Session.create(ui_mode="embedded")

    def restart(key):
        stripe.Subscription.modify(key, billing_cycle_anchor="now")  # expect: PAY704

    def restart(key):
        stripe.Subscription.modify(key, billing_cycle_anchor={"type": "now"})
""")
def test_a_value_that_a_parameter_no_longer_takes(tmp_path, body):
    check(tmp_path, body, is_upgrade=True)


@cases("""
    import stripe as sdk
    sdk.api_version = "2024-04-10"
    def read(key):
        return stripe.Invoice.retrieve(key).paid

    class Billing:
        def __init__(self):
            self.api = stripe
            self.api.api_version = "2024-04-10"
        def read(self, key):
            return self.api.Invoice.retrieve(key).paid

    import openai
    openai.api_version = "2024-04-10"
    def read(key):
        return stripe.Invoice.retrieve(key).paid  # expect: PAY702

    def read(key):
        return stripe.Invoice.retrieve(key, headers={"Stripe-Version": "2024-04-10"}).paid

    OLD = {"stripe_version": "2024-04-10"}
    client = stripe.StripeClient("key", **OLD)
    def read(key):
        return client.v1.invoices.retrieve(key).paid
""")
def test_an_older_api_version_counts_however_it_is_set(tmp_path, body):
    check(tmp_path, body, is_upgrade=True)
