"""The application under test, as the user described it."""

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from stripelint.testing.errors import CheckFailed
from stripelint.testing.fake import FakeStripe, thin
from stripelint.testing.fake.params import Json
from stripelint.testing.record import Breach, Snapshot
from stripelint.testing.signing import Post
from stripelint.testing.targets import Answer, Target, answer_of, crash
from stripelint.testing.workers import Workers


@dataclass(frozen=True)
class Subject:
    target: Target | None
    secret: str
    reset: Callable[[], object]
    observe: Callable[[], object]
    invariants: Sequence[Callable[[Any, FakeStripe], object]]
    events: Sequence[str] | None
    stripe: FakeStripe

    def receives(self, type_: str) -> bool:
        return self.target is not None and (
            self.events is None or self._lists(type_) or self._takes_thin(type_)
        )

    def payload(self, event: Json) -> Json:
        """What is sent for an event."""
        is_thin = thin.is_thin(event["type"]) or self._takes_thin(event["type"])
        return thin.notification(event) if is_thin else event

    def _lists(self, type_: str) -> bool:
        # The type of a thin event may hold brackets, which are no pattern.
        return any(type_ == each or fnmatchcase(type_, each) for each in self.events or ())

    def _takes_thin(self, type_: str) -> bool:
        wanted = filter(thin.is_thin, self.events or ())
        return any(fnmatchcase(thin.type_of(type_), each) for each in wanted)

    def snapshot(self, workers: Workers) -> Snapshot:
        # Copied, since `observe` may return the very object that the application goes on changing.
        return Snapshot(copy.deepcopy(workers.call(self.observe)), Counter(self.stripe.ledger))

    def hold_invariants(self, snapshot: Snapshot) -> None:
        for invariant in self.invariants:
            name = getattr(invariant, "__name__", repr(invariant))
            try:
                verdict = invariant(snapshot.state, self.stripe)
            except AssertionError as error:
                said = f" ({text.splitlines()[0]})" if (text := str(error).strip()) else ""
                raise Breach(f"the invariant {name} is broken{said}", found=snapshot) from None
            # An invariant that asserts returns None.
            if verdict is not None and not verdict:
                raise Breach(f"the invariant {name} is broken", found=snapshot)

    def post(self, post: Post, workers: Workers, worker: int) -> Answer:
        target = self.target
        assert target is not None
        result = _outcome(lambda: target(post), workers, worker)
        if isinstance(result, int) and not isinstance(result, bool):
            return Answer(result)
        if (answer := answer_of(result)) is None:
            raise TypeError(
                "The function that delivers must return an HTTP status, or a response that has a "
                f"`status_code`, not {result!r}."
            )
        return answer


def act(action: Callable[[], object], workers: Workers, worker: int) -> Answer:
    response = _outcome(action, workers, worker)
    if (answer := answer_of(response)) is None:
        return Answer(None)
    # A page may well answer with a redirect.
    if answer.status and answer.status >= 400:
        return answer
    headers = getattr(response, "headers", {})
    # Django's messages and Flask's flashes travel in a cookie.
    cookies = sorted(getattr(response, "cookies", None) or ()), "Set-Cookie" in headers
    text = getattr(response, "text", None) or getattr(response, "content", None)
    return Answer(None, page=(answer.status, headers.get("Location"), cookies, text))


def _outcome(function: Callable[[], object], workers: Workers, worker: int) -> object:
    try:
        return workers.call(function, worker)
    except CheckFailed:
        raise
    except Exception as error:
        return crash(error)
