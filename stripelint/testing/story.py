"""What happens at Stripe, step by step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from stripelint.testing.fake.checkout import PARAMETERS
from stripelint.testing.scene import Scene

Action: TypeAlias = Callable[[], object]


@dataclass(frozen=True)
class Step:
    label: str
    happen: Callable[[Scene], None] | None = None
    start: Action | None = None
    """Has the application prepare the step. It runs undisturbed, with nothing left undelivered."""
    action: Action | None = None
    """The application's own code, which is attacked like a delivery."""


class Story:
    """A sequence of things that happen to one customer. Each method returns a longer story.

    `start` makes the application create its Checkout session, payment intent or subscription.
    Without it, the kit creates a session, and the keyword arguments are that session's parameters.
    """

    def __init__(self) -> None:
        self._steps: tuple[Step, ...] = ()
        self._opposite: Story | None = None
        """The same delayed payment with the other outcome."""

    def __repr__(self) -> str:
        return f"<Story: {', '.join(step.label for step in self._steps) or 'empty'}>"

    @staticmethod
    def card_checkout(
        start: Action | None = None, *, declined_first: bool = False, **session: Any
    ) -> "Story":
        """The customer pays by card, with `declined_first` at the second attempt."""
        _validate(start, session)

        def first_attempt(scene: Scene) -> None:
            scene.open("payment", None if start else session)
            scene.pay(succeeds=not declined_first)

        if not declined_first:
            return Story()._with(Step("card payment", first_attempt, start))
        return Story()._with(
            Step("card declined", first_attempt, start),
            Step("card payment", lambda scene: scene.pay(succeeds=True)),
        )

    @staticmethod
    def delayed_payment(
        start: Action | None = None, *, succeeds: bool = True, **session: Any
    ) -> "Story":
        """The customer pays by bank debit, and the outcome comes three days later."""
        _validate(start, session)

        def begin(scene: Scene) -> None:
            scene.open("payment", None if start else session)
            scene.start_debit()

        def ending(paid: bool) -> Story:
            return Story()._with(
                Step("debit started", begin, start),
                Step(f"debit {'paid' if paid else 'failed'}", lambda scene: scene.end_debit(paid)),
            )

        story = ending(succeeds)
        story._opposite = ending(not succeeds)
        return story

    @staticmethod
    def subscription(start: Action | None = None, **session: Any) -> "Story":
        """The customer subscribes and pays the first invoice."""
        _validate(start, session)
        params = None if start else session
        return Story()._with(Step("subscription", lambda scene: scene.subscribe(params), start))

    @staticmethod
    def abandoned_checkout(start: Action | None = None, **session: Any) -> "Story":
        """The card is declined, and a day later the intent is canceled and the session expires."""
        declined = Story.card_checkout(start, declined_first=True, **session)._steps[0]
        return Story()._with(declined, Step("expiry", Scene.abandon))

    @staticmethod
    def saved_card(start: Action | None = None, **session: Any) -> "Story":
        """The customer saves a card, through Checkout or a setup intent, and pays nothing."""
        _validate(start, session)
        params = None if start else session
        return Story()._with(Step("saved card", lambda scene: scene.save_card(params), start))

    def buy_again(self, start: Action | None = None) -> "Story":
        """The same customer pays by card once more: by default, for the same thing."""
        _validate(start, {})
        step = Step("next purchase", lambda scene: scene.pay_again(is_started=bool(start)), start)
        return self._with(step)

    def refund(self, amount: int | None = None) -> "Story":
        """The latest payment is refunded from the Dashboard: `amount`, or all that is left."""
        return self._with(Step("refund", lambda scene: scene.refund(amount)))

    def dispute(self) -> "Story":
        """The customer's bank disputes the latest payment, and takes the money back."""
        return self._with(Step("dispute", Scene.dispute))

    def close_dispute(self, *, won: bool) -> "Story":
        """The bank decides the open dispute."""
        return self._with(Step("end of the dispute", lambda scene: scene.close_dispute(won=won)))

    def renew(self) -> "Story":
        """The period ends and the next is paid. A subscription that was set to end now does."""
        return self._with(Step("renewal", lambda scene: scene.renew(paid=True)))

    def fail_renewal(self) -> "Story":
        """The period ends, the payment fails, and the subscription is past due."""
        return self._with(Step("failed renewal", lambda scene: scene.renew(paid=False)))

    def recover(self) -> "Story":
        """The invoice that failed is paid."""
        return self._with(Step("recovery", Scene.recover))

    def change_plan(self, price: str) -> "Story":
        """The subscription's first item moves to another price."""
        return self._with(Step("plan change", lambda scene: scene.change_plan(price)))

    def cancel(self, *, at_period_end: bool = False) -> "Story":
        """The subscription ends, or is set to end at the next `renew`."""
        return self._with(Step("cancellation", lambda scene: scene.cancel(at_period_end)))

    def resubscribe(self, start: Action | None = None) -> "Story":
        """The same customer takes a new subscription: by default, as they took the first."""
        _validate(start, {})

        def again(scene: Scene) -> None:
            if start:
                scene.subscribe(None)
            else:
                scene.subscribe_again()

        return self._with(Step("new subscription", again, start))

    def send(self, event_type: str, /, **fields: Any) -> "Story":
        """Any event. `fields` are set on the newest object of its kind, or on a new one."""
        return self._with(Step(event_type, lambda scene: scene.announce(event_type, fields)))

    def then(self, action: Action) -> "Story":
        """The application's own code runs: a task, or a request such as the return page.

        It is repeated, raced and failed like a delivery, and run again when it raises or returns a
        response with a status of 400 or more.
        """
        if not callable(action):
            raise TypeError(f"`then` needs a function to call, not {action!r}.")
        name = getattr(action, "__name__", "<lambda>").replace("<lambda>", "action")
        return self._with(Step(f"{name}()", action=action))

    def _with(self, *steps: Step) -> "Story":
        story = Story()
        story._steps, story._opposite = self._steps + steps, self._opposite
        return story


def _validate(start: object, session: dict[str, Any]) -> None:
    if start is not None and not callable(start):
        raise TypeError(f"`start` must be a function that creates the session, not {start!r}.")
    if start is not None and session:
        raise TypeError(f"With `start`, the application sets {', '.join(session)} itself.")
    if unknown := sorted(session.keys() - PARAMETERS):
        known = ", ".join(sorted(PARAMETERS))
        raise TypeError(f"A story's session takes no {unknown[0]}. It takes: {known}.")
