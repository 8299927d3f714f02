"""Calls to Stripe that move money."""

from stripelint.graph import logic
from stripelint.graph.steps import StripeCall
from stripelint.libraries.stripe import payments


def moves_money(call: StripeCall, *, or_collects: bool = False) -> bool:
    name = call.method.name
    if needed := payments.NEEDS_PARAMETER.get(name):
        given = filter(None, map(call.params.get, needed))
        return any(logic.truth(each) is not False for each in given)
    return name in payments.MOVES_MONEY or (or_collects and name in payments.COLLECTS)
