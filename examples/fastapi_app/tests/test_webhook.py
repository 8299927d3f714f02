import pytest
from saas.main import WEBHOOK_SECRET, app, subscribe
from saas.models import Account, Base, Grant, Session, engine
from sqlalchemy import delete, event

from stripelint.testing import Harness, Story


@pytest.fixture(scope="module", autouse=True)
def tables():
    if engine.name == "sqlite":
        # Hundreds of commits need not wait for the disk.
        event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous = OFF"))
    Base.metadata.create_all(engine)


def reset():
    with Session.begin() as db:
        db.execute(delete(Grant))
        db.execute(delete(Account))
        db.add(Account(id=1, customer_id="cus_ada"))


def observe():
    with Session() as db:
        account = db.get(Account, 1)
        return {"plan": account.plan, "status": account.status, "credits": account.credits}


def credits_are_paid_for(state, stripe):
    assert state["credits"] <= 100 * len(stripe.ledger)


def start():
    subscribe(1, "basic")


harness = Harness(
    app,
    "/webhook",
    secret=WEBHOOK_SECRET,
    reset=reset,
    observe=observe,
    invariants=[credits_are_paid_for],
)


def test_a_customer_who_leaves_and_comes_back():
    story = Story.subscription(start).renew().cancel().resubscribe()
    harness.check(story, expect={"plan": "price_basic", "status": "active", "credits": 300})


def test_the_life_of_a_subscription():
    story = Story.subscription(start).renew().fail_renewal().recover()
    story = story.change_plan("price_pro")
    harness.check(story, expect={"plan": "price_pro", "status": "active", "credits": 300})
