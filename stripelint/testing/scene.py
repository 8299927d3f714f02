"""Plays the customer, the bank and the Dashboard on an account."""

import copy

from stripelint.testing.errors import NotModelled
from stripelint.testing.fake import checkout, connect, disputes, payments, subscriptions, wallets
from stripelint.testing.fake.account import DAY, HOUR, Account
from stripelint.testing.fake.params import Json, Refusal, picked
from stripelint.testing.fake.shapes import subject_of


class Scene:
    """A step that cannot happen raises `Refusal`."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._known = set(account.objects)
        self._session: Json | None = None
        self._intent: Json | None = None
        self._subscription: Json | None = None

    def open(self, mode: str, params: Json | None) -> None:
        """Create the session from `params`, or else take over what the application has started."""
        if params is not None:
            line = {"price": f"price_{mode}", "quantity": 1}
            defaults = {"mode": mode, "line_items": [line]}
            checkout.create_session(self._account, defaults | params)
        self._session = self._started("checkout.session", "open")
        if self._session is None and mode == "payment":
            self._intent = self._started("payment_intent", *payments.UNPAID)
        elif self._session is None:
            self._subscription = self._started("subscription", "incomplete", "active", "trialing")
        elif self._session["mode"] != mode:
            raise Refusal(f"The session is in {self._session['mode']} mode, not {mode} mode.")
        elif mode == "payment" and self._session["amount_total"]:
            self._intent = checkout.begin_payment(self._account, self._session)
        if not (self._session or (self._intent if mode == "payment" else self._subscription)):
            other = "unpaid payment intent" if mode == "payment" else "subscription"
            raise Refusal(f"`start` created no Checkout session and no {other}.")

    def _started(self, kind: str, *statuses: str) -> Json | None:
        for obj in self._account.all(kind):
            if obj["id"] not in self._known and obj["status"] in statuses:
                self._known.add(obj["id"])
                return obj
        return None

    def pay(self, *, succeeds: bool) -> None:
        self._account.now += 60
        if not succeeds:
            payments.decline(self._account, self._payment())
            return
        if self._intent:
            self._succeed(self._intent)
        if self._session:
            captured = self._intent and self._intent["status"] == "succeeded"
            status = "paid" if captured else "unpaid" if self._intent else "no_payment_required"
            checkout.complete(self._account, self._session, status)

    def _succeed(self, intent: Json) -> None:
        if "_invoice" in intent:
            subscriptions.collect(self._account, self._account.objects[intent["_invoice"]])
        else:
            payments.succeed(self._account, intent)

    def save_card(self, params: Json | None) -> None:
        self._account.now += 60
        if params is not None:
            checkout.create_session(self._account, params | {"mode": "setup"})
        self._session = self._started("checkout.session", "open")
        if (setup := self._started("setup_intent", *payments.UNPAID)) is None:
            raise Refusal("`start` created no setup intent, and no Checkout session for one.")
        card = payments.create_method(self._account, {})
        wallets.confirm_setup(self._account, setup, {"payment_method": card["id"]})
        if self._session:
            checkout.complete(self._account, self._session, "no_payment_required")

    def abandon(self) -> None:
        self._account.now += DAY
        if self._intent:
            payments.cancel_intent(self._account, self._intent, {})
        if self._session:
            checkout.expire_session(self._account, self._session, {})

    def pay_again(self, *, is_started: bool) -> None:
        """A new payment: the one that the application has started, or else one like the last."""
        self._account.now += HOUR
        last, self._intent = self._intent, None
        if is_started:
            self.open("payment", None)
        elif self._session and self._session["mode"] == "payment":
            self.open("payment", self._session["_params"] | {"customer": self._session["customer"]})
        elif last:
            terms = {name: last[name] for name in ("amount", "currency", "customer", "metadata")}
            self._intent = payments.create_intent(self._account, terms)
        else:
            raise Refusal("There is no purchase to repeat; give `buy_again` a `start`.")
        self.pay(succeeds=True)

    def start_debit(self) -> None:
        payments.process(self._account, self._payment())
        if self._session:
            self._session["payment_method_types"] = ["us_bank_account"]
            checkout.complete(self._account, self._session, "unpaid")

    def end_debit(self, paid: bool) -> None:
        self._account.now += 3 * DAY
        if paid:
            self._succeed(self._payment())
        else:
            payments.decline(self._account, self._payment())
        if self._session:
            self._session["payment_status"] = "paid" if paid else "unpaid"
            outcome = "succeeded" if paid else "failed"
            self._account.emit(f"checkout.session.async_payment_{outcome}", self._session)

    def refund(self, amount: int | None) -> None:
        self._account.now += HOUR
        charge = self._latest_charge("refund")
        payments.create_refund(self._account, {"charge": charge["id"], "amount": amount})

    def dispute(self) -> None:
        self._account.now += DAY
        disputes.open_dispute(self._account, self._latest_charge("dispute"))

    def close_dispute(self, *, won: bool) -> None:
        self._account.now += DAY
        found = [d for d in self._account.all("dispute") if d["status"] not in ("won", "lost")]
        if not found:
            raise Refusal("No dispute is open; `dispute` comes first.")
        disputes.close_dispute(self._account, found[0], won=won)

    def _latest_charge(self, verb: str) -> Json:
        if not (charges := self._account.all("charge", captured=True, refunded=False)):
            raise Refusal(f"There is no payment to {verb}.")
        return charges[0]

    def subscribe(self, params: Json | None) -> None:
        self._account.now += 60
        self.open("subscription", params)
        if self._session:
            self._subscription = checkout.subscribe(self._account, self._session)
        else:
            self._pay_latest_invoice()
        self._known.add(self._current()["id"])

    def subscribe_again(self) -> None:
        old = self._current()
        self._account.now += HOUR
        if self._session:
            self.subscribe(self._session["_params"] | {"customer": old["customer"]})
            return
        items = [{"price": item["price"]["id"]} for item in old["items"]["data"]]
        params = {"customer": old["customer"], "items": items, "metadata": old["metadata"]}
        params["payment_behavior"] = "default_incomplete"
        self._subscription = subscriptions.create_subscription(self._account, params)
        self._pay_latest_invoice()

    def renew(self, *, paid: bool) -> None:
        subscriptions.renew(self._account, self._current(), paid=paid)

    def recover(self) -> None:
        if self._current()["status"] != "past_due":
            raise Refusal("Nothing is past due; `fail_renewal` comes first.")
        self._account.now += 3 * DAY
        self._pay_latest_invoice()

    def change_plan(self, price: str) -> None:
        item = self._current()["items"]["data"][0]
        if item["price"]["id"] == price:
            raise Refusal(f"The subscription is on {price} already.")
        self._update({"items": [{"id": item["id"], "price": price, "quantity": item["quantity"]}]})

    def cancel(self, at_period_end: bool) -> None:
        if at_period_end:
            self._update({"cancel_at_period_end": True})
        else:
            self._account.now += HOUR
            subscriptions.cancel_subscription(self._account, self._current(), {})

    def announce(self, type_: str, fields: Json) -> None:
        self._account.now += HOUR
        kind = subject_of(type_)
        existing = self._account.all(kind, **picked(fields, "id"))
        if existing:
            obj = existing[0]
        elif kind == "account":
            obj = connect.create_account(self._account, picked(fields, "id"))
        else:
            obj = self._account.create(kind, **picked(fields, "id"))
        obj.update(copy.deepcopy(fields))
        self._account.emit(type_, obj)

    def _update(self, params: Json) -> None:
        self._account.now += HOUR
        subscriptions.update_subscription(self._account, self._current(), params)

    def _pay_latest_invoice(self) -> None:
        invoice = self._account.objects[self._current()["latest_invoice"]]
        if invoice["status"] == "open":
            subscriptions.collect(self._account, invoice)

    def _payment(self) -> Json:
        if self._intent is None:
            raise NotModelled("A session that costs nothing cannot be declined or delayed.")
        return self._intent

    def _current(self) -> Json:
        if self._subscription:
            return self._subscription
        if existing := self._account.all("subscription"):
            return existing[0]
        raise Refusal("There is no subscription; begin with `Story.subscription`.")
