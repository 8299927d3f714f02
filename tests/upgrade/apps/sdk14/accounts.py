"""A service on SDK 14, which already reads the fields of 2025 and still has dicts."""

import json

import stripe

client = stripe.StripeClient("sample-key", base_addresses={"api": stripe.api_base})


def subscription():
    return client.v1.subscriptions.retrieve("sub_1")


def field(owner, name):
    return owner.get(name) if isinstance(owner, dict) else getattr(owner, name, None)


def case_period():
    return subscription()["items"].data[0].current_period_end


def case_helper_for_both():
    return field(subscription(), "status")


def case_status():
    return subscription().get("status", "none")


def case_country():
    session = client.v1.checkout.sessions.retrieve("cs_1")
    return session.customer_details.address.get("country")


def case_labels():
    return [f"{key}={value}" for key, value in subscription().metadata.items()]


def case_merged():
    tags = subscription().metadata
    return {**tags, "seen": "yes"}


def case_copied():
    return dict(subscription().metadata)


def case_counted():
    return len(subscription().metadata)


def case_membership():
    return "tier" in subscription().metadata


def case_nested_in_json():
    return json.dumps({"tags": subscription().metadata})


def case_price_as_json():
    return json.dumps(client.v1.prices.retrieve("price_1").to_dict())


def case_customer_as_json():
    return json.loads(json.dumps(client.v1.customers.retrieve("cus_1").to_dict()))["email"]


def case_shallow_copy():
    return client.v1.customers.retrieve("cus_1").to_dict()["address"].city


def case_id_by_keyword():
    return stripe.Subscription.modify(id="sub_1", cancel_at_period_end=True).id


def case_retrieve_by_keyword():
    return stripe.Subscription.retrieve(id="sub_1").id


def case_intent():
    params = {"amount": 900, "currency": "gbp"}
    params["payment_method_types"] = ["card"]
    return client.v1.payment_intents.create(params).id
