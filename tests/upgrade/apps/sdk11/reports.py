"""This file never names the SDK."""

from gateway import Gateway

gateway = Gateway()


def case_preview():
    return gateway.preview("cus_1").total


def case_customer():
    return gateway.customer("cus_1").email


def case_bill():
    return gateway.bill("cus_1", "price_1").id


def case_cards_only():
    return gateway.checkout(payment_method_types=["card"]).url


def case_shipping():
    return gateway.checkout().shipping_details.name


def case_tax():
    return gateway.invoice("in_1").tax


def case_prices():
    return [line.price.id for line in gateway.invoice("in_1").lines]


def case_line_count():
    return len(gateway.invoice("in_1").lines)


def case_invoice_of_payment():
    return gateway.intent("pi_1").invoice


def case_subscription_in_either_version():
    invoice = gateway.invoice("in_1")
    if "parent" in invoice:
        return invoice.parent.subscription_details.subscription
    return invoice.subscription


def case_half_mended():
    invoice = gateway.invoice("in_1")
    parent = getattr(invoice, "parent", None)
    return [invoice.subscription, parent and parent.subscription_details.subscription][0]


def case_tags():
    return sorted(gateway.invoice("in_1").metadata)


def case_tier():
    return (gateway.intent("pi_1").get("metadata") or {}).get("tier", "basic")
