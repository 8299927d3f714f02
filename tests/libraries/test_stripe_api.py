"""The generated tables, through the functions that read them and against the installed SDK."""

import inspect
import re
from functools import reduce
from typing import Any, get_args

import pytest
import stripe
from outside import missing

from stripelint.libraries.stripe import stripe_api as api
from stripelint.libraries.stripe.stripe_api import FieldType, Method


@pytest.fixture
def same_sdk():
    if (source := api.generated_from()[0]) != stripe.VERSION:
        missing(f"The tables come from stripe {source}, and {stripe.VERSION} is installed.")


@pytest.mark.parametrize(
    ("name", "service", "verb", "path"),
    [
        ("Refund.create", "refunds.create", "post", "/v1/refunds"),
        ("Charge.search", "v1.charges.search", "get", "/v1/charges/search"),
        ("Balance.retrieve", "v1.balance.retrieve", "get", "/v1/balance"),
        ("Subscription.modify", "v1.subscriptions.update_async", "post", "/v1/subscriptions/s_1"),
        ("Subscription.cancel", "subscriptions.cancel", "delete", "/v1/subscriptions/{}"),
        (
            "ApplicationFee.create_refund",
            "v1.application_fees.refunds.create",
            "POST",
            "https://api.stripe.com/v1/application_fees/{}/refunds",
        ),
        (
            "checkout.Session.list_line_items",
            "v1.checkout.sessions.line_items.list",
            "get",
            "/v1/checkout/sessions/cs_1/line_items?limit=3",
        ),
    ],
)
def test_every_spelling_gives_one_method(name: str, service: str, verb: str, path: str) -> None:
    method = api.legacy_method(name)
    assert method is not None
    assert method.name == name
    assert method == api.legacy_method(f"{name}_async")
    assert method == api.service_method(service) == api.http_method(verb, path)


def test_a_method_describes_its_request_and_result() -> None:
    assert api.legacy_method("Transfer.list_reversals") == Method(
        "Transfer.list_reversals", "get", "/v1/transfers/{}/reversals", 1, "transfer_reversal", True
    )


@pytest.mark.parametrize(
    ("object_name", "method", "name"),
    [
        ("invoice", "pay_async", "Invoice.pay"),
        ("checkout.session", "expire", "checkout.Session.expire"),
        ("customer", "save", "Customer.modify"),
        ("customer", "refresh", "Customer.retrieve"),
        ("charge", "refund", "Refund.create"),
        ("subscription", "delete", "Subscription.cancel"),
        ("invoice", "upcoming", "Invoice.upcoming"),
    ],
)
def test_instance_methods_include_those_of_old_sdks(
    object_name: str, method: str, name: str
) -> None:
    found = api.instance_method(object_name, method)
    assert found is not None
    assert found.name == name


def test_lookalikes_are_unknown() -> None:
    assert api.legacy_method("Session.create") is None
    assert api.legacy_method("Event.construct_from") is None
    assert api.service_method("refunds.modify") is None
    assert api.instance_method("invoice", "get") is None
    assert api.http_method("post", "https://api.example.com/v1/refunds") is None
    assert api.http_method("put", "/v1/refunds") is None


@pytest.mark.parametrize(
    ("event_type", "object_name"),
    [
        ("customer.subscription.updated", "subscription"),
        ("checkout.session.completed", "checkout.session"),
        ("charge.dispute.created", "dispute"),
        ("issuing_dispute.created", "issuing.dispute"),
        ("application_fee.refund.updated", "fee_refund"),
        ("customer.source.created", None),
        ("invoiceitem.updated", "invoiceitem"),
    ],
)
def test_event_objects(event_type: str, object_name: str | None) -> None:
    assert event_type in api.event_types()
    assert api.event_object(event_type) == object_name


def test_field_types() -> None:
    assert api.field_type("subscription", "items") == FieldType("list_object", "subscription_item")
    assert api.field_type("checkout.session", "customer") == FieldType("object", "customer", True)
    assert api.field_type("invoice", "parent") == FieldType("object", "invoice.parent")
    assert api.field_type("invoice.parent.subscription_details", "subscription").is_link
    assert api.field_type("invoice", "discounts") == FieldType("array", "discount", True)
    assert api.field_type("invoice", "metadata") == FieldType("mapping", None)
    assert api.field_type("invoice", "status") == FieldType("scalar", None)
    assert api.field_type("invoice", "subscription") == FieldType("object", "subscription", True)
    assert api.field_type("invoice", "colour") is None


def test_removals() -> None:
    period = api.removed_field("subscription", "current_period_end")
    assert period is not None
    assert (period.sdk, period.api_version) == (12, "2025-03-31.basil")
    assert "items" in period.instead
    assert api.removed_field("payment_intent", "charges") is not None
    # Not sent unless expanded, but still there.
    assert api.removed_field("charge", "refunds") is None


def sdk_class(name: str) -> Any:
    return reduce(getattr, name.split("."), stripe)


@pytest.mark.usefixtures("same_sdk")
def test_events_agree_with_the_installed_sdk() -> None:
    from stripe.events._event_classes import _V2_EVENT_NOTIFICATION_CLASS_LOOKUP

    assert api.generated_from()[1] == stripe.api_version
    assert set() < set(get_args(stripe.Event.__annotations__["type"])) <= api.event_types()
    assert set(_V2_EVENT_NOTIFICATION_CLASS_LOOKUP) <= api.thin_event_types()


@pytest.mark.usefixtures("same_sdk")
@pytest.mark.parametrize(
    "name", ["Charge", "Customer", "Invoice", "PaymentIntent", "Subscription", "checkout.Session"]
)
def test_resources_agree_with_the_installed_sdk(name: str) -> None:
    resource = sdk_class(name)
    assert api.resource_object(name) == resource.OBJECT_NAME
    for field in resource.__annotations__.keys() - {"OBJECT_NAME"}:
        assert api.field_type(resource.OBJECT_NAME, field), field
        assert not api.removed_field(resource.OBJECT_NAME, field), field
    for method in vars(resource):
        if re.fullmatch(r"[a-z]\w+_async", method) and "auto_paging" not in method:
            assert api.legacy_method(f"{name}.{method}"), method


@pytest.mark.usefixtures("same_sdk")
def test_services_agree_with_the_requests_of_the_installed_sdk() -> None:
    class Sent(Exception):  # noqa: N818
        pass

    class Recorder(stripe.HTTPClient):
        name = "recorder"

        def request_with_retries(self, method: str, url: str, *args: Any, **kwargs: Any) -> Any:
            raise Sent(method, url)

        request_stream_with_retries = request_with_retries

    client = stripe.StripeClient("sk_test_unused", http_client=Recorder())
    for name in api._tables()["services"]:
        method = api.service_method(name)
        assert method is not None
        call: Any = reduce(getattr, name.split("."), client if name[:3] == "v2." else client.v1)
        params: list[dict[str, str]] = (
            [{}] if "params" in inspect.signature(call).parameters else []
        )
        with pytest.raises(Sent) as sent:
            call(*["id_1"] * method.ids, *params)
        assert api.http_method(*sent.value.args) == method, name


@pytest.mark.usefixtures("same_sdk")
def test_each_service_is_known_by_its_class():
    client = stripe.StripeClient("unused")
    for owner in {name.rpartition(".")[0] for name in api._tables()["services"]}:
        path = owner if owner.startswith("v2.") else f"v1.{owner}"
        cls = type(reduce(getattr, path.split("."), client))
        assert api.service_of(f"{cls.__module__.removeprefix('stripe.')}.{cls.__name__}") == path
