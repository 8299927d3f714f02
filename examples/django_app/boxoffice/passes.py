import stripe
from django.db import transaction

from boxoffice.models import SeasonPass


def follow(client: stripe.StripeClient, subscription_id: str) -> None:
    """Whatever the event says, and however late it is, store what Stripe says now."""
    SeasonPass.objects.get_or_create(subscription_id=subscription_id)
    row = SeasonPass.objects.filter(subscription_id=subscription_id)
    with transaction.atomic():
        # Writing locks the row, on SQLite too, so an older fetch cannot be stored last.
        row.update(subscription_id=subscription_id)
        row.update(status=client.v1.subscriptions.retrieve(subscription_id).status)
