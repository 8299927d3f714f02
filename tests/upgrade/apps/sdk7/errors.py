from stripe.error import CardError, StripeError


def case_declines_are_errors():
    return issubclass(CardError, StripeError)
