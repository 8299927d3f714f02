import stripe

CLIENT_CLASS = stripe.http_client.RequestsClient


def case_client_name():
    return CLIENT_CLASS.name
