"""Celery's broker and worker, as the kit plays them."""

import pytest
from celery import Celery, chain

from stripelint.testing import Adversary, NotModelled
from testing.wallet import PAYMENT, credit, credit_unless_seen, failure, not_run, passed


@pytest.fixture(params=["eager", "with a broker"])
def celery(request):
    with Celery(broker="memory://", set_as_current=False) as app:
        app.conf.update(task_always_eager=request.param == "eager", task_eager_propagates=True)
        yield app


def test_a_task_that_is_queued_before_the_commit(celery, wallet):
    @celery.task(name="fulfil", shared=False)
    def fulfil():
        with wallet.transaction() as db:
            db.execute("UPDATE wallet SET balance = (SELECT count(*) FROM seen)")

    def handle(db, event):
        db.execute("INSERT OR IGNORE INTO seen VALUES (?)", [event.id])
        fulfil.delay()

    reason = not_run(wallet.harness(handle), PAYMENT, Adversary.CONCURRENT)
    assert "the task fulfil is queued before the commit of what it needs in seen" in reason


@pytest.mark.parametrize(
    ("marks", "retries", "note"),
    [(True, True, "queueing fulfil fails"), (False, False, "fails -> 200"), (False, True, None)],
)
def test_a_task_that_is_lost(marks, retries, note, celery, wallet):
    @celery.task(name="fulfil", autoretry_for=(Exception,) if retries else (), shared=False)
    def fulfil():
        with wallet.transaction() as db:
            db.execute("UPDATE wallet SET status = 'paid'")

    def handle(db, event):
        if not marks or db.execute("INSERT OR IGNORE INTO seen VALUES (?)", [event.id]).rowcount:
            db.commit()
            fulfil.delay()

    result = (failure if note else passed)(wallet.harness(handle), PAYMENT, Adversary.FAILED_WRITE)
    assert not note or note in result


def test_tasks_run_after_the_answer_on_what_was_serialised(celery, wallet):
    order = []

    @celery.task(name="first", shared=False)
    def first(pair):
        order.append(pair)
        return 7

    @celery.task(name="second", shared=False)
    def second(amount):
        with wallet.transaction() as db:
            db.execute("UPDATE wallet SET balance = ?", [amount])

    def handle(db, event):
        chain(first.s((1, 2)), second.s()).delay()
        order.append("answered")

    expect = {"balance": 7, "status": None}
    passed(wallet.harness(handle), PAYMENT, Adversary.DUPLICATED, expect=expect)
    assert order[-2:] == ["answered", [1, 2]] or celery.conf.task_always_eager


def test_two_workers_race(celery, wallet):
    @celery.task(name="fulfil", shared=False)
    def fulfil(id_):
        with wallet.transaction() as db:
            credit_unless_seen(db, type("Event", (), {"id": id_}))

    harness = wallet.harness(lambda db, event: celery.send_task("fulfil", [event.id]) and None)
    passed(harness, PAYMENT, Adversary.DUPLICATED)
    assert "PAY302" in failure(harness, PAYMENT, Adversary.CONCURRENT)


@pytest.mark.parametrize("acks_late", [False, True])
def test_a_task_that_is_acknowledged_late_comes_again(acks_late, celery, wallet):
    @celery.task(name="fulfil", acks_late=acks_late, shared=False)
    def fulfil():
        with wallet.transaction() as db:
            credit(db, None)

    def handle(db, event):
        if db.execute("INSERT OR IGNORE INTO seen VALUES (?)", [event.id]).rowcount:
            fulfil.delay()

    result = (failure if acks_late else passed)(
        wallet.harness(handle), PAYMENT, Adversary.DUPLICATED
    )
    assert not acks_late or "its task fulfil again" in result


def test_waiting_for_a_result_runs_the_task_once(celery, wallet):
    runs = []

    @celery.task(name="price", shared=False)
    def price():
        runs.append(1)
        return 7

    def handle(db, event):
        runs.clear()
        db.execute("UPDATE wallet SET balance = ?", [price.delay().get()])

    expect = {"balance": 7, "status": None}
    passed(wallet.harness(handle), PAYMENT, Adversary.DUPLICATED, expect=expect)
    assert runs == [1]


def test_a_task_of_another_service_is_refused(celery, wallet):
    with pytest.raises(NotModelled, match="Import the task elsewhere"):
        wallet.harness(lambda *_: celery.send_task("elsewhere")).check(PAYMENT)
