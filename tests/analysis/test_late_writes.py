"""Guards against late and concurrent events that hold, each beside one that only seems to."""

import pytest
from analysis.programs import on, using, verified
from harness import expect

SHARED = """
# module:
import time, peewee, redis, sqlalchemy.dialects.postgresql as pg
class Plan(peewee.Model):
    pass
def find(obj):
    return Account.objects.filter(subscription_id=obj.id)
def upsert(event):
    return pg.insert(Account).values(id=event.data.object.id, status=event.data.object.status,
        at=event.created)
"""
UPDATED = using(on("customer.subscription.updated"), SHARED)
DELETED = on("customer.subscription.deleted")

PAIRS = {
    "equal times": (
        UPDATED,
        "find(obj).exclude($=event.created).update(status=obj.status, at=event.created)  # here",
        ("at__gt", "at", "PAY401"),
    ),
    "the clock for the event's time": (
        UPDATED,
        "now = $\nfind(obj).filter(at__lt=now).update(status=obj.status, at=now)  # here",
        ("event.created", "int(time.time())", "PAY401"),
    ),
    "or any other status": (
        UPDATED,
        """
        from django.db.models import Q
        due = find(obj).filter(Q(at__lt=event.created) $ ~Q(status=obj.status))
        due.update(status=obj.status, at=event.created)  # here
        """,
        ("&", "|", "PAY401"),
    ),
    "the row that was proposed": (
        UPDATED,
        """
        new = upsert(event)
        taken = {name: new.excluded[name] for name in ("status", "at")}
        newer = new.c.at < new.excluded.at
        db.execute(new.on_conflict_do_update(set_=taken$))  # here
        """,
        (", where=newer", "", "PAY401"),
    ),
    "peewee's proposed row": (
        UPDATED,
        """
        new = Plan.insert(id=obj.id, status=obj.status, owner=obj.customer)
        new.on_conflict($).execute()  # here
        """,
        ("preserve=[Plan.owner]", "update={Plan.status: peewee.EXCLUDED.status}", "PAY401"),
    ),
    "the fields of a bulk upsert": (
        UPDATED,
        """
        rows = [Account(customer_id=obj.customer, subscription_id=obj.id, status=obj.status)]
        Account.objects.bulk_create(rows, update_conflicts=True, update_fields=["$"])  # here
        """,
        ("subscription_id", "status", "PAY401"),
    ),
    "a choice in SQL": (
        UPDATED,
        """
        given = {"new": obj.status, "at": event.created, "id": obj.id}
        db.execute("UPDATE plans SET status = $ WHERE id = :id", given)  # here
        """,
        ("CASE WHEN at < :at THEN :new ELSE status END", "COALESCE(:new, status)", "PAY401"),
    ),
    "the last of two mappings": (
        UPDATED,
        """
        sent, fetched = obj.to_dict(), stripe.Subscription.retrieve(obj.id).to_dict()
        find(obj).update(status={$}["status"])  # here
        """,
        ("**sent, **fetched", "**fetched, **sent", "PAY401"),
    ),
    "a field that keeps its value": (
        DELETED,
        """
        row = Account.objects.get(customer_id=obj.customer)
        row.plan = row.plan if row.subscription_id $ else "basic"  # here
        row.save()
        """,
        ("!= obj.id", "is None", "PAY405"),
    ),
    "the subscription or anything else": (
        DELETED,
        """
        from django.db.models import Q
        ended = Account.objects.filter(Q(subscription_id=obj.id) | Q($))
        ended.update(plan="basic")  # here
        """,
        ("subscription_id=None", "customer_id=obj.customer", "PAY405"),
    ),
    "a status that the count chooses": (
        verified,
        """
        if event.type == "customer.subscription.created":
            Account.objects.get_or_create(customer_id=obj.customer, subscription_id=obj.id)
        if event.type == "customer.subscription.deleted":
            count = Account.objects.filter(subscription_id=obj.id).update(plan="basic")  # here
            return HttpResponse(status=200 if count else $)
        """,
        ("409", "200", "PAY402"),
    ),
    "a lock for each event": (
        using(verified, SHARED),
        """
        if event.type in ("invoice.paid", "invoice.payment_succeeded"):
            with redis.Redis().lock(f"grant:{$.id}"), transaction.atomic():
                if not Order.objects.filter(intent_id=obj.id).exists():  # here
                    Order.objects.create(intent_id=obj.id)
        """,
        ("obj", "event", "PAY302"),
    ),
}


@pytest.mark.parametrize(("build", "case", "edit"), PAIRS.values(), ids=[*PAIRS])
def test_pair(tmp_path, build, case, edit):
    right, wrong, code = edit
    expect(tmp_path / "good", build(case.replace("$", right)))
    expect(tmp_path / "bad", build(case.replace("$", wrong).replace("# here", f"# expect: {code}")))


@pytest.mark.parametrize(("given", "mark"), [("customer", "expect"), ("customer_email", "audit")])
def test_a_checkout_that_makes_its_customer_has_no_successor(tmp_path, given, mark):
    case = f"""
        Account.objects.filter(customer_id=obj.customer).update(plan="no")  # {mark}: PAY405
        # module:
        def subscribe(user):
            return stripe.checkout.Session.create(mode="subscription", {given}=user.known_as)
    """
    expect(tmp_path, DELETED(case))


def test_a_customer_that_is_stored_once_outlives_its_subscription(tmp_path):
    case = """
        account = Account.objects.get(customer_id=obj.customer)
        if event.type == "checkout.session.completed" and not account.customer_id:
            account.customer_id = obj.customer
        if event.type == "customer.subscription.deleted":
            account.plan = "basic"  # expect: PAY405
        account.save()
        # module:
        def subscribe(user):
            return stripe.checkout.Session.create(mode="subscription", customer_email=user.email)
    """
    expect(tmp_path, verified(case))
