"""Calls to Stripe that move money."""

from stripelint.graph import logic
from stripelint.graph.steps import StripeCall
from stripelint.graph.values import NONE, Const, Record, Value, text_of
from stripelint.libraries.stripe import payments


def moves_money(call: StripeCall) -> bool:
    """Whether a second request would, by itself or through the calls that follow it."""
    return call.method.name in payments.MOVES_MONEY and (
        moves_at_once(call) or bool(call.collected_by and call.method.name.endswith(".create"))
    )


def moves_at_once(call: StripeCall) -> bool:
    name, params = call.method.name, call.params
    if name not in payments.MOVES_MONEY or params.get(payments.ONCE_WITH.get(name, "")):
        return False
    if name in payments.DEFUSED_BY:
        parameter, harmless = payments.DEFUSED_BY[name]
        given = params.get(parameter) or NONE
        if not isinstance(given, Const) or given.value in harmless:
            return False
    if all(_word(params.get(key)) == each for key, each in payments.RESTARTS_PERIOD.items()):
        return True
    if name in payments.NEEDS_PARAMETER:
        needed = filter(None, map(params.get, payments.NEEDS_PARAMETER[name]))
        return any(logic.truth(each) is not False for each in needed)
    return True


def _word(given: Value | None) -> str | None:
    """Newer API versions take `{"type": "now"}` for `"now"`."""
    return text_of(given.get("type") if isinstance(given, Record) else given)
