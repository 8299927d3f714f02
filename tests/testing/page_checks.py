"""The story and the adversary that tell each rule's bad program from its good one."""

from importlib import import_module
from types import SimpleNamespace

from stripelint.testing import Adversary, Story
from testing.pages import CUSTOMER, Program


def payment(adversary, **story):
    return lambda program: program.check(Story.card_checkout(program.intent, **story), adversary)


def task(path, *arguments):
    module, _, name = path.rpartition(".")
    return lambda: getattr(import_module(module), name)(*arguments)


def lost_response(action):
    return lambda program: program.check(Story().then(action), Adversary.LOST_RESPONSE, seeded=True)


def two_orders(program):
    terms = {"total_cents": 1000, "customer_id": CUSTOMER, "payment_method_id": "pm_card_visa"}
    terms["declines"] = 0
    orders = [SimpleNamespace(id=number, save=lambda: None, **terms) for number in (1, 2)]

    def charge_both():
        for order in orders:
            import_module("app.billing").charge_order(order)

    def payments():
        return len({order.payment_intent_id for order in orders if len(vars(order)) > 6})

    def forget():
        for order in orders:
            vars(order).pop("payment_intent_id", None)

    program.reset = forget
    story = Story().then(charge_both)
    return program.check(story, Adversary.DUPLICATED, observe=payments, expect=2)


def item_refund(program):
    def refund():
        item = SimpleNamespace(id=1, price_cents=300)
        item.order = SimpleNamespace(payment_intent_id=program.intent_id)
        import_module("app.refunds").refund_item(item)

    return program.check(Story.card_checkout(program.intent).then(refund), Adversary.LOST_RESPONSE)


def credited_once(return_page):
    def check(program):
        story = Story.card_checkout(program.intent)
        if return_page:
            client = program.app.test_client()
            story = story.then(lambda: client.get(f"/thanks?payment_intent={program.intent_id}"))

        def balance():
            return [wallet["balance"] for wallet in program.observe()["wallet"]]

        return program.check(story, Adversary.DUPLICATED, observe=balance, expect=[1000])

    return check


def delayed(program):
    return program.check(Story.delayed_payment(program.session), Adversary.DUPLICATED)


def recovery(program):
    story = Story.subscription(program.subscription).fail_renewal().recover()
    return program.check(story, Adversary.REORDERED)


def refunded(program):
    return program.check(Story.card_checkout(program.intent).refund(), Adversary.REORDERED)


def replaced_subscription(program):
    story = Story.subscription(program.subscription).cancel()
    story = story.resubscribe(program.subscription).cancel(at_period_end=True)
    story = story.resubscribe(program.subscription).renew()

    def plans():
        return [account["plan"] for account in program.observe()["account"]]

    return program.check(story, Adversary.DUPLICATED, observe=plans, expect=["pro"])


def sale(number):
    return SimpleNamespace(id=number, net_cents=900 * number, seller_account="acct_potter")


FORGED = payment(Adversary.FORGED)
FAILED_WRITE = payment(Adversary.FAILED_WRITE)

# By rule and the heading's text after "Bad" or "Good".
CHECKS = {
    ("PAY101", ""): FORGED,
    ("PAY101", "an event built from the body"): FORGED,
    ("PAY102", ""): FORGED,
    ("PAY103", "a literal"): FORGED,
    ("PAY104", ""): FORGED,
    ("PAY105", ""): FORGED,
    ("PAY106", ""): FORGED,
    ("PAY201", ""): lost_response(task("app.tasks.charge_order", 1)),
    ("PAY201", "StripeClient"): lost_response(task("app.payouts.pay_seller", sale(1))),
    ("PAY202", ""): lost_response(task("app.tasks.pay_seller", 1)),
    ("PAY203", ""): two_orders,
    ("PAY204", ""): item_refund,
    ("PAY301", ""): payment(Adversary.DUPLICATED),
    ("PAY302", ""): payment(Adversary.CONCURRENT),
    ("PAY302", "a state check"): payment(Adversary.CONCURRENT),
    ("PAY303", ""): payment(Adversary.DUPLICATED),
    ("PAY304", ""): FAILED_WRITE,
    ("PAY305", ""): credited_once(return_page=False),
    ("PAY305", "the webhook and the return page"): credited_once(return_page=True),
    ("PAY401", ""): recovery,
    ("PAY401", "a late failure"): payment(Adversary.REORDERED, declined_first=True),
    ("PAY402", ""): refunded,
    ("PAY403", ""): delayed,
    ("PAY404", ""): delayed,
    ("PAY405", ""): replaced_subscription,
    ("PAY501", ""): FAILED_WRITE,
    ("PAY502", ""): FAILED_WRITE,
    ("PAY502", "a thread"): FAILED_WRITE,
    ("PAY503", ""): lost_response(task("app.tasks.charge_order", 1)),
    ("PAY504", ""): FAILED_WRITE,
}


def judge(key, postgres):
    from celery import current_app

    # A queued job runs at once, with its retries, in place of a broker and a worker.
    current_app.conf.update(task_always_eager=True, broker_url="memory://")
    return CHECKS[key](Program(postgres))
