from stripe.api_resources.subscription import Subscription


def case_class_name():
    return Subscription.OBJECT_NAME
