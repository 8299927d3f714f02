"""The entry point of the kit."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from unittest import SkipTest

from stripelint.testing import attack, baseline, explain, lifespan, schedule, stores
from stripelint.testing.adversary import Adversary
from stripelint.testing.containment.leftovers import Leftovers, Outlived
from stripelint.testing.errors import CheckFailed, NotModelled
from stripelint.testing.fake import FakeStripe
from stripelint.testing.operations import CALLS
from stripelint.testing.setting import Setting
from stripelint.testing.story import Action, Story
from stripelint.testing.subject import Subject
from stripelint.testing.tables import Tables
from stripelint.testing.targets import is_asgi, target_for
from stripelint.testing.workers import Workers, beside_the_loop


class Harness:
    """An application, and what the kit needs to know to judge it.

    Args:
        app: An ASGI or WSGI application or a Django test client. Without `path`, a function of
            `(body, headers)` that returns a status or a response. None when there is no webhook.
        path: The path of the webhook.
        secret: The signing secret that the application is configured with.
        reset: Puts the application's stores in their starting state. Called before every run.
        observe: Returns the state that matters, as plain values.
        tables: Gives the `reset` and the `observe` that are not given.
        invariants: Functions of `(state, stripe)` that must hold after every delivery.
        events: The event types that the endpoint is subscribed to; `*` is a wildcard.
        store: For a store that the kit does not watch: takes a function `before`, and
            returns a context manager inside which `before(label, write=...)` precedes each
            operation of the store.
        lifespan: Whether an ASGI application is started up and shut down around each check. By
            default it is, if the clean run fails without.
    """

    def __init__(
        self,
        app: Any,
        path: str | None = None,
        *,
        secret: str,
        reset: Callable[[], object] | None = None,
        observe: Callable[[], object] | None = None,
        tables: Tables | None = None,
        invariants: Iterable[Callable[[Any, FakeStripe], object]] = (),
        events: Iterable[str] | None = None,
        store: stores.StoreHook | None = None,
        lifespan: bool | None = None,
    ) -> None:
        if not isinstance(secret, str):
            raise TypeError(f"`secret` must be the application's signing secret, not {secret!r}.")
        if callable(invariants) or isinstance(events, str):
            raise TypeError("`invariants` and `events` are lists, even of one.")
        if tables is not None:
            reset, observe = reset or tables.reset, observe or tables.observe
        if reset is None or observe is None:
            raise TypeError("Give `reset` and `observe`, or `tables`.")
        invariants = tuple(invariants)
        functions = [("reset", reset), ("observe", observe)]
        for name, function in functions + [("invariants", each) for each in invariants]:
            if not callable(function):
                raise TypeError(f"`{name}` needs a function, not {function!r}.")
        self.stripe = FakeStripe()
        """Answers the SDK during a check. Each run starts from what was added to it before."""
        self._store = store
        self._lifespan = lifespan if path is not None and is_asgi(app) else False
        self._app, self._state = app, dict[str, Any]()
        self._subject = Subject(
            None if app is None else target_for(app, path, self._state),
            secret,
            reset,
            observe,
            invariants,
            None if events is None else tuple(events),
            self.stripe,
        )

    def check(
        self,
        story: Story,
        *adversaries: Adversary,
        expect: object = baseline.ANYTHING,
        seed: int = 0,
        replay: str | None = None,
        allow_not_run: Iterable[Adversary] = (),
    ) -> dict[Adversary, int]:
        """Run `story` cleanly, then against each adversary: those named, or else all.

        Raises `CheckFailed` unless the application survives. Skips the test when an adversary could
        not be run, or fails it if `CI` is set. Otherwise, returns the number of schedules that each
        adversary tried.

        Args:
            expect: The state in which the clean run must end.
            seed: Chooses the orders, where there are too many to try all.
            replay: Runs only the schedule that a failure printed.
            allow_not_run: The adversaries that only skip the test when not run, also under `CI`.
        """
        __tracebackhide__ = True
        if not isinstance(allow_not_run, Iterable) or isinstance(allow_not_run, str):
            raise TypeError("`allow_not_run` is a list of adversaries, even of one.")
        allowed = tuple(allow_not_run)
        for adversary in (*adversaries, *allowed):
            if not isinstance(adversary, Adversary):
                raise TypeError(f"Expected one such as `Adversary.FORGED`, not {adversary!r}.")
        replayed = None if replay is None else schedule.decode(replay)
        with self._setting(story) as setting:
            setting = self._establish(setting, story)
            assert setting.clean is not None
            failures = baseline.unexpected(setting.clean, expect)
            setting.workers.share_loop = any(
                operation.awaited and operation.kind not in CALLS
                for unit in setting.clean.units
                for operation in unit.operations
            )
            if replayed:
                outcomes = [attack.replay(setting, replayed)]
            else:
                with _quiet():
                    chosen = dict.fromkeys(adversaries or Adversary)
                    outcomes = [attack.attack(setting, each, seed) for each in chosen]
        return _verdict(failures, outcomes, allowed, named=bool(adversaries))

    def run(self, story: Story) -> Any:
        """Make only the clean run, and return the state in which it ends."""
        __tracebackhide__ = True
        with self._setting(story) as setting:
            clean = self._establish(setting, story).clean
        assert clean is not None
        return clean.final.state

    def check_unpaid(self, action: Action, start: Action | None = None, **session: Any) -> None:
        """Fail if `action`, such as a visit to the return page, fulfils what has not been paid.

        `start` and `session` are as for a story.
        """
        __tracebackhide__ = True
        paid = Story.card_checkout(start, **session).then(action)
        unpaid = Story.card_checkout(start, declined_first=True, **session)._steps[0]
        with self._setting(paid) as setting:
            # With no events, all that changes is the action's doing.
            setting = replace(setting, subject=replace(setting.subject, events=()))
            baseline.contrast_unpaid(setting, (unpaid, paid._steps[-1]))

    async def check_async(
        self, story: Story, *adversaries: Adversary, **options: Any
    ) -> dict[Adversary, int]:
        """As `check`, with the application on the caller's event loop, where its fixtures are."""
        __tracebackhide__ = True
        return await beside_the_loop(partial(self.check, story, *adversaries, **options))

    def _establish(self, setting: Setting, story: Story) -> Setting:
        __tracebackhide__ = True
        opposite = story._opposite._steps if story._opposite else None
        if self._lifespan:
            setting.workers.enter(lifespan.running(self._app, self._state))
        try:
            return baseline.establish(setting, opposite)
        except (Outlived, NotModelled):
            raise
        except Exception as failure:
            # Not before now: a start-up may undo what a fixture has set, such as the database.
            if self._lifespan is not None:
                raise
            try:
                setting.workers.enter(lifespan.running(self._app, self._state))
            except CheckFailed as error:
                failure.add_note(str(error))
                raise failure from None
        return baseline.establish(setting, opposite)

    @contextmanager
    def _setting(self, story: Story) -> Iterator[Setting]:
        if not isinstance(story, Story) or not story._steps:
            raise TypeError(f"Expected a story such as `Story.card_checkout()`, not {story!r}.")
        server = self.stripe._server
        account = server.account
        with ExitStack() as stack:
            stack.callback(setattr, server, "account", account)
            stack.enter_context(self.stripe)
            stack.enter_context(stores.watching(self.stripe._stage, self._store))
            self.stripe._stage.doubts.clear()
            leftovers = Leftovers(self.stripe._stage.late_calls)
            try:
                yield Setting(self._subject, story._steps, Workers(stack), leftovers, account)
                leftovers.finish()
            except Outlived as outlived:
                stores.keep_watching()
                raise CheckFailed(explain.outlived(str(outlived))) from None


