import stripe
from sqlalchemy import orm, select, update

from saas.models import Account, Grant, Session

CREDITS_PER_INVOICE = 100


def locked_account(db: orm.Session, customer: str) -> Account:
    # An update locks the row on every database, while SQLite ignores FOR UPDATE.
    db.execute(update(Account).filter_by(customer_id=customer).values(plan=Account.plan))
    return db.scalars(select(Account).filter_by(customer_id=customer)).one()


def sync_subscription(snapshot: stripe.Subscription) -> None:
    with Session.begin() as db:
        # The event may be older than one that has been handled, so ask how things stand now. The
        # lock comes first, or an older answer could be written last.
        account = locked_account(db, snapshot.customer)
        subscription = stripe.Subscription.retrieve(snapshot.id)
        if subscription.status == "canceled":
            downgrade(account, subscription)
            return
        account.subscription_id = subscription.id
        account.plan = subscription.items.data[0].price.id
        account.status = subscription.status


def end_subscription(subscription: stripe.Subscription) -> None:
    with Session.begin() as db:
        downgrade(locked_account(db, subscription.customer), subscription)


def downgrade(account: Account, subscription: stripe.Subscription) -> None:
    # The customer may have subscribed again since.
    if account.subscription_id == subscription.id:
        account.subscription_id = None
        account.plan = "free"
        account.status = None


def grant_credits(invoice: stripe.Invoice) -> None:
    with Session() as db:
        if db.scalar(select(Grant).filter_by(invoice_id=invoice.id)):
            return
        # Two deliveries can both get here. The unique column then fails one, before it commits.
        db.add(Grant(invoice_id=invoice.id, customer_id=invoice.customer))
        db.flush()
        db.execute(
            update(Account)
            .filter_by(customer_id=invoice.customer)
            .values(credits=Account.credits + CREDITS_PER_INVOICE)
        )
        db.commit()
