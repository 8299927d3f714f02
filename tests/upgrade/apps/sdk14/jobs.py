"""Steps that a scheduler calls by name, so that nothing here is seen to call them."""

import stripe


def member_of(invoice: stripe.Invoice):
    return invoice.metadata.get("member")


def totals(invoices: list[stripe.Invoice]):
    return [each.total for each in invoices]


def step(name, argument):
    return vars(__import__(__name__))[name.replace("-", "_")](argument)


def case_member():
    return step("member-of", stripe.Invoice.retrieve("in_1"))


def case_totals():
    return step("totals", stripe.Invoice.list().data)