def _verdict(
    failures: list[str],
    outcomes: list[attack.Outcome],
    allowed: tuple[Adversary, ...],
    *,
    named: bool,
) -> dict[Adversary, int]:
    __tracebackhide__ = True
    summary = "\n".join(map(str, outcomes))
    if failures := failures + [failure for outcome in outcomes for failure in outcome.failures]:
        parts = [*failures, summary] if len(outcomes) > 1 else failures
        raise CheckFailed(f"\n\n{'-' * 40}\n\n".join(parts))
    print(summary)
    # Among all the adversaries, one that finds nothing to attack leaves nothing unproven.
    if missed := [o for o in outcomes if o.obstacle or (named and not o.survived)]:
        passed = ", ".join(str(outcome.adversary) for outcome in outcomes if outcome.survived)
        reason = "; ".join([*map(str, missed), *([f"passed: {passed}"] if passed else [])])
        names = ", ".join(f"Adversary.{o.adversary}" for o in missed if o.adversary not in allowed)
        if names and os.environ.get("CI", "").lower() not in ("", "0", "false"):
            raise CheckFailed(
                f"{reason}\n\nNobody reads a skip in CI, so this fails there. To accept it, pass "
                f"`allow_not_run=[{names}]`."
            )
        if "pytest" in sys.modules and "PYTEST_CURRENT_TEST" in os.environ:
            sys.modules["pytest"].skip(reason)
        raise SkipTest(reason)
    return {outcome.adversary: outcome.schedules for outcome in outcomes}


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep hundreds of injected errors out of the test's output. A replay shows them."""
    level, hook = logging.root.manager.disable, threading.excepthook
    logging.disable(logging.CRITICAL)
    threading.excepthook = lambda _: None
    try:
        yield
    finally:
        logging.disable(level)
        threading.excepthook = hook
