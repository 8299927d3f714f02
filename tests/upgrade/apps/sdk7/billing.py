"""A club's billing, in the style of SDK 7: module-level calls, and objects read as dicts."""

import json

import stripe


def member(customer_id):
    return stripe.Customer.retrieve(customer_id)


def case_member_number():
    return member("cus_1").metadata.get("member")


def case_email():
    return member("cus_1")["email"]


def case_key_by_position():
    return stripe.Customer.list(stripe.api_key).data[0].id


def case_coupon():
    return member("cus_1").discount.coupon.percent_off


def case_next_bill():
    return stripe.Invoice.upcoming(customer="cus_1").total


def case_renewal_date():
    return stripe.Subscription.retrieve("sub_1").current_period_end


def case_seats():
    return stripe.Subscription.retrieve("sub_1")["items"].data[0].quantity


def case_join_with_coupon():
    joined = stripe.Subscription.create(
        customer="cus_1", items=[{"price": "price_1"}], coupon="SPRING"
    )
    return joined.id


def case_join_without_coupon():
    return stripe.Subscription.create(customer="cus_1", coupon=None).id


def case_report_usage():
    return stripe.SubscriptionItem.create_usage_record("si_1", quantity=3).id


def case_features():
    return stripe.Product.retrieve("prod_1").features


def case_export():
    return json.dumps(member("cus_1").metadata)


def case_archive():
    return member("cus_1").to_dict_recursive()["address"]["city"]


def case_caught_by_the_old_name():
    try:
        return member("cus_1").id
    except stripe.error.StripeError:
        return None


def case_unpaid_invoices():
    return [each.id for each in stripe.Invoice.list().auto_paging_iter() if not each.paid]
